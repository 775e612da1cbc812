//! Paths to fields, as `keep`, `drop` and `_fields` write them. A path passes through lists.

use std::collections::BTreeMap;

/// How a path begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// With its first name. It is kept from the root, and dropped at any depth.
    Plain,
    /// With `$.`.
    Root,
    /// With `*.` or `$..`.
    Anywhere,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Path {
    pub(crate) start: Start,
    pub(crate) keys: Vec<String>,
}

impl Path {
    /// Any other notation is refused. It would be taken for a name, and would then hide nothing.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let plain = text.replace("[*]", "").replace("[]", "");
        let starts = [
            ("$..", Start::Anywhere),
            ("*.", Start::Anywhere),
            ("$.", Start::Root),
            ("", Start::Plain),
        ];
        let mut starts = starts.into_iter();
        let (rest, start) = starts
            .find_map(|(sign, start)| Some((plain.strip_prefix(sign)?, start)))
            .unwrap_or((&plain, Start::Plain));
        let is_name = |key: &str| {
            !key.is_empty()
                && key != "$"
                && key == key.trim()
                && !key.contains(['*', '[', ']', ','])
        };
        if rest.starts_with('/') || !rest.split('.').all(is_name) {
            return Err(format!(
                "`{}` is not a path to a field; write names with dots between them, as in `items.title`, which passes through lists by itself",
                super::excerpt(text)
            ));
        }
        let keys = rest.split('.').map(String::from).collect();
        Ok(Self { start, keys })
    }

    /// A path to keep, which always begins at the root.
    pub(crate) fn from_root(text: &str) -> Result<Vec<String>, String> {
        match Self::parse(text)? {
            Self {
                start: Start::Anywhere,
                ..
            } => Err(format!(
                "`{}` has a wildcard, which only `drop` takes; write the path from the root, as in `items.title`",
                super::excerpt(text)
            )),
            path => Ok(path.keys),
        }
    }

    pub(crate) fn to_drop(text: &str) -> Result<Self, String> {
        let path = Self::parse(text)?;
        let mut parents = path.keys.iter().rev().skip(1);
        match parents.any(|key| key.bytes().all(|byte| byte.is_ascii_digit())) {
            true => Err(format!(
                "`{text}` names a position in a list; leave the number out, and the field is dropped from every item"
            )),
            false => Ok(path),
        }
    }
}

/// Paths to keep, as a tree. A node with no children stands for the whole value.
#[derive(Clone, Debug, Default)]
pub(crate) struct Paths(pub(crate) BTreeMap<String, Paths>);

impl Paths {
    pub(crate) fn parse(texts: &[String]) -> Result<Self, String> {
        let paths = texts.iter().map(|text| Path::from_root(text));
        let paths: Vec<_> = paths.collect::<Result<_, _>>()?;
        let mut root = Self::default();
        for path in &paths {
            let covers = |other: &Vec<String>| other.len() < path.len() && path.starts_with(other);
            if !paths.iter().any(covers) {
                (path.iter()).fold(&mut root, |node, key| {
                    node.0.entry(key.clone()).or_default()
                });
            }
        }
        Ok(root)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The paths, as an author writes them.
    pub(crate) fn dotted(&self) -> Vec<String> {
        let under = |(key, rest): (&String, &Self)| match rest.dotted() {
            none if none.is_empty() => vec![key.clone()],
            tails => tails.iter().map(|tail| format!("{key}.{tail}")).collect(),
        };
        self.0.iter().flat_map(under).collect()
    }

    /// Whether any of the field at this path stays.
    pub(crate) fn keeps<'k>(&self, mut path: impl Iterator<Item = &'k str>) -> bool {
        match path.next().filter(|_| !self.is_empty()) {
            Some(key) => self.0.get(key).is_some_and(|rest| rest.keeps(path)),
            None => true,
        }
    }

    /// Whether these paths keep nothing that `other` does not.
    pub(crate) fn is_within(&self, other: &Self) -> bool {
        let is_in_other = |(key, rest): (&String, &Self)| {
            other.0.get(key).is_some_and(|other| rest.is_within(other))
        };
        other.is_empty() || (!self.is_empty() && self.0.iter().all(is_in_other))
    }
}
