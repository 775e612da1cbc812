use std::{borrow::Cow, collections::HashSet};

use super::scan::unquoted;
use super::scan::{DEEPEST, Scanner};

/// Up to this many keys, comparing each with the others is quicker than hashing them.
pub(super) const FEW_KEYS: usize = 16;

/// An object's keys, decoded, each with the text of its value. Duplicates are kept.
pub(crate) type Members<'a> = Vec<(Cow<'a, str>, &'a str)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl Type {
    /// The kind of a valid JSON text with no leading white space.
    pub(crate) fn of(text: &str) -> Self {
        match text.as_bytes().first() {
            Some(b'{') => Self::Object,
            Some(b'[') => Self::Array,
            Some(b'"') => Self::String,
            Some(b't' | b'f') => Self::Boolean,
            Some(b'n') | None => Self::Null,
            Some(_) => Self::Number,
        }
    }
}

/// The value in `text` without the white space around it, if `text` is JSON.
pub(crate) fn trimmed(text: &str) -> Option<&str> {
    Scanner::new(text).whole(|scanner, at| scanner.value(at, DEEPEST))
}

pub(crate) fn members(text: &str) -> Option<Members<'_>> {
    let [members] = members_along(text, &[]);
    members
}

/// The members of an object, and then of each object on `path` below it, from one pass over the text.
pub(crate) fn members_along<'a, const N: usize>(
    text: &'a str,
    path: &[&str],
) -> [Option<Members<'a>>; N] {
    let mut found = [const { None }; N];
    let whole =
        Scanner::new(text).whole(|scanner, at| descend(scanner, text, at, path, &mut found));
    whole.map_or([const { None }; N], |_| found)
}

fn descend<'a>(
    scanner: &mut Scanner<'a>,
    text: &'a str,
    at: usize,
    path: &[&str],
    found: &mut [Option<Members<'a>>],
) -> Option<usize> {
    let mut members = Vec::with_capacity(4);
    let end = scanner.list(at, *b"{}", |scanner, key| {
        let key_end = scanner.string(key)?;
        let (key, start) = (
            scanner.content(key..key_end)?,
            scanner.after_colon(key_end)?,
        );
        let is_on_path = path.first().is_some_and(|next| *next == key);
        let end = is_on_path.then(|| descend(scanner, text, start, &path[1..], &mut found[1..]));
        let end = end.flatten().or_else(|| scanner.value(start, DEEPEST))?;
        members.push((key, text.get(start..end)?));
        Some(end)
    })?;
    found[0] = Some(members);
    Some(end)
}

pub(crate) fn member<'a>(members: &Members<'a>, key: &str) -> Option<&'a str> {
    members
        .iter()
        .find(|(name, _)| name == key)
        .map(|(_, value)| *value)
}

/// The first key of an object that passes a test.
pub(crate) fn find_key(text: &str, is_wanted: impl Fn(&str) -> bool) -> Option<Cow<'_, str>> {
    let mut found = None;
    Scanner::new(text).object(0, DEEPEST, |key, _| {
        found = unquoted(text.get(key)?).filter(|key| is_wanted(key));
        found.is_none().then_some(())
    });
    found
}

pub(crate) fn elements(text: &str) -> Option<Vec<&str>> {
    first_elements(text, usize::MAX)
}

pub(crate) fn first_elements(text: &str, count: usize) -> Option<Vec<&str>> {
    let mut elements = Vec::new();
    each_element(text, |element| {
        if elements.len() < count {
            elements.push(element);
        }
    })?;
    Some(elements)
}

/// The element of an array that has exactly one. `text` is JSON with no white space between its tokens.
pub(crate) fn sole_element(text: &str) -> Option<&str> {
    let end = Scanner::new(text).value(1, DEEPEST)?;
    (end + 1 == text.len()).then(|| &text[1..end])
}

/// Visits the elements of an array, and keeps none of them.
pub(crate) fn each_element<'a>(text: &'a str, mut visit: impl FnMut(&'a str)) -> Option<()> {
    let visit = |element| visit(&text[element]);
    let array = Scanner::new(text).whole(|scanner, at| scanner.array(at, DEEPEST, visit));
    array.map(drop)
}

/// The content of a JSON string.
pub(crate) fn string(text: &str) -> Option<Cow<'_, str>> {
    let mut scanner = Scanner::new(text);
    let string = scanner.whole(Scanner::string)?;
    let start = scanner.space(0);
    scanner.content(start..start + string.len())
}

pub(crate) fn duplicate_key<'m>(members: &'m Members<'_>) -> Option<&'m str> {
    let mut keys = members.iter().map(|(key, _)| &**key).enumerate();
    let repeated = if members.len() <= FEW_KEYS {
        keys.find(|&(index, key)| members[..index].iter().any(|(earlier, _)| earlier == key))
    } else {
        let mut seen = HashSet::new();
        keys.find(|&(_, key)| !seen.insert(key))
    };
    repeated.map(|(_, key)| key)
}
