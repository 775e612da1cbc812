//! The transports: Streamable HTTP through either protocol layer, and stdio.

mod builtin;
mod endpoint;
mod layer;
mod listen;
#[cfg(feature = "rmcp")]
mod official;
mod origin;
mod respond;
mod stdio;
mod unread;

pub(crate) use endpoint::Endpoint;
pub(crate) use layer::LayerOptions;
#[cfg(feature = "rmcp")]
pub(crate) use official::OfficialOptions;
pub(crate) use origin::Origins;
pub(crate) use stdio::serve_lines;
