//! One budget for all large bodies in flight: requests, responses, and answers that wait for their
//! clients. When it is used up, the clients that have stalled for longest give way.

use std::{
    borrow::Cow,
    collections::HashMap,
    fmt,
    future::pending,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use tokio::sync::Notify;

use crate::lasting::Lasting;

/// A body up to this size is not counted, so an ordinary call never takes the lock.
const SMALL_BODY_BYTES: usize = 64 << 10;

/// The progress of a body that does not wait for any client, and so never gives way.
const IN_USE: u64 = u64::MAX;

#[derive(Clone)]
pub(crate) struct Room {
    shared: Arc<Shared>,
    limit: usize,
}

#[derive(Default)]
struct Shared {
    /// It counts steps of progress, so it tells which of two bodies moved last.
    clock: AtomicU64,
    holders: Mutex<Holders>,
}

#[derive(Default)]
struct Holders {
    bytes: usize,
    /// By the address of each one's ticket.
    each: HashMap<usize, (usize, Arc<Ticket>)>,
}

#[derive(Default)]
struct Ticket {
    progress: AtomicU64,
    eviction: Notify,
}

/// The room of one body, which is given back when this is dropped.
pub(crate) struct Lease<'a> {
    room: Cow<'a, Room>,
    ticket: Option<Arc<Ticket>>,
    is_counted: bool,
    waits_for_client: bool,
    /// It exists already, so refusing it would free nothing that evicting it does not.
    is_answer: bool,
}

/// There is no room, or a stalled body has had to give way.
#[derive(Debug)]
pub(crate) struct NoRoom;

impl Room {
    pub(crate) fn new(limit: usize, lasting: &mut Lasting) -> Self {
        let shared = lasting.keep((), Arc::default);
        Self { shared, limit }
    }

    /// For a body that moves only as fast as a client sends or reads it.
    pub(crate) fn for_client(&self) -> Lease<'_> {
        Lease {
            room: Cow::Borrowed(self),
            ticket: None,
            is_counted: false,
            waits_for_client: true,
            is_answer: false,
        }
    }

    /// For an answer, which outlives its request.
    pub(crate) fn for_answer(&self) -> Lease<'static> {
        Lease {
            room: Cow::Owned(self.clone()),
            ticket: Some(Arc::default()),
            is_counted: false,
            waits_for_client: true,
            is_answer: true,
        }
    }

    /// For the body of a response.
    pub(crate) fn for_application(&self) -> Lease<'_> {
        let mut lease = self.for_client();
        lease.waits_for_client = false;
        lease
    }

    fn holders(&self) -> MutexGuard<'_, Holders> {
        self.shared
            .holders
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Holders {
    fn remove(&mut self, address: usize) -> Option<Arc<Ticket>> {
        let (bytes, ticket) = self.each.remove(&address)?;
        self.bytes -= bytes;
        Some(ticket)
    }
}

fn address(ticket: &Arc<Ticket>) -> usize {
    Arc::as_ptr(ticket).addr()
}

impl Lease<'_> {
    /// Notes that the body has moved, and now takes this many bytes.
    pub(crate) fn hold(&mut self, bytes: usize) -> Result<(), NoRoom> {
        let is_small = bytes <= SMALL_BODY_BYTES;
        if is_small && !self.is_counted {
            return Ok(());
        }
        let was_counted = std::mem::replace(&mut self.is_counted, !is_small);
        let ticket = self.ticket.get_or_insert_default().clone();
        self.note_progress();
        let mut holders = self.room.holders();
        if holders.remove(address(&ticket)).is_none() && was_counted {
            return Err(NoRoom);
        }
        if is_small {
            return Ok(());
        }
        // A body that is alone always has room, since the other limits bound it.
        while holders.bytes > 0 && holders.bytes + bytes > self.room.limit {
            let progress = holders
                .each
                .iter()
                .map(|(&at, (_, other))| (other.progress.load(Relaxed), at));
            let stalest = progress.min().filter(|(progress, _)| *progress != IN_USE);
            match stalest.and_then(|(_, at)| holders.remove(at)) {
                Some(evicted) => evicted.eviction.notify_one(),
                None if self.is_answer => break,
                None => return Err(NoRoom),
            }
        }
        holders.bytes += bytes;
        holders.each.insert(address(&ticket), (bytes, ticket));
        Ok(())
    }

    pub(crate) fn note_progress(&self) {
        if let Some(ticket) = &self.ticket {
            let time = || self.room.shared.clock.fetch_add(1, Relaxed);
            ticket.progress.store(
                if self.waits_for_client {
                    time()
                } else {
                    IN_USE
                },
                Relaxed,
            );
        }
    }

    /// The client has done its part, so the body no longer gives way.
    pub(crate) fn settle(&mut self) {
        self.waits_for_client = false;
        self.note_progress();
    }

    /// Completes when the body has had to give way.
    pub(crate) fn evicted(&self) -> impl Future<Output = ()> + use<> {
        let ticket = self.ticket.clone();
        async move {
            match ticket {
                Some(ticket) => ticket.eviction.notified().await,
                None => pending().await,
            }
        }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if let Some(ticket) = &self.ticket {
            self.room.holders().remove(address(ticket));
        }
    }
}

impl fmt::Display for NoRoom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the server holds too many large bodies; see `Limits::body_bytes_in_flight`")
    }
}

impl std::error::Error for NoRoom {}

impl NoRoom {
    pub(crate) fn caused(error: &axum::Error) -> bool {
        std::error::Error::source(error).is_some_and(|cause| cause.is::<Self>())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    const LARGE: usize = 1 << 20;

    #[test]
    fn the_longest_stalled_body_gives_way_and_one_in_use_never_does() {
        let room = Room::new(2 * LARGE, &mut Lasting::default());
        let [mut first, mut second, mut third] = [(); 3].map(|()| room.for_client());
        first.hold(LARGE).unwrap();
        second.hold(LARGE).unwrap();
        first.note_progress();
        third.hold(LARGE).unwrap();
        assert!(second.evicted().now_or_never().is_some() && second.hold(LARGE).is_err());
        assert!(first.evicted().now_or_never().is_none());

        first.settle();
        third.settle();
        assert!(room.for_application().hold(LARGE).is_err());
        assert!(room.for_application().hold(SMALL_BODY_BYTES).is_ok());
        drop(first);
        assert!(room.for_application().hold(LARGE).is_ok());
    }
}
