//! The bridge as an OAuth client of the team's provider.

mod claims;
mod connection;
mod discovery;
mod exchange;
mod options;
mod session;

pub(crate) use connection::Connection;
pub(crate) use exchange::{Attempt, Unfinished};
pub use options::Provider;
pub(crate) use session::{Session, Vigilance};
pub(crate) use throughline_base::oauth::Failure;
