use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use http::request::Parts;
use tokio::time::Instant;

use crate::sync::lock;

/// What the hub's guards are asked about while a connection is open.
pub(crate) struct Credentials {
    /// The latest request that the guards let in, as it was before they ran.
    request: Mutex<Arc<Parts>>,
    pub(crate) opened: Instant,
    /// It is kept apart from the connection's `ending`, because a refusal must stop the queued
    /// calls even if the connection was already ending for another reason.
    is_refused: AtomicBool,
}

impl Credentials {
    pub(crate) fn new(request: Arc<Parts>) -> Self {
        Self {
            request: Mutex::new(request),
            opened: Instant::now(),
            is_refused: AtomicBool::new(false),
        }
    }

    pub(crate) fn request(&self) -> Arc<Parts> {
        lock(&self.request).clone()
    }

    /// Call this only with a request that the guards let in, from the connection's owner.
    pub(crate) fn renew(&self, request: Arc<Parts>) {
        let replaced = mem::replace(&mut *lock(&self.request), request);
        // A request's extensions have the application's destructors, which must not run while the
        // lock is held.
        drop(replaced);
    }

    pub(crate) fn refuse(&self) {
        self.is_refused.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_refused(&self) -> bool {
        self.is_refused.load(Ordering::Relaxed)
    }
}
