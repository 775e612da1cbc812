//! One token, and its renewal.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use http::HeaderValue;
use tokio::time::Instant;

use super::endpoint::{Endpoint, Issued};
use crate::plan::Secret;

/// How long before its expiry a token is renewed, while calls go on with it.
const RENEWAL_LEAD: Duration = Duration::from_secs(60);

/// How long before its expiry a token is no longer sent, since it must still be good on arrival.
const TRAVEL_TIME: Duration = Duration::from_secs(10);

/// How long a failed request for a token answers for those that would follow it.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// How long a 401 causes no renewal, after one that did not help. An operation may refuse every token,
/// and without this pause each call of it would ask for another.
const PAUSE_AFTER_FUTILE_RENEWAL: Duration = Duration::from_secs(10);

pub(super) struct Token {
    pub(super) header: HeaderValue,
    /// This token and the one before it, which may still be valid.
    pub(super) secrets: Arc<[Secret]>,
    text: String,
    asked_at: Instant,
    renew_at: Instant,
    usable_until: Instant,
    /// It replaced a token that the API refused, and no refused request has passed with it yet.
    is_on_trial: AtomicBool,
    /// The API has accepted it since a 401 last caused a request for another.
    is_accepted: AtomicBool,
}

impl Token {
    fn new(issued: Issued, asked_at: Instant, state: &State) -> Self {
        let Issued {
            text,
            header,
            lifetime,
        } = issued;
        let before = state.token.iter().map(|token| &token.text);
        let secrets = before
            .chain([&text])
            .flat_map(|text| Secret::of_token(text));
        Self {
            header,
            secrets: secrets.collect(),
            text,
            asked_at,
            renew_at: asked_at + lifetime - RENEWAL_LEAD.min(lifetime / 2),
            usable_until: asked_at + lifetime - TRAVEL_TIME.min(lifetime / 10),
            is_on_trial: state.is_refused.into(),
            is_accepted: false.into(),
        }
    }

    pub(super) fn note_accepted(&self) {
        self.is_accepted.store(true, Relaxed);
    }

    /// A request has passed with it that was refused with the token before, so the renewal has helped.
    pub(super) fn note_cure(&self) {
        self.is_on_trial.store(false, Relaxed);
    }
}

/// The error is for the model. The cause has been logged.
type Outcome = Result<Arc<Token>, String>;

#[derive(Default)]
pub(super) struct Slot(Mutex<State>);

#[derive(Default)]
struct State {
    token: Option<Arc<Token>>,
    /// The renewal in flight follows a 401. Other calls go on with `token`, which may be good for them.
    is_refused: bool,
    renewal: Option<Shared<BoxFuture<'static, Outcome>>>,
    failure: Option<(Instant, String)>,
}

impl Slot {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A token to send. It waits only if there is none that can still be used.
    pub(super) async fn token(
        self: &Arc<Self>,
        endpoint: &Arc<Endpoint>,
        subject: Option<&str>,
    ) -> Outcome {
        let renewal = {
            let (mut state, now) = (self.state(), Instant::now());
            let usable = state.token.clone();
            let usable = usable.filter(|token| now < token.usable_until);
            match usable {
                Some(token) if now < token.renew_at => return Ok(token),
                Some(token) => {
                    drop(self.renewal(&mut state, endpoint, subject));
                    return Ok(token);
                }
                None => self.renewal(&mut state, endpoint, subject)?,
            }
        };
        renewal.await
    }

    /// The token to try in place of one that the API refused, if there is any point in that.
    pub(super) async fn replace(
        self: &Arc<Self>,
        refused: &Arc<Token>,
        endpoint: &Arc<Endpoint>,
        subject: Option<&str>,
    ) -> Option<Arc<Token>> {
        let renewal = {
            let mut state = self.state();
            if (state.token.as_ref()).is_some_and(|token| Arc::ptr_eq(token, refused)) {
                let is_recent = |time: Instant| time.elapsed() < PAUSE_AFTER_FUTILE_RENEWAL;
                let has_failed = (state.failure.as_ref()).is_some_and(|(time, _)| is_recent(*time));
                if (refused.is_on_trial.load(Relaxed) && is_recent(refused.asked_at))
                    || (has_failed && refused.is_accepted.load(Relaxed))
                {
                    return None;
                }
                let renewal = self.renewal(&mut state, endpoint, subject).ok()?;
                refused.is_accepted.store(false, Relaxed);
                state.is_refused = true;
                Some(renewal)
            } else {
                None
            }
        };
        match renewal {
            Some(renewal) => renewal.await.ok(),
            None => self.token(endpoint, subject).await.ok(),
        }
    }

    /// The renewal that is in flight, or else a new one. It runs in a task of its own, so that it
    /// does not end with the call that began it.
    fn renewal(
        self: &Arc<Self>,
        state: &mut State,
        endpoint: &Arc<Endpoint>,
        subject: Option<&str>,
    ) -> Result<Shared<BoxFuture<'static, Outcome>>, String> {
        // A renewal removes itself as it ends, unless its task was stopped with its runtime.
        if let Some(renewal) = (state.renewal.as_ref()).filter(|renewal| renewal.peek().is_none()) {
            return Ok(renewal.clone());
        }
        if let Some((time, message)) = &state.failure
            && time.elapsed() < PAUSE_AFTER_FAILURE
        {
            return Err(message.clone());
        }
        let (slot, endpoint, subject) = (self.clone(), endpoint.clone(), subject.map(String::from));
        let task = tokio::spawn(async move {
            let asked_at = Instant::now();
            let issued = endpoint.request(subject.as_deref()).await;
            slot.finish(issued, asked_at)
        });
        let stopped = |_| Err("The request for the API's token was stopped".to_owned());
        let renewal = task.map(move |joined| joined.unwrap_or_else(stopped));
        Ok(state.renewal.insert(renewal.boxed().shared()).clone())
    }

    fn finish(&self, issued: Result<Issued, String>, asked_at: Instant) -> Outcome {
        let mut state = self.state();
        state.renewal = None;
        let outcome = issued.map(|issued| Arc::new(Token::new(issued, asked_at, &state)));
        match &outcome {
            Ok(token) => {
                *state = State {
                    token: Some(token.clone()),
                    ..State::default()
                }
            }
            Err(message) => {
                state.is_refused = false;
                state.failure = Some((Instant::now(), message.clone()));
            }
        }
        outcome
    }
}
