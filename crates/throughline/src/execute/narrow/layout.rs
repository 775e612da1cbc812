//! Divides a JSON text into a frame that every part repeats, and the series that the parts share out.
//!
//! The division depends only on the text and the budget. So the same call gives the same series again,
//! and `_skip` can count through them.

use std::cmp::Reverse;

use crate::json::{self, Members, Type};

/// Each level reads its text once more, and a note has to name every series.
const DEEPEST: usize = 6;
const MOST_SERIES: usize = 8;
/// A longer field of a map is taken for data, and a shorter one for a fact such as an id.
const SHORT_FIELD_BYTES: usize = 100;

pub(super) enum Frame<'a> {
    Whole(&'a str),
    /// Its members, and the position of the series that holds any others.
    Object(Vec<(String, Self)>, Option<usize>),
    /// A list of one large item, which only wraps the data.
    Wrapped(Box<Self>),
    /// A position in the list of series.
    Series(usize),
}

pub(super) struct Series<'a> {
    pub(super) path: String,
    pub(super) pieces: Pieces<'a>,
}

pub(super) enum Pieces<'a> {
    /// The JSON text of a list.
    Items(&'a str),
    Fields(Members<'a>),
    /// The JSON text of a string, or of a very long number.
    Lines(&'a str),
}

pub(super) struct Layout<'a> {
    pub(super) frame: Frame<'a>,
    pub(super) series: Vec<Series<'a>>,
}

impl<'a> Layout<'a> {
    /// `text` is JSON with no white space between its tokens.
    pub(super) fn of(text: &'a str, budget: usize) -> Self {
        let mut divider = Divider {
            series: Vec::new(),
            budget,
            spare: budget / 5,
            places: MOST_SERIES,
        };
        let frame = match text.len() <= budget / 2 {
            true => divider.around_main_list(text, "", DEEPEST),
            false => divider.divide(text, "", DEEPEST),
        };
        let series = divider.series;
        Self { frame, series }
    }

    /// The positions of the series in the order in which `_skip` counts them, with the largest list first.
    pub(super) fn order(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.series.len()).collect();
        order.sort_by_key(|&position| match self.series[position].pieces {
            Pieces::Items(text) => (0, Reverse(text.len())),
            Pieces::Fields(_) => (1, Reverse(0)),
            Pieces::Lines(text) => (2, Reverse(text.len())),
        });
        order
    }
}

struct Divider<'a> {
    series: Vec<Series<'a>>,
    budget: usize,
    /// How many more bytes the frame may take.
    spare: usize,
    /// How many more fields may be divided.
    places: usize,
}

impl<'a> Divider<'a> {
    fn add(&mut self, path: &str, pieces: Pieces<'a>) -> usize {
        let path = path.to_owned();
        self.series.push(Series { path, pieces });
        self.series.len() - 1
    }

    /// A result that is never shortened can still be given a `_skip`, which counts in its largest list.
    fn around_main_list(&mut self, text: &'a str, path: &str, depth: usize) -> Frame<'a> {
        if Type::of(text) == Type::Array {
            return Frame::Series(self.add(path, Pieces::Items(text)));
        }
        let Some(members) = json::members(text).filter(|_| depth > 0) else {
            return Frame::Whole(text);
        };
        let holds_list = |(_, (_, value)): &(usize, &(_, &str))| {
            matches!(Type::of(value), Type::Array | Type::Object) && value.contains('[')
        };
        let main = members
            .iter()
            .enumerate()
            .filter(holds_list)
            .max_by_key(|(_, (_, value))| value.len());
        let main = main.map(|(position, _)| position);
        let members = members.iter().enumerate().map(|(position, (key, value))| {
            let frame = match Some(position) == main {
                true => self.around_main_list(value, &inner_path(path, key), depth - 1),
                false => Frame::Whole(value),
            };
            (json::quote(key), frame)
        });
        Frame::Object(members.collect(), None)
    }

    fn divide(&mut self, text: &'a str, path: &str, depth: usize) -> Frame<'a> {
        let pieces = match Type::of(text) {
            Type::Object => {
                return self.divide_object(json::members(text).unwrap_or_default(), path, depth);
            }
            Type::Array => match json::sole_element(text)
                .filter(|item| depth > 0 && item.len() > self.budget)
            {
                Some(item) => return Frame::Wrapped(self.divide(item, path, depth - 1).into()),
                None => Pieces::Items(text),
            },
            _ => Pieces::Lines(text),
        };
        Frame::Series(self.add(path, pieces))
    }

    /// Large fields are divided in their turn, and the smallest go into the frame. The rest are a series.
    fn divide_object(&mut self, members: Members<'a>, path: &str, depth: usize) -> Frame<'a> {
        let key_bytes = |position: usize| json::quote(&members[position].0).len() + 4;
        let mut by_size: Vec<_> = (0..members.len()).collect();
        by_size.sort_by_key(|&position| members[position].1.len());
        let small =
            by_size.partition_point(|&position| members[position].1.len() <= self.budget / 4);
        let (small, large) = by_size.split_at(small);
        let is_record = (1..=self.places).contains(&large.len()) && depth > 0;
        let large_keys = is_record.then(|| large.iter().map(|&position| key_bytes(position)).sum());
        let Some(spare) = large_keys.and_then(|bytes: usize| self.spare.checked_sub(bytes)) else {
            return self.as_map(members, path);
        };
        self.places -= large.len();

        // Half of the frame's room is left for the small fields inside the large ones.
        let (mut room, mut is_in_frame) = (spare / 2, vec![false; members.len()]);
        for &position in small {
            let Some(left) = room.checked_sub(key_bytes(position) + members[position].1.len())
            else {
                break;
            };
            (room, is_in_frame[position]) = (left, true);
        }
        self.spare = spare - spare / 2 + room;

        let (mut framed, mut rest) = (Vec::new(), Vec::new());
        for (position, (key, value)) in members.into_iter().enumerate() {
            if large.contains(&position) {
                framed.push((
                    json::quote(&key),
                    self.divide(value, &inner_path(path, &key), depth - 1),
                ));
            } else if is_in_frame[position] {
                framed.push((json::quote(&key), Frame::Whole(value)));
            } else {
                rest.push((key, value));
            }
        }
        let rest = (!rest.is_empty()).then(|| self.add(path, Pieces::Fields(rest)));
        Frame::Object(framed, rest)
    }

    /// Short fields come first, since the answer to a write has only one part, and may hold a new id.
    fn as_map(&mut self, mut members: Members<'a>, path: &str) -> Frame<'a> {
        members.sort_by_key(|(_, value)| value.len() > SHORT_FIELD_BYTES);
        Frame::Object(Vec::new(), Some(self.add(path, Pieces::Fields(members))))
    }
}

pub(super) fn inner_path(path: &str, key: &str) -> String {
    let dot = if path.is_empty() { "" } else { "." };
    json::start_within(&format!("{path}{dot}{}", json::excerpt(key)), 60)
}
