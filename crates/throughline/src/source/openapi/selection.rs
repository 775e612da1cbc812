//! Which of a document's operations are published.

use std::collections::BTreeSet;

use super::{extension, inventory::OperationEntry, upstream::UpstreamSettings};
use crate::{
    operation::{Criterion, Entry, Reading, Selector, ToolOptions, and_others},
    source::naming,
};

/// Only what is named as the document spells it is published.
const READING: Reading = Reading::AsWritten;

/// The options that the application gives, each with the operation that they are for.
pub(super) type Variants = [(Criterion, ToolOptions)];

/// Notes how selectors know the operation.
pub(super) fn identify(
    entry: &mut OperationEntry<'_>,
    upstream: &UpstreamSettings,
    variants: &Variants,
) {
    let annotation = entry.serving.annotation.clone();
    let default_name = match &annotation {
        Some(annotation) => naming::default_name(annotation),
        None => upstream.prefixed(entry.default_name()),
    };
    let (of_operator, of_document): (Vec<_>, _) =
        extension::names(entry).partition(|name| name.is_operators());
    let [of_operator, of_document] = [of_operator, of_document].map(|names| {
        let names = names.into_iter().filter_map(|name| name.value.as_str());
        names
            .map(|name| upstream.prefixed(name.to_owned()))
            .collect::<Vec<_>>()
    });
    entry.listed = Entry {
        id: entry.id().map(String::from),
        tags: entry.tags().map(String::from).collect(),
        names_in_document: of_document,
        is_marked: extension::mark(entry) == Some(true),
        is_in_document: true,
        ..Entry::new(&entry.path, &default_name, &[])
    };
    let marked = annotation
        .iter()
        .flat_map(|annotation| &annotation.variants);
    let names = marked
        .chain(given(entry, variants))
        .filter_map(|options| options.name.clone());
    let names: Vec<_> = names.map(|name| upstream.prefixed(name)).collect();
    entry
        .listed
        .names
        .extend(names.into_iter().chain(of_operator));
}

pub(super) fn given<'v>(
    entry: &OperationEntry<'_>,
    variants: &'v Variants,
) -> Vec<&'v ToolOptions> {
    let own = variants
        .iter()
        .filter(|(key, _)| key.matches(entry.subject(), READING));
    own.map(|(_, options)| options).collect()
}

/// The selected operations, and warnings about the selection and about the keys of `variants`.
pub(super) fn apply<'e, 'a>(
    selector: &Selector,
    variants: &Variants,
    entries: &'e [OperationEntry<'a>],
) -> Result<(Vec<&'e OperationEntry<'a>>, Vec<String>), String> {
    let is_annotated = |entry: &OperationEntry<'_>| entry.serving.annotation.is_some();
    let names_any = !selector.added.is_empty() || !selector.methods.is_empty();
    if !names_any && !entries.iter().any(is_annotated) {
        return Err("no operation is selected; choose some with `tag`, `operation`, `path`, `method` or `marked`, call `all`, or put `#[mcp_tool(openapi)]` on handlers that are routed with our routers".into());
    }
    let subjects: Vec<_> = entries.iter().map(OperationEntry::subject).collect();
    let keys = || variants.iter().map(|(key, _)| key);
    for part in selector.added.iter().chain(&selector.methods).chain(keys()) {
        part.check(&subjects, READING, "operation")?;
    }
    for part in &selector.removed {
        part.check(&subjects, Reading::AnySpelling, "operation")?;
    }
    let is_selected = |entry: &&OperationEntry<'_>| {
        (is_annotated(entry) || (names_any && selector.covers(entry.subject(), READING)))
            && !rules_out(selector, entry)
    };
    let selected: Vec<_> = entries.iter().filter(is_selected).collect();
    if selected.is_empty() {
        return Err("the selection leaves no operation; check its methods and exclusions, and `x-mcp: false` in the document".into());
    }

    let parts = selector.added.iter().chain(&selector.removed).chain(keys());
    let mut warnings: BTreeSet<_> = parts.filter_map(|part| ambiguity(part, entries)).collect();
    for key in keys() {
        if !selected
            .iter()
            .any(|entry| key.matches(entry.subject(), READING))
        {
            warnings.insert(format!("{key} has options, but is not selected"));
        }
    }
    Ok((selected, warnings.into_iter().collect()))
}

/// Whether the operation was left out on purpose, as opposed to not being chosen.
pub(super) fn rules_out(selector: &Selector, entry: &OperationEntry<'_>) -> bool {
    !selector.leaves_room_for(entry.subject(), READING) || extension::mark(entry) == Some(false)
}

/// A warning if several operations have the id that is named, as utoipa's bare function names often do.
fn ambiguity(part: &Criterion, entries: &[OperationEntry<'_>]) -> Option<String> {
    let Criterion::Operation(key) = part else {
        return None;
    };
    let namesakes = entries
        .iter()
        .filter(|entry| entry.listed.id.as_ref() == Some(key));
    let names: Vec<_> = namesakes.map(OperationEntry::method_and_path).collect();
    (names.len() > 1).then(|| {
        format!(
            "`{key}` is the id of several operations, {}, and stands for all of them; name one by its method and path, or give each an id of its own",
            and_others(names.iter())
        )
    })
}
