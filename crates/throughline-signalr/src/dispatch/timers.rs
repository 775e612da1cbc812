use std::pin::Pin;
use std::task::Context;

use tokio::time::{Instant, Sleep, sleep_until};

use crate::connection::{Connection, Ending};
use crate::options::Options;
use crate::protocol::PING;

/// A connection's deadlines, on one timer that traffic never has to reset.
pub(super) struct Timers {
    sleep: Pin<Box<Sleep>>,
    next_send_check: Instant,
    /// Absent when the transport itself knows that the client is there.
    pings: Option<Pings>,
}

struct Pings {
    next: Instant,
    last_heard: Instant,
}

impl Timers {
    pub(super) fn new(options: &Options, use_pings: bool) -> Self {
        let now = Instant::now();
        let mut timers = Self {
            sleep: Box::pin(sleep_until(now)),
            next_send_check: now + options.send_timeout,
            pings: use_pings.then(|| Pings {
                next: now + options.keep_alive,
                last_heard: now,
            }),
        };
        timers.rearm(options);
        timers
    }

    pub(super) fn heard(&mut self) {
        if let Some(pings) = &mut self.pings {
            pings.last_heard = Instant::now();
        }
    }

    /// Does what is due. A client is not blamed for its silence unless we are `listening`.
    pub(super) fn poll(
        &mut self,
        connection: &Connection,
        listening: bool,
        cx: &mut Context<'_>,
    ) -> Result<(), Ending> {
        let options = &*connection.options;
        if !listening {
            self.heard();
        }
        while self.sleep.as_mut().poll(cx).is_ready() {
            let now = Instant::now();
            if now >= self.next_send_check {
                if connection.outbox.check_stalled() {
                    return Err(Ending::TooSlow);
                }
                self.next_send_check = now + options.send_timeout;
            }
            if let Some(pings) = &mut self.pings {
                if now >= pings.last_heard + options.client_timeout {
                    return Err(Ending::TimedOut);
                }
                if now >= pings.next {
                    connection.deliver(&PING, false);
                    pings.next = now + options.keep_alive;
                }
            }
            self.rearm(options);
        }
        Ok(())
    }

    fn rearm(&mut self, options: &Options) {
        let mut deadline = self.next_send_check;
        if let Some(pings) = &self.pings {
            deadline = deadline
                .min(pings.next)
                .min(pings.last_heard + options.client_timeout);
        }
        self.sleep.as_mut().reset(deadline);
    }
}
