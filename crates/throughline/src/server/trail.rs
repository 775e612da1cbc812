//! What is known of a call before it returns.

use std::sync::{Mutex, PoisonError};

use crate::{catalogue::Tool, execute::Ending};

/// How far a call has come. A call that is dropped returns nothing, so its record is made from this.
/// Only `Context::known` and `Server::execute` write it, and every method passes through those.
#[derive(Default)]
pub(crate) struct Trail(Mutex<Marks>);

#[derive(Default)]
pub(super) struct Marks {
    pub(super) tool: Option<Tool>,
    /// Of the last request that was executed.
    pub(super) ending: Option<Ending>,
    pub(super) is_write: bool,
    pub(super) write_id: Option<u64>,
}

impl Trail {
    pub(super) fn mark(&self, write: impl FnOnce(&mut Marks)) {
        write(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner));
    }
}
