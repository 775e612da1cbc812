//! Asks the API whose a key is, and remembers the answer for a short time.

use std::{
    net::IpAddr,
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use http::{HeaderMap, Request};
use quick_cache::sync::Cache;
use serde_json::Value;
use sha2::{Digest, Sha256};
use throughline::{
    Principal,
    front::{Behind, Checked, Delegated},
};
use throughline_base::{
    Allowances, OnceAMinute,
    claims::{Claims, as_name},
};
use tokio::{sync::Mutex, time::timeout};

use super::{PersonalKey, options::Format};
use crate::base::{Clock, seal::random_secret};

const ACCEPTED_SECONDS: u64 = 60;
/// It spares the API a client that keeps sending a dead key.
const REFUSED_SECONDS: u64 = 10;
const GUESSES_PER_MINUTE: NonZeroU32 = NonZeroU32::new(20).unwrap();
const MOST_REMEMBERED: usize = 4096;
const MOST_ANSWER_BYTES: usize = 64 << 10;
const TURNS: usize = 32;
const TIME: Duration = Duration::from_secs(15);

type KeyDigest = [u8; 32];

#[derive(Clone)]
pub(crate) enum Verdict {
    Accepted(Principal, Delegated),
    /// The text is for the person.
    Refused(Arc<str>),
    TooManyGuesses,
    /// The API did not say. The log has the cause.
    Unknown,
}

/// Why the API did not say whose a key is. The text is for the log.
enum Silence {
    Outage(String),
    Odd(String),
}

impl From<&str> for Silence {
    fn from(cause: &str) -> Self {
        Self::Odd(cause.into())
    }
}

/// Counts against its sender, if it has one, when it is dropped.
struct Guess<'a>(&'a Allowances, Option<Option<IpAddr>>);

impl Drop for Guess<'_> {
    fn drop(&mut self) {
        let _ = self.1.map(|sender| self.0.take(&sender));
    }
}

pub(crate) struct Checker {
    pub(crate) format: Format,
    /// Each has the time until which it holds. Refusals are kept apart, so that guesses push out no good key.
    accepted: Cache<KeyDigest, (Verdict, u64)>,
    refused: Cache<KeyDigest, (Verdict, u64)>,
    /// A key always takes the same turn. That bounds the checks that run at once, and lets parallel calls share one.
    turns: [Mutex<()>; TURNS],
    guesses: Allowances,
    has_refused_a_made_up_key: AtomicBool,
    log: OnceAMinute,
    clock: Clock,
}

impl Checker {
    pub(crate) fn new(options: PersonalKey, clock: Clock) -> Result<Self, String> {
        Ok(Self {
            format: options.checked()?,
            accepted: Cache::new(MOST_REMEMBERED),
            refused: Cache::new(MOST_REMEMBERED),
            turns: Default::default(),
            guesses: Allowances::new(GUESSES_PER_MINUTE),
            has_refused_a_made_up_key: false.into(),
            log: OnceAMinute::default(),
            clock,
        })
    }

    /// `guesser` gives the sender of a key that may be a guess. A grant's key is none.
    pub(crate) async fn judge(
        &self,
        key: &str,
        guesser: Option<Option<IpAddr>>,
        app: &Behind,
    ) -> Verdict {
        let digest: KeyDigest = Sha256::digest(key).into();
        match self.remembered(&digest) {
            // A call has got 401 with it, so the API is asked again.
            Some(Verdict::Accepted(person, credential)) if credential.take_refusal() => self
                .accepted
                .insert(digest, (Verdict::Accepted(person, credential), 0)),
            Some(verdict) => return verdict,
            None => {}
        }
        let guesser = guesser.filter(|_| !self.accepted.contains_key(&digest));
        let is_spent = || guesser.is_some_and(|sender| self.guesses.is_spent(&sender));
        if is_spent() {
            return Verdict::TooManyGuesses;
        }
        let in_turn = async {
            let _turn = self.turns[usize::from(digest[0]) % TURNS].lock().await;
            match self.remembered(&digest) {
                Some(verdict) => return Ok(verdict),
                None if is_spent() => return Ok(Verdict::TooManyGuesses),
                None => {}
            }
            // Some APIs answer a wrong key with an error of their own, and a sender may hang up before
            // the answer. So an attempt counts as a guess unless the key is good or the API is down.
            let mut guess = Guess(&self.guesses, guesser);
            let (start, verdict) = ((self.clock)(), self.ask_safely(key, app).await);
            guess.1.take_if(|_| {
                matches!(verdict, Ok(Verdict::Accepted(..)) | Err(Silence::Outage(_)))
            });
            if let Ok(verdict @ Verdict::Accepted(..)) = &verdict {
                self.accepted
                    .insert(digest, (verdict.clone(), start + ACCEPTED_SECONDS));
                return Ok(verdict.clone());
            }
            verdict.inspect(|refusal| {
                self.accepted.remove(&digest);
                self.refused
                    .insert(digest, (refusal.clone(), start + REFUSED_SECONDS));
            })
        };
        let outcome = timeout(TIME, Box::pin(in_turn)).await;
        let outcome =
            outcome.unwrap_or_else(|_| Err(Silence::Outage(format!("no answer within {TIME:?}"))));
        outcome.unwrap_or_else(|(Silence::Outage(cause) | Silence::Odd(cause))| {
            if self.log.is_due("unknown") {
                let check = &self.format.check;
                tracing::error!(
                    "`{check}` did not say whose a key is: {cause:?} (logged at most once a minute)"
                );
            }
            Verdict::Unknown
        })
    }

    fn remembered(&self, digest: &KeyDigest) -> Option<Verdict> {
        let (verdict, until) = self
            .accepted
            .get(digest)
            .or_else(|| self.refused.get(digest))?;
        ((self.clock)() < until).then_some(verdict)
    }

    /// If the server has credentials of its own, the check might go by those, and name their owner for any key.
    async fn ask_safely(&self, key: &str, app: &Behind) -> Result<Verdict, Silence> {
        let verdict = self.ask(key, app).await?;
        if matches!(verdict, Verdict::Accepted(..))
            && app.uses_own_credentials()
            && !self.has_refused_a_made_up_key.load(Relaxed)
        {
            if let Verdict::Accepted(..) = self.ask(&random_secret(), app).await? {
                return Err("it names someone for a made-up key too, so it proves nothing; remove the server's own credential for that API".into());
            }
            self.has_refused_a_made_up_key.store(true, Relaxed);
        }
        Ok(verdict)
    }

    async fn ask(&self, key: &str, app: &Behind) -> Result<Verdict, Silence> {
        let Format {
            check,
            subject,
            header,
            ..
        } = &self.format;
        let value = self
            .format
            .header_value(key)
            .ok_or("the key cannot be put in a header")?;
        let (credential, mut request) = (
            Delegated::new(header.clone(), value.clone()),
            Request::new(()),
        );
        // With `attach`, the answer would be redacted, and a key may hold the name of its owner.
        request.headers_mut().insert(header, value);
        let without_key = |mut cause: String| {
            credential.hide_in(&mut HeaderMap::new(), &mut cause);
            cause.chars().take(300).collect()
        };
        let text = match app.check_credential(request).await {
            Checked::Accepted(text) if text.len() <= MOST_ANSWER_BYTES => text,
            Checked::Accepted(_) => return Err("its answer is larger than 64 KiB".into()),
            Checked::Failed(cause) => return Err(Silence::Odd(without_key(cause))),
            Checked::Unavailable(cause) => return Err(Silence::Outage(without_key(cause))),
            Checked::Refused(status) => {
                let advice = match status.as_u16() {
                    403 => "It may lack the permission to read your own account.",
                    _ => "It may be mistyped, expired or deleted.",
                };
                return Ok(Verdict::Refused(
                    format!("The service refused this key, with {status}. {advice}").into(),
                ));
            }
        };
        let answer: Claims =
            serde_json::from_str(&text).map_err(|_| "its answer is not a JSON object")?;
        let answer = Value::Object(answer);
        let field = answer
            .get(subject)
            .or_else(|| answer.pointer(&format!("/{}", subject.replace('.', "/"))));
        // Some APIs answer a wrong key as they do a guest.
        let (Some(name), Value::Object(claims)) = (field.and_then(as_name), &answer) else {
            if self.log.is_due("nameless") {
                let fields: Vec<_> = answer
                    .as_object()
                    .into_iter()
                    .flat_map(Claims::keys)
                    .take(30)
                    .collect();
                tracing::warn!(
                    "`{check}` took a key, but its answer has no `{subject}`; if the key was good, correct `subject`. Its fields are {fields:?} (logged at most once a minute)"
                );
            }
            return Ok(Verdict::Refused("The service does not say whose key this is. It may be mistyped, expired or deleted.".into()));
        };
        if name.contains("(redacted)") || name.contains(key) {
            return Err(
                "its `subject` is a credential; name a field that says who the person is".into(),
            );
        }
        Ok(Verdict::Accepted(
            Principal::new(name).with_claims(claims.clone()),
            credential,
        ))
    }
}
