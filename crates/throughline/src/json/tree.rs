//! An index of a JSON text, for walking to any depth without reading the same bytes at each level.

use std::{
    borrow::Cow,
    collections::HashSet,
    hash::{BuildHasher, RandomState},
    iter,
};

use super::{
    read::{FEW_KEYS, Type},
    scan::unquoted,
    scan::{DEEPEST, Scanner},
};

pub(crate) struct Tree<'a> {
    text: &'a str,
    /// Every key and value, in the order of the text.
    spans: Vec<Span>,
}

/// A value can take as little as two bytes of text, so `u32` is used to keep the index small.
#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    end: u32,
    /// The index of the first span that is not inside this one.
    next: u32,
}

impl<'a> Tree<'a> {
    /// Gives nothing if the text is not JSON, or is longer than 4 GiB.
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        u32::try_from(text.len()).ok()?;
        let mut spans = Vec::new();
        Scanner::new(text).whole(|scanner, at| record(scanner, at, DEEPEST, &mut spans))?;
        Some(Self { text, spans })
    }

    pub(crate) fn root(&self) -> Node<'_> {
        Node {
            tree: self,
            index: 0,
        }
    }
}

fn record(
    scanner: &mut Scanner<'_>,
    at: usize,
    depth: usize,
    spans: &mut Vec<Span>,
) -> Option<usize> {
    let index = spans.len();
    spans.push(Span::default());
    let end = scanner.scalar_or(at, |scanner| {
        let depth = depth.checked_sub(1)?;
        if scanner.after(b'[', at).is_some() {
            return scanner.list(at, *b"[]", |scanner, at| record(scanner, at, depth, spans));
        }
        scanner.list(at, *b"{}", |scanner, key| {
            scanner.after(b'"', key)?;
            let key_end = record(scanner, key, depth, spans)?;
            let value = scanner.after_colon(key_end)?;
            record(scanner, value, depth, spans)
        })
    })?;
    spans[index] = Span {
        start: at as u32,
        end: end as u32,
        next: spans.len() as u32,
    };
    Some(end)
}

/// One key or value of a [`Tree`].
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    tree: &'a Tree<'a>,
    index: u32,
}

impl<'a> Node<'a> {
    fn span(self) -> Span {
        self.tree.spans[self.index as usize]
    }

    pub(crate) fn text(self) -> &'a str {
        let Span { start, end, .. } = self.span();
        &self.tree.text[start as usize..end as usize]
    }

    pub(crate) fn kind(self) -> Type {
        Type::of(self.text())
    }

    /// The content of a string, if this is one and it is valid Unicode.
    pub(crate) fn string(self) -> Option<Cow<'a, str>> {
        unquoted(Some(self.text()).filter(|text| text.starts_with('"'))?)
    }

    /// The elements of an array. For an object, it gives keys and values in turn.
    pub(crate) fn elements(self) -> impl Iterator<Item = Self> {
        let (mut index, end) = (self.index + 1, self.span().next);
        iter::from_fn(move || {
            let child = (index < end).then_some(Self { index, ..self })?;
            index = child.span().next;
            Some(child)
        })
    }

    /// The keys and values of an object.
    pub(crate) fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.elements();
        iter::from_fn(move || children.next().zip(children.next()))
    }

    /// A key that an object has more than once.
    pub(crate) fn duplicate_key(self) -> Option<Cow<'a, str>> {
        let count = self.members().count();
        let keys = || self.members().filter_map(|(key, _)| key.string());
        if count <= FEW_KEYS {
            let keys: Vec<_> = keys().collect();
            let index = (1..keys.len()).find(|&index| keys[..index].contains(&keys[index]))?;
            return Some(keys[index].clone());
        }
        // A table of all keys would outgrow the processor's cache, so only their hashes are sorted.
        let hasher = RandomState::new();
        let mut hashes: Vec<_> = keys().map(|key| hasher.hash_one(key)).collect();
        hashes.sort_unstable();
        if hashes.windows(2).all(|pair| pair[0] != pair[1]) {
            return None;
        }
        let mut seen = HashSet::new();
        keys().find_map(|key| seen.replace(key))
    }
}
