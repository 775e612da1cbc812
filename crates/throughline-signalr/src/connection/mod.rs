//! What a connection's task shares with everyone who sends to it.

mod outbox;
mod questions;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll};

use axum::response::Response;
use futures_util::task::AtomicWaker;
use http::Extensions;
use http::request::Parts;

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
    /// Present on an in-memory connection.
    pub(crate) capture: Option<Box<Capture>>,
    ending: OnceLock<Ending>,
    /// Counts even if the client had already left.
    pub(crate) is_aborted: AtomicBool,
    task: AtomicWaker,
}

/// What an in-memory caller learns that the protocol does not carry.
#[derive(Default)]
pub(crate) struct Capture {
    pub(crate) refusal: Mutex<Option<Response>>,
    pub(crate) overflowed: AtomicBool,
    pub(crate) asked_for_result: AtomicBool,
}

/// Why a connection ends.
#[derive(Debug, Clone)]
pub(crate) enum Ending {
    /// The client said goodbye, or its transport is gone.
    Left,
    /// An in-memory caller no longer wants its call.
    Cancelled,
    Aborted,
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
            ending: OnceLock::new(),
            is_aborted: AtomicBool::new(false),
            task: AtomicWaker::new(),
        }
    }

    /// Queues a send without waiting. An in-memory connection keeps only what is `from_own_call`.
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

    /// Keeps a guard's response for an in-memory caller.
    pub(crate) fn note_refusal(&self, response: Response) {
        if let Some(capture) = &self.capture {
            *lock(&capture.refusal) = Some(response);
        }
    }

    /// Asks the connection's task to close it. The first reason holds.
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

    /// For the connection's own task only.
    pub(crate) fn poll_ending(&self, cx: &Context<'_>) -> Poll<Ending> {
        self.task.register(cx.waker());
        self.ending().cloned().map_or(Poll::Pending, Poll::Ready)
    }
}
