//! Credentials that are known only once a call is made, and that its result must not show.

use std::{
    borrow::Cow,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use axum::response::Response;
use http::{Extensions, HeaderMap, HeaderName, HeaderValue, Request, StatusCode};

use crate::{
    access::Caller,
    execute::result::redact,
    plan::{ResponsePlan, Secret},
};

/// A person's credential that a [`Front`](crate::front::Front) holds for them, and their client must
/// never see. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Delegated(Arc<Held>);

#[derive(Debug)]
struct Held {
    name: HeaderName,
    value: HeaderValue,
    secrets: Vec<Secret>,
    was_refused: AtomicBool,
}

impl Delegated {
    /// Takes the header that carries it.
    #[must_use]
    pub fn new(name: HeaderName, mut value: HeaderValue) -> Self {
        value.set_sensitive(true);
        let secrets =
            Secret::of_credential(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
        Self(Arc::new(Held {
            name,
            value,
            secrets,
            was_refused: false.into(),
        }))
    }

    /// Puts it on an MCP request. No result of that request then shows it.
    pub fn attach<B>(&self, request: &mut Request<B>) {
        request
            .headers_mut()
            .insert(&self.0.name, self.0.value.clone());
        request.extensions_mut().insert(self.clone());
    }

    /// Replaces it in an answer that is no tool's result.
    pub fn hide_in(&self, headers: &mut HeaderMap, body: &mut String) {
        redact::headers(&self.0.secrets, headers);
        redact::text(&self.0.secrets, body);
    }

    /// Whether a call that carried it has got 401. That is no proof that it is dead, since an API may want
    /// another kind of credential for one route.
    #[must_use]
    pub fn was_refused(&self) -> bool {
        self.0.was_refused.load(Relaxed)
    }

    /// [`was_refused`](Self::was_refused), but only one caller is told of each refusal.
    #[must_use]
    pub fn take_refusal(&self) -> bool {
        self.was_refused() && self.0.was_refused.swap(false, Relaxed)
    }
}

/// A response's extension: the credentials that its request carried.
#[derive(Clone, Default)]
struct Sent(Vec<Secret>);

/// Keeps these out of the response's result, since an API may repeat its request.
pub(super) fn hide(secrets: &[Secret], response: &mut Response) {
    redact::headers(secrets, response.headers_mut());
    let sent = response.extensions_mut().get_or_insert_default::<Sent>();
    sent.0.extend_from_slice(secrets);
}

/// `was_sent` says whether the request carried the caller's credentials.
pub(super) fn note_answer(caller: &Caller, was_sent: bool, response: &mut Response) {
    if let Some(Delegated(held)) = caller.visitor.extensions.get() {
        hide(&held.secrets, response);
        if was_sent && response.status() == StatusCode::UNAUTHORIZED {
            held.was_refused.store(true, Relaxed);
        }
    }
}

/// The plan for reading a response, with the credentials that its request carried among the secrets.
pub(in crate::execute) fn with_sent_secrets<'a>(
    plan: &'a ResponsePlan,
    response: &Extensions,
) -> Cow<'a, ResponsePlan> {
    let mut plan = Cow::Borrowed(plan);
    if let Some(Sent(secrets)) = response.get() {
        plan.to_mut().secrets.extend_from_slice(secrets);
    }
    plan
}
