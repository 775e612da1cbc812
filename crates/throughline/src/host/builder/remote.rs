//! Options for calls that reach the application over HTTP.

use super::Mcp;
use crate::execute::replay::Upstream;

impl Mcp {
    /// Sends calls to the application's own address as real HTTP requests, for middleware that
    /// sits in a sidecar or depends on the transport. The gate and listings stay in process.
    ///
    /// The application then sees this server's address in place of the caller's, so a rule that
    /// trusts loopback trusts every caller, and a limit per address is shared by all of them. See
    /// [`Upstream::forwarded_header`](crate::Upstream::forwarded_header).
    pub fn execute_over_http(mut self, upstream: Upstream) -> Self {
        self.reach_application = Some(Box::new(|carriers, lasting| {
            let reached = carriers.reach_application(upstream, lasting);
            reached.map_err(|problem| format!("`execute_over_http`: {problem}"))
        }));
        self
    }

    /// Accepts that hub tools run in process, although other tools
    /// [execute over HTTP](Self::execute_over_http).
    ///
    /// A hub tool's in-memory connection cannot cross HTTP. It passes the application's own layers
    /// and guards, but not a sidecar or proxy in front of them.
    pub fn run_hub_tools_in_process(mut self) -> Self {
        self.runs_hub_tools_in_process = true;
        self
    }
}
