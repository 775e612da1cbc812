//! Frees an answer whose client has stopped reading it.
//!
//! hyper holds on to whatever it has been given until the socket accepts it. So we give it a large answer
//! in small pieces, and drop the rest if hyper stops asking for them for too long, or while others need
//! the room.

use std::{
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll, ready},
    time::Duration,
};

use axum::{
    body::{Body, HttpBody},
    response::Response,
};
use bytes::{Buf, Bytes};
use http_body::{Frame, SizeHint};
use tokio::{
    task::AbortHandle,
    time::{Instant, sleep},
};

use crate::limits::{Lease, Room};

/// hyper queues 16 pieces for each connection, and keeps them for as long as the client does not read.
const PIECE_BYTES: usize = 1024;
/// An answer up to this size is handed over whole, because pieces cost a copy and more writes.
pub(super) const SMALL_ANSWER_BYTES: usize = 256 * 1024;

pub(super) fn drop_if_unread(response: Response, limit: Duration, room: &Room) -> Response {
    let size = response.body().size_hint().upper();
    if size.is_some_and(|size| size <= SMALL_ANSWER_BYTES as u64) {
        return response;
    }
    response.map(|body| {
        let lease = room.for_answer();
        let evicted = lease.evicted();
        let unsent = Shared(Arc::new(Mutex::new(Some(Unsent {
            lease,
            chunk: Bytes::new(),
            rest: body,
            unread_since: Some(Instant::now()),
        }))));
        let timer = tokio::spawn(unsent.clone().drop_after(limit, evicted)).abort_handle();
        Body::new(Pieces { unsent, timer })
    })
}

/// The part of the answer that hyper has not yet been given.
struct Unsent {
    lease: Lease<'static>,
    chunk: Bytes,
    rest: Body,
    /// When hyper was last given data, or `None` while hyper is waiting for the call to produce more.
    unread_since: Option<Instant>,
}

impl Unsent {
    fn hold(&mut self, chunk: Bytes) -> Result<(), axum::Error> {
        self.chunk = chunk;
        self.lease.hold(self.chunk.len()).map_err(axum::Error::new)
    }
}

/// Holds `None` once the answer has been dropped.
#[derive(Clone)]
struct Shared(Arc<Mutex<Option<Unsent>>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Option<Unsent>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn drop_after(self, limit: Duration, evicted: impl Future<Output = ()>) {
        let stalled = async {
            let mut waited = Duration::ZERO;
            while waited < limit {
                sleep(limit - waited).await;
                let since = self.lock().as_ref().and_then(|unsent| unsent.unread_since);
                waited = since.map_or(Duration::ZERO, |since| since.elapsed());
            }
        };
        tokio::select! {
            () = stalled => tracing::debug!("an answer was dropped because its client read nothing for {limit:?}"),
            () = evicted => tracing::debug!("an unread answer was dropped to make room for others"),
        }
        self.lock().take();
    }
}

struct Pieces {
    unsent: Shared,
    timer: AbortHandle,
}

impl HttpBody for Pieces {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let Some(unsent) = &mut *self.unsent.lock() else {
            let cause = "the client stopped reading this answer; see `Limits::unread_time`";
            return Poll::Ready(Some(Err(axum::Error::new(cause))));
        };
        unsent.unread_since = None;
        while unsent.chunk.is_empty() {
            unsent.hold(Bytes::new())?;
            match ready!(Pin::new(&mut unsent.rest).poll_frame(context)) {
                Some(Ok(frame)) => unsent.hold(frame.into_data().unwrap_or_default())?,
                end => return Poll::Ready(end),
            }
        }
        unsent.lease.note_progress();
        // The piece is a copy, because a slice would keep the whole chunk in memory.
        let piece = Bytes::copy_from_slice(&unsent.chunk[..unsent.chunk.len().min(PIECE_BYTES)]);
        unsent.chunk.advance(piece.len());
        unsent.unread_since = Some(Instant::now());
        Poll::Ready(Some(Ok(Frame::data(piece))))
    }

    fn size_hint(&self) -> SizeHint {
        let unsent = self.unsent.lock();
        let size = unsent
            .as_ref()
            .and_then(|unsent| Some(unsent.rest.size_hint().exact()? + unsent.chunk.len() as u64));
        size.map(SizeHint::with_exact).unwrap_or_default()
    }
}

impl Drop for Pieces {
    fn drop(&mut self) {
        self.timer.abort();
    }
}
