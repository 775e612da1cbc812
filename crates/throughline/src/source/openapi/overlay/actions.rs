//! Reads an overlay's actions. A misspelt key would leave a repair undone, so each is checked.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{draft::Draft, query::Query};
use crate::{
    json,
    source::openapi::{
        document::{File, FileLocation, Node},
        tree::{KEY, Parsed},
    },
};

pub(super) struct Action {
    pub(super) target: Query,
    pub(super) change: Change,
}

pub(super) enum Change {
    Update(Draft),
    Copy(Query),
    Remove,
}

pub(super) fn read(parsed: Parsed) -> Result<Vec<Action>, String> {
    if let Some((pointer, defect)) = parsed.warnings.first() {
        let defect = defect.replace(", and only the last value is read", "");
        return Err(format!("at #{pointer}, {defect}"));
    }
    let file = File {
        parsed,
        location: FileLocation::Memory,
        links: HashMap::new(),
    };
    let root = file.root();
    match root.text("overlay") {
        Some(version) if version.split('.').next() == Some("1") => {}
        Some(version) => {
            return Err(format!(
                "version `{version}` cannot be read; use 1.0 to 1.2"
            ));
        }
        None => {
            return Err(
                "it has no `overlay` version at its top; begin it with `overlay: 1.1.0`".into(),
            );
        }
    }
    only_keys(
        root,
        &[
            "overlay",
            "$self",
            "info",
            "extends",
            "actions",
            "components",
        ],
    )?;
    let numbered = root.elements("actions").zip(1..);
    let actions = numbered.map(|(written, number)| {
        action(written, root).map_err(|problem| format!("action {number}: {problem}"))
    });
    let actions: Vec<_> = actions.collect::<Result<_, _>>()?;
    if actions.is_empty() {
        return Err("it has no list of `actions`".into());
    }
    Ok(actions)
}

fn action(written: Node<'_>, root: Node<'_>) -> Result<Action, String> {
    let fields = match written.text("$ref") {
        Some(reference) => {
            only_keys(written, &["$ref", "target", "description"])?;
            let fields = reusable(&reference, root).ok_or_else(|| {
                format!("`{reference}` is not an entry of `components.actions` that has `fields`")
            })?;
            only_keys(fields, &["description", "update", "copy", "remove"])?;
            fields
        }
        None => {
            only_keys(
                written,
                &["target", "description", "update", "copy", "remove"],
            )?;
            written
        }
    };
    let query = |owner: Node<'_>, key| {
        Query::parse(
            &owner
                .text(key)
                .ok_or_else(|| format!("its `{key}` must be a JSONPath, such as $.paths"))?,
        )
    };
    let removes = fields
        .get("remove")
        .map(|flag| flag.as_flag().ok_or("`remove` must be true or false"));
    let change = match (
        removes.transpose()?,
        fields.get("update"),
        fields.get("copy"),
    ) {
        (Some(true), ..) => Change::Remove,
        (_, Some(update), None) => {
            check_spelling(update.value)?;
            Change::Update(Draft::of(update, true))
        }
        (_, None, Some(_)) => Change::Copy(query(fields, "copy")?),
        (_, Some(_), Some(_)) => {
            return Err("it has both `update` and `copy`; make them two actions".into());
        }
        (_, None, None) => {
            return Err("it does nothing; give it `update`, `copy` or `remove: true`".into());
        }
    };
    Ok(Action {
        target: query(written, "target")?,
        change,
    })
}

/// Any other spelling of `x-mcp` would be ignored, and what it was to hide would be published.
fn check_spelling(update: &Value) -> Result<(), String> {
    let mut members = update.as_object().into_iter().flatten();
    members.try_for_each(
        |(key, value)| match key != KEY && json::are_alike(key, KEY) {
            true => Err(format!("write `{KEY}` for `{key}`")),
            false => check_spelling(value),
        },
    )
}

fn reusable<'a>(reference: &str, root: Node<'a>) -> Option<Node<'a>> {
    let pointer = reference
        .strip_prefix('#')
        .filter(|pointer| pointer.starts_with("/components/actions/"))?;
    root.with(
        root.value
            .pointer(&percent_decode_str(pointer).decode_utf8_lossy())?,
    )
    .get("fields")
}

fn only_keys(object: Node<'_>, known: &[&str]) -> Result<(), String> {
    let mut keys = object
        .value
        .as_object()
        .ok_or("it is not an object")?
        .keys();
    // An `x-mcp` that is indented too little would pass for an extension of the overlay.
    let is_extension = |key: &str| key.starts_with("x-") && key != "x-mcp";
    match keys.find(|key| !known.contains(&key.as_str()) && !is_extension(key)) {
        Some(key) => Err(format!(
            "`{key}` is not one of `{}`; check its spelling and its indentation",
            known.join("`, `")
        )),
        None => Ok(()),
    }
}
