//! Keeps a caller from giving, in some other place, a value that a rule hides or sets. An open body, a
//! list of records and a body of plain text could each hold it.

use std::sync::Arc;

use serde_json::Value;

use super::{binary, misfit::Misfit};
use crate::{
    json::{self, Node, Tree, Type},
    operation::{Encoding, Imposed, Location, names},
    plan::{Field, RequestPlan},
};

pub(super) fn check(
    plan: &RequestPlan,
    field: &Field,
    text: &str,
    depth: usize,
) -> Result<(), Misfit> {
    let encoding = plan.body.as_ref().map(|body| body.encoding);
    let imposed = &plan.imposed;
    match encoding.filter(|_| field.location == Location::WholeBody) {
        Some(Encoding::Text) => in_text(imposed, &json::string(text).unwrap_or_default()),
        Some(Encoding::Binary) => {
            let bytes = binary::decode(&json::string(text).unwrap_or_default())?;
            in_text(imposed, &String::from_utf8_lossy(&bytes))
        }
        _ => in_json(imposed, text, depth),
    }
}

fn in_json(imposed: &[Arc<Imposed>], text: &str, depth: usize) -> Result<(), Misfit> {
    match Tree::parse(text) {
        Some(tree) => in_value(imposed, tree.root(), depth),
        None => Ok(()),
    }
}

fn in_value(imposed: &[Arc<Imposed>], node: Node<'_>, depth: usize) -> Result<(), Misfit> {
    let depth = depth
        .checked_sub(1)
        .ok_or_else(|| Misfit::new("is nested too deeply"))?;
    match node.kind() {
        Type::Array => (node.elements().enumerate()).try_for_each(|(index, item)| {
            in_value(imposed, item, depth).map_err(|fault| fault.at_index(index))
        }),
        Type::Object => node.members().try_for_each(|(key, value)| {
            let key = key.string().unwrap_or_default();
            // Of two rules for one name, the later one's value holds.
            let rule = imposed
                .iter()
                .rfind(|one| names::has_part(&key, one.field_name()));
            let is_its_constant = |constant: &Value| {
                serde_json::from_str::<Value>(value.text()).is_ok_and(|given| given == *constant)
                    && rule.is_some_and(|rule| json::are_alike(&key, rule.field_name()))
            };
            match rule {
                Some(rule) if !rule.constant().is_some_and(is_its_constant) => Err(refusal()),
                _ => in_value(imposed, value, depth),
            }
            .map_err(|fault| fault.under_key(&key))
        }),
        // Many APIs take a filter or a record as JSON in a string.
        Type::String => match node
            .string()
            .filter(|text| text.trim_start().starts_with(['{', '[']))
        {
            Some(text) => in_json(imposed, text.trim(), depth),
            None => Ok(()),
        },
        _ => Ok(()),
    }
}

/// The text may be JSON, XML, YAML or a form. In each, the name of a field is next to a mark.
fn in_text(imposed: &[Arc<Imposed>], text: &str) -> Result<(), Misfit> {
    const DEEPEST: usize = 128;
    in_json(imposed, text.trim(), DEEPEST)?;
    let text = percent_encoding::percent_decode_str(text).decode_utf8_lossy();
    let is_in_name = |character: char| character.is_alphanumeric() || "_-".contains(character);
    let mut start = 0;
    for piece in text.split_inclusive(|character| !is_in_name(character)) {
        let word = piece.trim_end_matches(|character| !is_in_name(character));
        let (before, after) = (&text[..start], &text[start + word.len()..]);
        start += piece.len();
        if imposed
            .iter()
            .any(|one| json::are_alike(word, one.field_name()))
            && (before.ends_with('<')
                || after
                    .trim_start_matches(['"', '\'', ']', ' '])
                    .starts_with([':', '=', '>', '[']))
        {
            return Err(refusal().under_key(word));
        }
    }
    Ok(())
}

fn refusal() -> Misfit {
    Misfit::new("is decided by this server, and no caller may give it; leave it out")
}
