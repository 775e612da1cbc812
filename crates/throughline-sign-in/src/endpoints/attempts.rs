//! How often one address may fail at what needs no sign-in. Successes are not counted, so any number of
//! honest people can share an address.

use std::{
    net::{IpAddr, SocketAddr},
    num::NonZeroU32,
};

use axum::extract::ConnectInfo;
use http::request::Parts;
use throughline_base::{Allowances, address};

const PER_MINUTE: NonZeroU32 = NonZeroU32::new(120).unwrap();

/// Each has an allowance of its own.
#[derive(Clone, Copy, Hash)]
pub(super) enum Act {
    FetchDocument,
    ProbeProvider,
    AskProvider,
    Guess,
}

pub(crate) struct Attempts(Allowances);

impl Attempts {
    pub(crate) fn new() -> Self {
        Self(Allowances::new(PER_MINUTE))
    }

    /// Says whether there was room for it.
    pub(super) fn count(&self, act: Act, request: &Parts) -> bool {
        self.0.take(&(act, sender(request))).is_ok()
    }

    /// Does the work and counts it if it fails, unless this sender has failed too often.
    pub(super) async fn unless_spent<T, E>(
        &self,
        act: Act,
        request: &Parts,
        work: impl Future<Output = Result<T, E>>,
    ) -> Option<Result<T, E>> {
        if self.0.is_spent(&(act, sender(request))) {
            return None;
        }
        // A sender that hangs up before the work has ended is counted too.
        let mut failure = Failure(Some((self, act, request)));
        let outcome = work.await;
        failure.0.take_if(|_| outcome.is_ok());
        Some(outcome)
    }
}

struct Failure<'a>(Option<(&'a Attempts, Act, &'a Parts)>);

impl Drop for Failure<'_> {
    fn drop(&mut self) {
        if let Some((attempts, act, request)) = self.0 {
            attempts.count(act, request);
        }
    }
}

pub(super) fn sender(request: &Parts) -> Option<IpAddr> {
    let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
    address::sender(peer.map(|peer| peer.ip()), &request.headers)
}
