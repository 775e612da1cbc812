//! The requests that legacy clients have been sent, and have not answered yet.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use http::HeaderValue;
use tokio::sync::{mpsc, oneshot};

use crate::{
    json,
    server::{Context, SESSION_HEADER, Server},
};

/// Takes whole JSON-RPC messages to a client, on the stream of the request that it is waiting on.
pub(crate) type Line = mpsc::Sender<Vec<u8>>;

struct Question {
    /// Only this caller may answer.
    identity: Option<Vec<u8>>,
    /// The session and the id of the call that waits, if the client has a session.
    call: Option<(HeaderValue, String)>,
    /// Gets the JSON text of the result, or `None` if the client answered with an error. It is dropped
    /// if the client cancels the call.
    answer: oneshot::Sender<Option<String>>,
}

fn call(id: Option<&str>, context: &Context) -> Option<(HeaderValue, String)> {
    let session = context.caller.visitor.headers.get(SESSION_HEADER)?;
    Some((session.clone(), id?.to_owned()))
}

#[derive(Default)]
pub(crate) struct Waiting(Mutex<HashMap<String, Question>>);

impl Waiting {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Question>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A place among the waiting questions, which is given up when this is dropped.
pub(crate) struct Expected<'a> {
    waiting: &'a Waiting,
    /// It is random, so that it names one question among those of all clients and replicas.
    pub(crate) id: String,
    pub(crate) answer: oneshot::Receiver<Option<String>>,
}

impl Drop for Expected<'_> {
    fn drop(&mut self) {
        self.waiting.lock().remove(&self.id);
    }
}

impl Server {
    /// Gives `None` if too many questions are waiting already.
    pub(crate) fn expect_answer(
        &self,
        call_id: Option<&str>,
        context: &Context,
    ) -> Option<Expected<'_>> {
        let identity = self.admission.forwarding.identity(&context.caller);
        let (id, (sender, answer)) = (uuid::Uuid::new_v4().to_string(), oneshot::channel());
        let mut questions = self.waiting.lock();
        if questions.len() >= self.limits.calls_in_flight {
            return None;
        }
        questions.insert(
            id.clone(),
            Question {
                identity,
                call: call(call_id, context),
                answer: sender,
            },
        );
        Some(Expected {
            waiting: &self.waiting,
            id,
            answer,
        })
    }

    /// Ends a call that waits for an answer, if the message cancels it. A client that has given up shows
    /// a failure, so a yes that comes afterwards must not send the call.
    pub(crate) fn cancel_if_waiting(&self, message: &str, context: &Context) {
        const LONGEST: usize = 16 << 10;
        let has_session = || context.caller.visitor.headers.contains_key(SESSION_HEADER);
        if message.len() > LONGEST || !has_session() || !message.contains("cancelled") {
            return;
        }
        let [Some(message), Some(params)] = json::members_along(message, &["params"]) else {
            return;
        };
        let method = json::member(&message, "method").and_then(json::string);
        let cancelled = call(json::member(&params, "requestId"), context);
        if cancelled.is_some() && method.as_deref() == Some("notifications/cancelled") {
            let identity = self.admission.forwarding.identity(&context.caller);
            (self.waiting.lock())
                .retain(|_, question| question.call != cancelled || question.identity != identity);
        }
    }

    /// Hands a client's JSON-RPC response to the call that waits for it, and tells whether one did.
    pub(crate) fn deliver_answer(&self, response: &str, context: &Context) -> bool {
        let deliver = || {
            let response = json::members(response)?;
            let id = json::string(json::member(&response, "id")?)?;
            let identity = self.admission.forwarding.identity(&context.caller);
            let mut questions = self.waiting.lock();
            questions
                .get(&*id)
                .filter(|question| question.identity == identity)?;
            let result = json::member(&response, "result").map(str::to_owned);
            questions.remove(&*id)?.answer.send(result).ok()
        };
        deliver().is_some()
    }
}
