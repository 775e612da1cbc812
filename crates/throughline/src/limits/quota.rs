use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use crate::lasting::Lasting;

/// Counts the work in flight, and refuses any beyond a limit instead of making it wait. Clones share
/// the count.
#[derive(Clone, Debug)]
pub(crate) struct Quota {
    taken: Arc<AtomicUsize>,
    limit: usize,
}

/// One unit of a [`Quota`], which is given back when this is dropped.
pub(crate) struct Permit<'a>(&'a AtomicUsize);

/// A [`Permit`] that may outlive its quota.
pub(crate) struct OwnedPermit(Arc<AtomicUsize>);

impl Quota {
    pub(crate) fn new(limit: usize) -> Self {
        Self {
            taken: Arc::default(),
            limit,
        }
    }

    /// A quota that also counts the work that is in flight under those that it replaces at reloads.
    pub(crate) fn lasting(lasting: &mut Lasting, name: impl Into<String>, limit: usize) -> Self {
        let taken = lasting.keep(name.into(), Arc::default);
        Self { taken, limit }
    }

    pub(crate) fn limit(&self) -> usize {
        self.limit
    }

    pub(crate) fn take(&self) -> Option<Permit<'_>> {
        let permit = Permit(&self.taken);
        (self.taken.fetch_add(1, Ordering::Relaxed) < self.limit).then_some(permit)
    }

    pub(crate) fn take_owned(&self) -> Option<OwnedPermit> {
        let permit = OwnedPermit(self.taken.clone());
        (self.taken.fetch_add(1, Ordering::Relaxed) < self.limit).then_some(permit)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Drop for OwnedPermit {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
