//! Checks maps whose keys become query parameters or fields of the body. The caller chooses those
//! keys, and could use them to change the method or to set a hidden field.

use std::collections::HashSet;

use super::{hidden::could_set_hidden_field, misfit::Misfit, style};
use crate::{
    json::{self, Tree, Type},
    operation::{Encoding, Location, Style},
    plan::{Field, RequestPlan},
    schema::{PlaceCache, PlaceRules, marks, reachable},
};

/// Checks an argument whose keys stand at the top of the query or of the body.
pub(super) fn check<'a>(
    plan: &'a RequestPlan,
    field: &'a Field,
    text: &str,
    places: &mut PlaceCache<'a>,
) -> Result<(), Misfit> {
    let is_text = match (field.location, &plan.body) {
        _ if Type::of(text) != Type::Object => return Ok(()),
        (Location::Query, _) if field.style == Style::Exploded => true,
        (Location::WholeBody, Some(body)) => body.encoding != Encoding::Json,
        _ => return Ok(()),
    };
    let place = places.root(&field.schema)?;
    refuse_method_override(text, Some(&place))?;
    if is_text {
        refuse_hidden_names(text, &place, &hidden_names(plan, field.location))?;
    }
    Ok(())
}

/// Many servers and proxies take an undeclared `_method` field for the method of the request.
pub(super) fn refuse_method_override(
    object: &str,
    place: Option<&PlaceRules<'_>>,
) -> Result<(), Misfit> {
    let is_override = |key: &str| {
        // PHP reads a dot in a key as `_`, and Express takes the first value of `_method[]`.
        let rest = key.trim_start_matches(' ').strip_prefix(['_', '.']);
        let name = rest.and_then(|rest| rest.split(['[', '\0']).next());
        name.is_some_and(|name| name.eq_ignore_ascii_case("method"))
            && place.is_none_or(|place| place.position(key).is_none())
    };
    json::find_key(object, is_override).map_or(Ok(()), |key| {
        let complaint =
            "is not accepted, since a server may take it for the HTTP method; leave it out";
        Err(Misfit::new(complaint).under_key(&key))
    })
}

/// The names of all hidden fields inside the values at one location, as [`json::folded`] spells them.
fn hidden_names(plan: &RequestPlan, location: Location) -> HashSet<String> {
    let fields = plan.fields.iter();
    fields
        .filter(|field| field.location == location)
        .flat_map(|field| reachable(&field.schema, &plan.definitions))
        .filter_map(|schema| schema.get("properties")?.as_object())
        .flatten()
        .filter(|(_, schema)| marks::is_ignored(schema))
        .map(|(name, _)| json::folded(name).collect())
        .collect()
}

/// Servers read nesting out of a form in many ways, such as `owner[id]`, `owner.id` and JSON in a
/// value. All of those have to spell the hidden field's name, so an undeclared member is refused if
/// its key or its value has that name as a word.
fn refuse_hidden_names(
    object: &str,
    place: &PlaceRules<'_>,
    hidden: &HashSet<String>,
) -> Result<(), Misfit> {
    if hidden.is_empty() {
        return Ok(());
    }
    let names_one = |text: &str| {
        let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
        text.contains("\\u")
            || words.any(|word| hidden.contains(&json::folded(word).collect::<String>()))
    };
    let tree = Tree::parse(object).ok_or_else(Misfit::not_json)?;
    for (key, value) in tree.root().members() {
        let key = style::plain(key.text())?;
        if place.position(&key).is_none()
            && (names_one(&key) || names_one(&style::plain(value.text())?))
        {
            return Err(could_set_hidden_field(&key));
        }
    }
    Ok(())
}
