//! Operations from an OpenAPI 3 or Swagger 2.0 document.
//!
//! The document is walked as a plain value, so that one odd field costs one operation at most.

mod body;
mod dialect;
mod document;
mod extension;
mod inputs;
mod listing;
mod media;
mod options;
mod parameters;
mod pin;
mod publish;
mod reader;
mod schemas;
mod security;
mod selection;
mod servers;
mod swagger;
mod template;
mod text;
mod upstream;

pub use options::OpenApiTools;
pub(crate) use publish::discover;
