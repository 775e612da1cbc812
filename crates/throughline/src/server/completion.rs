//! `completion/complete`.

use std::{borrow::Cow, collections::BTreeMap};

use http::StatusCode;
use serde::Deserialize;
use serde_json::json;

use super::{Code, Context, Fault, Message, Outcome, Server, prompts::unknown_prompt, run::Call};
use crate::{
    catalogue::{Completion, Tool},
    json,
    operation::{Kind, Location},
};

/// The most values that MCP allows in one answer.
const MOST_VALUES: usize = 100;

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Reference {
    #[serde(rename = "ref/prompt")]
    Prompt { name: String },
    #[serde(rename = "ref/resource")]
    Resource { uri: String },
}

#[derive(Deserialize)]
struct Typed {
    name: String,
    value: String,
}

#[derive(Default, Deserialize)]
struct Earlier {
    #[serde(default)]
    arguments: BTreeMap<String, String>,
}

impl Server {
    pub(super) async fn complete(
        &self,
        request: &Message<'_>,
        context: &Context,
    ) -> Result<Outcome<'static>, Fault> {
        let typed: Typed = param(request, "argument")?;
        let earlier: Option<Earlier> = param(request, "context")?;
        let catalogue = &context.catalogue;
        let (found, unknown) = match param(request, "ref")? {
            Reference::Prompt { name } => (catalogue.prompt(&name), unknown_prompt(&name)),
            Reference::Resource { uri } => {
                let has_template = |resource: &&Tool| {
                    resource
                        .address()
                        .and_then(|address| address.template())
                        .as_ref()
                        == Some(&uri)
                };
                let found = catalogue.of_kind(Kind::Resource).iter().find(has_template);
                let advice = "Unknown resource template. resources/templates/list gives them.";
                (found, Fault::invalid_params(advice))
            }
        };
        let found = context.known(found);
        self.check_caller(context, found)?;
        let tool = match found {
            Some(tool) if self.is_shown(tool, context).await? => tool,
            _ => return Err(unknown),
        };

        let mut completions = tool
            .listing
            .extras
            .iter()
            .flat_map(|extras| &extras.completions);
        let mut values = match completions.find(|(name, _)| *name == typed.name) {
            None => Vec::new(),
            Some((_, Completion::Among(values))) => {
                let start = typed.value.to_lowercase();
                let values = values
                    .iter()
                    .filter(|value| value.to_lowercase().starts_with(&start));
                values.cloned().collect()
            }
            Some((_, Completion::Asked(completer))) => {
                let mut known = earlier.unwrap_or_default().arguments;
                known.insert(typed.name, typed.value);
                let call = Call {
                    tool: completer,
                    arguments: Some(&passed_on(tool, &known, completer)),
                    request,
                    context,
                };
                let executed = self.execute(call, None).await?.succeeded()?;
                serde_json::from_str(executed.result.first_text()).map_err(|_| {
                    let message = "The application's completions are not a JSON array of strings";
                    Fault::new(StatusCode::OK, Code::InternalError, message)
                })?
            }
        };
        let total = values.len();
        values.truncate(MOST_VALUES);
        let completion =
            json!({ "values": values, "total": total, "hasMore": total > MOST_VALUES });
        Ok(Outcome::Answered(
            json!({ "completion": completion }).to_string(),
        ))
    }
}

/// The completer's arguments: the owner's constants, and those of its arguments that the client knows.
/// What the completer's own rules hide or set is left out.
fn passed_on(owner: &Tool, known: &BTreeMap<String, String>, completer: &Tool) -> String {
    let own_fields = &owner.plan.request.fields;
    let fields = completer.plan.request.fields.iter();
    json::object(
        fields
            .filter(|field| field.location == Location::Query)
            .filter_map(|field| {
                let own = (own_fields.iter())
                    .find(|own| own.wire == field.wire && own.goes_to_completer())?;
                let value = match own.argument() {
                    Some(name) => Cow::from(known.get(name)?),
                    None => own.constant()?,
                };
                Some((field.argument()?, json::quote(&value)))
            }),
    )
}

fn param<'a, T: Deserialize<'a>>(request: &Message<'a>, key: &str) -> Result<T, Fault> {
    serde_json::from_str(request.param(key).unwrap_or("null")).map_err(|error| {
        let cause = error.to_string();
        Fault::invalid_params(format!("Invalid `{key}`: {}", json::excerpt(&cause)))
    })
}
