//! Serves the calls of the stand-ins, which search, describe and call the other tools.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{json, value::RawValue};

use super::{
    Code, Context, Fault, Message, Outcome, Server,
    querying::{FOR_EACH, QUERY},
    stand_ins::{
        self, CALL_READ, CALL_WRITE, DESCRIBE, GROUPS_BYTES, MOST_MATCHES, SEARCH, USUAL_MATCHES,
    },
};
use crate::{
    access::Busy,
    catalogue::{Givers, Tool, group_counts},
    execute::{bind::is_added_by_client, result::ToolResult},
    json,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Search<'a> {
    query: String,
    group: Option<String>,
    #[serde(borrow)]
    limit: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Named<'a> {
    name: String,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    path: Option<String>,
}

impl Context {
    /// Whether a client may call this name.
    pub(crate) fn offers_tool(&self, name: &str) -> bool {
        stand_ins::names(&self.catalogue).any(|own| own == name)
            || self.known(self.catalogue.tool(name)).is_some()
    }
}

impl Server {
    /// Serves a call of any name that is not one of the catalogue's own tools.
    pub(super) async fn call_stand_in(
        &self,
        name: &str,
        request: &Message<'_>,
        context: &Context,
    ) -> Result<Outcome<'static>, Fault> {
        let offered: Vec<_> = stand_ins::names(&context.catalogue).collect();
        if !offered.contains(&name) {
            let unknown = self.unknown_tool(name, context).await?;
            let message = format!("{unknown} This server offers {}", offered.join(", "));
            return Err(Fault::invalid_params(message));
        }
        let text = own_arguments(request)?;
        let invalid = |error: serde_json::Error| {
            let cause = json::start_within(&error.to_string(), 200);
            Ok(ToolResult::error(format!(
                "Invalid arguments of {name}: {cause}. Nothing was sent."
            )))
        };
        let result = match name {
            SEARCH => match serde_json::from_str(&text) {
                Ok(search) => self.search(search, context).await,
                Err(error) => invalid(error),
            },
            _ => match serde_json::from_str(&text) {
                Ok(tool) if name == DESCRIBE => self.describe(tool, context).await,
                Ok(tool) => return self.call_found(name, tool, request, context).await,
                Err(error) => invalid(error),
            },
        };
        let result = result.unwrap_or_else(|Busy| ToolResult::error(Busy::MESSAGE));
        Ok(Outcome::Called(result.into()))
    }

    async fn call_found(
        &self,
        stand_in: &str,
        wanted: Named<'_>,
        request: &Message<'_>,
        context: &Context,
    ) -> Result<Outcome<'static>, Fault> {
        let refusal = |text: String| Ok(Outcome::Called(ToolResult::error(text).into()));
        if wanted.path.is_some() {
            return refusal(format!(
                "{stand_in} takes only `name` and `arguments`; put `path` inside `arguments`. Nothing was sent."
            ));
        }
        // Some clients send an object as a string.
        let unquoted = wanted.arguments.and_then(|text| json::string(text.get()));
        let arguments = unquoted.as_deref().or(wanted.arguments.map(RawValue::get));
        if arguments.is_some_and(|text| {
            json::nests_deeper_than(text, self.limits.json_depth) || json::trimmed(text).is_none()
        }) {
            return refusal("`arguments` must be a JSON object. Nothing was sent.".into());
        }

        let name = &wanted.name;
        if [QUERY, FOR_EACH].contains(&&**name)
            && stand_ins::names(&context.catalogue).any(|own| own == name)
        {
            return refusal(format!(
                "Call {name} by itself, as a tool of this server. Nothing was sent."
            ));
        }
        let tool = context.known(context.catalogue.tool(name));
        if let Some(challenge) = self.refuse_caller(context, tool) {
            return Ok(Outcome::Called(challenge));
        }
        if !tool.is_some_and(|tool| tool.listing.is_read_only || stand_in != CALL_READ) {
            return refusal(match self.visible_tool(name, context).await? {
                Some(_) => format!("{name} is not read-only; use {CALL_WRITE}. Nothing was sent."),
                None => self.unknown_tool(name, context).await?,
            });
        }
        // The call of the stand-in itself was well formed, so a fault is an error for the model to mend.
        let called = self.call_by_name(name, arguments, request, context).await;
        called.or_else(|fault| match fault.code {
            Code::InvalidParams => refusal(fault.message),
            _ => Err(fault),
        })
    }

    async fn search(&self, search: Search<'_>, context: &Context) -> Result<ToolResult, Busy> {
        let as_number = |limit: &RawValue| {
            let digits = json::as_integer(limit.get().trim_matches('"'))?;
            digits.parse().ok()
        };
        let limit = search.limit.map_or(Some(USUAL_MATCHES), as_number);
        let Some(limit) = limit.filter(|limit| (1..=MOST_MATCHES).contains(limit)) else {
            let advice = format!("`limit` must be a whole number from 1 to {MOST_MATCHES}.");
            return Ok(ToolResult::error(advice));
        };
        let catalogue = &*context.catalogue;
        let visible = self.searchable(&search.query, context).await?;
        let mut candidates = visible.clone();
        let group = search.group.filter(|group| !group.is_empty());
        if let Some(wanted) = &group {
            candidates.retain(|tool| tool.groups().any(|own| own.eq_ignore_ascii_case(wanted)));
        }
        let has_words = search.query.contains(char::is_alphanumeric);
        if has_words {
            candidates = catalogue.search(&search.query, &candidates);
        }

        let (budgets, givers) = (catalogue.budgets(), Givers::among(&visible));
        let wants_groups = candidates.is_empty() || (!has_words && group.is_none());
        let groups_bytes = budgets.map_or(GROUPS_BYTES, |budgets| budgets.result / 8);
        let groups = wants_groups.then(|| json::quote(&group_counts(&visible, groups_bytes)));
        let mut room = budgets.map_or(usize::MAX, |budgets| budgets.result - groups_bytes - 100);
        let hits = candidates
            .into_iter()
            .take(limit)
            .map(|tool| hit(tool, &givers));
        let hits = hits.map_while(|hit| {
            room = room.checked_sub(hit.len() + 1)?;
            Some(hit)
        });
        let answer = [("tools", Some(json::array(hits))), ("groups", groups)];
        Ok(ToolResult::object(json::object_of_some(answer)))
    }

    async fn describe(&self, wanted: Named<'_>, context: &Context) -> Result<ToolResult, Busy> {
        let Some(tool) = self.visible_tool(&wanted.name, context).await? else {
            let unknown = self.unknown_tool(&wanted.name, context).await?;
            return Ok(ToolResult::error(unknown));
        };
        let path = wanted.path.filter(|path| !path.is_empty());
        let budgets = context.catalogue.budgets();
        let Some((path, budgets)) = path.zip(budgets) else {
            return Ok(ToolResult::object(tool.describe(budgets).to_string()));
        };
        Ok(match tool.describe_part(&path, budgets.tool) {
            Some(part) => ToolResult::object(part.to_string()),
            None => ToolResult::error(format!(
                "{} has no argument at `{}`. A path is the names of fields with dots between them, and nothing for an array. Leave `path` out to see the first level.",
                tool.name(),
                json::excerpt(&path)
            )),
        })
    }

    pub(super) async fn unknown_tool(&self, name: &str, context: &Context) -> Result<String, Busy> {
        let name = json::excerpt(name);
        if let Some(explanation) = context.explain_unknown(name) {
            return Ok(explanation);
        }
        let visible = self.searchable(name, context).await?;
        let nearest = match context.catalogue.nearest(name, &visible).join(", ") {
            none if none.is_empty() => none,
            names => format!(" The nearest are {names}."),
        };
        Ok(match context.catalogue.has_stand_ins() {
            true => format!("Unknown tool: {name}.{nearest} Find one with {SEARCH}."),
            false => format!("Unknown tool: {name}.{nearest}"),
        })
    }

    /// The tools that this caller may find, in the catalogue's order.
    pub(super) async fn searchable<'a>(
        &self,
        words: &str,
        context: &'a Context,
    ) -> Result<Vec<&'a Tool>, Busy> {
        let catalogue = &*context.catalogue;
        let all = catalogue.tools().iter();
        let all: Vec<_> = all.filter(|tool| context.caller.may_use(tool)).collect();
        if !self.lister.can_hide() {
            return Ok(all);
        }
        // The likely hits are judged first, so that slow guards cost only the unlikely ones.
        let mut in_turn = catalogue.search(words, &all);
        let likely: HashSet<_> = in_turn.iter().map(|tool| tool.name()).collect();
        in_turn.extend(all.into_iter().filter(|tool| !likely.contains(tool.name())));
        let judging = self.lister.searchable(&context.caller, in_turn.into_iter());
        let mut visible = judging.await?;
        visible.sort_unstable_by_key(|tool| tool.name());
        Ok(visible)
    }

    async fn visible_tool<'a>(
        &self,
        name: &str,
        context: &'a Context,
    ) -> Result<Option<&'a Tool>, Busy> {
        let tool = context.catalogue.tool(name).into_iter();
        Ok(self.lister.shown(&context.caller, tool, 1).await?.pop())
    }
}

/// Enough about a tool to choose it, and to make a simple call.
fn hit(tool: &Tool, givers: &Givers<'_>) -> String {
    let first_line = tool.description().lines().next().unwrap_or_default();
    let summary: String = first_line.chars().take(200).collect();
    let fields = tool.plan.request.fields.iter();
    let required = fields.filter_map(|field| field.argument().filter(|_| field.is_required()));
    let sources = givers
        .of_ids(tool)
        .map(|(argument, giver)| (argument, json::quote(giver.name())));
    json::object_of_some([
        ("name", Some(json::quote(tool.name()))),
        ("summary", Some(json::quote(&summary))),
        ("readOnly", Some(tool.listing.is_read_only.to_string())),
        (
            "required",
            Some(json!(required.collect::<Vec<_>>()).to_string()),
        ),
        (
            "idsFrom",
            Some(json::object(sources)).filter(|sources| sources != "{}"),
        ),
    ])
}

/// The JSON text of a stand-in's arguments, without those that the client has added by itself.
pub(super) fn own_arguments(request: &Message<'_>) -> Result<String, Fault> {
    let given = json::members(request.param("arguments").unwrap_or("{}"));
    let given = given.ok_or_else(|| Fault::invalid_params("`arguments` must be an object"))?;
    if let Some(key) = json::duplicate_key(&given) {
        let key = json::excerpt(key);
        return Err(Fault::invalid_params(format!(
            "`{key}` is given twice; give it once"
        )));
    }
    let own = given
        .iter()
        .filter(|(key, _)| !is_added_by_client(key, &given));
    Ok(json::object(own.map(|(key, text)| (key, text))))
}
