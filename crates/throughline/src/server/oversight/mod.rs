//! What watches over calls: the rate limit, the audit trail and the metrics. A server that has none of
//! them never comes here.

mod arguments;
mod entry;
#[cfg(feature = "metrics")]
pub(crate) mod metrics;
#[cfg(feature = "rate-limit")]
pub(crate) mod rate;
mod record;

use std::pin::pin;

use axum::BoxError;
use futures_util::future::BoxFuture;

use entry::Entry;
pub(crate) use entry::Notes;
pub use record::{CallOutcome, CallRecord};

use super::{Context, Fault, Message, Outcome, Server, dispatch::as_call, run::Call};
use crate::{
    execute::{Ending, Executed, result::ToolResult},
    limits::{deadline_after, within},
};

type Hook = Box<dyn Fn(&CallRecord<'_>) + Send + Sync>;
type ReadyCheck = Box<dyn Fn() -> BoxFuture<'static, Result<(), BoxError>> + Send + Sync>;

const UNRECORDED: &str = "This server cannot write its audit trail, so it refuses calls that change anything. Nothing was sent; try again later.";

#[derive(Default)]
pub(crate) struct Oversight {
    /// Each gets the record of every call.
    pub(crate) hooks: Vec<Hook>,
    /// Each gets the record of every write before that is sent.
    pub(crate) early_hooks: Vec<Hook>,
    pub(crate) ready_checks: Vec<ReadyCheck>,
    #[cfg(feature = "rate-limit")]
    pub(crate) rate: Option<std::sync::Arc<rate::RateLimit>>,
}

impl Oversight {
    /// A reload gives no caller a new allowance, unless it changes the limit.
    #[cfg(feature = "rate-limit")]
    pub(crate) fn after(mut self, old: Option<&Server>) -> Self {
        if let Some(old) = old.and_then(|old| old.oversight.as_ref()?.rate.as_ref())
            && let Some(new) = &mut self.rate
            && new.0.per_minute() == old.0.per_minute()
        {
            *new = old.clone();
        }
        self
    }

    #[cfg(not(feature = "rate-limit"))]
    pub(crate) fn after(self, _: Option<&Server>) -> Self {
        self
    }
}

impl Server {
    pub(super) async fn oversee(
        &self,
        oversight: &Oversight,
        method: &'static str,
        request: &Message<'_>,
        context: &Context,
    ) -> Result<Outcome<'static>, Fault> {
        let context = &context.with_notes();
        // The record is made when this is dropped, so a call that is abandoned has one too.
        let mut entry = Entry::begin(self, oversight, method, request, context);
        #[cfg(feature = "rate-limit")]
        if let Some(rate) = &oversight.rate
            && let Err(wait) = rate.check(&self.admission, &context.caller)
        {
            context.note_refusal(CallOutcome::RateLimited);
            return rate.refusal(method, wait);
        }
        let result = self.dispatch_call(method, request, context).await;
        entry.end(&result);
        result
    }

    /// Records the end of a call whose legacy client gave no answer. No request brings that news.
    pub(crate) fn record_unanswered(&self, request: &Message<'_>, context: &Context) {
        if let Some((oversight, method)) = self.oversight.as_ref().zip(as_call(request, context)) {
            let context = &context.with_notes();
            context.note_refusal(CallOutcome::Declined);
            drop(Entry::begin(self, oversight, method, request, context));
        }
    }

    /// Records a call that its batch had no time or bytes left for. It counts against the rate limit.
    pub(crate) fn record_unrun(&self, request: &Message<'_>, context: &Context) {
        if let Some((oversight, method)) = self.oversight.as_ref().zip(as_call(request, context)) {
            let context = &context.with_notes();
            context.note_refusal(CallOutcome::Failed);
            #[cfg(feature = "rate-limit")]
            if let Some(rate) = &oversight.rate
                && rate.check(&self.admission, &context.caller).is_err()
            {
                context.note_refusal(CallOutcome::RateLimited);
            }
            drop(Entry::begin(self, oversight, method, request, context));
        }
    }

    /// Refuses a request that may change something, unless its record can be kept.
    pub(super) async fn refuse_unrecorded(&self, call: Call<'_>) -> Option<Executed> {
        let may_write = !call.tool.is_read_only() || call.request.method == "tasks/update";
        let oversight = self.oversight.as_ref().filter(|_| may_write)?;
        if !oversight.early_hooks.is_empty() {
            entry::announce(self, oversight, call);
        }
        for check in &oversight.ready_checks {
            let deadline = deadline_after(self.limits.dry_run_time);
            let answer = within(deadline, pin!(check())).await;
            let late = || Err("there was no answer within `Limits::dry_run_time`".into());
            if let Err(cause) = answer.unwrap_or_else(late) {
                tracing::error!("a call was refused, because it could not be recorded: {cause}");
                call.context.note_refusal(CallOutcome::AuditUnavailable);
                return Some(Executed {
                    ending: Ending::Failed,
                    ..ToolResult::error(UNRECORDED).into()
                });
            }
        }
        call.context.note_write();
        None
    }
}
