//! A hub that is guarded as a whole: only administrators can connect, so its method needs no guard.

use std::time::Instant;

use sample_support::Admin;
use serde::Serialize;
use throughline::mcp_tool;
use throughline_signalr::{HubHandle, hub};

pub(crate) struct OpsHub {
    pub(crate) chat: HubHandle,
    pub(crate) started: Instant,
}

#[derive(Serialize)]
struct Status {
    uptime_seconds: u64,
    chat_connections: usize,
}

#[hub(guard = Admin)]
impl OpsHub {
    /// Reports how long this server has been up, and how many clients are in its chat room.
    #[mcp_tool(read_only)]
    async fn status(&self) -> Status {
        Status {
            uptime_seconds: self.started.elapsed().as_secs(),
            chat_connections: self.chat.connection_count(),
        }
    }
}
