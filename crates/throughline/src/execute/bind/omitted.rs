//! Values that were given as null or as `""`, and that the request has no way to carry.

use std::collections::BTreeSet;

use http::Method;

use super::{Values, label};
use crate::{
    json::{self, Node, Tree, Type},
    operation::{Effect, Location, Style},
    plan::{Field, RequestPlan},
};

/// A sentence, without its full stop.
pub(in crate::execute) fn not_sent(names: &[String]) -> String {
    // The items of a list repeat the same names.
    let names: BTreeSet<_> = names.iter().collect();
    let names = json::listed(names.iter().map(|name| format!("`{name}`")), 400);
    format!(
        "Null or an empty string cannot be sent for {names}, so that was left out of the request"
    )
}

/// The name of a null in a list or an object that is written as keys and values, which have no null.
pub(super) fn in_spelled_out(plan: &RequestPlan, field: &Field, text: &str) -> Option<String> {
    let is_spelled_out = match field.location {
        _ if !matches!(Type::of(text), Type::Array | Type::Object) => false,
        Location::BodyField => false,
        Location::WholeBody => plan.body.as_ref().is_some_and(|body| !body.holds_null),
        _ => field.style != Style::Json,
    };
    let tree = Tree::parse(Some(text).filter(|text| is_spelled_out && text.contains("null"))?)?;
    let (root, name) = (tree.root(), label(field));
    if root.kind() == Type::Array {
        return root
            .elements()
            .any(|item| item.kind() == Type::Null)
            .then(|| format!("{name}[]"));
    }
    let (key, _) = root
        .members()
        .find(|(_, value)| value.kind() == Type::Null)?;
    Some(format!("{name}.{}", json::excerpt(&key.string()?)))
}

/// A write whose filter is left out of the request would act on every record. `sent` is the text that is
/// left of what the call gave, and `has_omitted` tells whether any of that was taken out.
pub(super) fn refuse_lost_filter(
    plan: &RequestPlan,
    field: &Field,
    sent: Option<&str>,
    has_omitted: bool,
) -> Result<(), String> {
    let is_in_query = field.location == Location::Query;
    let may_filter = is_in_query || (field.is_in_body() && plan.removes);
    // What only adds a record has no filter.
    if !may_filter || (plan.effect == Effect::Writes && plan.method == Method::POST) {
        return Ok(());
    }
    fn is_hollow(node: Node<'_>) -> bool {
        match node.kind() {
            Type::Array => node.elements().all(is_hollow),
            // Each field of an object is a filter of its own.
            Type::Object => {
                node.members().next().is_none() || node.members().any(|(_, value)| is_hollow(value))
            }
            kind => kind == Type::Null,
        }
    }
    let is_spelled_out = match is_in_query {
        true => field.style != Style::Json,
        false => plan.body.as_ref().is_some_and(|body| !body.holds_null),
    };
    let is_lost = sent.is_none_or(|text| {
        (has_omitted && Type::of(text) == Type::Object)
            || (is_spelled_out && Tree::parse(text).is_some_and(|tree| is_hollow(tree.root())))
    });
    match is_lost {
        true => Err(format!(
            "`{}` is empty, null or has such a part, which the request cannot carry. Without it, the call could change more than you mean: give it a value, or leave it out on purpose",
            label(field)
        )),
        false => Ok(()),
    }
}

/// Whether a field says what to change, and not where. That is the body, or the query if there is none.
pub(super) fn is_change(plan: &RequestPlan, field: &Field) -> bool {
    field.is_in_body() || (plan.body.is_none() && field.location == Location::Query)
}

pub(super) fn changes_nothing(plan: &RequestPlan, values: &Values<'_, '_>) -> bool {
    fn is_hollow(node: Node<'_>) -> bool {
        node.kind() == Type::Object && node.members().all(|(_, value)| is_hollow(value))
    }
    let mut changes = values.iter().filter(|(field, _)| is_change(plan, field));
    changes.all(|(_, text)| Tree::parse(text).is_some_and(|tree| is_hollow(tree.root())))
}
