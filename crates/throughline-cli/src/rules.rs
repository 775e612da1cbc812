//! `[[rules]]`, as the library's rules. Errors name each by its number in the file, from 1.

use std::time::Duration;

use serde_json::Value;
use throughline::{Mcp, Rule, ToolOptions};

use crate::{
    apis::Missing,
    config::{self, Config},
    purpose::Purpose,
};

/// Finds the mistakes that need no document.
pub(crate) fn check(config: &Config, purpose: Purpose) -> Result<(), String> {
    let is_api =
        |name: &String| config.apis.contains_key(name) || config.unused_apis.contains(name);
    for (rule, number) in config.rules.iter().zip(1..) {
        let problem: &str = if let Some(name) = rule.apis.iter().find(|name| !is_api(name)) {
            &format!("there is no `[apis.{name}]`; correct `apis`")
        } else if !rule.needs_gate() && !rule.has_options() {
            "it has no effect; give it `scopes`, `claims` or an option such as `confirm`"
        } else if rule.needs_gate() && purpose == Purpose::Stdio {
            "`scopes` and `claims` need a gate, and a client on standard input has no token; serve over HTTP, or remove them"
        } else if rule.needs_gate() && purpose == Purpose::Http && !config.knows_callers() {
            "`scopes` and `claims` need a gate; add `[gate]` with `issuer` and `audience`, or `[sign_in]`"
        } else {
            continue;
        };
        return Err(format!("rule {number}: {problem}"));
    }
    Ok(())
}

/// A warning for each scope that a rule needs and no client is told to ask for. It may be misspelt.
pub(crate) fn unadvertised_scopes(config: &Config) -> Vec<String> {
    let gate = &config.gate;
    let mut warnings = Vec::new();
    if !gate.is_wanted() {
        return warnings;
    }
    for (rule, number) in config.rules.iter().zip(1..) {
        for scope in &rule.scopes {
            let scope = as_asked_for(scope, gate.scope_prefix.as_deref());
            if !gate.scopes.contains(&scope) && !gate.optional_scopes.contains(&scope) {
                warnings.push(format!(
                    "rule {number}: the gate does not advertise the scope `{scope}`, so clients will not ask for it or be listed the rule's tools; correct it, or add it to `optional_scopes` in `[gate]`"
                ));
            }
        }
    }
    warnings
}

pub(crate) fn add(
    mut mcp: Mcp,
    config: &Config,
    purpose: Purpose,
    missing: &[Missing],
) -> Result<Mcp, String> {
    for (written, number) in config.rules.iter().zip(1..) {
        let blame = |problem| format!("rule {number}: {problem}");
        let may_cover = |name: Option<&String>| {
            written.apis.is_empty() || name.is_some_and(|name| written.apis.contains(name))
        };
        let absent = (missing.iter().map(|api| api.name.as_ref()))
            .chain(config.unused_apis.iter().map(Some));
        let absent: Vec<_> = absent.filter(|name| may_cover(*name)).collect();
        let mut served = config.all_apis().map(|api| api.name.as_ref());
        let has_clients = matches!(purpose, Purpose::Http | Purpose::Stdio);
        let guards_served_tools = has_clients
            && written.restricts()
            && served.any(|name| may_cover(name) && !absent.contains(&name));

        let mut rule = select(Rule::new(format!("{number}")), written).map_err(blame)?;
        let apis = written.apis.iter();
        let apis = apis.filter(|name| !(guards_served_tools && absent.contains(&Some(*name))));
        rule = apis.fold(rule, Rule::api);
        rule = rule.options(options(written).map_err(blame)?);
        // The person at the terminal holds the server's secrets anyway.
        if has_clients {
            rule = demand(rule, written, config.gate.scope_prefix.as_deref());
        }
        rule = match absent.first() {
            None => rule,
            // A misspelt part cannot be told from one that is meant for the missing document.
            Some(name) if guards_served_tools => {
                let name = name.map_or("the top level".into(), |name| format!("`{name}`"));
                rule.__while_incomplete(format!(
                    "Correct it or, if it is meant for the missing document of {name}, give it a rule whose `apis` names only that API"
                ))
            }
            // The rule is checked when the document arrives, before any of its tools is served.
            Some(_) => rule.optional(),
        };
        mcp = mcp.rule(rule);
    }
    Ok(mcp)
}

fn select(mut rule: Rule, written: &config::Rule) -> Result<Rule, String> {
    if written.marked {
        rule = rule.marked();
    }
    for name in &written.methods {
        let method = name.to_ascii_uppercase().parse();
        rule = rule.method(method.map_err(|_| format!("`{name}` is not an HTTP method"))?);
    }
    rule = written.writes.into_iter().fold(rule, Rule::writes);
    rule = written.destroys.into_iter().fold(rule, Rule::destroys);
    rule = written.tags.iter().fold(rule, Rule::tag);
    rule = written.operations.iter().fold(rule, Rule::operation);
    rule = written.paths.iter().fold(rule, Rule::path);
    rule = written.exclude_tags.iter().fold(rule, Rule::exclude_tag);
    rule = (written.exclude_operations.iter()).fold(rule, Rule::exclude_operation);
    Ok(written.exclude_paths.iter().fold(rule, Rule::exclude_path))
}

fn demand(mut rule: Rule, written: &config::Rule, scope_prefix: Option<&str>) -> Rule {
    for scope in &written.scopes {
        rule = rule.scope(as_asked_for(scope, scope_prefix));
    }
    (written.claims.iter()).fold(rule, |rule, (name, value)| claim(rule, name, value))
}

/// A challenge must name a scope as clients ask for it.
fn as_asked_for(scope: &str, prefix: Option<&str>) -> String {
    let prefix = prefix.unwrap_or_default();
    format!("{prefix}{}", scope.strip_prefix(prefix).unwrap_or(scope))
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

fn options(written: &config::Rule) -> Result<ToolOptions, String> {
    let timeout = written.timeout_seconds.map(Duration::try_from_secs_f64);
    let timeout = timeout.transpose();
    let timeout = timeout.map_err(|_| "`timeout_seconds` must be a positive number")?;
    let mut options = ToolOptions::new().always_list(written.always_list);
    options = timeout.into_iter().fold(options, ToolOptions::timeout);
    options = (written.confirm.into_iter()).fold(options, ToolOptions::confirm);
    options = (written.read_only.into_iter()).fold(options, ToolOptions::read_only);
    options = (written.destructive.into_iter()).fold(options, ToolOptions::destructive);
    options = (written.idempotent.into_iter()).fold(options, ToolOptions::idempotent);
    options = (written.open_world.into_iter()).fold(options, ToolOptions::open_world);
    options = written.keywords.iter().fold(options, ToolOptions::keywords);
    options = written.keep.iter().fold(options, ToolOptions::keep);
    options = written.drop.iter().fold(options, ToolOptions::drop);
    options = written.exclude.iter().fold(options, ToolOptions::exclude);
    let constants = written.constants.iter();
    Ok(constants.fold(options, |options, (argument, value)| {
        options.constant(argument, value.clone())
    }))
}
