//! Rules that the operator may want, written out so that they can be pasted into the settings.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use throughline::Tool;

pub(super) fn reads(tools: &[Tool]) -> Option<String> {
    let reads: Vec<_> = tools.iter().filter(|tool| tool.looks_read_only()).collect();
    (!reads.is_empty()).then(|| {
        format!(
            "these POSTs look like reads, but count as writes, so --read-only leaves them out. This goes by their names alone. Take out any that changes something, and add the rest to the settings:\n\n{}methods = [\"POST\"]\nread_only = true",
            rule(&reads)
        )
    })
}

pub(super) fn secrets(tools: &[Tool]) -> Option<String> {
    let mut by_fields = BTreeMap::<_, Vec<_>>::new();
    for tool in tools {
        by_fields
            .entry(tool.secret_fields())
            .or_default()
            .push(tool);
    }
    by_fields.remove(&Vec::new());
    let rules = by_fields.iter().map(|(fields, tools)| {
        let fields: Vec<_> = fields.iter().map(|field| quoted(field)).collect();
        format!("\n\n{}drop = [{}]", rule(tools), fields.join(", "))
    });
    let rules: String = rules.collect();
    (!rules.is_empty()).then(|| format!("these tools' results have fields that look like secrets, which a model would read. To remove them, add to the settings:{rules}"))
}

/// The start of a rule that covers these tools.
fn rule(tools: &[&Tool]) -> String {
    let line = |tool: &&Tool| {
        let route = tool.route().replace(char::is_control, "");
        format!(
            "  {},  # {} {route}\n",
            quoted(&tool.selector()),
            tool.method()
        )
    };
    let lines: BTreeSet<_> = tools.iter().map(line).collect();
    format!("[[rules]]\noperations = [\n{}]\n", String::from_iter(lines))
}

/// A JSON string is a TOML string too.
fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}
