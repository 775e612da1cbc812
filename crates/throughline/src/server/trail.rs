//! What is known of a call before it returns.

use std::sync::{Mutex, PoisonError};

use crate::{catalogue::Tool, execute::Ending};

/// How far a call has come. A call that is dropped returns nothing, so its record is made from this.
/// Every method passes through `Context::known` and `Server::execute`, which write it.
#[derive(Default)]
pub(crate) struct Trail(Mutex<Marks>);

#[derive(Default)]
pub(super) struct Marks {
    pub(super) tool: Option<Tool>,
    /// Of the last request that was executed.
    pub(super) ending: Option<Ending>,
    pub(super) is_write: bool,
    pub(super) write_id: Option<u64>,
    pub(super) trace_id: Option<u128>,
}

impl Trail {
    pub(super) fn mark(&self, write: impl FnOnce(&mut Marks)) {
        write(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner));
    }
}
