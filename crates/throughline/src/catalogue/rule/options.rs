//! The options that rules give. No order of rules, and nothing that a document says, can undo one.

use crate::{
    json::{Dropped, Paths},
    operation::{Change, ToolOptions, kept_by_both},
};

/// Refuses options that cannot be used, or that describe one tool.
pub(super) fn check(options: &ToolOptions) -> Result<(), String> {
    let is_personal =
        |(_, change): &(_, _)| matches!(change, Change::Include | Change::Override(_));
    let for_one_tool = [
        ("`header` or `cookie`", !options.added.is_empty()),
        ("`shape`", options.shape.is_some()),
        ("`output`", options.output.is_some()),
        (
            "`include` or `argument`",
            options.changes.iter().any(is_personal),
        ),
        (
            "an option for resources, prompts, tasks or views",
            !options.publishing.is_plain(),
        ),
    ];
    let other = for_one_tool
        .iter()
        .find(|(_, is_given)| *is_given)
        .map(|(option, _)| option.to_string());
    if let Some(option) = options
        .plain_for_one_tool()
        .map(|name| format!("`{name}`"))
        .or(other)
    {
        return Err(format!("{option} describes one tool; give it to that tool"));
    }
    if options.timeout.is_some_and(|timeout| timeout.is_zero()) {
        return Err("its timeout is zero, which allows nothing: raise it".into());
    }
    Paths::parse(&options.keep)?;
    Dropped::parse(&options.drop).map(drop)
}

/// Whether a tool that lacks these options would do or show more than one that has them.
pub(super) fn restricts(options: &ToolOptions) -> bool {
    options.plain_restricts() || !options.keep.is_empty() || !options.changes.is_empty()
}

/// What the rules say together, but for their changes to arguments. Where they disagree, the more
/// careful value holds. Nor can they loosen the tool's `own` confirmation, time or `keep`.
pub(super) fn combined(rules: &[&ToolOptions], own: &ToolOptions) -> Result<ToolOptions, String> {
    let keep = (rules.iter()).try_fold(own.keep.clone(), |kept, rule| {
        kept_by_both(&kept, &rule.keep)
    })?;
    Ok(ToolOptions {
        keep,
        is_kept_by_rule: rules.iter().any(|rule| !rule.keep.is_empty()),
        ..ToolOptions::plain_of_rules(rules, own)
    })
}
