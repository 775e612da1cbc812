//! `prompts/get`.

use tracing::Instrument;

use super::{
    Context, Fault, Message, Outcome, Server,
    run::{Call, Ran},
};
use crate::{catalogue::from_text, json};

pub(super) fn unknown_prompt(name: &str) -> Fault {
    let name = json::excerpt(name);
    Fault::invalid_params(format!(
        "Unknown prompt: {name}. prompts/list gives the names."
    ))
}

impl Server {
    pub(super) async fn get_prompt(
        &self,
        request: &Message<'_>,
        context: &Context,
    ) -> Result<Outcome<'static>, Fault> {
        let name = request.string_param("name")?;
        let prompt = context.known(context.catalogue.prompt(&name));
        self.check_caller(context, prompt)?;
        let prompt = prompt.ok_or_else(|| unknown_prompt(&name))?;

        let given = json::members(request.param("arguments").unwrap_or("{}"));
        let given = given.ok_or_else(|| Fault::invalid_params("`arguments` must be an object"))?;
        // A client's form has only text, even for a list, and sends "" for what was left empty.
        let plan = &prompt.plan.request;
        let is_optional = |name: &str| {
            plan.fields
                .iter()
                .any(|field| field.argument() == Some(name) && !field.is_required())
        };
        let arguments =
            json::object(
                given
                    .iter()
                    .filter_map(|(name, value)| match json::string(value) {
                        Some(text) if text.is_empty() && is_optional(name) => None,
                        Some(text) => Some((name, from_text(plan, name, &text))),
                        None => Some((name, (*value).to_owned())),
                    }),
            );

        let call = Call {
            tool: prompt,
            arguments: Some(&arguments),
            request,
            context,
        };
        let span = tracing::info_span!(
            "prompts/get",
            otel.kind = "server",
            mcp.method.name = "prompts/get",
            gen_ai.prompt.name = prompt.name()
        );
        Ok(
            match self
                .run(call)
                .instrument(self.in_clients_trace(span, request, context))
                .await?
            {
                Ran::Asking(asking) => Outcome::Asking(asking),
                Ran::Done(executed) => Outcome::Answered(json::object([
                    ("description", json::quote(prompt.description())),
                    ("messages", executed.succeeded()?.result.into_messages()),
                ])),
            },
        )
    }
}
