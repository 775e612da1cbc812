//! Finds tools by words, by group and by a misspelt name. Every function is given the tools that one
//! caller may see, in the catalogue's order, and no other tool affects its answer.

use std::{cmp::Reverse, collections::BTreeMap, ptr};

use super::{
    Catalogue, Tool,
    ranking::{Index, Searchable},
};
use crate::plan::Field;

pub(super) fn index(tools: &[Tool]) -> Index {
    Index::new(tools.iter().map(|tool| {
        let (listing, fields) = (&tool.listing, tool.plan.request.fields.iter());
        Searchable {
            name: tool.name(),
            title: listing.title.as_deref().unwrap_or_default(),
            description: &listing.description,
            method: tool.method(),
            is_read_only: listing.is_read_only,
            route: tool.route(),
            tags: &listing.entry.tags,
            arguments: fields.filter_map(Field::argument).collect(),
            keywords: &listing.keywords,
        }
    }))
}

impl Catalogue {
    /// The tools that fit a query, best first.
    pub(crate) fn search(&self, query: &str, visible: &[&Tool]) -> Vec<&Tool> {
        let mut visible = visible.iter().peekable();
        let is_visible = |tool: &Tool| visible.next_if(|next| ptr::eq(**next, tool)).is_some();
        let is_visible: Vec<_> = self.tools.iter().map(is_visible).collect();
        let ranked = self
            .index
            .iter()
            .flat_map(|index| index.rank(query, &is_visible));
        ranked.map(|position| &self.tools[position]).collect()
    }

    /// Up to three names that are spelt like this one, or that mean the same.
    pub(crate) fn nearest<'a>(&'a self, name: &str, visible: &[&'a Tool]) -> Vec<&'a str> {
        let wanted = letter_pairs(name);
        let likeness = |tool: &&'a Tool| {
            let pairs = letter_pairs(tool.name());
            let shared = pairs
                .iter()
                .filter(|pair| wanted.binary_search(pair).is_ok());
            let percent = 200 * shared.count() / (pairs.len() + wanted.len()).max(1);
            (percent >= 50).then_some((Reverse(percent), tool.name()))
        };
        let mut alike: Vec<_> = visible.iter().filter_map(likeness).collect();
        alike.sort_unstable();
        let mut names: Vec<_> = alike.into_iter().take(2).map(|(_, name)| name).collect();
        for tool in self.search(name, visible).into_iter().take(3) {
            if names.len() < 3 && !names.contains(&tool.name()) {
                names.push(tool.name());
            }
        }
        names
    }
}

fn letter_pairs(name: &str) -> Vec<[u8; 2]> {
    let letters = name.bytes().filter(u8::is_ascii_alphanumeric);
    let letters: Vec<_> = letters.map(|letter| letter.to_ascii_lowercase()).collect();
    let mut pairs: Vec<_> = letters.windows(2).map(|two| [two[0], two[1]]).collect();
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}

impl Tool {
    /// Its tags and its API. A tool with no tag is grouped by the first word of its route that names a
    /// subject.
    pub(crate) fn groups(&self) -> impl Iterator<Item = &str> {
        let is_subject = |segment: &&str| {
            let is_version = segment
                .trim_start_matches('v')
                .starts_with(char::is_numeric);
            !is_version && !matches!(*segment, "" | "api" | "apis") && !segment.contains('{')
        };
        let subject = || self.route().split('/').find(is_subject).unwrap_or("other");
        let own = self.tags();
        let own = own.chain(self.listing.entry.tags.is_empty().then(subject));
        let api = self.api();
        own.filter(move |group| Some(*group) != api).chain(api)
    }
}

/// The groups with their numbers of tools, largest first, as `issue (64), user (12)`.
pub(crate) fn group_counts(visible: &[&Tool], most_bytes: usize) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for group in visible.iter().flat_map(|tool| tool.groups()) {
        *counts.entry(group).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    let (total, mut room) = (counts.len(), Some(most_bytes));
    let entries = counts
        .iter()
        .map(|(group, count)| format!("{group} ({count})"));
    let fits = |entry: &String| {
        room = room.and_then(|room| room.checked_sub(crate::json::quote(entry).len()));
        room.is_some()
    };
    let mut entries: Vec<_> = entries.take_while(fits).collect();
    if entries.len() < total {
        entries.push(format!("and {} more", total - entries.len()));
    }
    entries.join(", ")
}
