//! Options for the audit trail, metrics and the rate limit.

use axum::BoxError;
use futures_util::FutureExt;

use super::Mcp;
use crate::server::CallRecord;

impl Mcp {
    /// Gives `hook` the record of each call when it ends, also if it was refused or abandoned.
    ///
    /// The hook runs before the answer is sent, and must not block: put the record in a bounded queue.
    /// A request that the gate refuses is never read, and has no record.
    ///
    /// ```
    /// # let mcp = throughline::Mcp::new(throughline::Router::new());
    /// let mcp = mcp.audit(|call| {
    ///     tracing::info!(subject = call.subject(), tool = call.tool(), outcome = call.outcome().as_str());
    /// });
    /// ```
    pub fn audit(mut self, hook: impl Fn(&CallRecord<'_>) + Send + Sync + 'static) -> Self {
        let oversight = self.oversight.get_or_insert_default();
        oversight.hooks.push(Box::new(hook));
        self
    }

    /// Gives `hook` a record of each write before that is sent, and before [`audit_ready`](Self::audit_ready)
    /// is asked. If your trail holds that record by the time it is ready, no crash leaves a write without one.
    pub fn audit_before_writes(
        mut self,
        hook: impl Fn(&CallRecord<'_>) + Send + Sync + 'static,
    ) -> Self {
        let oversight = self.oversight.get_or_insert_default();
        oversight.early_hooks.push(Box::new(hook));
        self
    }

    /// Asks `check`, before each request that may change something, whether the
    /// [audit trail](Self::audit) can take its record. If it fails, or takes longer than
    /// [`Limits::dry_run_time`](crate::Limits::dry_run_time), the call is refused and nothing is sent.
    pub fn audit_ready<F>(mut self, check: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        let oversight = self.oversight.get_or_insert_default();
        (oversight.ready_checks).push(Box::new(move || check().boxed()));
        self
    }

    /// Counts calls, their durations and their bytes in the recorder of the `metrics` crate, by MCP
    /// method, tool and [outcome](crate::CallOutcome), and each API's failures. Install the recorder first, so that it gets
    /// their descriptions.
    #[cfg(feature = "metrics")]
    pub fn metrics(self) -> Self {
        use crate::server::oversight::metrics;

        metrics::describe();
        self.audit(metrics::count)
    }

    /// Lets each caller make this many calls at once, and as many more in each minute. One that is
    /// past the limit is told when to try again. Listings do not count.
    ///
    /// A caller is known by its [`Principal`](crate::Principal), else by credentials that a gate
    /// has checked, and else by its address, which needs `ConnectInfo<SocketAddr>`. Each process counts by itself.
    #[cfg(feature = "rate-limit")]
    pub fn calls_per_minute(mut self, calls: u32) -> Self {
        use crate::server::oversight::rate::RateLimit;

        match calls.try_into() {
            Ok(calls) => {
                self.oversight.get_or_insert_default().throttle =
                    Some(std::sync::Arc::new(RateLimit::new(calls)))
            }
            Err(_) => (self.problems)
                .push("`calls_per_minute` is zero, which allows nothing: raise it".into()),
        }
        self
    }
}
