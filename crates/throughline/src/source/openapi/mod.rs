//! Operations from an OpenAPI 3 or Swagger 2.0 document.
//!
//! The document is read as plain JSON and not into typed structs, so that one invalid field costs
//! at most one operation.

mod body;
mod dialect;
mod document;
mod encoding;
mod extension;
mod greedy;
mod in_process;
mod inputs;
mod inventory;
mod keywords;
mod links;
mod loaded;
mod media;
mod neighbours;
mod options;
#[cfg(feature = "remote")]
mod over_http;
#[cfg(feature = "overlay")]
mod overlay;
mod parameters;
mod pin;
mod publish;
mod query;
mod reader;
mod responses;
mod schemas;
mod security;
mod selection;
mod servers;
mod serving;
mod subtypes;
mod swagger;
mod template;
mod text;
mod tree;
mod upstream;
mod xml;

pub use loaded::OpenApiDocument;
pub use options::OpenApiTools;
#[cfg(feature = "overlay")]
pub use overlay::Overlay;
