//! The ways that records travel between a client and its connection's task.

pub(crate) mod http;
pub(crate) mod memory;
pub(crate) mod websocket;
