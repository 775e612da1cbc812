//! The configured bounds, and the small tools that enforce them.

mod body;
mod budgets;
mod deadline;
mod quota;
mod room;
mod table;

use std::time::Duration;

pub(crate) use body::{Prefix, read_up_to};
pub(crate) use budgets::Budgets;
pub(crate) use deadline::{deadline_after, within};
pub(crate) use quota::{OwnedPermit, Permit, Quota};
pub(crate) use room::{Lease, NoRoom, Room};
use table::limits;

/// The highest `json_depth` allowed. Binding recurses once per level, and must not overflow the stack.
const DEEPEST_JSON: usize = 512;

limits! {
    in_settings {
        /// The largest MCP request body; a larger one gets 413. Default: 4 MiB.
        request_bytes: usize = 4 << 20;
        /// How long an MCP request body may take to arrive; a slower one gets 408. Default: 30 s.
        request_time as "request_seconds": Duration = Duration::from_secs(30);
        /// How deeply an MCP request may nest, at most 512. Default: 128.
        json_depth: usize = 128;
        /// The most messages in one JSON-RPC batch. Default: 64.
        batch_length: usize = 64;
        /// How much of the application's response is read before the result is cut. Default: 1 MiB.
        response_bytes: usize = 1 << 20;
        /// How much of a success is read for a tool that shapes its result, if this is more than
        /// `response_bytes`. What shaping leaves must still fit in that. Default: 16 MiB.
        shaping_bytes: usize = 16 << 20;
        /// How many items of a stream are collected before it is cancelled. Default: 1,000.
        stream_items: usize = 1_000;
        /// How long a call may run, unless its tool sets its own time. Default: 55 s, so that the
        /// result arrives before a proxy such as nginx gives up at 60 s.
        call_time as "call_seconds": Duration = Duration::from_secs(55);
        /// How many calls may run at once; further ones are refused. Default: 1,024.
        calls_in_flight: usize = 1_024;
        /// The most that all large bodies in flight take together: requests, responses, and answers that
        /// wait for their clients. Past it, the clients that have stalled for longest are dropped. Default: 256 MiB.
        body_bytes_in_flight: usize = 256 << 20;
        /// How long a user has to answer a confirmation or a question. Default: 5 minutes.
        answer_time as "answer_seconds": Duration = Duration::from_secs(5 * 60);
        /// How long a task can be polled after it began. Default: 24 hours.
        task_time as "task_seconds": Duration = Duration::from_secs(24 * 60 * 60);
        /// How many clients may listen for changes; further ones get 503. Guests
        /// may take half of the places. Default: 1,024.
        listeners: usize = 1_024;
        /// How long a client may listen over HTTP before it must pass the gate again. Default: 1 hour.
        listen_time as "listen_seconds": Duration = Duration::from_secs(60 * 60);
        /// How long a client may read nothing of its answer before the rest is dropped. Default: 30 s.
        unread_time as "unread_seconds": Duration = Duration::from_secs(30);
        /// Under `compact`, the most bytes of a caller's `tools/list`. Default: 32,000.
        compact_list_bytes: usize = 32_000;
        /// Under `compact`, the most bytes of one tool's description and schema. Default: 8,000.
        compact_tool_bytes: usize = 8_000;
        /// Under `compact`, the most bytes of text in one result. Default: 32,000.
        compact_result_bytes: usize = 32_000;
        /// The most requests that one call of `query_data` or `call_for_each` makes to read its tables. Default: 2,000.
        query_requests: usize = 2_000;
        /// The most rows of its tables together. Default: 200,000.
        query_rows: usize = 200_000;
        /// The most bytes of all their pages. Default: 128 MiB.
        query_bytes: usize = 128 << 20;
        /// How long its SQL may run in all. Default: 10 s.
        sql_time as "sql_seconds": Duration = Duration::from_secs(10);
        /// How much memory one SELECT may take, beside its tables. Default: 128 MiB.
        sql_bytes: usize = 128 << 20;
        /// How many queries, and copies of files, may run at once. A further one waits up to 5 s. Default: 4.
        queries_in_flight: usize = 4;
        /// The most calls that one `call_for_each` makes. Default: 100.
        for_each_rows: usize = 100;
        /// The most bytes of the files that one call takes `from` other tools. Default: 16 MiB.
        file_bytes: usize = 16 << 20;
    }
    in_code_only {
        /// How many of a hub method's messages to its caller are kept. Default: 100.
        caller_messages: usize = 100;
        /// How long a call to a hub method may run, unless its tool sets its own time. Default: 30 s.
        hub_call_time: Duration = Duration::from_secs(30);
        /// How many sessions the official SDK may hold, if they are turned on; further clients get 503.
        /// Default: 1,024.
        sessions: usize = 1_024;
        /// How long the gate may take, and all the dry runs of one listing together. Default: 5 s.
        dry_run_time: Duration = Duration::from_secs(5);
        /// How many dry runs of one listing are under way at once. Default: 16.
        dry_runs_at_once: usize = 16;
    }
}

impl Limits {
    /// How many dry runs all listings together have under way. Further listings wait their turn
    /// for up to `call_time`, and are then refused. Default: 32, or `dry_runs_at_once` if that is more.
    pub fn dry_runs_in_flight(mut self, dry_runs_in_flight: usize) -> Self {
        self.dry_runs_in_flight = Some(dry_runs_in_flight);
        self
    }

    /// The value of [`request_time`](Self::request_time), for a server that bounds its connections by it too.
    #[must_use]
    pub fn get_request_time(&self) -> Duration {
        self.request_time
    }

    /// The value of [`unread_time`](Self::unread_time), for the same purpose.
    #[must_use]
    pub fn get_unread_time(&self) -> Duration {
        self.unread_time
    }

    pub(crate) fn most_dry_runs_in_flight(&self) -> usize {
        self.dry_runs_in_flight
            .unwrap_or(self.dry_runs_at_once.max(32))
    }

    pub(crate) fn problems(&self) -> impl Iterator<Item = String> {
        let too_deep = (self.json_depth > DEEPEST_JSON)
            .then(|| format!("the limit `json_depth` is too high: use {DEEPEST_JSON} or less"));
        self.zeroes()
            .map(|name| format!("the limit `{name}` is zero, which allows nothing: raise it"))
            .chain(too_deep)
            .chain(Budgets::of(self).problems())
    }
}
