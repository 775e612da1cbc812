//! Decides which tools `tools/list` shows to a caller, by making a dry run for each.
//!
//! One semaphore limits the dry runs that are under way in the whole server.

use std::{
    borrow::Cow,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::extract::Request;
use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use http::StatusCode;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::Instant,
};

use super::{
    Caller, Forwarding, Hiding, StrangerRefusal, Verdict, Visibility, Visitor,
    visibility::{Decide, Hides},
};
use crate::{
    catalogue::Tool,
    lasting::Lasting,
    limits::{Limits, Quota, deadline_after, within},
    operation::{Access, Coverage},
    source::shadow::{DryRun, RejectedBy, Shadow},
};

/// Too many other listings were running or waiting, so this one made no dry run.
pub(crate) struct Busy;

impl Busy {
    pub(crate) const MESSAGE: &str = "The server is busy with other listings; try again shortly";
}

/// Whom a listing is for.
#[derive(Clone, Copy)]
enum Viewer<'a> {
    Caller(&'a Visitor),
    /// A caller who searches. A tool whose dry run was too late is left out, and not shown.
    Searcher(&'a Visitor),
    /// The same visitor without its credentials. Each dry run comes from a new made-up IP address,
    /// because an application may block an address whose requests it has often refused.
    StrangerLike(&'a Visitor),
}

/// Decides which tools a caller is shown.
pub(crate) struct Lister {
    hiding: Hiding,
    shadow: Shadow,
    forwarding: Forwarding,
    stranger_refusal: StrangerRefusal,
    limits: Limits,
    /// One permit for each dry run that may be under way in the whole server.
    permits: Arc<Semaphore>,
    /// The most permits that one listing holds.
    permits_per_listing: usize,
    waiting_listings: Quota,
    has_logged_open_tools: AtomicBool,
}

impl Lister {
    pub(crate) fn new(
        hiding: Hiding,
        shadow: Shadow,
        forwarding: Forwarding,
        stranger_refusal: StrangerRefusal,
        limits: Limits,
        lasting: &mut Lasting,
    ) -> Self {
        // `Semaphore::acquire_many` takes a `u32`, so the number of permits must fit in one.
        let in_flight = limits.most_dry_runs_in_flight().min(1 << 24);
        Self {
            hiding,
            has_logged_open_tools: false.into(),
            shadow,
            forwarding,
            stranger_refusal,
            permits: lasting.keep(("dry runs", in_flight), || Semaphore::new(in_flight).into()),
            permits_per_listing: limits.dry_runs_at_once.min(in_flight),
            waiting_listings: Quota::lasting(lasting, "waiting listings", limits.calls_in_flight),
            limits,
        }
    }

    /// The first `count` of the candidates that the caller is shown, in their order.
    pub(crate) async fn shown<'a>(
        &self,
        caller: &Caller,
        candidates: impl Iterator<Item = &'a Tool> + Clone,
        count: usize,
    ) -> Result<Vec<&'a Tool>, Busy> {
        let viewer = Viewer::Caller(&caller.visitor);
        let candidates = candidates.filter(|tool| caller.may_use(tool));
        self.shown_to(&self.hiding, viewer, candidates, count).await
    }

    /// The candidates that a search may find. A search judges a whole large catalogue, and may well run
    /// out of time. So unlike a listing, it leaves out the tools that it could not judge.
    pub(crate) async fn searchable<'a>(
        &self,
        caller: &Caller,
        candidates: impl Iterator<Item = &'a Tool> + Clone,
    ) -> Result<Vec<&'a Tool>, Busy> {
        let viewer = Viewer::Searcher(&caller.visitor);
        let candidates = candidates.filter(|tool| caller.may_use(tool));
        self.shown_to(&self.hiding, viewer, candidates, usize::MAX)
            .await
    }

    pub(crate) fn can_hide(&self) -> bool {
        !matches!(self.hiding, Hiding::Nothing)
    }

    /// Decides about one tool as a listing does, and gives the reason.
    pub(crate) async fn explain(&self, caller: &Caller, tool: &Tool) -> Verdict {
        if !caller.may_use(tool) {
            return Verdict::AgainstRule;
        }
        let viewer = Viewer::Caller(&caller.visitor);
        let deadline = deadline_after(self.limits.dry_run_time);
        self.judge(&self.hiding, viewer, tool, deadline).await
    }

    /// Warns of the tools that `Anonymous::Tools` leaves open, because no guard refuses a stranger.
    pub(crate) async fn log_open_tools_once<'a>(
        &self,
        caller: &Caller,
        tools: impl Iterator<Item = &'a Tool> + Clone,
    ) {
        if self.has_logged_open_tools.swap(true, Ordering::Relaxed) {
            return;
        }
        let (hiding, viewer) = (
            Visibility::Authorized.into(),
            Viewer::StrangerLike(&caller.visitor),
        );
        let tools = tools.filter(|tool| tool.permits(None));
        let Ok(open) = self.shown_to(&hiding, viewer, tools, usize::MAX).await else {
            return self.has_logged_open_tools.store(false, Ordering::Relaxed);
        };
        let tools: Vec<_> = open.into_iter().map(Tool::name).collect();
        tracing::warn!(
            tools = tools.join(", "),
            "`Anonymous::Tools` lets anyone call these tools, since no guard of their own refused a stranger"
        );
    }

    async fn shown_to<'a>(
        &self,
        hiding: &Hiding,
        viewer: Viewer<'_>,
        candidates: impl Iterator<Item = &'a Tool> + Clone,
        count: usize,
    ) -> Result<Vec<&'a Tool>, Busy> {
        if let Hiding::Nothing = hiding {
            return Ok(candidates.take(count).collect());
        }
        let mut permits = self.wait_for_turn(hiding, candidates.clone()).await?;
        // The deadline is set after the wait. Otherwise a long wait would use up the time of the dry
        // runs, and their tools would be listed unchecked.
        let deadline = deadline_after(self.limits.dry_run_time);

        let is_search = matches!(viewer, Viewer::Searcher(_));
        let mut candidates = candidates.enumerate();
        let mut running = FuturesUnordered::new();
        let (mut shown, mut undecided) = (Vec::new(), Vec::new());
        loop {
            // The dry runs may finish in any order, so one slow guard does not delay the others.
            while running.len() < self.permits_per_listing
                && shown.len() < count
                && let Some((position, tool)) = candidates.next()
            {
                let verdict = self.judge(hiding, viewer, tool, deadline);
                running.push(verdict.map(move |verdict| (position, tool, verdict)));
            }
            // Once fewer dry runs remain than permits, the spare permits go to waiting listings.
            if permits.num_permits() > running.len() {
                drop(permits.split(permits.num_permits() - running.len()));
            }
            let Some((position, tool, verdict)) = running.next().await else {
                break;
            };
            let is_late = matches!(verdict, Verdict::TimedOut);
            undecided.extend(is_late.then(|| tool.name()));
            shown.extend(
                (verdict.is_listed() && !(is_late && is_search)).then_some((position, tool)),
            );
        }
        if !undecided.is_empty() {
            tracing::warn!(
                tools = undecided[..undecided.len().min(20)].join(", "),
                "{} tools {} because their guards did not answer within {:?}; see `Limits::dry_run_time`",
                undecided.len(),
                if is_search {
                    "were not searched"
                } else {
                    "stay listed"
                },
                self.limits.dry_run_time
            );
        }
        shown.sort_unstable_by_key(|&(position, _)| position);
        Ok(shown
            .into_iter()
            .take(count)
            .map(|(_, tool)| tool)
            .collect())
    }

    /// Waits for all the permits that a listing needs. If listings took permits one at a time, a
    /// crowd of them would all miss their deadlines, and would list tools that were never checked.
    async fn wait_for_turn<'a>(
        &self,
        hiding: &Hiding,
        candidates: impl Iterator<Item = &'a Tool>,
    ) -> Result<SemaphorePermit<'_>, Busy> {
        let runs_guards = |tool: &&Tool| {
            !matches!(hiding, Hiding::Refusals(_)) || tool.plan.request.coverage.has_dry_run()
        };
        let needed = candidates.filter(runs_guards);
        let needed = needed.take(self.permits_per_listing).count() as u32;
        if let Some(_waiting) = self.waiting_listings.take()
            && let deadline = deadline_after(self.limits.call_time)
            && let Some(Ok(permits)) =
                within(deadline, pin!(self.permits.acquire_many(needed))).await
        {
            return Ok(permits);
        }
        tracing::warn!(
            "a listing was refused because too many others were ahead of it; see `Limits::dry_runs_in_flight`"
        );
        Err(Busy)
    }

    /// Asks each step of `hiding` in turn. If none hides the tool, the first step's verdict stands.
    async fn judge(
        &self,
        hiding: &Hiding,
        viewer: Viewer<'_>,
        tool: &Tool,
        deadline: Instant,
    ) -> Verdict {
        let visitor = match viewer {
            Viewer::Caller(visitor) | Viewer::Searcher(visitor) => Cow::Borrowed(visitor),
            Viewer::StrangerLike(visitor) => {
                Cow::Owned(self.forwarding.stranger(visitor).at_made_up_address())
            }
        };
        let mut first = None;
        for step in hiding.steps() {
            let (Ok(verdict) | Err(verdict)) = match step {
                Hiding::Nothing | Hiding::Steps(_) => continue,
                Hiding::Refusals(hides) => self.ask_guards(hides, &visitor, tool, deadline).await,
                Hiding::Custom(decide) => self.ask_rule(decide, &visitor, tool, deadline).await,
            };
            if !verdict.is_listed() || matches!(verdict, Verdict::TimedOut) {
                return verdict;
            }
            first.get_or_insert(verdict);
        }
        first.unwrap_or(Verdict::Unfiltered)
    }

    /// Makes the tool's dry run. An error is the reason why it gave no answer.
    async fn ask_guards(
        &self,
        hides: &Hides,
        visitor: &Visitor,
        tool: &Tool,
        deadline: Instant,
    ) -> Result<Verdict, Verdict> {
        let coverage = tool.plan.request.coverage;
        if tool.listing.access == Access::SignedIn && self.forwarding.is_anonymous(visitor) {
            return Ok(Verdict::NeedsSignIn);
        }
        if !coverage.has_dry_run() {
            return Ok(Verdict::Passed(coverage));
        }
        let mut request = self.request(tool, visitor, deadline)?;
        // A guard may check the server's own key, which every call carries. The application's
        // rules are not given it, because they would take it for the caller's.
        let delivery = &tool.plan.request.delivery;
        request.headers_mut().extend(delivery.headers.clone());
        *request.uri_mut() = delivery.with_query(request.uri()).ok_or(Verdict::NoUri)?;
        let (response, _) = match self.shadow.dry_run(request, deadline).await {
            DryRun::Answered(mut response) => {
                // A guard that reads the path answers 400 too, since a dry run has no real values.
                let has_values = tool.plan.request.route.parameters().next().is_some();
                if self.stranger_refusal.has_status(response.status())
                    && self.forwarding.is_anonymous(visitor)
                    && (!has_values || self.stranger_refusal.is_like(&mut response))
                {
                    *response.status_mut() = StatusCode::UNAUTHORIZED;
                }
                response.into_parts()
            }
            DryRun::Reached(_) => return Ok(Verdict::Passed(coverage)),
            DryRun::TimedOut => return Err(Verdict::TimedOut),
            DryRun::Panicked => return Err(Verdict::Panicked),
        };
        match catch_unwind(AssertUnwindSafe(|| hides(&response))) {
            // Without a stub, a request that passes the layers gets the shadow router's own 404.
            Ok(false) if coverage == Coverage::OuterLayers => Ok(Verdict::Passed(coverage)),
            Ok(hides) => Ok(Verdict::Stopped {
                status: response.status,
                extractor: response.extensions.get().map(|RejectedBy(name)| *name),
                hides,
            }),
            Err(_) => Err(Verdict::Panicked),
        }
    }

    /// Runs a rule of the application's own. An error is the reason why it gave no answer.
    async fn ask_rule(
        &self,
        decide: &Decide,
        visitor: &Visitor,
        tool: &Tool,
        deadline: Instant,
    ) -> Result<Verdict, Verdict> {
        let (head, _) = self.request(tool, visitor, deadline)?.into_parts();
        let decision = async { decide(tool.clone(), head).await };
        let decision = within(deadline, pin!(AssertUnwindSafe(decision).catch_unwind())).await;
        let decision = decision.ok_or(Verdict::TimedOut)?;
        decision.map(Verdict::Ruled).map_err(|_| Verdict::Panicked)
    }

    /// The tool's request without arguments, or the reason why none can be sent.
    fn request(
        &self,
        tool: &Tool,
        visitor: &Visitor,
        deadline: Instant,
    ) -> Result<Request, Verdict> {
        if Instant::now() >= deadline {
            return Err(Verdict::TimedOut);
        }
        let plan = &tool.plan.request;
        let mut request = Request::default();
        *request.method_mut() = plan.method.clone();
        *request.uri_mut() = plan.route.dry_run_uri.clone().ok_or(Verdict::NoUri)?;
        request
            .extensions_mut()
            .extend(plan.delivery.extensions.clone());
        self.forwarding.impersonate(visitor, &mut request);
        Ok(request)
    }
}
