use std::time::Duration;

use tokio::time::Instant;

use crate::{
    execute::{CallContext, Failure, Intake},
    limits::{Limits, deadline_after},
    plan::Plan,
};

/// How much of one response is read, and until when.
#[derive(Clone, Copy)]
pub(in crate::execute) struct Bounds {
    /// The most that the result may hold, if it has no budget.
    pub(in crate::execute) bytes: usize,
    /// The bytes of text to which the result is shortened.
    pub(in crate::execute) budget: Option<usize>,
    /// The most that is read of a success which shaping or shortening will make smaller.
    pub(super) shaping_bytes: usize,
    pub(super) stream_items: usize,
    pub(in crate::execute) intake: Option<Intake>,
    pub(in crate::execute) deadline: Instant,
    /// The call's own time limit. It is absent if the deadline is that of the call's batch.
    own_time: Option<Duration>,
}

impl Bounds {
    pub(in crate::execute) fn new(limits: &Limits, plan: &Plan, context: CallContext<'_>) -> Self {
        let (time, batch) = (plan.timeout.unwrap_or(limits.call_time), context.batch);
        let own = deadline_after(time);
        let deadline = batch.map_or(own, |batch| batch.deadline.min(own));
        let bytes = batch.map_or(limits.response_bytes, |batch| batch.bytes);
        let unless_waived = |budget: usize| match context.caller.waives_budgets() {
            true => budget.max(bytes),
            false => budget,
        };
        let bounds = Self {
            intake: context.sequel.and_then(|sequel| sequel.intake),
            bytes,
            budget: plan.response.budget.map(unless_waived),
            shaping_bytes: limits.shaping_bytes.max(limits.response_bytes),
            stream_items: limits.stream_items,
            deadline,
            own_time: (deadline == own).then_some(time),
        };
        match bounds.intake {
            None => bounds,
            Some(Intake::Page(bytes) | Intake::File(bytes)) => Self {
                bytes,
                shaping_bytes: bytes,
                budget: None,
                stream_items: limits.query_rows,
                ..bounds
            },
        }
    }

    pub(in crate::execute) fn timed_out(&self) -> Failure {
        self.own_time
            .map_or(Failure::BatchTimedOut, Failure::TimedOut)
    }
}
