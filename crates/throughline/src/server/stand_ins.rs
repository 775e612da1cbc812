//! The tools that stand in for a catalogue that is too large to list: their names and listings.

use serde_json::{Value, json};

use super::querying::{FOR_EACH, QUERY};
use crate::{
    catalogue::{Catalogue, OwnTools, Tool, group_counts},
    json,
    limits::Budgets,
};

pub(super) const SEARCH: &str = "search_tools";
pub(super) const DESCRIBE: &str = "describe_tool";
pub(super) const CALL_READ: &str = "call_read_tool";
pub(super) const CALL_WRITE: &str = "call_write_tool";

pub(super) const STAND_INS: &[&str] = &[CALL_READ, CALL_WRITE, DESCRIBE, SEARCH];

/// The room for the names of groups, if there is no budget to take it from.
pub(super) const GROUPS_BYTES: usize = 2_000;

pub(super) const USUAL_MATCHES: usize = 10;
pub(super) const MOST_MATCHES: usize = 50;

/// The names of the tools that the server adds by itself, which no other tool may have.
pub(crate) fn own_names(own: OwnTools) -> impl Iterator<Item = &'static str> {
    let stand_ins = STAND_INS.iter().map(move |name| (*name, own.stand_ins));
    let all = stand_ins.chain([(FOR_EACH, own.call_for_each), (QUERY, own.query_data)]);
    all.filter_map(|(name, is_on)| is_on.then_some(name))
}

pub(super) fn names(catalogue: &Catalogue) -> impl Iterator<Item = &'static str> + use<> {
    own_names(catalogue.own_tools())
}

/// The JSON text of one stand-in, for a caller who may see these tools.
pub(super) fn listing(name: &str, catalogue: &Catalogue, visible: &[&Tool]) -> String {
    let is_read_only = name != CALL_WRITE;
    let (description, input_schema) = match name {
        SEARCH => search(catalogue, visible),
        DESCRIBE => describe(catalogue),
        _ => call(catalogue, is_read_only),
    };
    written(name, &description, &input_schema, is_read_only, catalogue)
}

/// The JSON text of a tool that the server adds.
pub(super) fn written(
    name: &str,
    description: &str,
    input_schema: &Value,
    is_read_only: bool,
    catalogue: &Catalogue,
) -> String {
    let hints = json!({ "readOnlyHint": is_read_only, "destructiveHint": !is_read_only, "idempotentHint": is_read_only, "openWorldHint": false });
    let own = json::object([
        ("name", json::quote(name)),
        ("description", json::quote(description)),
        ("inputSchema", input_schema.to_string()),
        ("annotations", hints.to_string()),
    ]);
    match catalogue.annex_of_stand_ins() {
        Some(annex) => format!("{},{}", &own[..own.len() - 1], &annex[1..]),
        None => own,
    }
}

fn search(catalogue: &Catalogue, visible: &[&Tool]) -> (String, Value) {
    let groups = group_counts(
        visible,
        catalogue.budgets().map_or(GROUPS_BYTES, Budgets::groups),
    );
    let description = format!(
        "Finds the tools of this API that fit a task, best first. Start here. Its {} tools are in these groups: {groups}.",
        visible.len()
    );
    let properties = json!({
        "query": { "type": "string", "description": "A few keywords, such as `close invoice`." },
        "group": { "type": "string", "description": "Look only in this group. With an empty query, list it." },
        "limit": { "type": "integer", "minimum": 1, "maximum": MOST_MATCHES, "default": USUAL_MATCHES },
    });
    (description, object(properties, "query"))
}

fn describe(catalogue: &Catalogue) -> (String, Value) {
    let mut properties = json!({ "name": { "type": "string", "description": "The tool's name." } });
    if catalogue.budgets().is_some() {
        properties["path"] = json!({ "type": "string", "description": "Opens one folded argument, such as `spec.template`." });
    }
    let description =
        "Gives a tool's description, the schema of its arguments, and the fields of its result.";
    (description.into(), object(properties, "name"))
}

fn call(catalogue: &Catalogue, is_read_only: bool) -> (String, Value) {
    let mut arguments = "The tool's arguments.".to_owned();
    if catalogue.budgets().is_some() {
        arguments +=
            r#" Add `"_fields": ["id", "owner.name"]` to get only those fields of the result."#;
        if is_read_only {
            arguments += " Add `_skip` to go on from a shortened result.";
        }
    }
    let tool = match is_read_only {
        true => format!("a read-only tool that {SEARCH} found"),
        false => format!("a tool that {SEARCH} found and that is not read-only"),
    };
    let description =
        format!("Calls {tool}. If its required arguments are not enough, use {DESCRIBE} first.");
    let properties = json!({
        "name": { "type": "string", "description": format!("A name that {SEARCH} gave.") },
        "arguments": { "type": "object", "description": arguments, "additionalProperties": {} },
    });
    (description, object(properties, "name"))
}

fn object(properties: Value, required: &str) -> Value {
    json!({ "type": "object", "properties": properties, "required": [required] })
}
