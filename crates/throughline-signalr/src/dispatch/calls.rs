use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{self, Poll};

use futures_util::future::{AbortHandle, Abortable, BoxFuture};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use tokio::sync::mpsc::error::TrySendError;

use super::dispatcher::{Dispatcher, contained};
use super::recheck::Recheck;
use crate::clients::Context;
use crate::connection::{Connection, Ending};
use crate::definition::{Binder, Method, Role};
use crate::error::HubError;
use crate::filter::{self, Invocation, Reply};
use crate::protocol::{self, CallRecord};
use crate::registry::Membership;
use crate::upload::UploadEvent;

/// One connection's calls. They all run on the connection's task, so none can outlive it.
pub(super) struct Calls<'a, S> {
    dispatcher: &'a Dispatcher<S>,
    membership: &'a Membership,
    state: Arc<S>,
    /// Calls with no stream, and the error replies to invalid calls. They run one at a time, from
    /// the front.
    in_order: VecDeque<BoxFuture<'a, ()>>,
    first_has_begun: bool,
    /// Calls with a stream in either direction, which run concurrently. One that streams to the
    /// client returns its invocation id, so that it can be removed from `cancellers`.
    streaming: FuturesUnordered<BoxFuture<'a, Option<String>>>,
    cancellers: HashMap<String, AbortHandle>,
    uploads: HashMap<String, mpsc::Sender<UploadEvent>>,
    /// An item or end marker that is waiting for room in a full client stream. If the wait fails,
    /// the future returns the id of that stream.
    blocked_upload: Option<BoxFuture<'a, Option<String>>>,
}

impl<'a, S: Send + Sync + 'static> Calls<'a, S> {
    pub(super) fn new(
        dispatcher: &'a Dispatcher<S>,
        membership: &'a Membership,
        state: Arc<S>,
    ) -> Self {
        Self {
            dispatcher,
            membership,
            state,
            in_order: VecDeque::new(),
            first_has_begun: false,
            streaming: FuturesUnordered::new(),
            cancellers: HashMap::new(),
            uploads: HashMap::new(),
            blocked_upload: None,
        }
    }

    fn connection(&self) -> &'a Connection {
        &self.membership.connection
    }

    /// Whether another record can be taken. If not, the transport is left unread.
    pub(super) fn has_room(&self) -> bool {
        self.blocked_upload.is_none()
            && self.in_order.len() <= self.connection().options.max_queued_calls
    }

    pub(super) fn is_idle(&self) -> bool {
        self.in_order.is_empty() && self.streaming.is_empty()
    }

    pub(super) fn accept(&mut self, call: CallRecord) {
        let connection = self.connection();
        let method = match self.resolve(&call) {
            Ok(method) => method,
            Err(error) => {
                tracing::debug!(
                    hub = self.dispatcher.definition.name,
                    error,
                    "a call was not run"
                );
                if let Some(id) = call.id {
                    let answer = connection
                        .outbox
                        .answer(protocol::completion(&id, Err(&error)));
                    self.in_order.push_back(answer.boxed());
                }
                return;
            }
        };
        let CallRecord {
            id,
            arguments,
            stream_ids,
            ..
        } = call;
        let uploads: Vec<_> = stream_ids
            .into_iter()
            .map(|id| self.open_upload(id))
            .collect();
        let has_uploads = !uploads.is_empty();
        let stream_id = id.clone().filter(|_| method.returns_stream);
        let invocation = Invocation {
            context: Context::for_call(self.membership),
            method: method.name,
            arguments: arguments.into(),
        };
        let filters = &self.dispatcher.filters[..];
        let filtered = (!filters.is_empty()).then(|| invocation.clone());
        let binder = Binder::new(
            invocation,
            self.state.clone(),
            uploads,
            stream_id.clone().unwrap_or_default(),
        );
        // The check runs when the call's turn comes, because a call may be queued for a long time.
        // It is boxed, so that it does not add to the size of an unguarded call.
        let check = Recheck::new(&self.dispatcher.definition, connection, &self.state)
            .map(|recheck| Box::pin(async move { recheck.check().await }));
        let work = contained(async move {
            if let Some(check) = check {
                check.await?;
            }
            let body = (method.prepare)(binder).await?;
            match filtered {
                Some(invocation) => filter::wrap(filters, &invocation, body).await,
                None => body.await,
            }
        });

        if let Some(id) = stream_id {
            let (canceller, registration) = AbortHandle::new_pair();
            self.cancellers.insert(id.clone(), canceller);
            self.streaming.push(Box::pin(async move {
                let outcome = match Abortable::new(work, registration).await {
                    Ok(outcome) => outcome.map(|_| None),
                    // The connection is closing. A completion would wrongly tell the client that it
                    // has received the whole stream.
                    Err(_) if connection.ending().is_some() => return Some(id),
                    Err(_) => Ok(None),
                };
                answer(connection, method.name, Some(&id), outcome).await;
                Some(id)
            }));
            return;
        }
        let call = async move {
            let outcome = work.await.map(Some);
            answer(connection, method.name, id.as_deref(), outcome).await;
        };
        if has_uploads {
            self.streaming.push(call.map(|()| None).boxed());
        } else {
            self.in_order.push_back(call.boxed());
        }
    }

    fn resolve(&self, call: &CallRecord) -> Result<&'a Method<S>, String> {
        let definition = &self.dispatcher.definition;
        let method = definition.find(&call.target).ok_or_else(|| {
            format!(
                "The method '{}' does not exist.",
                call.target.escape_debug()
            )
        })?;
        let name = method.name;
        match (method.returns_stream, call.wants_stream) {
            (true, false) => return Err(format!("'{name}' returns a stream. Call it as one.")),
            (false, true) => return Err(format!("'{name}' does not return a stream. Invoke it.")),
            _ => {}
        }
        for (role, what, given) in [
            (Role::Argument, "argument(s)", call.arguments.len()),
            (Role::Stream, "stream(s)", call.stream_ids.len()),
        ] {
            let expected = method.count(role);
            if given != expected {
                return Err(format!(
                    "'{name}' takes {expected} {what}, but the call has {given}."
                ));
            }
        }
        if call.wants_stream || !call.stream_ids.is_empty() {
            let limit = self.connection().options.max_streams;
            if self.streaming.len() >= limit {
                return Err(format!(
                    "The connection has {limit} streams open, which is its limit."
                ));
            }
            let ids = &call.stream_ids;
            if call
                .id
                .as_ref()
                .is_some_and(|id| self.cancellers.contains_key(id))
                || ids
                    .iter()
                    .enumerate()
                    .any(|(n, id)| self.uploads.contains_key(id) || ids[..n].contains(id))
            {
                return Err("The id of an open stream cannot be used again.".to_owned());
            }
        }
        Ok(method)
    }

    fn open_upload(&mut self, id: String) -> mpsc::Receiver<UploadEvent> {
        let (sender, receiver) = mpsc::channel(self.connection().options.max_unread_items);
        self.uploads.insert(id, sender);
        receiver
    }

    pub(super) fn upload(&mut self, id: String, item: Box<RawValue>) {
        if let Some(sender) = self.uploads.get(&id).cloned() {
            self.feed(id, sender, UploadEvent::Item(item));
        }
    }

    pub(super) fn complete(&mut self, id: String, outcome: Result<Box<RawValue>, String>) {
        match self.uploads.remove(&id) {
            Some(sender) => self.feed(
                id,
                sender,
                outcome.map_or_else(UploadEvent::Failed, |_| UploadEvent::End),
            ),
            None => self.connection().questions.answer(&id, outcome),
        }
    }

    /// Passes an event to a client stream. SignalR has no flow control, so when the stream is full,
    /// the whole connection is paused. If the method then reads no item for `client_timeout`, the
    /// stream is cut off and the connection goes on.
    fn feed(&mut self, id: String, sender: mpsc::Sender<UploadEvent>, event: UploadEvent) {
        if let Err(TrySendError::Full(event)) = sender.try_send(event) {
            let patience = self.connection().options.client_timeout;
            let wait = async move { sender.send_timeout(event, patience).await.err().map(|_| id) };
            self.blocked_upload = Some(wait.boxed());
        }
    }

    pub(super) fn cancel(&self, id: &str) {
        if let Some(canceller) = self.cancellers.get(id) {
            canceller.abort();
        }
    }

    /// Polls the calls until each has finished or is waiting for something.
    pub(super) fn run(&mut self, cx: &mut task::Context<'_>) {
        while let Some(first) = self.in_order.front_mut() {
            self.first_has_begun = first.as_mut().poll(cx).is_pending();
            if self.first_has_begun {
                break;
            }
            self.in_order.pop_front();
            if self.connection().is_aborted.load(Ordering::Relaxed) {
                self.in_order.clear();
            }
        }
        while !self.streaming.is_empty()
            && let Poll::Ready(Some(stream_id)) = self.streaming.poll_next_unpin(cx)
        {
            if let Some(id) = stream_id {
                self.cancellers.remove(&id);
            }
            self.uploads.retain(|_, sender| !sender.is_closed());
        }
        if let Some(blocked) = &mut self.blocked_upload
            && let Poll::Ready(given_up) = blocked.as_mut().poll(cx)
        {
            self.blocked_upload = None;
            if let Some(id) = given_up {
                self.uploads.remove(&id);
            }
        }
    }

    /// Stops all streams, and drops the calls that should no longer run. If the client has simply
    /// left, its queued calls still run, because it may have sent them without waiting for results.
    pub(super) fn stop(&mut self, ending: &Ending) {
        self.cancellers.values().for_each(AbortHandle::abort);
        self.uploads.clear();
        match ending {
            Ending::Left | Ending::Shutdown => {}
            Ending::Cancelled => {
                self.in_order.clear();
                self.streaming.clear();
            }
            Ending::Aborted
            | Ending::Refused
            | Ending::TimedOut
            | Ending::TooSlow
            | Ending::Failed(_) => {
                self.in_order.truncate(usize::from(self.first_has_begun));
            }
        }
    }
}

async fn answer(
    connection: &Connection,
    method: &str,
    id: Option<&str>,
    outcome: Result<Option<Reply>, HubError>,
) {
    let outcome = outcome.map_err(|error| error.report(method));
    let Some(id) = id else { return };
    let record = match &outcome {
        Ok(reply) => protocol::completion(id, Ok(reply.as_ref().map(|reply| &*reply.0))),
        Err(message) => protocol::completion(id, Err(message)),
    };
    connection.outbox.answer(record).await;
}
