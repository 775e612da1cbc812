//! What the application's router has for an operation of a document.

use std::sync::Arc;

use http::Method;

use crate::{
    operation::{Access, Coverage, Operation, Route},
    source::{
        annotation::{self, Annotation},
        naming,
        routing::{Found, RouteLookup},
    },
};

/// What the application's router has for one operation. An operation of another server is never
/// looked up, and keeps the default.
#[derive(Default)]
pub(super) struct Serving {
    /// The handler's `#[mcp_tool(openapi)]`.
    pub(super) annotation: Option<Arc<Annotation>>,
    /// The handler is under `#[mcp_ignore]`.
    pub(super) is_ignored: bool,
    coverage: Option<Coverage>,
    pub(super) is_unrouted: bool,
}

impl Serving {
    pub(super) fn of(method: &Method, route: &Route, router: &RouteLookup<'_>) -> Self {
        let found = router.find(method, route);
        match found {
            Found::Handler(stub, marked) => Self {
                annotation: marked
                    .map(|handler| handler.annotation.clone())
                    .filter(|annotation| annotation.is_in_document),
                is_ignored: found.is_ignored(),
                coverage: Some(stub.coverage),
                is_unrouted: false,
            },
            _ => Self {
                // If the dry run would match another handler's stub, none is made, because that
                // handler's guards say nothing about this operation.
                coverage: Some(if router.meets_a_stub(route) {
                    Coverage::NoStub
                } else {
                    Coverage::OuterLayers
                }),
                is_unrouted: matches!(found, Found::Nothing),
                is_ignored: found.is_ignored(),
                annotation: None,
            },
        }
    }

    /// Adds what the handler's attribute and route say to what the document says.
    pub(super) fn complete(&self, operation: &mut Operation) {
        operation.coverage = match self.coverage {
            // The outer layers may not apply to this route, so where the document has a `security`
            // for the operation, that alone decides.
            Some(Coverage::OuterLayers) if operation.access != Access::Unknown => Coverage::NoStub,
            Some(coverage) => coverage,
            None => Coverage::Remote,
        };
        if let Some(annotation) = &self.annotation {
            operation.origin = annotation.place.to_string();
            operation.default_name = naming::default_name(annotation);
            let docs = annotation::doc_text(annotation.docs);
            if !docs.is_empty() {
                operation.description = docs;
            }
        }
    }
}
