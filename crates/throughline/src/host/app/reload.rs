//! Replaces all that an `App` serves, in one step.

use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use super::{App, Serving, Version};
use crate::{
    catalogue::Catalogue,
    host::{BuildError, Mcp},
    lasting::Lasting,
    operation::Problem,
};

pub(super) struct Reloadable {
    /// A request takes this once and keeps it to its end, so it never sees parts of two versions.
    current: RwLock<Version>,
    /// Its lock lets one reload run at a time, since each takes over from the one before.
    lasting: Mutex<Lasting>,
}

impl Reloadable {
    pub(super) fn new(first: Version, lasting: Lasting) -> Self {
        first.endpoint.server.take_over();
        Self {
            current: RwLock::new(first),
            lasting: Mutex::new(lasting),
        }
    }

    pub(super) fn current(&self) -> Version {
        let current = self.current.read();
        current.unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn replace(&self, mcp: Mcp) -> Result<(), BuildError> {
        let mut lasting = (self.lasting.lock()).unwrap_or_else(PoisonError::into_inner);
        // This also keeps the old version from being freed under the lock that requests wait for.
        let previous = self.current();
        let mut handed_on = lasting.handed_on();
        let next = mcp.assemble(Some(&previous.endpoint.server.catalogue), &mut handed_on)?;
        *lasting = handed_on;
        let server = next.endpoint.server.clone();
        *(self.current.write()).unwrap_or_else(PoisonError::into_inner) = next;
        // Listeners are woken last, so that a client that lists at once gets the new tools.
        server.take_over();
        Ok(())
    }
}

/// The catalogues to which one `App` has given references. A reload cannot free those.
#[derive(Default)]
pub(super) struct Lent(OnceLock<Box<(Arc<Catalogue>, Self)>>);

impl Lent {
    pub(super) fn keep(&self, catalogue: Arc<Catalogue>) -> &Catalogue {
        let mut place = self;
        loop {
            let (kept, later) = &**place
                .0
                .get_or_init(|| Box::new((catalogue.clone(), Self::default())));
            if Arc::ptr_eq(kept, &catalogue) {
                return kept;
            }
            place = later;
        }
    }
}

/// A clone has given no references yet.
impl Clone for Lent {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl App {
    /// Builds `mcp`, and serves it from now on in place of what this `App` and its clones served: the
    /// router, the tools and every option. Requests that are running finish as they began, and clients
    /// that listen are told if their lists have changed.
    ///
    /// Confirmations, questions, tasks, the count of calls in flight, and the tokens of an API whose
    /// OAuth settings are the same all carry over.
    ///
    /// It takes as long as [`Mcp::build`], so run it with [`tokio::task::spawn_blocking`].
    ///
    /// # Errors
    ///
    /// If `mcp` cannot be built, or this `App` was built without [`Mcp::reloadable`]. Nothing has
    /// changed then.
    pub fn reload(&self, mcp: Mcp) -> Result<(), BuildError> {
        let mcp = self.front.iter().fold(mcp, |mcp, front| front.prepare(mcp));
        match &self.serving {
            Serving::Reloadable(reloadable) => reloadable.replace(mcp),
            Serving::Fixed(_) => Err(BuildError::new(vec![Problem::Other(
                "this `App` cannot be reloaded: build it with `Mcp::reloadable`".into(),
            )])),
        }
    }

    /// Ends the stream of every client that listens for changes, and refuses new ones. Call it when
    /// a graceful shutdown begins, which would otherwise wait for those streams.
    pub fn end_subscriptions(&self) {
        if let Some(succession) = &self.endpoint().server.succession {
            succession.end_subscriptions();
        }
    }
}
