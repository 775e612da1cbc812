//! Finds out whether a call would be refused, without making it.

use std::{pin::pin, sync::Arc};

use axum::{extract::Request, response::Response};
use http::StatusCode;
use tokio::time::Instant;

use super::{
    CallContext, Executed, Executor, Failure, InvalidArguments, Progress, ToolCall,
    result::{Bounds, Redirect},
};
use crate::{
    limits::{deadline_after, within},
    operation::Coverage,
    plan::Plan,
    source::shadow::DryRun,
};

impl Executor {
    /// The result that the call is sure to have, if its arguments are wrong or a guard refuses the
    /// caller. The guards get a dry run, which unlike that of a listing is the call's own request.
    pub(crate) async fn rehearse(
        &self,
        plan: &Arc<Plan>,
        arguments: Option<&str>,
        context: CallContext<'_>,
    ) -> Result<Option<Executed>, InvalidArguments> {
        let refusal = async {
            let busy = || Failure::Busy(self.limits.calls_in_flight);
            let _permit = self.calls_in_flight.take().ok_or_else(busy)?;
            let request = self.prepare(plan, arguments, context)?.request;
            let deadline = deadline_after(self.limits.dry_run_time);
            match self.ask_guards(request, plan, deadline).await {
                Some(DryRun::Answered(mut response))
                    if is_refusal(&response, plan.request.coverage)
                        || self.asks_to_sign_in(&response, context) =>
                {
                    if self.asks_to_sign_in(&response, context) {
                        *response.status_mut() = StatusCode::UNAUTHORIZED;
                    }
                    response.extensions_mut().insert(Redirect::Refusal);
                    let bounds = Bounds::new(&self.limits, plan, context);
                    let reading = pin!(self.read(response, plan, arguments, bounds, context));
                    let mut refusal = within(deadline, reading).await.transpose()?;
                    if let Some(refusal) = &mut refusal {
                        (refusal.headers, refusal.questions) = (None, None);
                    }
                    Ok(refusal)
                }
                _ => Ok(None),
            }
        };
        let refusal: Result<_, Failure> = refusal.await;
        refusal.or_else(|failure| failure.explain(&plan.request).map(Some))
    }

    /// A guest's call has got the status with which the gate refuses strangers. If that came from a guard
    /// and not from the handler, it becomes a 401.
    pub(super) async fn challenge_if_refused(
        &self,
        response: &mut Response,
        plan: &Arc<Plan>,
        arguments: Option<&str>,
        context: CallContext<'_>,
    ) -> Result<(), Failure> {
        let request = self.prepare(plan, arguments, context)?.request;
        let deadline = deadline_after(self.limits.dry_run_time);
        if let Some(DryRun::Answered(refusal)) = self.ask_guards(request, plan, deadline).await
            && self.asks_to_sign_in(&refusal, context)
        {
            *response.status_mut() = StatusCode::UNAUTHORIZED;
        }
        Ok(())
    }

    /// `refusal` is that of a dry run.
    fn asks_to_sign_in(&self, refusal: &Response, context: CallContext<'_>) -> bool {
        context.caller.is_guest() && self.stranger_refusal.has_status(refusal.status())
    }

    /// Makes a dry run of a call's own request, if its guards can be asked.
    pub(super) async fn ask_guards(
        &self,
        mut request: Request,
        plan: &Arc<Plan>,
        deadline: Instant,
    ) -> Option<DryRun> {
        if !plan.request.coverage.has_dry_run() {
            return None;
        }
        // A layer may judge by the body, or treat tool calls differently, so it gets both.
        request.extensions_mut().insert(ToolCall {
            plan: plan.clone(),
            progress: Progress::default(),
        });
        Some(self.shadow.dry_run(request, deadline).await)
    }
}

/// Any other status, such as 429, says nothing of the caller. The real call then decides.
fn is_refusal(response: &Response, coverage: Coverage) -> bool {
    match response.status() {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => true,
        // Without a stub, a request that passes the layers gets the shadow router's own 404.
        StatusCode::NOT_FOUND => coverage != Coverage::OuterLayers,
        status => Redirect::is_one(status),
    }
}
