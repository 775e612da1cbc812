use std::future::poll_fn;
use std::sync::Arc;
use std::task::{self, Poll, Waker, ready};

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::alarm::Alarm;
use super::calls::Calls;
use super::dispatcher::{Dispatcher, contained};
use super::link::Transport;
use super::read_ahead::Backlog;
use super::recheck::Recheck;
use super::timers::Timers;
use crate::clients::Context;
use crate::connection::{Connection, Ending};
use crate::error::HubError;
use crate::filter::Reply;
use crate::protocol::{self, Framer, Inbound};
use crate::registry::Membership;

/// How many records and frames a connection handles before it lets other tasks run.
const STEPS_PER_TURN: usize = 128;

/// A connection between its handshake and its close.
pub(super) struct Session<'a, S> {
    connection: &'a Connection,
    framer: Framer,
    /// Records that were read while looking for a client result, and have yet to be handled.
    backlog: Option<Box<Backlog>>,
    timers: Timers,
    /// The regular checks of the hub's guards, if it has any.
    rechecks: Option<BoxFuture<'a, ()>>,
    hook: ConnectHook,
    calls: Calls<'a, S>,
}

enum ConnectHook {
    Running(BoxFuture<'static, Result<Reply, HubError>>),
    Passed,
    Refused,
}

impl<'a, S: Send + Sync + 'static> Session<'a, S> {
    pub(super) fn new(
        dispatcher: &'a Dispatcher<S>,
        membership: &'a Membership,
        state: S,
        framer: Framer,
        proves_liveness: bool,
    ) -> Self {
        let connection = &*membership.connection;
        let hook = match &dispatcher.definition.on_connect {
            Some(hook) => {
                ConnectHook::Running(contained(hook(Context::for_hook(membership))).boxed())
            }
            None => ConnectHook::Passed,
        };
        let state = Arc::new(state);
        Self {
            connection,
            framer,
            backlog: None,
            timers: Timers::new(&connection.options, !proves_liveness),
            rechecks: Recheck::new(&dispatcher.definition, connection, &state)
                .map(|recheck| recheck.regularly().boxed()),
            hook,
            calls: Calls::new(dispatcher, membership, state),
        }
    }

    /// Reads, runs and writes until the connection must end.
    pub(super) fn run(&mut self, transport: &mut impl Transport) -> impl Future<Output = Ending> {
        // The task is mostly woken only to write a message. The alarm lets it skip reading, timers
        // and calls in that case.
        let mut alarm = Alarm::new(Waker::noop());
        poll_fn(move |cx| {
            let outbox = &self.connection.outbox;
            if let Some(mut cx) = alarm.take(cx) {
                transport.before_work(outbox);
                if let Err(ending) = self.work(transport, &mut cx) {
                    return Poll::Ready(ending);
                }
                if transport.poll_gone(&mut cx).is_ready() {
                    return Poll::Ready(Ending::Left);
                }
                if let Poll::Ready(ending) = self.connection.poll_ending(&cx) {
                    return Poll::Ready(ending);
                }
            }
            transport.poll_write(outbox, cx).map(|()| Ending::Left)
        })
    }

    /// Reads records and runs calls until neither can go on.
    ///
    /// It reads first. Otherwise a busy stream could use up the task's tokio budget every time, and
    /// the client's request to cancel that stream would never be read.
    fn work(
        &mut self,
        transport: &mut impl Transport,
        cx: &mut task::Context<'_>,
    ) -> Result<(), Ending> {
        self.timers
            .poll(self.connection, transport, self.calls.has_room(), cx)?;
        self.rechecks
            .take_if(|rechecks| rechecks.poll_unpin(cx).is_ready());
        for _ in 0..STEPS_PER_TURN {
            if let Some(ending) = self.connection.ending() {
                return Err(ending.clone());
            }
            let was_listening = self.calls.has_room();
            let read = if was_listening {
                self.read(transport, cx)?
            } else {
                self.read_ahead(transport, cx)
            };
            if self.poll_hook(cx) {
                self.calls.run(cx);
            }
            if !read && (was_listening || !self.calls.has_room()) {
                return Ok(());
            }
        }
        cx.waker().wake_by_ref();
        Ok(())
    }

    /// Returns the next record, or `None` if a frame arrived that did not complete one.
    fn poll_record(
        &mut self,
        transport: &mut impl Transport,
        cx: &mut task::Context<'_>,
    ) -> Poll<Result<Option<Bytes>, Ending>> {
        let mut record = self.framer.next_record().map_err(Ending::Failed)?;
        if record.is_none() {
            self.framer.push(ready!(transport.poll_frame(cx))?);
            self.timers.heard();
            record = self.framer.next_record().map_err(Ending::Failed)?;
        }
        Poll::Ready(Ok(record))
    }

    /// Reads and handles at most one record. Returns whether it made progress.
    fn read(
        &mut self,
        transport: &mut impl Transport,
        cx: &mut task::Context<'_>,
    ) -> Result<bool, Ending> {
        let record = if let Some(earlier) = self.backlog.as_deref_mut().and_then(Backlog::pop) {
            earlier?
        } else {
            self.backlog = None;
            match self.poll_record(transport, cx)? {
                Poll::Ready(Some(record)) => record,
                Poll::Ready(None) => return Ok(true),
                Poll::Pending => return Ok(false),
            }
        };
        match protocol::parse(&record).map_err(Ending::Failed)? {
            Inbound::Call(call) => self.calls.accept(call),
            Inbound::Item { id, item } => self.calls.upload(id, item),
            Inbound::Completion { id, outcome } => self.calls.complete(id, outcome),
            Inbound::Cancel { id } => self.calls.cancel(&id),
            Inbound::Ping => self.timers.heard_ping(&self.connection.options),
            Inbound::Close => return Err(Ending::Left),
            Inbound::Ignored => {}
        }
        Ok(true)
    }

    /// Used while the calls have no room for another record. It reads on only if `invoke` is
    /// waiting for a client result. Returns whether it made progress.
    fn read_ahead(&mut self, transport: &mut impl Transport, cx: &mut task::Context<'_>) -> bool {
        let questions = &self.connection.questions;
        if questions.poll_awaited(cx).is_pending() {
            return false;
        }
        if let Some(backlog) = self.backlog.as_mut().filter(|backlog| backlog.is_full()) {
            let is_stuck = backlog.poll_stuck(cx).is_ready();
            if is_stuck {
                questions.fail_all("the client sent too many messages ahead of its answer");
            }
            return is_stuck;
        }
        let Poll::Ready(record) = self.poll_record(transport, cx) else {
            return false;
        };
        if let Some(Err(ending)) = record.transpose().map(|record| self.set_aside(&record?)) {
            // The client can no longer answer. Closing the questions fails every waiting `invoke`,
            // which also stops this reading ahead.
            questions.close();
            self.backlog.get_or_insert_default().push_ending(ending);
        }
        true
    }

    /// Puts a record in the backlog, unless it is an awaited result or ends the connection.
    fn set_aside(&mut self, record: &[u8]) -> Result<(), Ending> {
        let questions = &self.connection.questions;
        match protocol::parse(record).map_err(Ending::Failed)? {
            Inbound::Completion { id, outcome } if questions.awaits(&id) => {
                questions.answer(&id, outcome);
            }
            Inbound::Close => return Err(Ending::Left),
            _ => self.backlog.get_or_insert_default().push(record),
        }
        Ok(())
    }

    /// Polls the connect hook, and returns whether it has succeeded. No call runs before that.
    fn poll_hook(&mut self, cx: &mut task::Context<'_>) -> bool {
        if let ConnectHook::Running(hook) = &mut self.hook
            && let Poll::Ready(outcome) = hook.as_mut().poll(cx)
        {
            self.hook = match outcome {
                Ok(_) => ConnectHook::Passed,
                Err(error) => {
                    self.connection
                        .end(Ending::Failed(error.report("on_connect")));
                    ConnectHook::Refused
                }
            };
        }
        matches!(self.hook, ConnectHook::Passed)
    }

    /// Drops the calls that should not outlast a connection that ends in this way.
    pub(super) fn stop(&mut self, ending: &Ending) {
        // A check that is no longer polled could hold a lock that the remaining calls need.
        self.rechecks = None;
        self.calls.stop(ending);
    }

    /// Runs the calls that `stop` has kept, and becomes ready when they have all finished.
    pub(super) fn poll_idle(&mut self, cx: &mut task::Context<'_>) -> Poll<()> {
        let idle = if self.poll_hook(cx) {
            self.calls.run(cx);
            self.calls.is_idle()
        } else {
            self.was_refused()
        };
        if idle { Poll::Ready(()) } else { Poll::Pending }
    }

    pub(super) fn was_refused(&self) -> bool {
        matches!(self.hook, ConnectHook::Refused)
    }
}
