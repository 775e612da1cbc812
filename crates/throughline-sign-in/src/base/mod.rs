//! What every part uses: errors, the time, sealing, names that are fit to show, and reading URLs and HTTP messages.

mod error;
pub(crate) mod seal;
pub(crate) mod text;
pub(crate) mod web;

use std::{sync::Arc, time::SystemTime};

pub use error::Error;

/// Gives the seconds since 1970.
pub(crate) type Clock = Arc<dyn Fn() -> u64 + Send + Sync>;

pub(crate) fn system_time() -> u64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed();
    elapsed.map_or(0, |elapsed| elapsed.as_secs())
}
