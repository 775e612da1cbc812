//! `x-mcp`: what a document itself says about its tools.

use serde::{Deserialize, de::Error as _};
use serde_json::Value;

use super::{
    document::Node,
    inventory::OperationEntry,
    tree::{AMBIGUOUS, KEY},
};
use crate::{operation::ToolOptions, schema::Object};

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

/// What the operation's `x-mcp` has for each of its tools.
fn written<'a>(entry: &OperationEntry<'a>) -> Vec<Node<'a>> {
    match entry.operation.get(KEY) {
        Some(one) if one.value.is_object() => vec![one],
        _ => entry.operation.elements(KEY).collect(),
    }
}

/// The names that `x-mcp` gives the operation's tools.
pub(super) fn names<'a>(entry: &OperationEntry<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    written(entry)
        .into_iter()
        .filter_map(|variant| variant.get("name"))
}

/// One set of options for each tool that the document gives the operation.
pub(super) fn variants(entry: &OperationEntry<'_>) -> Result<Vec<ToolOptions>, String> {
    let written = written(entry);
    let variants = match entry.inherited(KEY).map(|node| node.value) {
        _ if !written.is_empty() => written.into_iter().map(options).collect(),
        None | Some(Value::Bool(_)) => Ok(vec![ToolOptions::new().distrusted()]),
        Some(value) if value == AMBIGUOUS => Err(serde_json::Error::custom(AMBIGUOUS)),
        // Any other value could be a misspelt `false`, so it must not publish the operation.
        Some(_) => Err(serde_json::Error::custom(
            "write true or false or, on an operation, a tool's options",
        )),
    };
    variants.map_err(|error| format!("invalid `{KEY}`: {error}"))
}

/// Whether an overlay has written any of the operation's options.
pub(super) fn has_operators_options(entry: &OperationEntry<'_>) -> bool {
    written(entry)
        .into_iter()
        .any(|variant| !by_author(variant, 2).1.is_empty())
}

/// The document's own options are distrusted, also where an overlay has put others beside them.
fn options(variant: Node<'_>) -> Result<ToolOptions, serde_json::Error> {
    let (of_document, of_operator) = by_author(variant, 2);
    if of_operator.is_empty() {
        return ToolOptions::deserialize(variant.value).map(ToolOptions::distrusted);
    }
    let of_document = ToolOptions::deserialize(Value::Object(of_document))?.distrusted();
    Ok(of_document.merge(&ToolOptions::deserialize(Value::Object(of_operator))?))
}

/// An object's members as the document's and the operator's. What both have written is divided down to
/// `depth`, which for options is their keys and the arguments under those. Below that it is the document's.
fn by_author(object: Node<'_>, depth: usize) -> (Object, Object) {
    let (mut of_document, mut of_operator) = (Object::new(), Object::new());
    for (key, value) in object.value.as_object().into_iter().flatten() {
        let member = object.with(value);
        if member.is_operators() {
            of_operator.insert(key.clone(), value.clone());
        } else if depth > 1 && value.is_object() {
            let (theirs, ours) = by_author(member, depth - 1);
            of_document.insert(key.clone(), theirs.into());
            of_operator.extend((!ours.is_empty()).then(|| (key.clone(), ours.into())));
        } else {
            of_document.insert(key.clone(), value.clone());
        }
    }
    (of_document, of_operator)
}
