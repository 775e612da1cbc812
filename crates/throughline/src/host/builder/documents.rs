//! Tools from OpenAPI documents.

use super::Mcp;
use crate::source::openapi::OpenApiTools;

impl Mcp {
    /// Publishes what is selected from an OpenAPI document, beside the router's annotated
    /// handlers. Call it once for each document.
    ///
    /// An operation that cannot be published is skipped, and named in
    /// [`Catalogue::warnings`](crate::Catalogue::warnings).
    pub fn openapi(mut self, document: OpenApiTools) -> Self {
        self.sources.push(Box::new(document));
        self
    }
}
