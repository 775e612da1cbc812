//! `x-mcp`: what a document itself says about its tools.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Deserializer, de::Error as _};
use serde_json::Value;

use super::inventory::OperationEntry;
use crate::{
    json,
    operation::{ArgumentOptions, ToolOptions},
};

pub(super) const KEY: &str = "x-mcp";

/// The parser puts this text in place of an `x-mcp` in which a key is given twice.
pub(super) const AMBIGUOUS: &str = "a key is given twice; remove one";

/// Whether `x-mcp` asks for the operation to be published. The operation's own holds, then that of
/// its path, then the document's. `#[mcp_tool(openapi)]` on the handler counts as the operation's
/// own, and `#[mcp_ignore]` overrides them all.
pub(super) fn mark(entry: &OperationEntry<'_>) -> Option<bool> {
    if entry.serving.is_ignored {
        return Some(false);
    }
    if entry.serving.annotation.is_some() && entry.operation.get(KEY).is_none() {
        return Some(true);
    }
    Some(entry.inherited(KEY)?.value != false)
}

/// The names that `x-mcp` gives the operation's tools.
pub(super) fn names<'a>(entry: &OperationEntry<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let written = entry.operation.get(KEY).map(|node| node.value);
    let variants = written.into_iter().flat_map(|value| match value {
        Value::Array(variants) => &variants[..],
        one => std::slice::from_ref(one),
    });
    variants.filter_map(|variant| variant["name"].as_str())
}

/// One set of options for each tool that the document gives the operation.
pub(super) fn variants(entry: &OperationEntry<'_>) -> Result<Vec<ToolOptions>, String> {
    let variants = match entry.operation.get(KEY).map(|node| node.value) {
        Some(list @ Value::Array(variants)) if !variants.is_empty() => Vec::deserialize(list),
        Some(options @ Value::Object(_)) => ToolOptions::deserialize(options).map(|one| vec![one]),
        _ if entry
            .inherited(KEY)
            .is_some_and(|node| node.value == AMBIGUOUS) =>
        {
            Err(serde_json::Error::custom(AMBIGUOUS))
        }
        // Any other value could be a misspelt `false`, so it must not publish the operation.
        _ if entry
            .inherited(KEY)
            .is_some_and(|node| !node.value.is_boolean()) =>
        {
            Err(serde_json::Error::custom(
                "write true or false or, on an operation, a tool's options",
            ))
        }
        _ => Ok(vec![ToolOptions::new()]),
    };
    let variants = variants.map_err(|error| format!("invalid `{KEY}`: {error}"))?;
    Ok(variants.into_iter().map(ToolOptions::distrusted).collect())
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a tool's options")]
struct WrittenTool {
    name: Option<String>,
    title: Option<String>,
    description: Option<String>,
    read_only: Option<bool>,
    destructive: Option<bool>,
    idempotent: Option<bool>,
    open_world: Option<bool>,
    confirm: Option<bool>,
    always_list: Option<bool>,
    keywords: Vec<String>,
    timeout_seconds: Option<f64>,
    flatten: Option<bool>,
    content_type: Option<String>,
    include: Option<Vec<String>>,
    exclude: Vec<String>,
    constants: BTreeMap<String, Value>,
    arguments: BTreeMap<String, WrittenArgument>,
    keep: Option<Vec<String>>,
    drop: Vec<String>,
    tool: Option<bool>,
    resource: Option<bool>,
    prompt: Option<bool>,
    uri: Option<String>,
    mime_type: Option<String>,
    task: Option<String>,
    task_required: Option<bool>,
    task_cancel: Option<bool>,
    view: Option<String>,
    complete: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an argument's options")]
struct WrittenArgument {
    name: Option<String>,
    description: Option<String>,
    required: Option<bool>,
    example: Option<Value>,
}

/// Reads the form that `x-mcp` has in a document. An unknown key is an error.
impl<'de> Deserialize<'de> for ToolOptions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = WrittenTool::deserialize(deserializer)?;
        let narrowing = |key: &str, list: Option<Vec<String>>| match list {
            Some(list) if list.is_empty() => Err(D::Error::custom(format!(
                "an empty `{key}` would choose everything; name what is meant, or remove the key"
            ))),
            list => Ok(list.unwrap_or_default()),
        };
        let timeout = written.timeout_seconds.map(Duration::try_from_secs_f64);
        let mut options = Self {
            name: written.name,
            title: written.title,
            description: written.description,
            read_only: written.read_only,
            destructive: written.destructive,
            idempotent: written.idempotent,
            open_world: written.open_world,
            confirm: written.confirm,
            always_list: written.always_list,
            keywords: written.keywords,
            timeout: timeout
                .transpose()
                .map_err(|_| D::Error::custom("`timeout_seconds` must be a positive number"))?,
            flatten: written.flatten,
            content_type: written.content_type,
            keep: narrowing("keep", written.keep)?,
            drop: written.drop,
            ..Self::default()
        };
        options = written.tool.into_iter().fold(options, Self::tool);
        options = written.resource.into_iter().fold(options, Self::resource);
        options = written.prompt.into_iter().fold(options, Self::prompt);
        options = written.uri.into_iter().fold(options, Self::uri);
        options = written.mime_type.into_iter().fold(options, Self::mime_type);
        options = written.task.into_iter().fold(options, Self::task);
        options = written
            .task_required
            .into_iter()
            .fold(options, Self::task_required);
        options = written
            .task_cancel
            .into_iter()
            .fold(options, Self::task_cancel);
        options = written.view.into_iter().fold(options, Self::view);
        for (argument, route) in written.complete {
            options = options.complete(argument, route);
        }
        options = narrowing("include", written.include)?
            .into_iter()
            .fold(options, Self::include);
        options = written.exclude.into_iter().fold(options, Self::exclude);
        for (argument, value) in written.constants {
            if json::may_be_rounded(&value) {
                return Err(D::Error::custom(format!(
                    "the constant `{argument}` has more digits than can be read exactly; write it as a string, if the API takes one"
                )));
            }
            options = options.constant(argument, value);
        }
        for (argument, written) in written.arguments {
            let changed = ArgumentOptions {
                name: written.name,
                description: written.description,
                required: written.required,
                example: written.example,
            };
            options = options.argument(argument, changed);
        }
        Ok(options)
    }
}
