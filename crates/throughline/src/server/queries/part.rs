//! One of the calls that a query makes. It passes the same checks as a client's own, and has its own record.

use tokio::time::Instant;

use crate::{
    access::Busy,
    catalogue::Tool,
    execute::{Ending, Executed, Intake, Progress, Sequel, result::ToolResult},
    json,
    limits::deadline_after,
    server::{CallMethod, Context, Fault, Message, Outcome, Server, run::Call},
};

/// Why a whole query, or a whole call, ends without a result.
pub(super) struct Refusal(Box<Executed>);

impl Refusal {
    /// Says where it happened.
    pub(super) fn about(mut self, place: &str) -> Self {
        let text = format!(
            "{place}: {}",
            json::start_within(self.0.result.first_text(), 8_000)
        );
        self.0.result = ToolResult::error(text);
        self
    }

    pub(super) fn and(mut self, sentence: &str) -> Self {
        let text = self.0.result.first_text();
        if !text.contains(sentence) {
            self.0.result = ToolResult::error(format!("{text}\n{sentence}"));
        }
        self
    }
}

impl From<String> for Refusal {
    fn from(text: String) -> Self {
        Executed::from(ToolResult::error(text)).into()
    }
}

impl From<&str> for Refusal {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Busy> for Refusal {
    fn from(_: Busy) -> Self {
        Ending::Failed.with_text(Busy::MESSAGE).into()
    }
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        fault.ending.with_text(fault.message).into()
    }
}

impl From<Executed> for Refusal {
    fn from(executed: Executed) -> Self {
        Self(Box::new(Executed {
            headers: None,
            questions: None,
            ..executed
        }))
    }
}

impl From<Refusal> for Executed {
    fn from(refusal: Refusal) -> Self {
        *refusal.0
    }
}

/// The request on whose behalf calls are made.
#[derive(Clone, Copy)]
pub(super) struct Caller<'a> {
    pub(super) server: &'a Server,
    pub(super) request: &'a Message<'a>,
    pub(super) context: &'a Context,
    pub(super) deadline: Instant,
}

impl<'a> Caller<'a> {
    pub(super) fn new(server: &'a Server, request: &'a Message<'a>, context: &'a Context) -> Self {
        let own = deadline_after(server.limits.call_time);
        let deadline = context.batch.map_or(own, |batch| batch.deadline.min(own));
        Self {
            server,
            request,
            context,
            deadline,
        }
    }

    /// The most bytes of text in the result.
    pub(super) fn room(&self) -> usize {
        let budget = self
            .context
            .catalogue
            .budgets()
            .filter(|_| !self.context.caller.waives_budgets());
        let most = self
            .context
            .batch
            .map_or(self.server.limits.response_bytes, |batch| batch.bytes);
        budget.map_or(most, |budgets| budgets.result)
    }

    /// The tool of this name, if the caller is shown it and may call it.
    pub(super) async fn tool(&self, name: &str) -> Result<&'a Tool, Refusal> {
        let (server, context) = (self.server, self.context);
        let found = context.catalogue.tool(name);
        let known = found.filter(|tool| context.caller.may_know(tool));
        let refusal = match (server.refuse_caller(context, known), known) {
            (Some(refusal), _) => refusal.into(),
            (None, Some(tool)) if server.is_shown(tool, context).await? => return Ok(tool),
            (None, _) => server.unknown_tool(name, context).await?.into(),
        };
        // The record of the whole call then names the tool that was refused.
        context.known(found);
        Err(refusal)
    }

    /// The same, for a tool that the server is to read with nobody being asked.
    pub(super) async fn reading_tool(&self, name: &str) -> Result<&'a Tool, Refusal> {
        match self.tool(name).await? {
            tool if !tool.listing.is_read_only => Err(format!("{name} is not read-only.").into()),
            tool if tool.needs_confirmation() => {
                Err(format!("{name} needs the user's confirmation, so call it by itself.").into())
            }
            tool => Ok(tool),
        }
    }

    /// Reads a whole success. `query` is more of the request's query.
    pub(super) async fn read(
        &self,
        tool: &Tool,
        arguments: &str,
        query: &str,
        intake: Intake,
    ) -> Result<Executed, Executed> {
        let sequel = Sequel {
            query: query.to_owned(),
            intake: Some(intake),
            ..Sequel::default()
        };
        let mut executed = self.call(tool, arguments, &sequel).await;
        let doubt = match executed.ending {
            _ if executed.result.is_error => return Err(executed),
            _ if executed.result.is_cut => {
                "Its answer is larger or slower than this server allows."
            }
            // A page of a list may be partial content, and a file may not.
            Ending::Answered(status) if status == 206 && matches!(intake, Intake::Page(_)) => {
                return Ok(executed);
            }
            Ending::Answered(status)
                if status.is_success() && !matches!(status.as_u16(), 202 | 206 | 207) =>
            {
                return Ok(executed);
            }
            _ => "Its answer is not a whole success; call the tool by itself to see why.",
        };
        executed.result = ToolResult::error(doubt);
        Err(executed)
    }

    pub(super) async fn call(&self, tool: &Tool, arguments: &str, sequel: &Sequel) -> Executed {
        let (server, name) = (self.server, json::quote(tool.name()));
        let request = &Message {
            id: self.request.id,
            method: self.request.method.clone(),
            params: vec![("name".into(), &*name), ("arguments".into(), arguments)],
            meta: self.request.meta.clone(),
        };
        // Each handler would report its progress from zero again.
        let context = &Context {
            progress: Progress::default(),
            batch: None,
            ..self.context.with_new_trail()
        };
        let work = async {
            if json::nests_deeper_than(arguments, server.limits.json_depth) {
                return Err(Fault::invalid_params(
                    "The arguments nest too deeply. Nothing was sent.",
                ));
            }
            context.known(Some(tool));
            let call = Call {
                tool,
                arguments: Some(arguments),
                request,
                context,
            };
            // A file's own source takes no files, so the calls cannot nest without end.
            let executed = match server
                .may_take_files(call)
                .filter(|_| sequel.intake.is_none())
            {
                Some(querying) => {
                    querying
                        .execute_with_files(server, call, Some(sequel))
                        .await?
                }
                None => server.execute(call, Some(sequel)).await?,
            };
            Ok(Outcome::Called(match executed.questions {
                Some(_) => executed
                    .ending
                    .with_text("The tool has a question for the user, so call it by itself."),
                None => executed,
            }))
        };
        let outcome = match &server.oversight {
            Some(oversight) => {
                server
                    .oversee(oversight, CallMethod::Tool, request, context, work)
                    .await
            }
            None => work.await,
        };
        match outcome {
            Ok(Outcome::Called(executed)) => executed,
            Ok(_) => Ending::Failed.with_text("The call gave no result."),
            Err(fault) => Refusal::from(fault).into(),
        }
    }
}
