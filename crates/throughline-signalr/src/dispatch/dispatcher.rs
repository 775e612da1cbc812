use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;

use crate::definition::Definition;
use crate::error::HubError;
use crate::filter::{Filter, Reply};

/// A hub's methods, hooks and filters: all that the application gave the dispatcher to run.
pub(crate) struct Dispatcher<S> {
    pub(crate) definition: Definition<S>,
    pub(crate) filters: Vec<Filter>,
}

/// Runs the application's code, and turns its panic into an unexpected error.
pub(super) fn contained(
    work: impl Future<Output = Result<Reply, HubError>>,
) -> impl Future<Output = Result<Reply, HubError>> {
    AssertUnwindSafe(work)
        .catch_unwind()
        .map(|caught| caught.unwrap_or_else(|_| Err("it panicked".into())))
}
