//! Runs a JSONPath on a draft, within a number of steps and a deadline.
//!
//! A query such as `$..*..*..*` can take any time and memory, and the engine cannot be stopped. But it sees
//! the draft only through `Queryable`. So each look is counted, and past the limit the draft seems empty.

use std::{cell::Cell, time::Instant};

use jsonpath_rust::{
    parser::{
        model::{JpQuery, Segment, Selector},
        parse_json_path,
    },
    query::{js_path_process, queryable::Queryable},
};
use serde_json::Value;

use super::draft::{Draft, Shape, Step};
use crate::json;

/// The parser recurses, and on deeper brackets it also slows down sharply.
const MOST_BRACKETS: usize = 8;

thread_local! {
    /// How many more values the running query may look at. The trait has no place for such state.
    static STEPS_LEFT: Cell<usize> = const { Cell::new(0) };
    static DEADLINE: Cell<Option<Instant>> = const { Cell::new(None) };
}

pub(super) struct Query {
    /// The start of it, for messages.
    pub(super) text: String,
    parsed: JpQuery,
}

pub(super) struct Match {
    pub(super) steps: Vec<Step>,
    pub(super) value: Draft,
}

impl Query {
    pub(super) fn parse(written: &str) -> Result<Self, String> {
        let (written, text) = (written.trim(), json::start_within(written.trim(), 200));
        let mut depths = written.chars().scan(0_usize, |depth, character| {
            *depth = (*depth + usize::from("([".contains(character)))
                .saturating_sub(")]".contains(character).into());
            Some(*depth)
        });
        if depths.any(|depth| depth > MOST_BRACKETS) {
            return Err(format!(
                "`{text}` nests more than {MOST_BRACKETS} brackets; simplify it"
            ));
        }
        let parsed = parse_json_path(written).map_err(|_| {
            format!("`{text}` is not a JSONPath of RFC 9535; one looks like $.paths['/pets'].get.parameters[?@.name == 'limit'], with any name that is more than letters and digits in brackets")
        })?;
        Ok(Self { text, parsed })
    }

    /// Each value that it selects, once, in the document's order. It is an error if there is none.
    pub(super) fn run(
        &self,
        root: &Draft,
        most_steps: usize,
        deadline: Instant,
    ) -> Result<Vec<Match>, String> {
        STEPS_LEFT.set(most_steps);
        DEADLINE.set(Some(deadline));
        let mut found = js_path_process(&self.parsed, root).map_err(|error| error.to_string())?;
        if STEPS_LEFT.get() == 0 {
            return Err(format!(
                "`{}` takes too long; aim the overlay's actions with fewer `..`, `*` and patterns",
                self.text
            ));
        }
        found.sort_unstable_by(|one, other| one.path.cmp(&other.path));
        found.dedup_by(|one, other| one.path == other.path);
        let matches = found.iter().map(|one| {
            Some(Match {
                steps: steps(&one.path)?,
                value: one.val.clone(),
            })
        });
        let mut matches: Vec<_> = matches
            .collect::<Option<_>>()
            .ok_or("a key of the document cannot be written in a JSONPath")?;
        matches.sort_unstable_by(|one, other| one.steps.cmp(&other.steps));
        if matches.is_empty() {
            return Err(format!(
                "`{}` matches nothing{}",
                self.text,
                self.where_it_ends(root)
            ));
        }
        Ok(matches)
    }

    /// Says which of the plain names at its start is missing.
    fn where_it_ends(&self, root: &Draft) -> String {
        let mut value = root;
        for segment in &self.parsed.segments {
            let (Segment::Selector(Selector::Name(name)), Shape::Object(members)) =
                (segment, &value.shape)
            else {
                break;
            };
            let Some(member) = members.get(name) else {
                let nearest = members
                    .keys()
                    .min_by_key(|key| strsim::osa_distance(key, name));
                return match nearest {
                    Some(_) if members.contains_key("$ref") => format!(
                        ", since there is a `$ref` in place of `{name}`; aim at what that refers to"
                    ),
                    Some(nearest) => format!(
                        ", since there is no `{name}`, and the nearest is `{nearest}`; to add it, update the object that it belongs in"
                    ),
                    None => format!(", since there is no `{name}`"),
                };
            };
            value = member;
        }
        "; correct it, or remove the action".into()
    }
}

/// The engine tells where a value is by a normalized path, such as `$['tags'][0]`.
fn steps(path: &str) -> Option<Vec<Step>> {
    let segments = parse_json_path(path).ok()?.segments.into_iter();
    segments
        .map(|segment| match segment {
            Segment::Selector(Selector::Name(key)) => Some(Step::Key(key)),
            Segment::Selector(Selector::Index(index)) => index.try_into().ok().map(Step::Index),
            _ => None,
        })
        .collect()
}

/// Whether the running query may look at this many more values.
fn may_look(values: usize) -> bool {
    let is_late = DEADLINE
        .get()
        .is_none_or(|deadline| Instant::now() > deadline);
    STEPS_LEFT.set(
        STEPS_LEFT
            .get()
            .saturating_sub(if is_late { usize::MAX } else { values }),
    );
    STEPS_LEFT.get() > 0
}

impl Queryable for Draft {
    fn get(&self, key: &str) -> Option<&Self> {
        match &self.shape {
            Shape::Object(members) => members.get(key).filter(|_| may_look(1)),
            _ => None,
        }
    }

    fn as_array(&self) -> Option<&Vec<Self>> {
        match &self.shape {
            Shape::List(elements) if may_look(elements.len()) => Some(elements),
            _ => None,
        }
    }

    fn as_object(&self) -> Option<Vec<(&str, &Self)>> {
        match &self.shape {
            Shape::Object(members) if may_look(members.len()) => {
                Some(members.iter().map(|(key, value)| (&**key, value)).collect())
            }
            _ => None,
        }
    }

    fn as_str(&self) -> Option<&str> {
        self.plain()?.as_str().filter(|_| may_look(0))
    }

    fn as_i64(&self) -> Option<i64> {
        self.plain()?.as_i64()
    }

    fn as_f64(&self) -> Option<f64> {
        self.plain()?.as_f64()
    }

    fn as_bool(&self) -> Option<bool> {
        self.plain()?.as_bool()
    }

    fn null() -> Self {
        Self::default()
    }
}

impl Default for Draft {
    fn default() -> Self {
        Self::from_shape(Shape::Plain(Default::default()))
    }
}

impl From<Vec<Self>> for Draft {
    fn from(elements: Vec<Self>) -> Self {
        Self::from_shape(Shape::List(elements.into()))
    }
}

macro_rules! from_plain {
    ($($type:ty),*) => {$(
        impl From<$type> for Draft {
            fn from(value: $type) -> Self {
                Self::from_shape(Shape::Plain((Value::from(value), None).into()))
            }
        }
    )*};
}

from_plain!(&str, String, bool, i64, f64);
