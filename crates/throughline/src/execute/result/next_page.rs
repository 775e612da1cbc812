//! Finds where an answer says that it has a next page, and puts that in terms of the tool's arguments.
//!
//! A cursor in an address is escaped. A model that copies it from there would send it escaped twice.

use std::{borrow::Cow, sync::LazyLock};

use http::{HeaderMap, header::LINK};
use memchr::memmem::Finder;

use crate::{
    json::{self, Type},
    operation::Location,
    plan::{Field, RequestPlan, SKIP_ARGUMENT},
    schema::Types,
};

/// GraphQL has its facts at `data.issues.pageInfo.endCursor`.
const DEEPEST: usize = 4;
const MOST_FACTS: usize = 12;

/// A field of an answer that is about its pages.
pub(in crate::execute) struct Fact<'a> {
    pub(in crate::execute) path: String,
    /// JSON text.
    pub(in crate::execute) value: &'a str,
    meaning: Meaning,
}

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    More,
    NoMore,
    /// It takes knowledge of the API to tell, as with a page's number or a total.
    Unclear,
}

/// Whether the facts say that there is a next page. Some APIs give a cursor on the last page too.
pub(in crate::execute) fn has_more(facts: &[Fact<'_>]) -> bool {
    let has = |meaning| facts.iter().any(|fact| fact.meaning == meaning);
    has(Meaning::More) && !has(Meaning::NoMore)
}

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
        let facts = Some(facts(answer)).filter(|facts| has_more(facts))?;
        let signs = facts
            .into_iter()
            .filter(|fact| fact.meaning == Meaning::More);
        let mut texts = signs.filter_map(|fact| json::string(fact.value));
        texts.find(|text| text.contains('=') && is_of_route(text, plan))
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
        // The next page must be read from its start.
        changed.extend(json::member(&given, SKIP_ARGUMENT).map(|_| (SKIP_ARGUMENT, "0".into())));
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

/// Whether an address with a query ends as the tool's route does. A proxy may have changed the rest.
fn is_of_route(address: &str, plan: &RequestPlan) -> bool {
    fn last(path: &str) -> &str {
        let mut segments = path.trim_end_matches('/').rsplit('/');
        segments.next().unwrap_or_default()
    }
    let own = last(&plan.route.template);
    (address.split_once('?'))
        .is_some_and(|(path, _)| path.is_empty() || own.contains('{') || last(path) == own)
}

/// The target of the link whose relation is `next` (RFC 8288).
pub(crate) fn in_link(headers: &HeaderMap) -> Option<&str> {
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
    // Sentry links to a next page from the last one too, and marks it as empty.
    let leads_on = |parameters: &str| {
        parameters.split(';').any(is_next) && !parameters.contains(r#"results="false""#)
    };
    links.find_map(|(target, parameters)| leads_on(parameters).then_some(target))
}

pub(in crate::execute) fn facts(answer: &str) -> Vec<Fact<'_>> {
    let mut found = Vec::new();
    add_facts(answer, "", false, DEEPEST, &mut found);
    found
}

fn add_facts<'a>(
    object: &'a str,
    prefix: &str,
    is_inside_next: bool,
    depth: usize,
    found: &mut Vec<Fact<'a>>,
) {
    for (key, value) in json::members(object).unwrap_or_default() {
        let name: String = json::folded(&key).collect();
        let is_empty = matches!(value, "null" | "false" | "0" | r#""""#);
        let meaning = match (&*name, Type::of(value)) {
            ("lastevaluatedkey", Type::Object) => Meaning::More,
            (_, Type::Object) if depth > 1 => {
                add_facts(
                    value,
                    &format!("{prefix}{key}."),
                    names_next(&name),
                    depth - 1,
                    found,
                );
                continue;
            }
            (_, Type::Object | Type::Array) => continue,
            ("hasmore" | "hasnext" | "hasnextpage" | "istruncated", Type::Boolean) if is_empty => {
                Meaning::NoMore
            }
            ("islast" | "last", Type::Boolean) if !is_empty => Meaning::NoMore,
            (
                "hasmore" | "hasnext" | "hasnextpage" | "istruncated" | "islast" | "last",
                Type::Boolean,
            ) => Meaning::More,
            _ if is_empty => continue,
            ("endcursor" | "continuationtoken" | "continue", _) => Meaning::More,
            ("href" | "url" | "uri" | "link" | "after", _) if is_inside_next => Meaning::More,
            _ if names_next(&name) => Meaning::More,
            (
                "cursor" | "offset" | "page" | "pages" | "pagecount" | "lastpage" | "startat"
                | "total" | "totalcount" | "totalpages",
                _,
            ) => Meaning::Unclear,
            _ => continue,
        };
        if found.len() < MOST_FACTS {
            let path = format!("{prefix}{key}");
            found.push(Fact {
                path,
                value,
                meaning,
            });
        }
    }
}

/// `name` is folded.
pub(crate) fn names_next(name: &str) -> bool {
    let rest = name.trim_start_matches("odata").strip_prefix("next");
    let rest = rest.map(|rest| rest.trim_start_matches("page"));
    matches!(
        rest,
        Some("" | "cursor" | "token" | "marker" | "offset" | "link" | "url" | "uri" | "href")
    )
}
