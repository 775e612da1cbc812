//! The task that serves one connection. It reads the handshake, runs the hooks and the client's
//! calls, and closes the connection.

mod alarm;
mod calls;
mod dispatcher;
mod lifecycle;
mod link;
mod read_ahead;
mod recheck;
mod session;
mod timers;

pub(crate) use dispatcher::Dispatcher;
pub(crate) use link::Transport;
