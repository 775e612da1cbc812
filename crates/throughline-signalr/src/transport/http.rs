//! Server-sent events and long polling. Both take the client's records by `POST`.

use std::convert::Infallible;
use std::future::pending;
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::future::{BoxFuture, MaybeDone, maybe_done};
use futures_util::{FutureExt, StreamExt, stream};
use http::StatusCode;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderName};
use http::request::Parts;
use tokio::sync::{Mutex, Notify, mpsc, watch};
use tokio::time::{Sleep, sleep, timeout};

use crate::connection::{Connection, Ending, Outbox};
use crate::dispatch::Transport;

const NOT_CACHED: (HeaderName, &str) = (CACHE_CONTROL, "no-cache, no-store, no-transform");

/// The half of the transport that the handlers of the client's HTTP requests use.
pub(crate) struct Exchange {
    connection: Arc<Connection>,
    /// Locked for a whole `POST`, so that two bodies cannot interleave.
    frames: Mutex<mpsc::Sender<Bytes>>,
    /// `Some` for long polling, and `None` for server-sent events.
    polls: Option<watch::Sender<Polls>>,
    /// Held by the long poll that is waiting on the outbox, because the outbox keeps only one
    /// waker.
    reading: Mutex<()>,
    /// Signalled when the client has read the last record, or never will.
    gone: Notify,
}

#[derive(Default)]
struct Polls {
    begun: u64,
    waiting: usize,
}

/// The half of the transport that the connection's task uses. It receives the `POST` bodies.
pub(crate) struct Posts {
    frames: mpsc::Receiver<Bytes>,
    long_polling: bool,
    /// Completes when the client will read nothing more.
    gone: MaybeDone<BoxFuture<'static, ()>>,
    last_frames: Option<Pin<Box<Sleep>>>,
    patience: Duration,
}

pub(crate) fn open(connection: Arc<Connection>, long_polling: bool) -> (Arc<Exchange>, Posts) {
    let patience = connection.options.close_timeout;
    let (sender, frames) = mpsc::channel(1);
    let polls = long_polling.then(|| watch::Sender::new(Polls::default()));
    let exchange = Arc::new(Exchange {
        connection,
        frames: Mutex::new(sender),
        polls,
        reading: Mutex::new(()),
        gone: Notify::new(),
    });
    let watched = exchange.clone();
    let gone = async move {
        tokio::select! {
            () = watched.gone.notified() => {}
            () = watched.stopped_polling() => {}
        }
    };
    (
        exchange,
        Posts {
            frames,
            long_polling,
            gone: maybe_done(gone.boxed()),
            last_frames: None,
            patience,
        },
    )
}

impl Exchange {
    /// Makes `request` the one that the hub's guards are asked about from now on.
    pub(crate) fn renew(&self, request: Arc<Parts>) {
        if let Some(credentials) = &self.connection.credentials {
            credentials.renew(request);
        }
    }

    pub(crate) async fn post(&self, body: Body) -> Response {
        let patience = self.connection.options.client_timeout;
        let Ok(frames) = timeout(patience, self.frames.lock()).await else {
            return (StatusCode::CONFLICT, "An earlier POST is still being read.").into_response();
        };
        let mut body = body.into_data_stream();
        loop {
            match timeout(patience, body.next()).await {
                Ok(None) => return StatusCode::OK.into_response(),
                Ok(Some(Ok(frame))) => {
                    if frames.send(frame).await.is_err() {
                        return (StatusCode::NOT_FOUND, "The connection has closed.")
                            .into_response();
                    }
                }
                Ok(Some(Err(_))) | Err(_) => {
                    let cause = "The body of a POST did not arrive whole.";
                    self.connection.end(Ending::Failed(cause.to_owned()));
                    return (StatusCode::BAD_REQUEST, cause).into_response();
                }
            }
        }
    }

    pub(crate) fn event_stream(self: Arc<Self>) -> Response {
        /// The HTTP server keeps a response's body for as long as the client leaves it unread, so
        /// the body must not keep the closed connection alive.
        struct Reader(Weak<Exchange>);

        impl Drop for Reader {
            fn drop(&mut self) {
                if let Some(exchange) = self.0.upgrade() {
                    exchange.leave();
                }
            }
        }

        let reader = Reader(Arc::downgrade(&self));
        let batches = stream::poll_fn(move |cx| {
            let Some(exchange) = reader.0.upgrade() else {
                return Poll::Ready(None);
            };
            let batch = ready!(exchange.connection.outbox.poll_batch(cx));
            if batch.is_none() {
                exchange.leave();
            }
            Poll::Ready(batch)
        });
        // A line break would end the event's `data` field. In JSON it can only be white space, so a
        // space can replace it.
        let events =
            batches.map(|batch| format!("data: {}\r\n\r\n", batch.replace(['\r', '\n'], " ")));
        // Some browsers report the stream as open only after its first bytes.
        let body = stream::iter([":\r\n".to_owned()])
            .chain(events)
            .map(Ok::<_, Infallible>);
        let unbuffered = (HeaderName::from_static("x-accel-buffering"), "no");
        (
            [(CONTENT_TYPE, "text/event-stream"), NOT_CACHED, unbuffered],
            Body::from_stream(body),
        )
            .into_response()
    }

    /// Answers a long poll. Returns `None` if this connection uses server-sent events.
    pub(crate) async fn poll(&self) -> Option<Response> {
        struct Waiting<'a>(&'a watch::Sender<Polls>);

        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                self.0.send_modify(|polls| polls.waiting -= 1);
            }
        }

        let polls = self.polls.as_ref()?;
        let mut this = 0;
        polls.send_modify(|polls| {
            polls.begun += 1;
            polls.waiting += 1;
            this = polls.begun;
        });
        let _waiting = Waiting(polls);
        let mut changes = polls.subscribe();
        let replaced = changes.wait_for(|polls| polls.begun != this).map(drop);
        let connection = &self.connection;
        let batch = timeout(connection.options.poll_timeout, async {
            let _reading = self.reading.lock().await;
            connection.outbox.next_batch().await
        });
        Some(tokio::select! {
            biased;
            () = replaced => (StatusCode::NO_CONTENT, [NOT_CACHED]).into_response(),
            batch = batch => match batch {
                Ok(Some(batch)) => polled(batch.into()),
                Ok(None) => {
                    self.leave();
                    (StatusCode::NO_CONTENT, [NOT_CACHED]).into_response()
                }
                Err(_) => polled(Bytes::new()),
            },
        })
    }

    /// Tells the connection's task that the client has gone and will read nothing more.
    pub(crate) fn leave(&self) {
        self.gone.notify_one();
    }

    async fn stopped_polling(&self) {
        let Some(polls) = &self.polls else {
            return pending().await;
        };
        let (mut polls, patience) = (polls.subscribe(), self.connection.options.unused_timeout);
        while timeout(patience, polls.changed()).await.is_ok() || polls.borrow().waiting > 0 {}
    }
}

pub(crate) fn polled(records: Bytes) -> Response {
    (
        [(CONTENT_TYPE, "application/octet-stream"), NOT_CACHED],
        records,
    )
        .into_response()
}

impl Transport for Posts {
    fn proves_liveness(&self) -> bool {
        self.long_polling
    }

    fn poll_frame(&mut self, cx: &mut Context<'_>) -> Poll<Result<Bytes, Ending>> {
        // Frames whose POST was answered with 200 are read even after the client has gone.
        if self.gone.poll_unpin(cx).is_ready() {
            self.frames.close();
        }
        self.frames
            .poll_recv(cx)
            .map(|frame| frame.ok_or(Ending::Left))
    }

    fn poll_gone(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        // `poll_frame` reports the end once it has read the last frames. If a full queue of calls
        // keeps those unread, the connection ends after `close_timeout` anyway.
        ready!(self.gone.poll_unpin(cx));
        if self.last_frames.is_none() {
            cx.waker().wake_by_ref();
        }
        self.last_frames
            .get_or_insert_with(|| Box::pin(sleep(self.patience)))
            .poll_unpin(cx)
    }

    async fn finish(self, _: &Outbox) {
        drop(self.frames);
        self.gone.await;
    }
}
