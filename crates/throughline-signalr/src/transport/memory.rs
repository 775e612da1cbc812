//! In-memory connections. Each is opened from inside the process, and lasts for one call. This is
//! how `throughline` runs a hub method as an MCP tool.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll};

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::request::Parts;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};
use tokio::time::{Instant, timeout_at};
use tracing::Instrument;

use crate::connection::{Connection, Ending, Outbox};
use crate::dispatch::Transport;
use crate::protocol::{SEPARATOR, kind};
use crate::sync::lock;

/// A request extension that asks a hub for an in-memory connection.
///
/// A network client cannot set an extension, so only code in this process can ask. Once the hub's
/// guards have passed, the function is called with the connection and the request's body, and
/// returns the response.
#[derive(Clone)]
pub struct InMemory(pub Arc<dyn Fn(Link, Body) -> BoxFuture<'static, Response> + Send + Sync>);

/// An in-memory connection that has passed the hub's guards. Its connect hook has not run yet.
pub struct Link {
    pub(crate) connection: Arc<Connection>,
    pub(crate) serve: Box<dyn FnOnce(Script) -> BoxFuture<'static, ()> + Send>,
}

/// The one call of an in-memory connection.
#[derive(Debug)]
pub struct Call<'a> {
    /// The method's name.
    pub method: &'a str,
    /// Whether its result is a stream of items.
    pub returns_stream: bool,
    /// Its arguments, in order.
    pub arguments: Vec<&'a RawValue>,
    /// The items of each client stream.
    pub streams: Vec<Vec<&'a RawValue>>,
}

/// How much of a call's output is kept.
#[derive(Debug, Clone, Copy)]
pub struct Caps {
    /// The most items of a stream.
    pub stream_items: usize,
    /// A stream that is still open at this instant is cancelled, and the items so far are kept.
    pub stream_deadline: Instant,
    /// The most messages to the caller.
    pub caller_messages: usize,
    /// The limit on the size of stream items and caller messages together.
    pub bytes: usize,
}

/// What a call produced.
#[derive(Debug)]
pub struct Recording {
    /// How it ended.
    pub outcome: Outcome,
    /// The messages that the call sent to its own connection or user, each as `{"method",
    /// "arguments"}`. Broadcasts, and messages from hooks or other connections, are left out.
    pub caller_messages: Vec<Box<RawValue>>,
    /// The items of its stream.
    pub stream_items: Vec<Box<RawValue>>,
    /// Whether a cap left anything out.
    pub truncated: bool,
    /// Whether the method asked its caller for a client result, which always fails.
    pub asked_for_result: bool,
}

/// How a call ended.
#[derive(Debug)]
pub enum Outcome {
    /// The method's result. It is `null` for a stream, and for a method that returns nothing.
    Returned(Box<RawValue>),
    /// The error that a live client would have read.
    Failed(String),
    /// A guard on the method gave this response.
    Refused(Response),
}

/// One message that the method sent to its caller.
#[derive(Serialize)]
struct CallerMessage {
    method: Option<String>,
    arguments: Option<Box<RawValue>>,
}

/// A record from the server. The handshake's reply has no type.
#[derive(Deserialize)]
struct Heard {
    r#type: Option<i64>,
    target: Option<String>,
    arguments: Option<Box<RawValue>>,
    item: Option<Box<RawValue>>,
    result: Option<Box<RawValue>>,
    error: Option<String>,
}

impl Link {
    /// The request that opened the connection.
    pub fn request(&self) -> &Parts {
        &self.connection.request
    }

    /// Connects, calls and disconnects. Dropping the future drops the call; the connection's own
    /// task still runs the disconnect hook.
    pub async fn call(self, call: Call<'_>, caps: Caps) -> Recording {
        struct HangUp<'a>(&'a Connection);

        impl Drop for HangUp<'_> {
            fn drop(&mut self) {
                self.0.end(Ending::Cancelled);
            }
        }

        let connection = &*self.connection;
        let hang_up = HangUp(connection);
        let task = tokio::spawn((self.serve)(Script(Some(call.records()))).in_current_span());
        let mut recording = listen(&connection.outbox, call.returns_stream, caps).await;
        drop(hang_up);
        // The task catches the application's panics and has a timeout on each step of closing, so
        // this neither fails nor hangs.
        let _ = task.await;

        if let Some(capture) = &connection.capture {
            recording.truncated |= capture.overflowed.load(Ordering::Relaxed);
            recording.asked_for_result = capture.asked_for_result.load(Ordering::Relaxed);
            if let Some(response) = lock(&capture.refusal).take() {
                recording.outcome = Outcome::Refused(response);
            }
        }
        recording
    }
}

impl Call<'_> {
    /// Everything that a real client would send for this call, starting with the handshake.
    fn records(&self) -> Bytes {
        let end = char::from(SEPARATOR);
        let kind = if self.returns_stream {
            kind::STREAM_INVOCATION
        } else {
            kind::INVOCATION
        };
        let target = json!(self.method);
        let arguments: Vec<_> = self
            .arguments
            .iter()
            .map(|argument| argument.get())
            .collect();
        let arguments = arguments.join(",");
        let ids = json!(
            (0..self.streams.len())
                .map(|id| id.to_string())
                .collect::<Vec<_>>()
        );
        let mut records = format!(
            r#"{{"protocol":"json","version":1}}{end}{{"type":{kind},"invocationId":"call","target":{target},"arguments":[{arguments}],"streamIds":{ids}}}{end}"#
        );
        for (id, items) in self.streams.iter().enumerate() {
            for item in items {
                records += &format!(r#"{{"type":2,"invocationId":"{id}","item":{item}}}{end}"#);
            }
            records += &format!(r#"{{"type":3,"invocationId":"{id}"}}{end}"#);
        }
        records.into()
    }
}

async fn listen(outbox: &Outbox, is_stream: bool, caps: Caps) -> Recording {
    let mut recording = Recording {
        outcome: Outcome::Failed("The hub closed the connection before the call ended.".to_owned()),
        caller_messages: Vec::new(),
        stream_items: Vec::new(),
        truncated: false,
        asked_for_result: false,
    };
    let mut bytes = 0;
    loop {
        let batch = if is_stream {
            timeout_at(caps.stream_deadline, outbox.next_batch()).await
        } else {
            Ok(outbox.next_batch().await)
        };
        let batch = match batch {
            Ok(Some(batch)) => batch,
            Ok(None) => return recording,
            Err(_) => return recording.cut_short(),
        };
        for record in batch.split_terminator(char::from(SEPARATOR)) {
            let Ok(heard) = serde_json::from_str::<Heard>(record) else {
                continue;
            };
            if let Some(error) = heard.error {
                recording.outcome = Outcome::Failed(error);
                return recording;
            }
            bytes += record.len();
            let Recording {
                caller_messages,
                stream_items,
                ..
            } = &mut recording;
            match heard.r#type {
                Some(kind::COMPLETION) => {
                    recording.outcome = Outcome::Returned(heard.result.unwrap_or_default());
                    return recording;
                }
                Some(kind::INVOCATION)
                    if bytes <= caps.bytes && caller_messages.len() < caps.caller_messages =>
                {
                    let message = CallerMessage {
                        method: heard.target,
                        arguments: heard.arguments,
                    };
                    caller_messages.extend(to_raw_value(&message));
                }
                Some(kind::STREAM_ITEM)
                    if bytes <= caps.bytes && stream_items.len() < caps.stream_items =>
                {
                    stream_items.push(heard.item.unwrap_or_default());
                }
                Some(kind::INVOCATION | kind::STREAM_ITEM) => {
                    if is_stream {
                        return recording.cut_short();
                    }
                    // A method with no stream is left to finish, because its result is still
                    // wanted.
                    recording.truncated = true;
                }
                _ => {}
            }
        }
    }
}

impl Recording {
    fn cut_short(self) -> Self {
        Self {
            outcome: Outcome::Returned(Box::default()),
            truncated: true,
            ..self
        }
    }
}

/// The transport of an in-memory connection. It yields all its records in one frame, and then stays
/// pending.
pub(crate) struct Script(Option<Bytes>);

impl Transport for Script {
    fn proves_liveness(&self) -> bool {
        true
    }

    fn poll_frame(&mut self, _: &mut Context<'_>) -> Poll<Result<Bytes, Ending>> {
        self.0
            .take()
            .map_or(Poll::Pending, |records| Poll::Ready(Ok(records)))
    }

    async fn finish(self, _: &Outbox) {}
}

impl fmt::Debug for InMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InMemory").finish_non_exhaustive()
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Link")
            .field("id", &self.connection.id)
            .finish_non_exhaustive()
    }
}
