//! `tools/call`.

use std::pin::pin;

use tracing::Instrument;

use super::{
    Context, Fault, Message, Outcome, Server,
    querying::{FOR_EACH, QUERY},
    run::{Call, Ran},
    spans, stand_ins,
};
use crate::json;

impl Server {
    pub(super) async fn call_tool(
        &self,
        request: &Message<'_>,
        context: &Context,
    ) -> Result<Outcome<'static>, Fault> {
        let name = request.string_param("name")?;
        let catalogue = &context.catalogue;
        if let Some(querying) = &self.querying
            && [QUERY, FOR_EACH].contains(&&*name)
            && stand_ins::names(catalogue).any(|own| own == name)
        {
            let span = self.tool_span(&name, request, context);
            let outcome = querying
                .call(self, &name, request, context)
                .instrument(span.clone())
                .await;
            spans::record_end(&span, outcome.as_ref().map(|outcome| matches!(outcome, Outcome::Called(executed) if executed.result.is_error)));
            return outcome;
        }
        if catalogue.has_stand_ins() && context.known(catalogue.tool(&name)).is_none() {
            return Box::pin(self.call_stand_in(&name, request, context)).await;
        }
        let arguments = request.param("arguments");
        self.call_by_name(&name, arguments, request, context).await
    }

    pub(super) async fn call_by_name(
        &self,
        name: &str,
        arguments: Option<&str>,
        request: &Message<'_>,
        context: &Context,
    ) -> Result<Outcome<'static>, Fault> {
        let tool = context.known(context.catalogue.tool(name));
        if let Some(refusal) = self.refuse_caller(context, tool) {
            return Ok(Outcome::Called(refusal));
        }
        let tool = tool.ok_or_else(|| {
            let name = json::excerpt(name);
            let unknown = || format!("Unknown tool: {name}. tools/list gives the names.");
            Fault::invalid_params(context.explain_unknown(name).unwrap_or_else(unknown))
        })?;

        let span = self.tool_span(name, request, context);
        let call = Call {
            tool,
            arguments,
            request,
            context,
        };
        // The future is pinned in place, because moving it into `instrument` would copy over a kilobyte.
        let running = pin!(self.run(call));
        let ran = running.instrument(span.clone()).await;
        spans::record_end(
            &span,
            ran.as_ref()
                .map(|ran| matches!(ran, Ran::Done(executed) if executed.result.is_error)),
        );
        Ok(match ran? {
            Ran::Done(executed) if executed.headers.is_none() => Outcome::Called(executed),
            Ran::Done(executed) => Box::pin(self.follow_location(executed, call)).await,
            Ran::Asking(asking) => Outcome::Asking(asking),
        })
    }
}
