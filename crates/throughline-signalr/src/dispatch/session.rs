use std::future::poll_fn;
use std::task::{self, Poll, Waker};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::alarm::Alarm;
use super::calls::Calls;
use super::dispatcher::{Dispatcher, contained};
use super::link::Transport;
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
    timers: Timers,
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
        Self {
            connection,
            framer,
            timers: Timers::new(&connection.options, !proves_liveness),
            hook,
            calls: Calls::new(dispatcher, membership, state),
        }
    }

    /// Reads, runs and writes until the connection must end.
    pub(super) fn run(&mut self, transport: &mut impl Transport) -> impl Future<Output = Ending> {
        // Most wake-ups only bring something to write. The alarm spares those the rest.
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

    /// Reading comes before running, so that a busy stream cannot use up the task's turn and
    /// keep its own cancellation unread.
    fn work(
        &mut self,
        transport: &mut impl Transport,
        cx: &mut task::Context<'_>,
    ) -> Result<(), Ending> {
        self.timers
            .poll(self.connection, self.calls.has_room(), cx)?;
        for _ in 0..STEPS_PER_TURN {
            if let Some(ending) = self.connection.ending() {
                return Err(ending.clone());
            }
            let was_listening = self.calls.has_room();
            let read = was_listening && self.read(transport, cx)?;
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

    /// Takes one record, or else one frame. Returns whether there was either.
    fn read(
        &mut self,
        transport: &mut impl Transport,
        cx: &mut task::Context<'_>,
    ) -> Result<bool, Ending> {
        let mut record = self.framer.next_record().map_err(Ending::Failed)?;
        if record.is_none() {
            let Poll::Ready(frame) = transport.poll_frame(cx) else {
                return Ok(false);
            };
            self.framer.push(frame?);
            self.timers.heard();
            record = self.framer.next_record().map_err(Ending::Failed)?;
        }
        let Some(record) = record else {
            return Ok(true);
        };
        match protocol::parse(&record).map_err(Ending::Failed)? {
            Inbound::Call(call) => self.calls.accept(call),
            Inbound::Item { id, item } => self.calls.upload(id, item),
            Inbound::Completion { id, outcome } => self.calls.complete(id, outcome),
            Inbound::Cancel { id } => self.calls.cancel(&id),
            Inbound::Close => return Err(Ending::Left),
            Inbound::Ignored => {}
        }
        Ok(true)
    }

    /// Whether the connect hook has let calls begin.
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
        self.calls.stop(ending);
    }

    /// Runs what `stop` has left.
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
