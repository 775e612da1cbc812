//! What an answer's fields and headers say about its next page and its total.

use http::{
    HeaderMap,
    header::{CONTENT_RANGE, LINK},
};

use super::answer::{Answer, Fact, folded, is_blank};
use crate::{
    execute::result::next_page::{in_link, names_next},
    json::{self, Type},
    operation::Paging,
};

const TOTALS: [&str; 17] = [
    "filteredcount",
    "hydratotalitems",
    "nbhits",
    "numfound",
    "odatacount",
    "paginationcount",
    "total",
    "totalcount",
    "totalelements",
    "totalentries",
    "totalhits",
    "totalitems",
    "totalrecords",
    "totalresults",
    "totalrows",
    "totalsize",
    "wptotal",
];
const PAGE_COUNTS: [&str; 7] = [
    "lastpage",
    "nbpages",
    "numpages",
    "pagecount",
    "pages",
    "totalpages",
    "wptotalpages",
];
const MORE: [&str; 8] = [
    "hasmore",
    "hasmoreitems",
    "hasmoreresults",
    "hasnext",
    "hasnextpage",
    "istruncated",
    "more",
    "truncated",
];
const LAST: [&str; 5] = ["endofstream", "islast", "islastpage", "last", "lastpage"];
/// These are never the token that was sent.
const TOKENS: [&str; 7] = [
    "continuation",
    "continuationtoken",
    "continue",
    "endcursor",
    "lastevaluatedkey",
    "mscontinuation",
    "resumptiontoken",
];
/// These may be the next page's token, or repeat this page's.
const ECHOES: [&str; 10] = [
    "after",
    "aftercursor",
    "bookmark",
    "cursor",
    "marker",
    "offset",
    "pagetoken",
    "paginationtoken",
    "scrollid",
    "skiptoken",
];

#[derive(Default)]
pub(super) struct Signs {
    pub(super) address: Option<String>,
    /// The likeliest comes first.
    pub(super) tokens: Vec<Token>,
    pub(super) has_more: Option<bool>,
    /// The field that would lead to a next page is there, and empty.
    pub(super) has_empty_next: bool,
    /// The server says that it has not looked at everything.
    pub(super) is_incomplete: bool,
    pub(super) total: Option<u64>,
    /// A `count`, which in some APIs is the total and in others is about this page.
    pub(super) count: Option<u64>,
    pub(super) pages: Option<u64>,
}

pub(super) struct Token {
    /// Its folded name, without `next`.
    pub(super) name: String,
    /// JSON text.
    pub(super) value: String,
    pub(super) may_be_echo: bool,
}

impl Signs {
    pub(super) fn read(
        answer: &Answer<'_>,
        headers: &HeaderMap,
        described: Option<&Paging>,
    ) -> Self {
        let mut signs = Self {
            address: in_link(headers).map(String::from),
            ..Self::default()
        };
        let texts = || {
            headers
                .iter()
                .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?.trim())))
        };
        for (name, text) in
            texts().filter(|(name, _)| !name.starts_with("content-") && *name != "date")
        {
            let is_plain = text.parse::<u32>().is_ok() || matches!(text, "true" | "false");
            let name = folded(name.trim_start_matches("x-"));
            let name = name
                .strip_prefix("pagination")
                .filter(|rest| *rest != "count")
                .unwrap_or(&name);
            signs.note(
                name,
                "",
                &if is_plain {
                    text.to_owned()
                } else {
                    json::quote(text)
                },
            );
        }
        // Links to other pages, with none to a next one, mark the last.
        let mut links = headers
            .get_all(LINK)
            .iter()
            .filter_map(|value| value.to_str().ok());
        signs.has_empty_next |= links.any(|links| {
            ["\"first\"", "\"last\"", "\"prev"]
                .iter()
                .any(|relation| links.contains(relation))
        });
        let range = headers
            .get(CONTENT_RANGE)
            .and_then(|value| value.to_str().ok())
            .filter(|range| !range.starts_with("bytes"));
        signs.total = signs
            .total
            .or_else(|| range?.rsplit('/').next()?.parse().ok());
        answer.about_list().for_each(|fact| signs.note_fact(fact));

        let at = |place: &Option<String>| {
            let place = place.as_deref()?;
            let field = answer
                .facts
                .iter()
                .find(|fact| fact.path.join(".") == place)
                .map(|fact| fact.value.to_owned());
            field.or_else(|| {
                texts()
                    .find(|(name, _)| name.eq_ignore_ascii_case(place))
                    .map(|(_, text)| json::quote(text))
            })
        };
        if let Some(paging) = described.filter(|paging| paging.next.is_some()) {
            (signs.address, signs.tokens) = (None, Vec::new());
            signs.note("next", "", at(&paging.next).as_deref().unwrap_or("null"));
        }
        if let Some(paging) = described.filter(|paging| paging.total.is_some()) {
            signs.total = at(&paging.total).and_then(|text| number(&text));
        }
        signs.tokens.sort_by_key(|token| token.may_be_echo);
        signs
    }

    fn note_fact(&mut self, fact: &Fact<'_>) {
        let member = |object: &str, keys: &[&str]| {
            let members = json::members(object)?;
            keys.iter()
                .find_map(|key| json::member(&members, key))
                .map(String::from)
        };
        match (Type::of(fact.value), &*fact.name) {
            (Type::Array, name) if name.ends_with("links") || name == "link" => {
                let is_next = |link: &&str| {
                    member(link, &["rel", "relation"]).as_deref() == Some(r#""next""#)
                };
                let next = json::elements(fact.value)
                    .into_iter()
                    .flatten()
                    .find(is_next);
                next.and_then(|link| member(link, &["href", "url"]))
                    .into_iter()
                    .for_each(|address| self.note("next", "", &address));
            }
            // Elasticsearch stops counting, and then says that its total is a lower bound.
            (Type::Object, "total") if !fact.value.contains("gte") => {
                self.total = member(fact.value, &["value"]).and_then(|text| number(&text))
            }
            (Type::Object, "lastevaluatedkey") => self.note("continuation", "", fact.value),
            (Type::Object | Type::Array, _) => {}
            (_, name) => self.note(name, &fact.parent, fact.value),
        }
    }

    /// `name` and `parent` are folded, and `value` is JSON text.
    fn note(&mut self, name: &str, parent: &str, value: &str) {
        let flag = value.parse::<bool>().ok();
        let is_inside_next =
            names_next(parent) && !matches!(name, "limit" | "title" | "method" | "type" | "size");
        let is_next = names_next(name)
            || is_inside_next
            || TOKENS.contains(&name)
            || matches!(
                name,
                "hydranext"
                    | "nextpagenumber"
                    | "nextcontinuationtoken"
                    | "nextrecordsurl"
                    | "nextpagestart"
            );
        match (name, flag) {
            (_, Some(more)) if MORE.contains(&name) => {
                self.has_more = self
                    .has_more
                    .max(Some(more).filter(|more| *more || name != "truncated"))
            }
            (_, Some(last)) if LAST.contains(&name) => {
                self.has_more = self.has_more.max(Some(!last))
            }
            ("incompleteresults" | "incompletesearch" | "timedout", Some(is_incomplete)) => {
                self.is_incomplete |= is_incomplete
            }
            // In OData, the lack of a link is the end.
            ("odatacontext", _) => self.has_empty_next = true,
            (_, Some(true)) if is_next => self.has_more = Some(true),
            _ if is_next && (is_blank(value) || matches!(value, "0" | "-1")) => {
                self.has_empty_next = true
            }
            _ if is_blank(value) => {}
            _ if is_next || ECHOES.contains(&name) => match json::string(value) {
                Some(text) if is_next && is_address(&text) => {
                    self.address = self.address.take().or(Some(text.into_owned()))
                }
                _ => self.tokens.push(Token {
                    name: name.trim_start_matches("next").into(),
                    value: value.into(),
                    may_be_echo: !is_next,
                }),
            },
            _ if TOTALS.contains(&name) => {
                self.total = self.total.into_iter().chain(number(value)).min()
            }
            _ if PAGE_COUNTS.contains(&name) => self.pages = number(value),
            ("count", _) => self.count = number(value),
            _ => {}
        }
    }
}

/// A token in base64 may begin with a slash too, but it has no question mark.
fn is_address(text: &str) -> bool {
    text.starts_with("http://")
        || text.starts_with("https://")
        || text
            .split_once('?')
            .is_some_and(|(_, query)| query.contains('='))
}

pub(super) fn number(value: &str) -> Option<u64> {
    json::as_integer(value.trim_matches('"'))?.parse().ok()
}
