//! Lets several types share one table of the file. A field whose name begins with `..` is a *group*: its
//! keys are written beside those of its parent.
//!
//! serde's `flatten` does much the same, but an error then loses its line, and a misspelt key would pass.

use serde_json::{Map, Value};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

fn keys(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn is_group(key: &str) -> bool {
    key.starts_with("..")
}

/// Moves the keys of each group into a table of its own. A key that the parent has too is the parent's.
pub(super) fn gather(table: &mut DeTable<'_>, schema: &Value) {
    for (name, group) in keys(schema).filter(|(name, _)| is_group(name)) {
        let members = keys(group).filter(|(key, _)| schema["properties"].get(key).is_none());
        let members: DeTable<'_> = members
            .filter_map(|(key, _)| table.remove_entry(&**key))
            .collect();
        if let Some(span) = members.keys().next().map(Spanned::span) {
            table.insert(
                Spanned::new(span.clone(), name.clone().into()),
                Spanned::new(span, DeValue::Table(members)),
            );
        }
    }
    for (key, value) in table.iter_mut() {
        let inner = schema["properties"]
            .get(&**key.get_ref())
            .unwrap_or(&schema["additionalProperties"]);
        match value.get_mut() {
            DeValue::Table(table) if inner.is_object() => gather(table, inner),
            DeValue::Array(items) => {
                for item in items.iter_mut() {
                    if let DeValue::Table(table) = item.get_mut() {
                        gather(table, &inner["items"]);
                    }
                }
            }
            _ => {}
        }
    }
}

/// In an error that lists the expected keys, replaces each group's name with its keys.
pub(super) fn spell_out(mut error: String, schema: &Value) -> String {
    for (name, inner) in keys(schema) {
        if is_group(name) {
            let members: Vec<_> = keys(inner).map(|(key, _)| format!("`{key}`")).collect();
            error = error.replace(&format!("`{name}`"), &members.join(", "));
        }
        error = spell_out(spell_out(error, inner), &inner["items"]);
    }
    error
}

/// Makes the schema describe the file as it is written.
pub(super) fn dissolve(schema: &mut Value) {
    let Value::Object(keywords) = schema else {
        return;
    };
    keywords.values_mut().for_each(dissolve);
    if let Some(Value::Object(properties)) = keywords.get_mut("properties") {
        let (groups, own): (Map<_, _>, Map<_, _>) = std::mem::take(properties)
            .into_iter()
            .partition(|(key, _)| is_group(key));
        let members = groups
            .values()
            .flat_map(keys)
            .map(|(key, member)| (key.clone(), member.clone()));
        *properties = members.chain(own).collect();
    }
}
