//! Asks the hub's guards again while a connection is open, because credentials expire.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use http::request::Parts;
use tokio::time::{Instant, sleep_until, timeout};

use crate::connection::{Connection, Credentials, Ending};
use crate::definition::Definition;
use crate::error::HubError;

/// The time between checks, which are made whether or not the client calls.
const INTERVAL: Duration = Duration::from_secs(60);

/// How long the guards together may take over one check.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) const REFUSED: &str =
    "The hub could not authorize this connection again. Reconnect with fresh credentials.";

/// The guards of one connection.
pub(super) struct Recheck<'a, S> {
    definition: &'a Definition<S>,
    connection: &'a Connection,
    credentials: &'a Credentials,
    state: Arc<S>,
}

impl<'a, S> Recheck<'a, S> {
    /// Returns `None` if the connection has nothing to check.
    pub(super) fn new(
        definition: &'a Definition<S>,
        connection: &'a Connection,
        state: &Arc<S>,
    ) -> Option<Self> {
        Some(Self {
            definition,
            connection,
            credentials: connection.credentials.as_deref()?,
            state: state.clone(),
        })
    }

    /// Checks at every `INTERVAL`, and finishes when that has ended the connection.
    pub(super) async fn regularly(self) {
        let mut last = self.credentials.opened;
        loop {
            sleep_until(last + INTERVAL).await;
            last = Instant::now();
            // The check is boxed, so that an idle connection does not hold its memory.
            if Box::pin(self.check()).await.is_err() {
                return;
            }
        }
    }

    /// Ends the connection unless every guard passes in time. The error is for the call, if any.
    pub(super) async fn check(&self) -> Result<(), HubError> {
        if !self.credentials.is_refused() && !self.passes().await {
            self.credentials.refuse();
            self.connection.end(Ending::Refused);
        }
        // Another check may have been refused while this one was waiting.
        if self.credentials.is_refused() {
            return Err(HubError::new(REFUSED));
        }
        Ok(())
    }

    async fn passes(&self) -> bool {
        let hub = self.definition.name;
        match timeout(PATIENCE, AssertUnwindSafe(self.ask()).catch_unwind()).await {
            Ok(Ok(passed)) => return passed,
            Ok(Err(_)) => tracing::error!(hub, "a guard panicked, so its connection is closed"),
            Err(_) => tracing::warn!(hub, "a guard stalled, so its connection is closed"),
        }
        false
    }

    async fn ask(&self) -> bool {
        loop {
            let request = self.credentials.request();
            // A guard may change the request, so each check has its own copy.
            let mut parts = Parts::clone(&request);
            let verdict = self.definition.run_guards(&mut parts, &self.state).await;
            // A refusal does not count if the client has sent newer credentials meanwhile.
            if verdict.is_ok() || Arc::ptr_eq(&request, &self.credentials.request()) {
                return verdict.is_ok();
            }
        }
    }
}
