//! Collects what happens to one call, and makes its record.

use std::{
    borrow::Cow,
    mem::take,
    panic::{AssertUnwindSafe, catch_unwind},
    time::{Duration, Instant, SystemTime},
};

use http::StatusCode;

use super::{CallOutcome, CallRecord, Hook, Oversight, arguments};
use crate::{
    catalogue::Tool,
    execute::{Ending, Executed},
    server::{
        CallMethod, Context, Fault, Message, Outcome, Server, run::Call, stand_ins, trail::Marks,
    },
};

/// What the caller was answered.
#[derive(Clone, Copy, PartialEq)]
enum Reply {
    Nothing,
    Success,
    Failure(Ending),
    Questions,
    Task,
}

pub(super) struct Recorder<'a> {
    server: &'a Server,
    oversight: &'a Oversight,
    method: CallMethod,
    request: &'a Message<'a>,
    context: &'a Context,
    time: SystemTime,
    start: Instant,
    reply: Reply,
    result_bytes: usize,
}

impl<'a> Recorder<'a> {
    pub(super) fn begin(
        server: &'a Server,
        oversight: &'a Oversight,
        method: CallMethod,
        request: &'a Message<'a>,
        context: &'a Context,
    ) -> Self {
        Self {
            server,
            oversight,
            method,
            request,
            context,
            time: SystemTime::now(),
            start: Instant::now(),
            reply: Reply::Nothing,
            result_bytes: 0,
        }
    }

    pub(super) fn end(&mut self, result: &Result<Outcome<'_>, Fault>) {
        (self.reply, self.result_bytes) = match result {
            Ok(Outcome::Called(Executed { result, ending, .. })) if result.is_error => {
                (Reply::Failure(*ending), result.data_length())
            }
            Ok(Outcome::Called(executed)) => (Reply::Success, executed.result.data_length()),
            Ok(Outcome::Answered(text)) => (Reply::Success, text.len()),
            Ok(Outcome::Asking(_)) => (Reply::Questions, 0),
            Ok(Outcome::Task(_)) => (Reply::Task, 0),
            Ok(_) => (Reply::Success, 0),
            Err(fault) => (Reply::Failure(fault.ending), 0),
        };
    }

    /// What a request asks for, if it ended before any tool was found.
    fn wanted(&self) -> (Option<&'a Tool>, Option<Cow<'a, str>>) {
        let (request, catalogue) = (self.request, &*self.context.catalogue);
        match self.method {
            CallMethod::Tool => {
                let name = arguments::of_tool_call(request, catalogue, "name");
                let name = name.and_then(crate::json::string);
                (name.as_ref().and_then(|name| catalogue.tool(name)), name)
            }
            CallMethod::Prompt => {
                let name = request.string_param("name").ok();
                (name.as_ref().and_then(|name| catalogue.prompt(name)), name)
            }
            CallMethod::Resource => {
                let uri = request.string_param("uri").ok();
                let found = uri.and_then(|uri| catalogue.resource_at(&uri));
                (found.map(|(resource, _)| resource), None)
            }
            _ => (None, None),
        }
    }

    fn outcome(&self, ending: Option<Ending>, tool: Option<&Tool>, is_known: bool) -> CallOutcome {
        match (self.reply, ending) {
            (_, Some(Ending::RateLimited)) => CallOutcome::RateLimited,
            (_, Some(Ending::Declined)) => CallOutcome::Declined,
            (_, Some(Ending::Unrecorded)) => CallOutcome::AuditUnavailable,
            (_, Some(Ending::Refused)) => CallOutcome::Refused,
            (Reply::Failure(Ending::Failed), _) => CallOutcome::Failed,
            // The caller was told that there is no such tool.
            _ if tool.is_some_and(|tool| !self.context.caller.may_use(tool)) => {
                CallOutcome::Refused
            }
            (Reply::Nothing, _) => CallOutcome::Cancelled,
            (Reply::Questions, _) => CallOutcome::InputRequired,
            (Reply::Task, _) => CallOutcome::Accepted,
            (_, Some(Ending::Answered(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN))) => {
                CallOutcome::Refused
            }
            // The poll of a task that has failed is itself answered as a success.
            (Reply::Success, Some(Ending::Answered(status))) if status.as_u16() >= 400 => {
                CallOutcome::Error
            }
            (Reply::Success, _) => CallOutcome::Ok,
            (Reply::Failure(_), Some(Ending::Answered(_))) => CallOutcome::Error,
            (Reply::Failure(_), Some(Ending::Failed)) => CallOutcome::Failed,
            (Reply::Failure(_), _) if is_known => CallOutcome::Invalid,
            (Reply::Failure(_), _) => CallOutcome::Unknown,
        }
    }
}

impl Drop for Recorder<'_> {
    fn drop(&mut self) {
        if self.oversight.hooks.is_empty() {
            return;
        }
        let mut marks = Marks::default();
        self.context.mark(|made| marks = take(made));
        let (tool, asked_name) = match &marks.tool {
            Some(tool) => (Some(tool), None),
            None => self.wanted(),
        };
        let stand_ins = stand_ins::names(&self.context.catalogue);
        let mut stand_ins = stand_ins.filter(|_| self.method == CallMethod::Tool);
        let stand_in = stand_ins.find(|name| asked_name.as_deref() == Some(*name));
        let own_name = tool.map(Tool::name).or(stand_in);
        let forwarding = &self.server.admission.forwarding;
        let unknown_name = (asked_name.filter(|_| own_name.is_none()))
            .map(|name| arguments::masked_name(&name, self.context, forwarding));

        let ending = match self.reply {
            Reply::Failure(Ending::Unsent) => marks.ending,
            Reply::Failure(ending) => Some(ending),
            _ => marks.ending,
        };
        let outcome = self.outcome(ending, tool, own_name.is_some());
        let record = CallRecord {
            time: self.time,
            duration: self.start.elapsed(),
            method: self.method,
            tool,
            own_name,
            unknown_name,
            outcome,
            status: match ending {
                Some(Ending::Answered(status)) => Some(status),
                _ => None,
            },
            write_id: marks.write_id,
            trace_id: marks
                .trace_id
                .or_else(|| self.server.inherited_trace_id(self.request, self.context)),
            may_have_written: marks.is_write && outcome != CallOutcome::Invalid,
            result_bytes: self.result_bytes,
            request: self.request,
            context: self.context,
            forwarding,
        };
        give(&self.oversight.hooks, &record);
    }
}

/// Records a write that is about to be sent, so that it has a record even if this process dies.
pub(super) fn announce(server: &Server, oversight: &Oversight, method: CallMethod, call: Call<'_>) {
    let Call {
        request, context, ..
    } = call;
    let (write_id, mut named) = (Some(uuid::Uuid::new_v4().as_u64_pair().1), None);
    context.mark(|marks| (marks.write_id, named) = (write_id, marks.tool.clone()));
    let tool = named.as_ref().unwrap_or(call.tool);
    let record = CallRecord {
        time: SystemTime::now(),
        duration: Duration::ZERO,
        method,
        tool: Some(tool),
        own_name: Some(tool.name()),
        unknown_name: None,
        outcome: CallOutcome::Sending,
        status: None,
        write_id,
        trace_id: server.inherited_trace_id(request, context),
        may_have_written: true,
        result_bytes: 0,
        request,
        context,
        forwarding: &server.admission.forwarding,
    };
    give(&oversight.early_hooks, &record);
}

fn give(hooks: &[Hook], record: &CallRecord<'_>) {
    for hook in hooks {
        if catch_unwind(AssertUnwindSafe(|| hook(record))).is_err() {
            tracing::error!("an audit hook panicked, so a call may have no record");
        }
    }
}
