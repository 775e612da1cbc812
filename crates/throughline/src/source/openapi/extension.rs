//! `x-mcp`: what a document itself says about its tools.

use serde::{Deserialize, de::Error as _};
use serde_json::Value;

use super::{
    inventory::OperationEntry,
    tree::{AMBIGUOUS, KEY},
};
use crate::operation::ToolOptions;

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
