//! What watches over calls: the rate limit, the audit trail and the metrics. A server that has none of
//! them never comes here.

mod arguments;
#[cfg(feature = "metrics")]
pub(crate) mod metrics;
#[cfg(feature = "rate-limit")]
pub(crate) mod rate;
mod record;
mod recorder;

use std::{num::NonZeroU32, pin::pin, sync::Arc, time::Duration};

use axum::BoxError;
use futures_util::future::BoxFuture;
use serde_json::json;

pub use record::{CallOutcome, CallRecord};
use recorder::Recorder;

use super::{CallMethod, Context, Fault, Message, Method, Outcome, Server, run::Call};
use crate::{
    access::{Admission, Caller},
    execute::{Ending, Executed},
    lasting::Lasting,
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
    pub(crate) throttle: Option<Arc<dyn Throttle>>,
}

/// A limit on each caller's calls. The feature `rate-limit` adds one.
pub(crate) trait Throttle: Send + Sync {
    fn per_minute(&self) -> NonZeroU32;

    /// Counts a call, or tells how long it is until there is room for one.
    fn check(&self, admission: &Admission, caller: &Caller) -> Result<(), Duration>;
}

impl Oversight {
    /// A reload gives no caller a new allowance, unless it changes the limit.
    pub(crate) fn lasting(mut self, lasting: &mut Lasting) -> Self {
        self.throttle = self
            .throttle
            .map(|new| lasting.keep(new.per_minute(), || new));
        self
    }
}

impl Server {
    /// Counts and records a call. `context` has a trail of its own, and `work` makes the call with it.
    pub(super) async fn oversee(
        &self,
        oversight: &Oversight,
        method: CallMethod,
        request: &Message<'_>,
        context: &Context,
        work: impl Future<Output = Result<Outcome<'static>, Fault>>,
    ) -> Result<Outcome<'static>, Fault> {
        // The record is made when this is dropped, so a call that is abandoned has one too.
        let mut recorder = Recorder::begin(self, oversight, method, request, context);
        let result = match self.throttle(context) {
            None => work.await,
            // A model reads a tool's result, and can wait.
            Some((refusal, _)) if method == CallMethod::Tool => Ok(Outcome::Called(refusal)),
            Some((refusal, seconds)) => Err(Fault {
                data: Some(json!({ "retryAfterSeconds": seconds }).to_string()),
                ..refusal.into()
            }),
        };
        recorder.end(&result);
        result
    }

    /// Counts a call against the rate limit. Past that, it gives the refusal and the seconds to wait.
    fn throttle(&self, context: &Context) -> Option<(Executed, u64)> {
        let throttle = self.oversight.as_ref()?.throttle.as_ref()?;
        let wait = throttle.check(&self.admission, &context.caller).err()?;
        let (limit, seconds) = (
            throttle.per_minute(),
            wait.as_millis().div_ceil(1000).max(1) as u64,
        );
        let text = format!(
            "You are past the rate limit of {limit} calls a minute. Nothing was sent; try again in {seconds} s."
        );
        Some((Ending::RateLimited.with_text(text), seconds))
    }

    /// Records the end of a call whose legacy client gave no answer. No request brings that news.
    pub(crate) fn record_unanswered(&self, request: &Message<'_>, context: &Context) {
        self.record_unsent(request, context, || Ending::Declined);
    }

    /// Records a call that its batch had no time or bytes left for. It counts against the rate limit.
    pub(crate) fn record_unrun(&self, request: &Message<'_>, context: &Context) {
        self.record_unsent(request, context, || {
            self.throttle(context)
                .map_or(Ending::Failed, |(refusal, _)| refusal.ending)
        });
    }

    fn record_unsent(
        &self,
        request: &Message<'_>,
        context: &Context,
        ending: impl FnOnce() -> Ending,
    ) {
        if let (Some(oversight), Some(Method::Call(method))) =
            (&self.oversight, Method::of(request, context))
        {
            let result = Ok(Outcome::Called(ending().with_text("")));
            Recorder::begin(self, oversight, method, request, context).end(&result);
        }
    }

    /// Fails if the audit trail could not take a record.
    pub(crate) async fn audit_ready(&self) -> Result<(), BoxError> {
        for check in self
            .oversight
            .iter()
            .flat_map(|oversight| &oversight.ready_checks)
        {
            let answer = within(deadline_after(self.limits.dry_run_time), pin!(check())).await;
            answer.ok_or("there was no answer within `Limits::dry_run_time`")??;
        }
        Ok(())
    }

    /// Refuses a request that may change something, unless its record can be kept.
    pub(super) async fn refuse_unrecorded(&self, call: Call<'_>) -> Option<Executed> {
        let Some(Method::Call(method)) = Method::of(call.request, call.context) else {
            return None;
        };
        let may_write = !call.tool.is_read_only() || method == CallMethod::UpdateTask;
        let oversight = self.oversight.as_ref().filter(|_| may_write)?;
        if !oversight.early_hooks.is_empty() {
            recorder::announce(self, oversight, method, call);
        }
        if let Err(cause) = self.audit_ready().await {
            tracing::error!("a call was refused, because it could not be recorded: {cause}");
            return Some(Ending::Unrecorded.with_text(UNRECORDED));
        }
        call.context.mark(|marks| marks.is_write = true);
        None
    }
}
