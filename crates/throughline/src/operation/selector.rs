//! Chooses operations, both those that are published and those that a rule covers.

use std::{collections::BTreeSet, fmt};

use http::Method;

use super::{Effect, Entry, PathPattern, pattern::fits};

/// How many tags, ids or paths a message offers in place of one that matches nothing.
const MOST_SUGGESTIONS: usize = 20;

/// What a selector can know of an operation.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) api: Option<&'a str>,
    pub(crate) method: &'a Method,
    pub(crate) entry: &'a Entry,
    /// It is known once the options that do not depend on it have been merged.
    pub(crate) effect: Option<Effect>,
}

/// A server may take `/Admin` and `//admin` for `/admin`, or it may not. Each part of a selector takes
/// the reading with which less is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reading {
    /// For what is published, and for what is exempt from a rule.
    AsWritten,
    /// For what is kept from being published, and for what a rule covers.
    AnySpelling,
}

impl Reading {
    fn opposite(self) -> Self {
        match self {
            Self::AsWritten => Self::AnySpelling,
            Self::AnySpelling => Self::AsWritten,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Criterion {
    All,
    Api(String),
    Marked,
    Tag(String),
    Operation(String),
    Path(PathPattern),
    Method(Method),
    Writes(bool),
    Destroys(bool),
}

impl Criterion {
    pub(crate) fn matches(&self, subject: Subject<'_>, reading: Reading) -> bool {
        let entry = subject.entry;
        let has_effect = |is_meant: fn(Effect) -> bool, wanted: bool| {
            subject
                .effect
                .is_some_and(|effect| is_meant(effect) == wanted)
        };
        match self {
            Self::All => true,
            Self::Api(name) => subject.api == Some(name),
            Self::Marked => entry.is_marked,
            Self::Tag(tag) => entry.tags.contains(tag),
            Self::Method(method) => subject.method == method,
            Self::Writes(wanted) => has_effect(|effect| effect != Effect::Reads, *wanted),
            Self::Destroys(wanted) => has_effect(|effect| effect == Effect::Destroys, *wanted),
            Self::Path(pattern) => pattern.is_at_or_above(&entry.path, reading),
            Self::Operation(key) => {
                // With a name of its own choosing, a document's tool must not pose as one that is let through.
                let claimed = entry.names_in_document.iter();
                let claimed = claimed.filter(|_| reading == Reading::AnySpelling);
                let mut names = entry.id.iter().chain(&entry.names).chain(claimed);
                names.any(|name| fits(key, name))
                    || key.split_once(' ').is_some_and(|(verb, path)| {
                        verb.eq_ignore_ascii_case(subject.method.as_str())
                            && PathPattern::new(path).is_at(&entry.path, reading)
                    })
            }
        }
    }

    /// Fails if it matches none of them, since that is most likely a typing mistake. `noun` says what
    /// they are.
    pub(crate) fn check(
        &self,
        subjects: &[Subject<'_>],
        reading: Reading,
        noun: &str,
    ) -> Result<(), String> {
        if subjects
            .iter()
            .any(|subject| self.matches(*subject, reading))
        {
            return Ok(());
        }
        let entries = subjects.iter().map(|subject| subject.entry);
        let known: BTreeSet<_> = match self {
            Self::Tag(_) => entries.flat_map(|entry| &entry.tags).collect(),
            Self::Operation(_) => entries
                .filter_map(|entry| entry.id.as_ref().or(entry.names.first()))
                .collect(),
            Self::Path(_) => entries.map(|entry| &entry.path).collect(),
            _ => BTreeSet::new(),
        };
        let mut known: Vec<_> = known.into_iter().map(String::as_str).collect();
        if let Self::Tag(text) | Self::Operation(text) = self {
            known.sort_by_cached_key(|name| strsim::osa_distance(name, text));
        }
        let shown = known[..known.len().min(MOST_SUGGESTIONS)].join(", ");
        let hint = match known.len().saturating_sub(MOST_SUGGESTIONS) {
            _ if known.is_empty() => String::new(),
            0 => format!(" (there are {shown})"),
            more => format!(" (there are {shown} and {more} more)"),
        };
        let has_document = subjects.iter().any(|subject| subject.entry.is_in_document);
        let spelling = match self {
            Self::Path(_) if has_document => ". Paths are the document's own, with no base path",
            _ => "",
        };
        Err(format!("{self} matches no {noun}{hint}{spelling}"))
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("the selection"),
            Self::Api(name) => write!(f, "the API `{name}`"),
            Self::Marked => f.write_str("the selection by `x-mcp`"),
            Self::Tag(tag) => write!(f, "the tag `{tag}`"),
            Self::Operation(key) => write!(f, "the operation `{key}`"),
            Self::Path(pattern) => write!(f, "the path `{pattern}`"),
            Self::Method(method) => write!(f, "the method {method}"),
            Self::Writes(wanted) => write!(f, "`writes = {wanted}`"),
            Self::Destroys(wanted) => write!(f, "`destroys = {wanted}`"),
        }
    }
}

/// An operation must match one criterion of each list that has any, every one of `effects`, and none
/// of `removed`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selector {
    pub(crate) apis: Vec<Criterion>,
    pub(crate) added: Vec<Criterion>,
    pub(crate) methods: Vec<Criterion>,
    pub(crate) effects: Vec<Criterion>,
    pub(crate) removed: Vec<Criterion>,
}

impl Selector {
    /// `reading` is that of `added`. `removed` has the other one.
    pub(crate) fn covers(&self, subject: Subject<'_>, reading: Reading) -> bool {
        allows(&self.added, subject, reading) && self.leaves_room_for(subject, reading)
    }

    /// Whether it would cover the operation if `added` had that.
    pub(crate) fn leaves_room_for(&self, subject: Subject<'_>, reading: Reading) -> bool {
        self.is_about_api_of(subject)
            && allows(&self.methods, subject, reading)
            && self.effects.iter().all(|one| one.matches(subject, reading))
            && self.exclusion_of(subject, reading).is_none()
    }

    pub(crate) fn exclusion_of(
        &self,
        subject: Subject<'_>,
        reading: Reading,
    ) -> Option<&Criterion> {
        self.removed
            .iter()
            .find(|one| one.matches(subject, reading.opposite()))
    }

    pub(crate) fn is_about_api_of(&self, subject: Subject<'_>) -> bool {
        allows(&self.apis, subject, Reading::AsWritten)
    }
}

fn allows(criteria: &[Criterion], subject: Subject<'_>, reading: Reading) -> bool {
    criteria.is_empty() || criteria.iter().any(|one| one.matches(subject, reading))
}
