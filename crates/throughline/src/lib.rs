//! Publishes the web API that you already have as MCP tools.

mod annotation;
mod application;
mod bind;
mod body;
mod catalogue;
mod error;
mod headers;
mod input;
mod json;
mod limits;
pub mod routing;
mod schema;
mod shadow;
mod source;
mod tool;

pub use error::BuildError;
pub use input::{MultipartForm, ToolInput, Upload};
pub use limits::Limits;
pub use routing::Router;
pub use schema::SchemaProfile;
#[cfg(feature = "openapi")]
pub use source::openapi::OpenApi;
pub use throughline_macros::{mcp_ignore, mcp_input, mcp_tool, tool};
pub use tool::{ArgumentOptions, ToolOptions};

/// What generated code needs. Not a public API.
#[doc(hidden)]
pub mod __private {
    pub use linkme;
    pub use serde_json;

    pub use crate::annotation::{
        Annotation, Described, IsInput, IsOther, IsUnknownBody, Place, Probe, Registration,
        THROUGHLINE_HANDLERS, doc_text, mark, probes, type_id_of,
    };
}
