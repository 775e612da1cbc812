//! Finds the tool that gives an id which another tool needs, as a search of films gives a `film_id`.

use std::cmp::Reverse;

use super::{Tool, ranking::terms};
use crate::{operation::Location, plan::Field, schema::Types};

const ID_WORDS: [&str; 9] = [
    "gid", "guid", "id", "ids", "index", "number", "pk", "sid", "uuid",
];

/// The read-only tools that one caller may see.
pub(crate) struct Givers<'a>(Vec<&'a Tool>);

impl<'a> Givers<'a> {
    pub(crate) fn among(visible: &[&'a Tool]) -> Self {
        let gives_many = |tool: &&Tool| tool.listing.is_read_only && !path_of(tool).ends_with('}');
        Self(visible.iter().copied().filter(gives_many).collect())
    }

    /// Each required argument of the tool that is an id, with the tool that is likeliest to give it.
    pub(crate) fn of_ids(&self, tool: &'a Tool) -> impl Iterator<Item = (&'a str, &'a Tool)> {
        let required = tool
            .plan
            .request
            .fields
            .iter()
            .filter(|field| field.is_required());
        required.filter_map(move |field| Some((field.argument()?, self.of_id(tool, field)?)))
    }

    fn of_id(&self, tool: &Tool, field: &Field) -> Option<&'a Tool> {
        let mut words: Vec<_> = heck::ToSnakeCase::to_snake_case(&*field.wire)
            .split('_')
            .map(String::from)
            .collect();
        let is_named_id = words.pop_if(|last| ID_WORDS.contains(&&**last)).is_some();
        if !is_named_id && (field.location != Location::Path || field.types != Types::INTEGER) {
            return None;
        }
        let collection = path_of(tool)
            .split_once(&format!("/{{{}}}", field.wire))
            .map(|(before, _)| before);
        // A bare `id` is one of the things that the path names before it.
        let of_path = collection
            .and_then(|path| path.rsplit('/').next())
            .filter(|segment| !segment.contains('{'));
        let nouns = [terms(&words.join(" ")), terms(of_path.unwrap_or_default())];
        let known = |name: &str| {
            tool.plan
                .request
                .fields
                .iter()
                .any(|own| own.wire == name && own.wire != field.wire)
        };

        let merit = |giver: &&'a Tool| {
            let path = path_of(giver);
            // Most tools are ruled out here, before any word is stemmed.
            let may_name = |noun: &String| {
                path.to_ascii_lowercase()
                    .contains(noun.get(..3).unwrap_or(noun))
            };
            let mut ending = path
                .rsplit('/')
                .take(2)
                .filter(|segment| !segment.contains('{'));
            let is_search = ending
                .clone()
                .any(|segment| matches!(segment, "search" | "find" | "lookup"));
            if giver.name() == tool.name()
                || giver.api() != tool.api()
                || !(is_search || nouns.iter().filter_map(|noun| noun.last()).any(may_name))
            {
                return None;
            }
            let noun = ending.find(|segment| {
                !matches!(
                    *segment,
                    "search" | "find" | "lookup" | "list" | "filter" | "api"
                ) && !is_version(segment)
            });
            let own_noun = terms(noun.unwrap_or_default());
            let likeness = nouns.iter().map(|noun| likeness(noun, &own_noun)).max();
            let is_about_it = likeness > Some(0);
            let mut needed = giver
                .plan
                .request
                .fields
                .iter()
                .filter(|own| own.is_required() && own.location == Location::Path);
            let is_own_collection = collection == Some(path);
            let is_fit = (is_own_collection || is_about_it || (is_search && noun.is_none()))
                && needed.all(|own| known(&own.wire));
            // Within a parent, its own list is best. Elsewhere a search is, since it takes a name.
            let is_within_parent = is_own_collection && path.contains('{');
            is_fit.then_some((
                is_within_parent,
                is_about_it && is_search,
                likeness,
                is_own_collection,
                is_search,
                Reverse(path.len()),
            ))
        };
        self.0
            .iter()
            .filter_map(|giver| Some((merit(giver)?, *giver)))
            .max_by_key(|(merit, _)| *merit)
            .map(|(_, giver)| giver)
    }
}

/// How many words two names end in alike. It is 0 if they differ before one runs out, as flow runs and task runs do.
fn likeness(one: &[String], other: &[String]) -> usize {
    match one.ends_with(other) || other.ends_with(one) {
        true => one.len().min(other.len()),
        false => 0,
    }
}

fn path_of(tool: &Tool) -> &str {
    tool.listing
        .entry
        .path
        .trim_end_matches('/')
        .trim_end_matches(".json")
}

fn is_version(segment: &str) -> bool {
    segment
        .trim_start_matches('v')
        .chars()
        .all(|character| character.is_ascii_digit() || character == '.')
}
