//! Keeps a grant's standing with the provider current.
//!
//! Many providers end a session whose refresh token is used twice. So one request, on one replica,
//! claims the renewal in the store, and the others wait for its result there. It writes the grant again
//! every second, and if that stops, because its process has, one of the others takes over.

use std::{convert::Infallible, num::NonZeroU32, pin::pin, sync::Arc, time::Duration};

use futures_util::future::{Either, select};
use throughline_base::Allowances;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{Grant, GrantId, Grants, Opened};
use crate::{
    base::Clock,
    identity::{
        Identity,
        provider::{Connection, Failure, Vigilance},
    },
    store::StoreError,
};

/// Longer than all the requests of one renewal can take.
const CLAIM_SECONDS: u64 = 150;
const HEARTBEAT: Duration = Duration::from_secs(1);
const LONGEST_SILENCE: Duration = Duration::from_secs(4);
/// How often an API's 401 makes the bridge ask the provider, for one grant.
const DOUBTS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(3).unwrap();
/// A refresh does not ask the provider this soon after its last word, since all people share its quota.
const CONFIRMED_SECONDS: u64 = 60;
const PAUSE_BETWEEN_SAVES: Duration = Duration::from_millis(500);
const SECONDS_AFTER_FAILURE: u64 = 2;
const POLL: Duration = Duration::from_millis(50);
/// How long a request waits for a renewal that it can do without, and for one that it needs.
const SHORT_WAIT: Duration = Duration::from_secs(5);
const LONG_WAIT: Duration = Duration::from_secs(20);

pub(crate) enum Unavailable {
    Store(StoreError),
    Provider,
}

#[derive(Clone)]
pub(crate) struct Renewer {
    grants: Arc<Grants>,
    pub(crate) provider: Arc<Connection>,
    doubts: Arc<Allowances>,
    clock: Clock,
}

impl Renewer {
    pub(crate) fn new(grants: Arc<Grants>, provider: Arc<Connection>, clock: Clock) -> Self {
        Self {
            grants,
            provider,
            doubts: Allowances::new(DOUBTS_PER_MINUTE).into(),
            clock,
        }
    }

    /// Gives the grant once the provider has vouched for it, or nothing if it has ended.
    pub(crate) async fn current(
        &self,
        id: GrantId,
        vigilance: Vigilance,
    ) -> Result<Option<Arc<Opened>>, Unavailable> {
        let start = Instant::now();
        let mut unchanged = (Vec::new(), start);
        loop {
            let opened = self.grants.get(id).await.map_err(Unavailable::Store)?;
            let Some(opened) = opened else {
                return Ok(None);
            };
            let now = (self.clock)();
            let session = opened.grant.identity.session();
            let Some(session) = session.filter(|session| session.is_due(vigilance, now)) else {
                return Ok(Some(opened));
            };
            let (is_good, is_paused) =
                (session.is_good(vigilance, now), now < session.paused_until);
            let deadline = start + if is_good { SHORT_WAIT } else { LONG_WAIT };
            if (is_paused && session.has_failed) || deadline <= Instant::now() {
                return is_good.then_some(Some(opened)).ok_or(Unavailable::Provider);
            }
            if unchanged.0 != opened.sealed {
                unchanged = (opened.sealed.clone(), Instant::now());
            }
            if is_paused && unchanged.1.elapsed() < LONGEST_SILENCE {
                sleep(POLL).await;
            } else if let Ok(Err(error)) = timeout_at(deadline, self.renew(id, opened)).await {
                return Err(Unavailable::Store(error));
            }
        }
    }

    /// For a grant whose token the API has refused. That may have been for one route only, so the provider decides.
    pub(crate) async fn doubt(&self, id: GrantId, opened: Arc<Opened>) -> Result<(), StoreError> {
        match opened.grant.identity.session() {
            Some(session) if !session.can_be_asked() => self.grants.end(id).await,
            Some(_) if self.doubts.take(&id).is_ok() => self.renew_briefly(id, opened).await,
            _ => Ok(()),
        }
    }

    /// Asks the provider now, but does not insist. Some clients forget their tokens after any failed
    /// refresh, so an outage must show in their calls and not there.
    pub(crate) async fn try_now(&self, id: GrantId, opened: Arc<Opened>) -> Result<(), StoreError> {
        let session = opened.grant.identity.session();
        if session.is_some_and(|session| (self.clock)() < session.confirmed_at + CONFIRMED_SECONDS)
        {
            return Ok(());
        }
        self.renew_briefly(id, opened).await
    }

    async fn renew_briefly(&self, id: GrantId, opened: Arc<Opened>) -> Result<(), StoreError> {
        let session = opened.grant.identity.session();
        if session.is_some_and(|session| (self.clock)() < session.paused_until) {
            return Ok(());
        }
        timeout(SHORT_WAIT, self.renew(id, opened))
            .await
            .unwrap_or(Ok(()))
    }

    /// The work is a task of its own, so that a caller who leaves cannot lose the provider's new tokens.
    async fn renew(&self, id: GrantId, opened: Arc<Opened>) -> Result<(), StoreError> {
        let renewer = self.clone();
        let task = tokio::spawn(async move { renewer.claim_and_renew(id, &opened).await });
        task.await.map_err(|error| StoreError(error.to_string()))?
    }

    async fn beat(&self, id: GrantId, is_ours: impl Fn(&Grant) -> bool) -> Infallible {
        loop {
            sleep(HEARTBEAT).await;
            // Each write seals the grant anew, which changes its bytes.
            let _ = self.grants.update(id, |grant| is_ours(grant)).await;
        }
    }

    async fn claim_and_renew(&self, id: GrantId, opened: &Opened) -> Result<(), StoreError> {
        let now = (self.clock)();
        let Some(mut session) = opened.grant.identity.session().cloned() else {
            return Ok(());
        };
        // A claim that is taken over must differ from the old one.
        let claim = (now + CLAIM_SECONDS).max(session.paused_until + 1);
        let deadline = Instant::now() + Duration::from_secs(CLAIM_SECONDS);
        (session.paused_until, session.has_failed) = (claim, false);
        let mut claimed = opened.grant.clone();
        claimed.identity = Identity::Provider(session.clone());
        if !self.grants.replace(id, Some(opened), &claimed).await? {
            return Ok(());
        }

        let is_ours = |grant: &Grant| {
            (grant.identity.session()).is_some_and(|stored| stored.paused_until == claim)
        };
        let outcome = match select(
            pin!(self.provider.renew(&mut session)),
            pin!(self.beat(id, is_ours)),
        )
        .await
        {
            Either::Left((outcome, _)) => outcome,
            Either::Right((never, _)) => match never {},
        };
        match outcome {
            Ok(()) => session.paused_until = 0,
            Err(Failure::Refused(cause)) => {
                tracing::info!(
                    subject = session.subject,
                    "the provider ended a sign-in: {cause}"
                );
                return self.grants.end(id).await;
            }
            Err(failure) => {
                tracing::warn!(
                    "the provider could not renew a sign-in: {}",
                    failure.cause()
                );
                session.paused_until = (self.clock)() + SECONDS_AFTER_FAILURE;
                session.has_failed = true;
            }
        }
        // The provider's new refresh token exists only here, so a failed write is tried again.
        loop {
            let saving = self.grants.update(id, |grant| {
                // A write that seemed to fail may have been made, and a later renewal after it.
                let is_ours = is_ours(grant);
                grant.identity = Identity::Provider(session.clone());
                is_ours
            });
            match saving.await {
                Err(StoreError(cause)) if Instant::now() < deadline => {
                    tracing::debug!("a renewed sign-in is not saved yet: {cause}");
                    sleep(PAUSE_BETWEEN_SAVES).await;
                }
                Err(error) => {
                    tracing::error!("a renewed sign-in could not be saved: {}", error.0);
                    return Err(error);
                }
                Ok(_) => return Ok(()),
            }
        }
    }
}
