//! The library's entry points: the `Mcp` builder, which checks a configuration and assembles every other
//! part, and the finished `App`.

mod app;
mod builder;
mod error;
pub mod front;
#[cfg(doctest)]
mod manual;

pub use app::{App, AppFuture, testing};
pub use builder::Mcp;
pub use error::BuildError;
