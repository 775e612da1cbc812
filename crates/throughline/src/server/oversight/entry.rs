//! Collects what happens to one call, and makes its record.

use std::{
    borrow::Cow,
    mem::take,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use http::StatusCode;

use super::{CallOutcome, CallRecord, Hook, Oversight, arguments};
use crate::{
    catalogue::Tool,
    execute::{Ending, Executed},
    server::{Context, Fault, Message, Outcome, Server, dispatch::as_call, run::Call, stand_ins},
};

/// What the methods note down on a call's way. Only that call's task takes the lock.
#[derive(Default)]
pub(crate) struct Notes(Mutex<Facts>);

#[derive(Default)]
struct Facts {
    tool: Option<Tool>,
    refusal: Option<CallOutcome>,
    ending: Option<Ending>,
    is_write: bool,
    write_id: Option<u64>,
}

impl Context {
    pub(super) fn with_notes(&self) -> Self {
        Self {
            notes: Some(Arc::default()),
            ..self.clone()
        }
    }

    fn note(&self, write: impl FnOnce(&mut Facts)) {
        if let Some(notes) = &self.notes {
            write(&mut notes.0.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }

    pub(in crate::server) fn note_tool(&self, tool: Option<&Tool>) {
        self.note(|facts| facts.tool = tool.cloned());
    }

    pub(in crate::server) fn note_refusal(&self, refusal: CallOutcome) {
        self.note(|facts| facts.refusal = Some(refusal));
    }

    pub(in crate::server) fn note_ending(&self, executed: &Executed) {
        self.note(|facts| facts.ending = Some(executed.ending));
    }

    pub(super) fn note_write(&self) {
        self.note(|facts| facts.is_write = true);
    }
}

/// What the caller was answered.
#[derive(Clone, Copy, PartialEq)]
enum Reply {
    Nothing,
    Success,
    Failure,
    Questions,
    Task,
}

pub(super) struct Entry<'a> {
    server: &'a Server,
    oversight: &'a Oversight,
    method: &'static str,
    request: &'a Message<'a>,
    context: &'a Context,
    time: SystemTime,
    start: Instant,
    reply: Reply,
    result_bytes: usize,
}

impl<'a> Entry<'a> {
    pub(super) fn begin(
        server: &'a Server,
        oversight: &'a Oversight,
        method: &'static str,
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
            Ok(Outcome::Called(Executed { result, .. })) if result.is_error => {
                (Reply::Failure, result.data_length())
            }
            Ok(Outcome::Called(executed)) => (Reply::Success, executed.result.data_length()),
            Ok(Outcome::Answered(text)) => (Reply::Success, text.len()),
            Ok(Outcome::Asking(_)) => (Reply::Questions, 0),
            Ok(Outcome::Task(_)) => (Reply::Task, 0),
            Ok(_) => (Reply::Success, 0),
            Err(_) => (Reply::Failure, 0),
        };
    }

    /// What a request asks for, if it ended before any tool was found.
    fn wanted(&self) -> (Option<&'a Tool>, Option<Cow<'a, str>>) {
        let (request, catalogue) = (self.request, &*self.context.catalogue);
        match self.method {
            "tools/call" => {
                let name = arguments::of_tool_call(request, catalogue, "name");
                let name = name.and_then(crate::json::string);
                (name.as_ref().and_then(|name| catalogue.tool(name)), name)
            }
            "prompts/get" => {
                let name = request.string_param("name").ok();
                (name.as_ref().and_then(|name| catalogue.prompt(name)), name)
            }
            "resources/read" => {
                let uri = request.string_param("uri").ok();
                let found = uri.and_then(|uri| catalogue.resource_at(&uri));
                (found.map(|(resource, _)| resource), None)
            }
            _ => (None, None),
        }
    }

    fn outcome(&self, facts: &Facts, tool: Option<&Tool>, is_known: bool) -> CallOutcome {
        if let Some(refusal) = facts.refusal {
            return refusal;
        }
        if tool.is_some_and(|tool| !self.context.caller.may_use(tool)) {
            return CallOutcome::Refused;
        }
        match (self.reply, facts.ending) {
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
            (Reply::Failure, Some(Ending::Answered(_))) => CallOutcome::Error,
            (Reply::Failure, Some(Ending::Failed)) => CallOutcome::Failed,
            (Reply::Failure, _) if is_known => CallOutcome::Invalid,
            (Reply::Failure, _) => CallOutcome::Unknown,
        }
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        if self.oversight.hooks.is_empty() {
            return;
        }
        let mut facts = Facts::default();
        self.context.note(|noted| facts = take(noted));
        let (tool, asked_name) = match &facts.tool {
            Some(tool) => (Some(tool), None),
            None => self.wanted(),
        };
        let stand_ins = stand_ins::names(&self.context.catalogue).iter().copied();
        let mut stand_ins = stand_ins.filter(|_| self.method == "tools/call");
        let stand_in = stand_ins.find(|name| asked_name.as_deref() == Some(*name));
        let own_name = tool.map(Tool::name).or(stand_in);
        let forwarding = &self.server.admission.forwarding;
        let unknown_name = (asked_name.filter(|_| own_name.is_none()))
            .map(|name| arguments::masked_name(&name, self.context, forwarding));

        let outcome = self.outcome(&facts, tool, own_name.is_some());
        let record = CallRecord {
            time: self.time,
            duration: self.start.elapsed(),
            method: self.method,
            tool,
            own_name,
            unknown_name,
            outcome,
            status: match facts.ending {
                Some(Ending::Answered(status)) => Some(status),
                _ => None,
            },
            write_id: facts.write_id,
            may_have_written: facts.is_write && outcome != CallOutcome::Invalid,
            result_bytes: self.result_bytes,
            request: self.request,
            context: self.context,
            forwarding,
        };
        give(&self.oversight.hooks, &record);
    }
}

/// Records a write that is about to be sent, so that it has a record even if this process dies.
pub(super) fn announce(server: &Server, oversight: &Oversight, call: Call<'_>) {
    let Call {
        request, context, ..
    } = call;
    let (write_id, mut named) = (Some(uuid::Uuid::new_v4().as_u64_pair().1), None);
    context.note(|facts| (facts.write_id, named) = (write_id, facts.tool.clone()));
    let tool = named.as_ref().unwrap_or(call.tool);
    let record = CallRecord {
        time: SystemTime::now(),
        duration: Duration::ZERO,
        method: as_call(request, context).unwrap_or_default(),
        tool: Some(tool),
        own_name: Some(tool.name()),
        unknown_name: None,
        outcome: CallOutcome::Sending,
        status: None,
        write_id,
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
