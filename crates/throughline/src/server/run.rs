//! The one way from a request for a tool, a resource or a prompt to the application.

use std::ops::ControlFlow;

use http::StatusCode;

use super::{Asking, Code, Context, Fault, Message, Server};
use crate::{
    access::Anonymous,
    catalogue::Tool,
    execute::{CallContext, Ending, Executed, Sequel, result::ToolResult},
    operation::Access,
};

/// A request, with what it asks for.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub(super) tool: &'a Tool,
    /// JSON text.
    pub(super) arguments: Option<&'a str>,
    pub(super) request: &'a Message<'a>,
    pub(super) context: &'a Context,
}

pub(super) enum Ran {
    Done(Executed),
    Asking(Box<Asking>),
}

impl Ran {
    pub(super) fn error(text: impl Into<String>) -> Self {
        Self::Done(ToolResult::error(text).into())
    }

    /// Ends a call that lacks the user's yes.
    pub(super) fn declined(text: impl Into<String>) -> Self {
        Self::Done(Ending::Declined.with_text(text))
    }
}

impl Server {
    /// Every method must ask this before it executes a plan. A guest has not passed the gate, and any
    /// caller may lack a scope. `wanted` has passed [`Context::known`].
    pub(super) fn refuse_caller(
        &self,
        context: &Context,
        wanted: Option<&Tool>,
    ) -> Option<Executed> {
        let (caller, challenger) = (&context.caller, &self.admission.challenger);
        let scopes = wanted.and_then(|tool| tool.scopes_unless_held(caller.principal.as_ref()));
        let needs_sign_in = || {
            self.admission.anonymous == Anonymous::Discovery
                || scopes.is_some()
                || wanted.is_some_and(|tool| tool.listing.access == Access::SignedIn)
        };
        let (challenge, text) = if caller.is_guest() && needs_sign_in() {
            (challenger.sign_in(), "Sign in to call this tool.".into())
        } else {
            let scopes = scopes?;
            let text = format!(
                "This needs a token with these scopes: {}.",
                scopes.join(" ")
            );
            (challenger.for_scopes(scopes), text)
        };
        Some(Executed {
            challenge: Some(challenge),
            ..Ending::Refused.with_text(text)
        })
    }

    /// The same, for the methods whose refusals are JSON-RPC errors.
    pub(super) fn check_caller(
        &self,
        context: &Context,
        wanted: Option<&Tool>,
    ) -> Result<(), Fault> {
        match self.refuse_caller(context, wanted) {
            Some(refusal) if context.caller.is_guest() => Err(Fault {
                message: "Sign in to use this.".into(),
                ..refusal.into()
            }),
            Some(refusal) => Err(refusal.into()),
            None => Ok(()),
        }
    }

    /// Gets the user's yes if the tool needs one, executes its plan, and passes its questions on.
    pub(super) async fn run(&self, call: Call<'_>) -> Result<Ran, Fault> {
        let mut history = None;
        if call.is_conversation() {
            match Box::pin(self.resume(call, None)).await? {
                ControlFlow::Continue(so_far) => history = Some(so_far),
                ControlFlow::Break(ran) => return Ok(ran),
            }
        }
        let sequel = history.as_ref().map(|history| &history.sequel);
        let executed = match self.may_take_files(call) {
            Some(queries) => queries.execute_with_files(self, call, sequel).await?,
            None => self.execute(call, sequel).await?,
        };
        if let Some(history) = &history {
            self.refund_if_turned_away(history, &executed);
        }
        match &executed.questions {
            None => Ok(Ran::Done(executed)),
            Some(questions) => self.pass_on(questions, history, call),
        }
    }

    /// The result that a call is sure to have, if its arguments are wrong or a guard refuses the caller.
    pub(super) async fn rehearse(&self, call: Call<'_>) -> Result<Option<Executed>, Fault> {
        let arguments = self.with_empty_files(call.tool, call.arguments);
        let rehearsing = self.executor.rehearse(
            &call.tool.plan,
            arguments.as_deref(),
            call.context.for_call(),
        );
        Ok(rehearsing.await?)
    }

    /// The tool may be an unlisted one, which is called on behalf of the one that the client named.
    pub(super) async fn execute(
        &self,
        call: Call<'_>,
        sequel: Option<&Sequel>,
    ) -> Result<Executed, Fault> {
        if self.oversight.is_some()
            && let Some(refusal) = Box::pin(self.refuse_unrecorded(call)).await
        {
            return Ok(refusal);
        }
        let trace_context = call.request.trace_context();
        let context = CallContext {
            trace_context: trace_context.each_ref().map(Option::as_deref),
            sequel,
            ..call.context.for_call()
        };
        let executed = self
            .executor
            .execute(&call.tool.plan, call.arguments, context)
            .await?;
        call.context
            .mark(|marks| marks.ending = Some(executed.ending));
        Ok(executed)
    }
}

/// Only a tool's result can say that it failed. Any other method says so with a JSON-RPC error.
impl From<Executed> for Fault {
    fn from(executed: Executed) -> Self {
        let code = match executed.ending {
            Ending::Answered(status) if status.is_client_error() => Code::InvalidParams,
            Ending::Unsent | Ending::Strayed | Ending::Refused | Ending::Declined => {
                Code::InvalidParams
            }
            Ending::Answered(_) | Ending::Failed | Ending::RateLimited | Ending::Unrecorded => {
                Code::InternalError
            }
        };
        Self {
            challenge: executed.challenge.map(Box::new),
            ending: executed.ending,
            ..Self::new(StatusCode::OK, code, executed.result.first_text())
        }
    }
}

impl Executed {
    /// Itself, if the application answered with a whole success.
    pub(super) fn succeeded(self) -> Result<Self, Fault> {
        match self.ending {
            Ending::Answered(status) if status.is_success() && !self.result.is_error => {
                if self.result.is_cut {
                    let message =
                        "The response is larger or slower than this server's limits allow";
                    return Err(Fault::new(StatusCode::OK, Code::InternalError, message));
                }
                Ok(self)
            }
            _ => Err(self.into()),
        }
    }

    pub(super) fn header(&self, name: http::HeaderName) -> Option<&str> {
        self.headers.as_ref()?.get(name)?.to_str().ok()
    }
}
