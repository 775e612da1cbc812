use std::time::Duration;

use crate::origin::Origin;

/// One hub's settings. Each is described at its setter on `HubServer`.
#[derive(Debug, Clone)]
pub(crate) struct Options {
    pub(crate) keep_alive: Duration,
    pub(crate) client_timeout: Duration,
    pub(crate) handshake_timeout: Duration,
    pub(crate) send_timeout: Duration,
    pub(crate) close_timeout: Duration,
    pub(crate) poll_timeout: Duration,
    pub(crate) unused_timeout: Duration,
    pub(crate) client_result_timeout: Duration,
    pub(crate) max_message_bytes: usize,
    pub(crate) max_websocket_message_bytes: usize,
    pub(crate) max_unsent_bytes: usize,
    pub(crate) max_queued_calls: usize,
    pub(crate) max_streams: usize,
    pub(crate) max_unread_items: usize,
    pub(crate) max_unused_connections: usize,
    pub(crate) max_connections: usize,
    pub(crate) allowed_origins: Vec<Origin>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            keep_alive: Duration::from_secs(15),
            client_timeout: Duration::from_secs(30),
            handshake_timeout: Duration::from_secs(15),
            send_timeout: Duration::from_secs(10),
            close_timeout: Duration::from_secs(10),
            poll_timeout: Duration::from_secs(50),
            unused_timeout: Duration::from_secs(15),
            client_result_timeout: Duration::from_secs(30),
            max_message_bytes: 32 * 1024,
            max_websocket_message_bytes: 4 * 1024 * 1024,
            max_unsent_bytes: 1024 * 1024,
            max_queued_calls: 64,
            max_streams: 32,
            max_unread_items: 32,
            max_unused_connections: 10_000,
            max_connections: 100_000,
            allowed_origins: Vec::new(),
        }
    }
}
