//! Notices the items and pages that have been read before.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use crate::{
    json::{self, Members, Type},
    operation::Paging,
};

/// What a page has of the earlier ones.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeats {
    None,
    /// It is the first page again.
    FirstPage,
    Page,
    /// Only its first item is old, and that ended the page before.
    LastItem,
    Items,
}

/// The hashes of the items so far: of their ids, or else of their text.
#[derive(Default)]
pub(super) struct Seen {
    items: HashSet<u64>,
    pages: Vec<u64>,
    first_item: Option<u64>,
    last_item: Option<u64>,
}

pub(super) struct Comparison {
    pub(super) kind: Repeats,
    items: Vec<u64>,
}

impl Seen {
    pub(super) fn compare(&self, texts: &[&str], ids: Option<&[&str]>) -> Comparison {
        let items: Vec<_> = ids.unwrap_or(texts).iter().map(hash).collect();
        let (page, first) = (hash(&items), items.first().copied());
        let old = items
            .iter()
            .filter(|item| self.items.contains(item))
            .count();
        let kind = match old {
            0 => Repeats::None,
            1 if first == self.last_item && self.pages.first() != Some(&page) => Repeats::LastItem,
            _ if self.pages.first() == Some(&page)
                || (ids.is_some() && first == self.first_item) =>
            {
                Repeats::FirstPage
            }
            _ if self.pages.contains(&page) => Repeats::Page,
            _ => Repeats::Items,
        };
        Comparison { kind, items }
    }

    pub(super) fn add(&mut self, Comparison { items, .. }: Comparison) {
        self.pages.extend((!items.is_empty()).then(|| hash(&items)));
        self.first_item = self.first_item.or(items.first().copied());
        self.last_item = items.last().copied().or(self.last_item);
        self.items.extend(items);
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The JSON text of each item's id, if they all have one and no two have the same.
pub(super) fn ids<'a>(items: &[Members<'a>], described: Option<&Paging>) -> Option<Vec<&'a str>> {
    let usual = ["id", "Id", "ID", "_id", "uuid", "sid", "gid"];
    let key = match described.and_then(|paging| paging.id.as_deref()) {
        Some(key) => key,
        None => usual.into_iter().find(|key| {
            items
                .first()
                .is_some_and(|first| json::member(first, key).is_some())
        })?,
    };
    let id = |item| {
        json::member(item, key).filter(|id| matches!(Type::of(id), Type::Number | Type::String))
    };
    let ids: Vec<_> = items.iter().map(id).collect::<Option<_>>()?;
    (ids.iter().collect::<HashSet<_>>().len() == ids.len()).then_some(ids)
}
