//! `[[rules]]`, as the library's rules. Errors name each by its number in the file, from 1.

use serde_json::Value;
use throughline::{Mcp, Rule};

use super::select::select;
use crate::{
    loading::Loaded,
    settings::{self, Name, Settings},
};

pub(super) fn add(mut mcp: Mcp, settings: &Settings, loaded: &Loaded) -> Result<Mcp, String> {
    for (written, number) in settings.rules.iter().zip(1..) {
        let mut rule =
            translate(written, number).map_err(|problem| format!("rule {number}: {problem}"))?;
        // The person at the terminal holds the server's secrets anyway.
        if settings.purpose.has_clients() || settings.viewer.is_some() {
            let scopes = written
                .scopes
                .iter()
                .map(|scope| settings.gate.as_asked_for(scope));
            rule = scopes.fold(rule, Rule::scope);
            rule =
                (written.claims.iter()).fold(rule, |rule, (name, value)| claim(rule, name, value));
        }
        mcp = mcp.rule(among_apis(rule, written, settings, loaded));
    }
    Ok(mcp)
}

fn translate(written: &settings::Rule, number: usize) -> Result<Rule, String> {
    let mut rule = select!(Rule, Rule::new(number.to_string()), &written.select);
    rule = written.writes.into_iter().fold(rule, Rule::writes);
    rule = written.destroys.into_iter().fold(rule, Rule::destroys);
    Ok(written.options.iter().cloned().fold(rule, Rule::options))
}

/// Names the rule's APIs, and allows for those that have no document now.
fn among_apis(rule: Rule, written: &settings::Rule, settings: &Settings, loaded: &Loaded) -> Rule {
    let is_served = |name: &&Name| {
        loaded
            .apis
            .get(*name)
            .is_some_and(|api| !api.document.is_missing())
    };
    let covered = settings
        .apis
        .iter()
        .map(|api| &api.name)
        .filter(|name| written.may_cover(name));
    let (served, absent): (Vec<_>, Vec<_>) = covered.partition(is_served);
    let Some(&name) = absent.first() else {
        return written.apis.iter().fold(rule, Rule::api);
    };
    let is_whole_server = settings.purpose.has_clients() && loaded.apis.contains_key(name);
    if served.is_empty() || !is_whole_server {
        // The rule is checked when the document arrives, before any of its tools is served.
        return written.apis.iter().fold(rule, Rule::api).optional();
    }
    // A misspelt part cannot be told from one that is meant for the missing document.
    let name = name
        .as_ref()
        .map_or("the top level".into(), |name| format!("`{name}`"));
    let named = served
        .into_iter()
        .flatten()
        .filter(|_| !written.apis.is_empty());
    named.fold(rule, Rule::api).while_incomplete(format!(
        "Correct it or, if it is meant for the missing document of {name}, give it a rule whose `apis` names only that API"
    ))
}

/// TOML reads a dotted name as tables inside each other, unless it is in quotes.
fn claim(rule: Rule, name: &str, value: &Value) -> Rule {
    match value {
        Value::Object(inner) if inner.is_empty() => rule.claim(name, Vec::<Value>::new()),
        Value::Object(inner) => inner.iter().fold(rule, |rule, (key, value)| {
            claim(rule, &format!("{name}.{key}"), value)
        }),
        Value::Array(any_of) => rule.claim(name, any_of.clone()),
        one => rule.claim(name, [one.clone()]),
    }
}
