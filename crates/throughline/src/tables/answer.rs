//! Finds the items of an answer. It may be a list, an envelope around one, or a single record.

use crate::{
    execute::result::next_page::names_next,
    json::{self, Members, Type},
};

const DEEPEST: usize = 3;

/// The usual names of the list in an envelope, folded.
const LISTS: [&str; 18] = [
    "collection",
    "content",
    "data",
    "docs",
    "documents",
    "edges",
    "elements",
    "entries",
    "hits",
    "items",
    "list",
    "nodes",
    "objects",
    "records",
    "results",
    "rows",
    "value",
    "values",
];
/// What an envelope has beside its list, apart from what is about pages.
const WRAPPING: [&str; 22] = [
    "apiversion",
    "code",
    "empty",
    "error",
    "errors",
    "etag",
    "href",
    "kind",
    "object",
    "odatacontext",
    "ok",
    "requestid",
    "schemas",
    "self",
    "sort",
    "success",
    "took",
    "type",
    "uri",
    "url",
    "warning",
    "warnings",
];
const ABOUT_PAGES: [&str; 19] = [
    "aggregations",
    "continu",
    "count",
    "cursor",
    "facet",
    "first",
    "included",
    "last",
    "limit",
    "links",
    "meta",
    "more",
    "next",
    "offset",
    "pag",
    "prev",
    "size",
    "start",
    "total",
];

pub(crate) struct Answer<'a> {
    /// The JSON text of each item, or of the one record.
    pub(crate) items: Vec<&'a str>,
    pub(crate) form: Form,
    /// The other fields, as far as they may be about the list.
    pub(super) facts: Vec<Fact<'a>>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Form {
    /// The keys that lead to the list. There are none if the answer is the list.
    List(Vec<String>),
    /// An envelope that leaves its list out when that is empty.
    NoList,
    Record,
}

pub(super) struct Fact<'a> {
    pub(super) path: Vec<String>,
    /// Its key and that of the object that has it, folded.
    pub(super) name: String,
    pub(super) parent: String,
    pub(super) value: &'a str,
    /// The fields beside it show that it belongs to a record.
    is_in_record: bool,
}

/// What is known before an answer is read.
#[derive(Clone, Copy)]
pub(crate) struct Expected<'a> {
    /// Where the list is, if an earlier page or an option has told.
    pub(crate) list: Option<&'a [String]>,
    pub(crate) is_paged: bool,
    pub(crate) route: &'a str,
}

impl<'a> Answer<'a> {
    pub(crate) fn read(text: &'a str, expected: Expected<'_>) -> Result<Self, String> {
        let text = text.trim_ascii();
        let plain = |items, form| Self {
            items,
            form,
            facts: Vec::new(),
        };
        let not_json =
            || "its answer is not JSON, so it has no rows; call the tool by itself".to_owned();
        match Type::of(text) {
            Type::Array => {
                return Ok(plain(
                    json::elements(text).ok_or_else(not_json)?,
                    Form::List(Vec::new()),
                ));
            }
            Type::Object => {}
            _ if text.is_empty() || text == "null" => return Ok(plain(Vec::new(), Form::NoList)),
            _ => {
                return Ok(plain(
                    vec![json::trimmed(text).ok_or_else(not_json)?],
                    Form::Record,
                ));
            }
        }
        let mut facts = Vec::new();
        add_facts(
            &json::members(text).ok_or_else(not_json)?,
            &[],
            false,
            &mut facts,
        );
        let list = match expected.list {
            Some([]) => return Ok(plain(vec![text], Form::Record)),
            Some(path) => facts
                .iter()
                .find(|fact| fact.path == path && (fact.value == "null" || is_list(fact))),
            None => choose(&facts, expected)?,
        };
        let is_failure = |fact: &&Fact<'_>| {
            fact.path.len() == 1
                && matches!(&*fact.name, "error" | "errors")
                && !is_blank(fact.value)
        };
        let is_record = facts
            .iter()
            .any(|fact| fact.path.len() == 1 && is_id(&fact.name));
        if facts
            .iter()
            .filter(is_failure)
            .any(|failure| !is_record && list.is_none_or(|list| list.path != failure.path))
        {
            return Err("its answer reports an error; call the tool by itself to read it".into());
        }
        let (items, form) = match list {
            Some(list) => (
                json::elements(list.value).unwrap_or_default(),
                Form::List(list.path.clone()),
            ),
            None if (expected.is_paged || expected.list.is_some() || facts.is_empty())
                && facts.iter().all(is_wrapping) =>
            {
                (Vec::new(), Form::NoList)
            }
            None => match expected.list {
                Some(path) => return Err(format!("an answer has no list at `{}`", path.join("."))),
                None => return Ok(plain(vec![text], Form::Record)),
            },
        };
        Ok(Self { items, form, facts })
    }

    /// The facts that are about the list, and not about something else that the answer holds.
    pub(super) fn about_list(&self) -> impl Iterator<Item = &Fact<'a>> {
        let list = match &self.form {
            Form::List(path) => &path[..],
            _ => &[],
        };
        self.facts.iter().filter(move |fact| {
            let outer = &fact.path[..fact.path.len() - 1];
            let shared = outer
                .iter()
                .zip(list)
                .take_while(|(own, other)| own == other)
                .count();
            fact.path != list
                && outer[shared..]
                    .iter()
                    .all(|key| is_about_pages(&folded(key)) || key.ends_with("info"))
        })
    }
}

pub(super) fn folded(name: &str) -> String {
    json::folded(name).collect()
}

pub(super) fn is_id(folded: &str) -> bool {
    matches!(folded, "id" | "uuid")
}

pub(super) fn is_blank(value: &str) -> bool {
    matches!(value, "null" | "false" | r#""""# | "[]" | "{}")
}

fn is_list(fact: &Fact<'_>) -> bool {
    Type::of(fact.value) == Type::Array
}

fn is_about_pages(folded: &str) -> bool {
    ABOUT_PAGES.iter().any(|sign| folded.contains(sign))
}

fn is_wrapping(fact: &Fact<'_>) -> bool {
    let outermost = folded(&fact.path[0]);
    let says_success = || matches!(&*folded(fact.value), "ok" | "success" | "200" | "true" | "");
    WRAPPING.contains(&&*outermost)
        || is_about_pages(&outermost)
        || (matches!(&*outermost, "status" | "message" | "msg") && says_success())
}

fn add_facts<'a>(
    members: &Members<'a>,
    outer: &[String],
    is_in_record: bool,
    facts: &mut Vec<Fact<'a>>,
) {
    // A map with a key for each record has no facts worth their cost.
    const MOST_MEMBERS: usize = 64;
    let members = &members[..members.len().min(MOST_MEMBERS)];
    let is_in_record = is_in_record || members.iter().any(|(key, _)| is_id(&folded(key)));
    for (key, value) in members {
        let path = [outer, &[key.to_string()]].concat();
        if path.len() < DEEPEST
            && let Some(inner) = Some(value)
                .filter(|value| Type::of(value) == Type::Object)
                .and_then(|value| json::members(value))
        {
            add_facts(&inner, &path, is_in_record, facts);
        }
        let parent = outer.last().map(|key| folded(key)).unwrap_or_default();
        facts.push(Fact {
            name: folded(key),
            parent,
            path,
            value,
            is_in_record,
        });
    }
}

/// The list that an object is an envelope for, if it is one.
fn choose<'f, 'a>(
    facts: &'f [Fact<'a>],
    expected: Expected<'_>,
) -> Result<Option<&'f Fact<'a>>, String> {
    let resource = folded(
        expected
            .route
            .trim_end_matches('/')
            .trim_end_matches(".json")
            .rsplit('/')
            .next()
            .unwrap_or_default(),
    );
    let is_for_one = expected.route.trim_end_matches('/').ends_with('}');
    let is_named = |fact: &Fact<'_>| {
        LISTS.contains(&&*fact.name)
            || (fact.name == resource && !is_for_one)
            || matches!(&*fact.name, "streamitems" | "hydramember")
    };
    // A list of pages or accounts is a list of records, although its name has a word that is about pages.
    let holds_records = |fact: &Fact<'_>| {
        fact.value[1..].trim_ascii_start().starts_with('{')
            && !["links", "included", "facets", "errors", "sort", "warnings"]
                .iter()
                .any(|name| fact.name.ends_with(name))
    };
    let says_more = facts
        .iter()
        .any(|fact| !fact.is_in_record && names_next(&fact.name) && !is_blank(fact.value));
    let is_paged = expected.is_paged || says_more;
    let lists = facts.iter().filter(|fact| match is_named(fact) {
        true => {
            is_list(fact) || (fact.value == "null" && fact.path.len() == 1 && fact.name != "value")
        }
        false => {
            is_list(fact) && (!is_wrapping(fact) || (fact.path.len() == 1 && holds_records(fact)))
        }
    });
    let mut lists: Vec<_> = lists
        .filter(|fact| !fact.is_in_record || (is_paged && fact.path.len() == 1))
        .collect();
    let rank = |fact: &Fact<'_>| (!is_named(fact), fact.path.len(), fact.name != resource);
    let best = lists.iter().map(|fact| rank(fact)).min();
    lists.retain(|fact| Some(rank(fact)) == best);
    if lists.len() > 1 && lists.iter().any(|fact| holds_records(fact)) {
        lists.retain(|fact| holds_records(fact));
    }
    // The fields that neither wrap the list nor lead to it. A record has such, and an envelope has few.
    let others = |list: &Fact<'_>| {
        let is_beside = |fact: &&Fact<'_>| {
            list.path.starts_with(&fact.path[..fact.path.len() - 1])
                && !list.path.starts_with(&fact.path)
        };
        facts
            .iter()
            .filter(is_beside)
            .filter(|fact| !is_wrapping(fact) && !is_about_pages(&fact.name))
            .count()
    };
    match lists[..] {
        [list]
            if is_paged
                || (is_named(list) && (!is_for_one || others(list) == 0))
                || (others(list) == 0 && !is_for_one) =>
        {
            Ok(Some(list))
        }
        // With no item in any of them, it does not matter which is meant.
        [list, ..]
            if is_paged
                && lists.iter().all(|list| {
                    json::elements(list.value).is_none_or(|items| items.is_empty())
                }) =>
        {
            Ok(Some(list))
        }
        [_, _, ..] if is_paged => {
            let paths = lists
                .iter()
                .map(|list| format!("`{}`", list.path.join(".")));
            Err(format!(
                "its answer has several lists: {}; give the table a `list` that names one",
                json::listed(paths, 300)
            ))
        }
        _ => Ok(None),
    }
}
