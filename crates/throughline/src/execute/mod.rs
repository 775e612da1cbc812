//! Carries out a plan: binds the arguments to a request, replays it, and reads the response.
//! Nothing here knows which MCP method asked.

pub(crate) mod bind;
mod extract;
mod failure;
pub(crate) mod narrow;
mod preview;
mod questions;
mod redirect;
mod rehearsal;
pub(crate) mod replay;
pub(crate) mod result;
mod subject;
pub(crate) mod traces;

use std::{panic::AssertUnwindSafe, pin::pin, sync::Arc};

use axum::{body::HttpBody, extract::Request, response::Response};
use futures_util::FutureExt;
use http::{
    HeaderMap, HeaderValue, StatusCode, Uri,
    header::{ACCEPT, COOKIE, LOCATION},
};
use tokio::time::Instant;

pub(crate) use extract::Report;
pub use extract::{Progress, ToolCall};
use failure::Failure;
pub(crate) use failure::InvalidArguments;
use narrow::Narrowing;
pub use questions::{Answers, InputRequired};
pub(crate) use redirect::own_address;
use replay::Replay;
use result::{Bounds, Redirect, ToolResult};
pub(crate) use traces::Tracer;

use crate::{
    access::{Caller, Challenge, Challenger, Forwarding, StrangerRefusal},
    limits::{Limits, Quota, Room, within},
    operation::{Delivery, Fence, Kind},
    plan::Plan,
    source::shadow::Shadow,
};

/// The part of a request's context that one execution needs.
#[derive(Clone, Copy)]
pub(crate) struct CallContext<'a> {
    pub(crate) caller: &'a Caller,
    pub(crate) progress: &'a Progress,
    pub(crate) batch: Option<BatchLimits>,
    /// The W3C `traceparent` and `tracestate` that the client put in `_meta`.
    pub(crate) trace_context: [Option<&'a str>; 2],
    pub(crate) sequel: Option<&'a Sequel>,
}

/// What a request has because earlier ones led up to it.
#[derive(Default)]
pub(crate) struct Sequel {
    /// More of the query, as the application spelt it in a `Location`.
    pub(crate) query: String,
    /// A JSON object with the client's answers to the handler's questions.
    pub(crate) answers: Option<String>,
    pub(crate) idempotency_key: Option<String>,
    /// Present if the server itself reads the result, and no model.
    pub(crate) intake: Option<Intake>,
}

/// What the server reads a response as, and how many bytes it takes. The result is never shortened.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Intake {
    Page(usize),
    File(usize),
}

/// What is left of the time and bytes that the calls of a batch share.
#[derive(Clone, Copy)]
pub(crate) struct BatchLimits {
    pub(crate) deadline: Instant,
    pub(crate) bytes: usize,
}

pub(crate) struct Executed {
    pub(crate) result: ToolResult,
    /// The transport sends this with the result, if it can still choose the HTTP status.
    pub(crate) challenge: Option<Challenge>,
    pub(crate) ending: Ending,
    /// The response's headers. A plain tool's are kept only if they have a `Location`.
    pub(crate) headers: Option<Box<HeaderMap>>,
    /// The JSON text of what the handler asks the client.
    pub(crate) questions: Option<Box<str>>,
}

/// How far a request got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Answered(StatusCode),
    /// This server ended the call by itself, as it does for a wrong argument.
    Unsent,
    /// The pin stopped it.
    Strayed,
    /// The server was busy, or the application did not answer.
    Failed,
    /// The caller has not signed in, or does not pass a rule.
    Refused,
    /// The caller is past its rate limit.
    RateLimited,
    /// The user did not say yes, or could not be asked.
    Declined,
    /// It would have changed something while no record could be kept.
    Unrecorded,
}

impl Ending {
    /// The result of a call that ends in this way, before the application has answered.
    pub(crate) fn with_text(self, text: impl Into<String>) -> Executed {
        Executed {
            ending: self,
            ..ToolResult::error(text).into()
        }
    }
}

impl Executed {
    /// Whether a write may have happened although no success was seen.
    pub(crate) fn is_in_doubt(&self) -> bool {
        let mut texts = self
            .result
            .notes
            .iter()
            .map(String::as_str)
            .chain([self.result.first_text()]);
        match self.ending {
            Ending::Failed => self.result.first_text().contains(failure::OUTCOME_UNKNOWN),
            _ => texts.any(|text| text.contains(result::MAY_HAVE_HAPPENED)),
        }
    }
}

impl From<ToolResult> for Executed {
    fn from(result: ToolResult) -> Self {
        Self {
            result,
            challenge: None,
            ending: Ending::Unsent,
            headers: None,
            questions: None,
        }
    }
}

/// A call that is ready to be sent.
struct Prepared {
    request: Request,
    narrowing: Narrowing,
    /// The arguments, and the fields inside them, that had no value which could be sent.
    omitted: Vec<String>,
}

pub(crate) struct Executor {
    pub(crate) limits: Limits,
    pub(crate) forwarding: Forwarding,
    pub(crate) challenger: Challenger,
    pub(crate) stranger_refusal: StrangerRefusal,
    pub(crate) room: Room,
    pub(crate) replay: Replay,
    pub(crate) shadow: Shadow,
    pub(crate) tracer: Option<&'static dyn Tracer>,
    pub(crate) calls_in_flight: Quota,
}

impl Executor {
    /// `arguments` is JSON text. Unless it is no object, every failure is a result with `isError`.
    pub(crate) async fn execute(
        &self,
        plan: &Arc<Plan>,
        arguments: Option<&str>,
        context: CallContext<'_>,
    ) -> Result<Executed, InvalidArguments> {
        let attempt = pin!(self.attempt(plan, arguments, context));
        let attempt = AssertUnwindSafe(attempt).catch_unwind().await;
        let attempt = attempt.map_err(Failure::Panicked).flatten();
        attempt.or_else(|failure| failure.explain(&plan.request))
    }

    async fn attempt(
        &self,
        plan: &Arc<Plan>,
        arguments: Option<&str>,
        context: CallContext<'_>,
    ) -> Result<Executed, Failure> {
        let _share = replay::take_share(&plan.request.delivery)?;
        let busy = || Failure::Busy(self.limits.calls_in_flight);
        let _permit = self.calls_in_flight.take().ok_or_else(busy)?;
        let Prepared {
            request,
            narrowing,
            omitted,
        } = self.prepare(plan, arguments, context)?;

        let bounds = Bounds::new(&self.limits, plan, context);
        let sent_bytes = request.body().size_hint().lower();
        let sending = self.send(request, plan, context);
        let response = within(bounds.deadline, pin!(sending)).await;
        let mut response = response.ok_or_else(|| bounds.timed_out())??;
        if context.caller.is_guest() && self.stranger_refusal.has_status(response.status()) {
            Box::pin(self.challenge_if_refused(&mut response, plan, arguments, context)).await?;
        }
        if Redirect::is_one(response.status()) {
            response =
                Box::pin(self.after_redirect(response, plan, arguments, bounds, context)).await?;
        }

        let mut executed = self
            .read(response, plan, arguments, bounds, context)
            .await?;
        let result = &mut executed.result;
        if !omitted.is_empty() {
            result
                .notes
                .insert(0, format!("{}.", bind::not_sent(&omitted)));
        }
        if executed.ending == Ending::Answered(StatusCode::PAYLOAD_TOO_LARGE) && sent_bytes > 0 {
            // Applications seldom name their limit, and the caller never saw the body's size.
            result.notes.push(format!("The request's body was {sent_bytes} bytes, which is over the application's own limit. Send a smaller file, or less at a time."));
        }
        if result.is_cut && context.batch.is_some() && bounds.intake.is_none() {
            result.notes.push("The calls of a batch share one call's time and bytes. This call has more of both if you send it by itself.".into());
        }
        if let Some(budget) = bounds.budget {
            narrowing.apply(result, &plan.response, budget);
        }
        Ok(executed)
    }

    fn send<'a>(
        &'a self,
        mut request: Request,
        plan: &Arc<Plan>,
        context: CallContext<'a>,
    ) -> impl Future<Output = Result<Response, Failure>> + use<'a> {
        let call = ToolCall {
            plan: plan.clone(),
            progress: context.progress.clone(),
        };
        let span = self
            .tracer
            .map(|tracer| traces::begin(tracer, &mut request, plan));
        self.replay
            .send(request, call, context.caller)
            .inspect(move |sent| {
                span.inspect(|span| traces::end(span, sent));
            })
    }

    fn prepare(
        &self,
        plan: &Plan,
        arguments: Option<&str>,
        context: CallContext<'_>,
    ) -> Result<Prepared, Failure> {
        let (narrowing, others) = Narrowing::take(&plan.response, arguments)?;
        let arguments = others.as_deref().or(arguments);
        if plan.response.is_write
            && replay::redacts(plan, context.caller)
            && arguments.is_some_and(result::redact::has_marker)
        {
            return Err(Failure::Refused(format!(
                "The arguments hold `{}`, which stands in for a value that results may not show. Writing it would overwrite that value, so leave its field out",
                result::redact::MARKER
            )));
        }
        let mut omitted = Vec::new();
        let mut request = bind::bind(plan, arguments, self.limits.json_depth, &mut omitted)?;
        if let Some(Sequel { query, .. }) = context.sequel.filter(|sequel| !sequel.query.is_empty())
        {
            let joint = if request.uri().query().is_some() {
                '&'
            } else {
                '?'
            };
            let uri = Uri::try_from(format!("{}{joint}{query}", request.uri()));
            *request.uri_mut() =
                uri.map_err(|_| Failure::Refused("The query is too long".into()))?;
        }
        if !plan.request.fences.is_empty() {
            let principal = context.caller.principal.as_ref();
            let mut crossed = Fence::crossed(&plan.request.fences, request.uri().path());
            if !crossed.all(|fence| {
                fence
                    .demands
                    .as_ref()
                    .is_some_and(|demands| demands.are_met_by(principal))
            }) {
                return Err(Failure::OtherPath);
            }
        }
        let delivery = &plan.request.delivery;
        let answers = context.sequel.and_then(|sequel| sequel.answers.as_ref());
        if let Some(answers) = answers.filter(|_| may_ask(delivery)) {
            let answers = questions::answers_header(answers);
            request.headers_mut().insert(questions::ANSWERS, answers);
        }
        self.add_headers(&mut request, delivery, context);
        subject::add(&mut request, delivery, context.caller)?;
        if let Some(accept) = &plan.response.declared.accept {
            let headers = request.headers_mut();
            headers.entry(ACCEPT).or_insert_with(|| accept.clone());
        }
        Ok(Prepared {
            request,
            narrowing,
            omitted,
        })
    }

    async fn read(
        &self,
        mut response: Response,
        plan: &Plan,
        arguments: Option<&str>,
        bounds: Bounds,
        context: CallContext<'_>,
    ) -> Result<Executed, Failure> {
        let (status, delivery) = (response.status(), &plan.request.delivery);
        // This comes first because a challenge repeats the response's headers too.
        result::redact::headers(&plan.response.secrets, response.headers_mut());
        if let Some(assumed_guards) = &plan.response.assumed_guards {
            assumed_guards.warn_if_to_blame(status, &plan.name);
        }
        let is_anonymous = || self.forwarding.is_anonymous(&context.caller.visitor);
        let challenge = self.challenger.after(&response, delivery, is_anonymous);
        let keeps_headers = plan.response.kind != Kind::Tool
            || context.sequel.is_some()
            || response.headers().contains_key(LOCATION);
        let headers = keeps_headers.then(|| Box::new(response.headers().clone()));

        let mut questions = None;
        if status == questions::STATUS && may_ask(delivery) {
            let mut reading = Box::pin(questions::asked_by(&mut response, bounds.bytes));
            let read = within(bounds.deadline, reading.as_mut()).await;
            let read = read.ok_or_else(|| bounds.timed_out())?;
            questions = read.map_err(|error| Failure::Broken(error.into()))?;
            if let Some(text) = &mut questions {
                result::redact::text(&plan.response.secrets, text);
            }
        }
        Ok(Executed {
            result: result::read(
                response,
                plan,
                arguments,
                bounds,
                context.progress,
                &self.room,
            )
            .await?,
            challenge,
            ending: Ending::Answered(status),
            headers,
            questions: questions.map(String::into_boxed_str),
        })
    }

    /// Adds the caller's forwarded headers and the server's own, which override those from arguments.
    fn add_headers(&self, request: &mut Request, delivery: &Delivery, context: CallContext<'_>) {
        let visitor = &context.caller.visitor;
        let cookies = delivery
            .headers
            .get(COOKIE)
            .zip(request.headers().get(COOKIE));
        let cookies = cookies.and_then(|(fixed, given)| joined_cookies(fixed, given));
        let key = (context.sequel).and_then(|sequel| sequel.idempotency_key.as_deref());
        self.forwarding.add_to_call(visitor, delivery, key, request);
        let headers = request.headers_mut();
        traces::put_context(context.trace_context, headers);
        if !delivery.headers.is_empty() {
            headers.extend(delivery.headers.clone());
            headers.extend(cookies.map(|cookies| (COOKIE, cookies)));
        }
        request.extensions_mut().extend(delivery.extensions.clone());
    }
}

/// The server's own cookies, and those from arguments.
fn joined_cookies(fixed: &HeaderValue, given: &HeaderValue) -> Option<HeaderValue> {
    let mut joined =
        HeaderValue::from_bytes(&[fixed.as_bytes(), b"; ", given.as_bytes()].concat()).ok()?;
    joined.set_sensitive(true);
    Some(joined)
}

/// A question reaches the user in this server's name. So it may come only from the application, or
/// from a server that is trusted with the caller's credentials.
fn may_ask(delivery: &Delivery) -> bool {
    delivery.destination.sees_credentials()
}
