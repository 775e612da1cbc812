//! The state of a connection that is shared between its own task and the code that sends to it.

mod credentials;
mod outbox;
mod questions;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll};

use axum::response::Response;
use futures_util::task::AtomicWaker;
use http::Extensions;
use http::request::Parts;

pub(crate) use self::credentials::Credentials;
pub(crate) use self::outbox::{Outbox, Pressure};
use self::questions::Questions;
use crate::options::Options;
use crate::protocol::Record;
use crate::sync::lock;

pub(crate) struct Connection {
    pub(crate) id: Arc<str>,
    pub(crate) user: Option<Arc<str>>,
    pub(crate) request: Parts,
    pub(crate) options: Arc<Options>,
    pub(crate) outbox: Outbox,
    pub(crate) questions: Questions,
    pub(crate) data: Mutex<Extensions>,
    /// `Some` only for an in-memory connection, such as the one that an MCP tool call opens.
    pub(crate) capture: Option<Box<Capture>>,
    /// `None` if the hub has no guard, and for an in-memory connection.
    pub(crate) credentials: Option<Box<Credentials>>,
    ending: OnceLock<Ending>,
    /// Set by `Context::abort`. It is kept apart from `ending`, because an abort must drop the
    /// queued calls even if the connection was already ending for another reason.
    pub(crate) is_aborted: AtomicBool,
    task: AtomicWaker,
}

/// Facts about a call that an in-memory caller needs, and that hub messages cannot carry.
#[derive(Default)]
pub(crate) struct Capture {
    pub(crate) refusal: Mutex<Option<Response>>,
    pub(crate) overflowed: AtomicBool,
    pub(crate) asked_for_result: AtomicBool,
}

/// Why a connection ends.
#[derive(Debug, Clone)]
pub(crate) enum Ending {
    /// The client sent a close message, or its transport is gone.
    Left,
    /// An in-memory caller no longer wants its call.
    Cancelled,
    Aborted,
    /// One of the hub's guards was asked again, and refused, panicked or stalled.
    Refused,
    Shutdown,
    TimedOut,
    TooSlow,
    Failed(String),
}

/// An id or token that cannot be guessed.
pub(crate) fn random_id() -> Arc<str> {
    uuid::Uuid::new_v4().simple().to_string().into()
}

impl Connection {
    pub(crate) fn new(
        id: Arc<str>,
        user: Option<Arc<str>>,
        request: Parts,
        options: Arc<Options>,
    ) -> Self {
        Self {
            id,
            user,
            request,
            outbox: Outbox::new(options.max_unsent_bytes),
            options,
            questions: Questions::default(),
            data: Mutex::default(),
            capture: None,
            credentials: None,
            ending: OnceLock::new(),
            is_aborted: AtomicBool::new(false),
            task: AtomicWaker::new(),
        }
    }

    /// Queues a message for the client without waiting. An in-memory connection drops the message
    /// unless its own call sent it, which `from_own_call` says.
    pub(crate) fn deliver(&self, record: &Record, from_own_call: bool) -> Pressure {
        if self.capture.is_some() && !from_own_call {
            return Pressure::Low;
        }
        let pressure = self.outbox.send(record);
        if pressure == Pressure::Overflow {
            match &self.capture {
                Some(capture) => capture.overflowed.store(true, Ordering::Relaxed),
                None => self.end(Ending::TooSlow),
            }
        }
        pressure
    }

    /// Saves the response with which a guard rejected a call, if this is an in-memory connection.
    pub(crate) fn note_refusal(&self, response: Response) {
        if let Some(capture) = &self.capture {
            *lock(&capture.refusal) = Some(response);
        }
    }

    /// Asks the connection's task to close it. If this is called twice, the first reason is kept.
    pub(crate) fn end(&self, ending: Ending) {
        if let Ending::Aborted = ending {
            self.is_aborted.store(true, Ordering::Relaxed);
        }
        if self.ending.set(ending).is_ok() {
            self.task.wake();
        }
    }

    pub(crate) fn ending(&self) -> Option<&Ending> {
        self.ending.get()
    }

    /// Becomes ready once `end` has been called. Only one waker is kept, so only the connection's
    /// own task may poll this.
    pub(crate) fn poll_ending(&self, cx: &Context<'_>) -> Poll<Ending> {
        self.task.register(cx.waker());
        self.ending().cloned().map_or(Poll::Pending, Poll::Ready)
    }
}
