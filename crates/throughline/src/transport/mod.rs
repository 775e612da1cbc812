//! The wire: Streamable HTTP through either protocol layer, and standard input and output.

mod builtin;
mod endpoint;
mod message;
#[cfg(feature = "rmcp")]
mod official;
mod origin;
mod results;
mod sse;

pub(crate) use builtin::{mirrored_values, serve_lines};
pub(crate) use endpoint::{Endpoint, Layer};
#[cfg(feature = "rmcp")]
pub(crate) use official::OfficialOptions;
#[cfg(feature = "rmcp")]
pub use official::RmcpTools;
pub(crate) use origin::Origins;
pub(crate) use results::MODERN;
