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
        ("`name`", options.name.is_some()),
        ("`title`", options.title.is_some()),
        ("`description`", options.description.is_some()),
        ("`flatten`", options.flatten.is_some()),
        ("`content_type`", options.content_type.is_some()),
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
    if let Some((option, _)) = for_one_tool.iter().find(|(_, is_given)| *is_given) {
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
    options.confirm == Some(true)
        || options.read_only == Some(false)
        || options.destructive == Some(true)
        || !(options.keep.is_empty() && options.drop.is_empty() && options.changes.is_empty())
}

/// What the rules say together, but for their changes to arguments. Where they disagree, the more
/// careful value holds. Nor can they loosen the tool's `own` confirmation, time or `keep`.
pub(super) fn combined(rules: &[&ToolOptions], own: &ToolOptions) -> Result<ToolOptions, String> {
    let each = || rules.iter().copied();
    let hint = |read: fn(&ToolOptions) -> Option<bool>, careful: bool| {
        each()
            .filter_map(read)
            .max_by_key(|value| *value == careful)
    };
    Ok(ToolOptions {
        read_only: hint(|options| options.read_only, false),
        destructive: hint(|options| options.destructive, true),
        idempotent: hint(|options| options.idempotent, false),
        open_world: hint(|options| options.open_world, true),
        confirm: each()
            .chain([own])
            .filter_map(|options| options.confirm)
            .max(),
        timeout: each()
            .chain([own])
            .filter_map(|options| options.timeout)
            .min(),
        always_list: hint(|options| options.always_list, true).filter(|is_listed| *is_listed),
        keywords: each().flat_map(|rule| rule.keywords.clone()).collect(),
        keep: each().try_fold(own.keep.clone(), |kept, rule| {
            kept_by_both(&kept, &rule.keep)
        })?,
        is_kept_by_rule: each().any(|rule| !rule.keep.is_empty()),
        drop: each().flat_map(|rule| rule.drop.clone()).collect(),
        ..ToolOptions::default()
    })
}
