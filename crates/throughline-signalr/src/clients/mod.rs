//! How methods, and the rest of an application, reach clients.

mod context;
mod handle;
mod recipients;

pub use context::Context;
pub use handle::HubHandle;
pub use recipients::{Client, Recipients};
