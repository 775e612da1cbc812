//! Finds where an answer says that it has a next page, and puts that in terms of the tool's arguments.
//!
//! A cursor in an address is escaped. A model that copies it from there would send it escaped twice.

use std::{borrow::Cow, sync::LazyLock};

use http::{HeaderMap, header::LINK};
use memchr::memmem::Finder;

use crate::{
    json::{self, Kind},
    operation::Location,
    plan::{Field, RequestPlan},
    schema::Types,
};

/// A larger object holds the data, and not the facts about its pages.
const LARGEST_PAGING_OBJECT: usize = 16 << 10;
const DEEPEST: usize = 3;

/// How to get the page that a `Link` header or the answer gives the address of.
pub(super) fn note(
    headers: &HeaderMap,
    answer: &str,
    plan: &RequestPlan,
    arguments: Option<&str>,
) -> Option<String> {
    static WORDS: LazyLock<[Finder<'static>; 2]> =
        LazyLock::new(|| ["next", "Next"].map(Finder::new));
    let in_query = || {
        plan.fields
            .iter()
            .filter(|field| field.location == Location::Query)
    };
    in_query().find_map(Field::argument)?;
    let in_answer = || {
        WORDS.iter().find_map(|word| word.find(answer.as_bytes()))?;
        let mut texts = signs(answer)
            .into_iter()
            .filter_map(|(_, value)| json::string(value));
        texts.find(|text| text.contains('?') && text.contains('='))
    };
    let address = in_link(headers).map(Cow::from).or_else(in_answer)?;
    let (_, query) = address.split('#').next()?.split_once('?')?;

    let given = arguments.and_then(json::members).unwrap_or_default();
    let (mut changed, mut unknown) = (Vec::<(&str, String)>::new(), Vec::new());
    for (name, value) in form_urlencoded::parse(query.as_bytes()).take(100) {
        let Some(field) = in_query().find(|field| field.wire == name) else {
            let is_inside_one = in_query().any(|field| name.split('[').next() == Some(&field.wire));
            if !is_inside_one && !plan.delivery.query.contains_key(&*name) {
                unknown.push(format!("`{}`", json::excerpt(&name)));
            }
            continue;
        };
        // A list is a filter that the address repeats, and no position.
        let is_list = field.types.without_null() == Types::ARRAY;
        let Some(argument) = field.argument().filter(|_| !is_list) else {
            continue;
        };
        let sent =
            json::member(&given, argument).map(|text| json::string(text).unwrap_or(text.into()));
        if sent.as_ref() != Some(&value) && changed.iter().all(|(other, _)| *other != argument) {
            let is_plain = !field.types.has(Types::STRING) && json::trimmed(&value) == Some(&value);
            changed.push((
                argument,
                if is_plain {
                    value.into_owned()
                } else {
                    json::quote(&value)
                },
            ));
        }
    }
    let mut note = "This is one page, and there is a next one.".to_owned();
    if !changed.is_empty() {
        note += &format!(
            " To get it, call again with these arguments changed: {}",
            json::object(changed)
        );
    }
    if !unknown.is_empty() {
        note += &format!(
            "\nThis tool has no argument for {} in its address.",
            json::listed(unknown, 200)
        );
    }
    Some(note)
}

/// The target of the link whose relation is `next` (RFC 8288).
fn in_link(headers: &HeaderMap) -> Option<&str> {
    let values = headers
        .get_all(LINK)
        .iter()
        .filter_map(|value| value.to_str().ok());
    let mut links = values
        .flat_map(|value| value.split('<'))
        .filter_map(|link| link.split_once('>'));
    let is_next = |parameter: &str| {
        let (name, relations) = parameter.split_once('=').unwrap_or_default();
        let mut relations = relations.split([' ', '"', '\'', ',']);
        name.trim().eq_ignore_ascii_case("rel")
            && relations.any(|one| one.eq_ignore_ascii_case("next"))
    };
    links.find_map(|(target, parameters)| parameters.split(';').any(is_next).then_some(target))
}

/// The fields that say that there is a next page, each with its path and its JSON text.
pub(in crate::execute) fn signs(answer: &str) -> Vec<(String, &str)> {
    let mut found = Vec::new();
    add_signs(answer, "", false, DEEPEST, &mut found);
    found
}

fn add_signs<'a>(
    object: &'a str,
    prefix: &str,
    is_inside_next: bool,
    depth: usize,
    found: &mut Vec<(String, &'a str)>,
) {
    for (key, value) in json::members(object).unwrap_or_default() {
        let is_sign = || {
            is_inside_next && matches!(&*key, "href" | "url" | "uri" | "link" | "after")
                || names_next(&key)
        };
        match Kind::of(value) {
            Kind::Object if depth > 1 && value.len() <= LARGEST_PAGING_OBJECT => {
                add_signs(
                    value,
                    &format!("{prefix}{key}."),
                    names_next(&key),
                    depth - 1,
                    found,
                );
            }
            Kind::Object | Kind::Array | Kind::Null => {}
            _ if matches!(value, "false" | "0" | r#""""#) => {}
            _ if is_sign() => found.push((format!("{prefix}{key}"), value)),
            _ => {}
        }
    }
}

fn names_next(key: &str) -> bool {
    let key: String = json::folded(key).collect();
    let rest = key.trim_start_matches("odata").strip_prefix("next");
    let rest = rest.map(|rest| rest.trim_start_matches("page"));
    matches!(
        rest,
        Some("" | "cursor" | "token" | "offset" | "link" | "url" | "uri" | "href")
    ) || matches!(
        &*key,
        "hasmore" | "hasnext" | "hasnextpage" | "endcursor" | "continuationtoken"
    )
}
