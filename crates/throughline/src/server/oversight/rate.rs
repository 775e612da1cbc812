//! How many calls each caller may make in a minute.

use std::{net::IpAddr, num::NonZeroU32, time::Duration};

use http::header::COOKIE;
use throughline_base::{Allowances, address::subscriber};

use super::Throttle;
use crate::access::{Admission, Caller};

const MOST_CREDENTIALS: usize = 16;
/// A shorter cookie, such as `theme=dark`, is the same for many callers.
const SHORTEST_COOKIE: usize = 16;

pub(crate) struct RateLimit(Allowances);

#[derive(Hash)]
enum Who<'a> {
    Subject(&'a str),
    Credential(&'a [u8]),
    Address(Option<IpAddr>),
}

impl RateLimit {
    pub(crate) fn new(per_minute: NonZeroU32) -> Self {
        Self(Allowances::new(per_minute))
    }
}

impl Throttle for RateLimit {
    fn per_minute(&self) -> NonZeroU32 {
        self.0.per_minute()
    }

    fn check(&self, admission: &Admission, caller: &Caller) -> Result<(), Duration> {
        if let Some(principal) = &caller.principal {
            return self.0.take(&Who::Subject(principal.subject()));
        }
        // The gate does not tell which credential it went by. That one stays the same while the caller
        // makes up others, so each is counted by itself.
        let mut credentials = credentials(admission, caller);
        credentials.sort_unstable();
        credentials.dedup();
        let is_told_apart =
            admission.gate.is_some() && admission.forwarding.identity(caller).is_some();
        if !is_told_apart || !(1..=MOST_CREDENTIALS).contains(&credentials.len()) {
            return self
                .0
                .take(&Who::Address(caller.visitor.address().map(subscriber)));
        }
        (credentials.into_iter())
            .try_for_each(|credential| self.0.take(&Who::Credential(credential)))
    }
}

/// Each token and session cookie that the caller has sent, without the words around it.
fn credentials<'a>(admission: &Admission, caller: &'a Caller) -> Vec<&'a [u8]> {
    let (headers, mut found) = (&caller.visitor.headers, Vec::new());
    for name in &admission.forwarding.credentials {
        let values = headers
            .get_all(name)
            .into_iter()
            .map(|value| value.as_bytes());
        if name == COOKIE {
            let cookies = values
                .flat_map(|jar| jar.split(|&byte| byte == b';'))
                .map(<[u8]>::trim_ascii);
            let is_session = |cookie: &&[u8]| {
                cookie.len() >= SHORTEST_COOKIE
                    || cookie
                        .to_ascii_lowercase()
                        .windows(3)
                        .any(|part| matches!(part, b"ses" | b"sid" | b"tok"))
            };
            found.extend(cookies.filter(is_session));
        } else {
            found.extend(values.filter_map(|value| value.rsplit(u8::is_ascii_whitespace).next()));
        }
    }
    found
}
