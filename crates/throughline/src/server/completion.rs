//! `completion/complete`.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use http::{Method, StatusCode, Uri};
use serde::Deserialize;
use serde_json::json;

use super::{Code, Context, Fault, Message, Outcome, Server, prompts::unknown_prompt, run::Call};
use crate::{
    catalogue::{Completion, Tool},
    execute::Sequel,
    json,
    operation::{Kind, Location, Target},
    plan::Shaping,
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
            Some((_, Completion::Asked(target))) => {
                let mut arguments = earlier.unwrap_or_default().arguments;
                arguments.insert(typed.name, typed.value);
                let call = Call {
                    tool,
                    arguments: None,
                    request,
                    context,
                };
                self.ask_completer(target, &arguments, call).await?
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

    async fn ask_completer(
        &self,
        target: &Target,
        arguments: &BTreeMap<String, String>,
        call: Call<'_>,
    ) -> Result<Vec<String>, Fault> {
        // Only published arguments are sent, so a caller cannot set a hidden parameter here either. A
        // constant in a header may be a secret, and stays out of the URL.
        let terms = &target.get_terms;
        let fields = call.tool.plan.request.fields.iter();
        let fields = fields.filter(|field| terms.fixed.iter().all(|(name, _)| *name != field.wire));
        let pairs = fields.filter_map(|field| match field.argument() {
            Some(_) if terms.excluded.contains(&field.wire) => None,
            Some(name) => Some((&field.wire, Cow::from(arguments.get(name)?))),
            None if matches!(field.location, Location::Header | Location::Cookie) => None,
            None => Some((&field.wire, field.constant()?)),
        });
        let fixed = (terms.fixed.iter())
            .flat_map(|(name, values)| values.iter().map(move |value| (name, Cow::from(value))));
        let pairs = pairs.chain(fixed).chain(
            target
                .get
                .query
                .iter()
                .map(|(name, value)| (name, Cow::from(&value.text))),
        );
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(pairs)
            .finish();
        let address = Uri::try_from(format!("{}?{query}", target.route.template));
        let sequel = Sequel {
            address: Some(
                address
                    .map_err(|_| Fault::invalid_params("The arguments are too long to complete"))?,
            ),
            ..Sequel::default()
        };
        let mut plan = self.plan_for_link(call, Method::GET, target, &target.get)?;
        plan.response.shaping = Shaping::default();
        let executed = self
            .execute(&Arc::new(plan), call, Some(&sequel))
            .await?
            .succeeded()?;
        serde_json::from_str(executed.result.first_text()).map_err(|_| {
            let message = "The application's completions are not a JSON array of strings";
            Fault::new(StatusCode::OK, Code::InternalError, message)
        })
    }
}

fn param<'a, T: Deserialize<'a>>(request: &Message<'a>, key: &str) -> Result<T, Fault> {
    serde_json::from_str(request.param(key).unwrap_or("null")).map_err(|error| {
        let cause = error.to_string();
        Fault::invalid_params(format!("Invalid `{key}`: {}", json::excerpt(&cause)))
    })
}
