//! One part of a long result: its frame, and as many pieces of its series as fit after those skipped.
//!
//! JSON stays JSON, and every value in it is whole. Half a string would be taken for the whole value,
//! so the lines of a long one are given beside the JSON.

use super::{
    layout::{Frame, Layout, Pieces, inner_path},
    lines,
};
use crate::json;

/// A large item is given in parts too, and so are the large items inside it.
const MOST_LEVELS: usize = 4;
const MOST_NAMED_FIELDS: usize = 4;

#[derive(Default)]
pub(super) struct Part {
    /// It is empty if the text is one long string.
    pub(super) text: String,
    /// Lines of long strings, each under a heading.
    pub(super) excerpts: String,
    /// What was left out, in words.
    pub(super) left_out: Vec<String>,
    /// How many pieces there are up to the end of this part, and in all.
    pub(super) end: usize,
    pub(super) total: usize,
    /// Its first piece was too large by itself, and is not whole.
    pub(super) has_cut_piece: bool,
}

/// Takes the pieces that fit, from each series in turn.
struct Filler {
    part: Part,
    skip: usize,
    room: usize,
    is_full: bool,
    budget: usize,
    levels: usize,
}

/// What a part has of one series.
#[derive(Default)]
struct Taken {
    text: String,
    before: usize,
    count: usize,
    total: usize,
}

impl Part {
    /// `budget` decides how the text is divided, and `room` how much of it this part has.
    pub(super) fn of_json(text: &str, skip: usize, room: usize, budget: usize) -> Self {
        Filler::new(skip, room, budget, MOST_LEVELS).json(text, "")
    }

    pub(super) fn of_text(text: &str, skip: usize, room: usize, budget: usize) -> Self {
        let mut filler = Filler::new(skip, room, budget, 0);
        let taken = filler.lines(text);
        filler.note(&taken, "lines", "");
        Self {
            text: taken.text,
            ..filler.part
        }
    }
}

impl Filler {
    fn new(skip: usize, room: usize, budget: usize, levels: usize) -> Self {
        Self {
            part: Part::default(),
            skip,
            room,
            is_full: false,
            budget,
            levels,
        }
    }

    fn json(mut self, text: &str, prefix: &str) -> Part {
        let layout = Layout::of(text, self.budget);
        let mut shown = vec![None; layout.series.len()];
        let empty = vec![Some("[]".to_owned()); layout.series.len()];
        self.room = self
            .room
            .saturating_sub(write(&layout.frame, &empty).map_or(0, |frame| frame.len() + 8));
        for position in layout.order() {
            let series = &layout.series[position];
            let path = match &*series.path {
                "" => prefix.to_owned(),
                own => inner_path(prefix, own),
            };
            shown[position] = match &series.pieces {
                Pieces::Items(list) => Some(self.items(list, &path)),
                Pieces::Fields(members) => Some(self.fields(members, &path)),
                Pieces::Lines(string) => self.string(string, &path),
            };
        }
        self.part.text = write(&layout.frame, &shown).unwrap_or_default();
        self.part
    }

    fn items(&mut self, list: &str, path: &str) -> String {
        let mut taken = Taken::default();
        json::each_element(list, |item| self.offer(&mut taken, "", item, path));
        self.note(&taken, "items", path);
        format!("[{}]", taken.text)
    }

    fn fields(&mut self, members: &json::Members<'_>, path: &str) -> String {
        let mut taken = Taken::default();
        for (key, value) in members {
            let (quoted, inner) = (json::quote(key) + ":", inner_path(path, key));
            self.offer(&mut taken, &quoted, value, &inner);
        }
        if taken.count == 0 && taken.total <= MOST_NAMED_FIELDS {
            let names = members
                .iter()
                .map(|(key, _)| called(&inner_path(path, key)));
            self.part.left_out.extend(names);
        } else {
            self.note(&taken, "fields", path);
        }
        taken.text
    }

    /// Gives the string only if this part has all of it.
    fn string(&mut self, quoted: &str, path: &str) -> Option<String> {
        let heading = |first, last| format!("\nLines {first} to {last} of {}:\n", called(path));
        let heading_bytes = heading(usize::MAX, 0).len();
        self.room = self.room.saturating_sub(heading_bytes);
        let room = self.room;
        let taken = self.lines(&json::string(quoted).unwrap_or(quoted.into()));
        if taken.count == taken.total && quoted.len() <= room {
            self.room = room - quoted.len();
            return Some(quoted.to_owned());
        }
        self.note(&taken, "lines", path);
        if taken.count > 0 {
            (self.part.excerpts).extend([
                heading(taken.before + 1, taken.before + taken.count),
                taken.text,
            ]);
        }
        None
    }

    fn lines(&mut self, text: &str) -> Taken {
        let mut taken = Taken::default();
        for line in lines::of(text, self.budget / 5) {
            // Every part has at least one piece, so that the next one starts further on.
            self.is_full |= self.is_wanted() && line.len() > self.room && self.has_piece();
            if self.is_wanted() {
                self.take(&mut taken, &[line], 1);
            } else {
                self.pass(&mut taken, 1);
            }
        }
        taken
    }

    /// `key` is the text that comes before the value in an object.
    fn offer(&mut self, taken: &mut Taken, key: &str, value: &str, path: &str) {
        let comma = if taken.text.is_empty() { "" } else { "," };
        let fits = comma.len() + key.len() + value.len() <= self.room;
        self.is_full |= self.is_wanted() && !fits && self.has_piece();
        // A large value counts as all the pieces inside it, so that `_skip` can lead into it.
        let is_large = self.levels > 0 && value.len() > self.budget / 3;
        let inside = is_large.then(|| self.inside(value, usize::MAX, 0, path).total);
        let (start, count) = (self.part.total, inside.unwrap_or(1).max(1));
        if self.is_full || self.skip >= start + count {
            self.pass(taken, count);
        } else if fits && self.skip <= start {
            self.take(taken, &[comma, key, value], count);
        } else {
            let room = self.room.saturating_sub(key.len());
            let part = match is_large {
                true => self.inside(value, self.skip.saturating_sub(start), room, path),
                false => self.start_of(value, room, path),
            };
            let key = if part.text.is_empty() { "" } else { key };
            self.take(taken, &[key, &part.text], count);
            self.room = self.room.saturating_sub(part.excerpts.len());
            self.part.excerpts += &part.excerpts;
            self.part.left_out.extend(part.left_out);
            self.part.has_cut_piece |= part.has_cut_piece;
            // Items after one that has no text here would seem to stand in its place.
            self.is_full = part.has_cut_piece || part.end < part.total || part.text.is_empty();
            if is_large && part.end < part.total {
                self.part.end = start + part.end;
            }
        }
    }

    fn inside(&self, value: &str, skip: usize, room: usize, path: &str) -> Part {
        Self::new(skip, room, self.budget / 2, self.levels - 1).json(value, path)
    }

    /// As much as fits of a piece that counts as one, and still is too large for a part.
    fn start_of(&self, piece: &str, room: usize, path: &str) -> Part {
        const LEAST_ROOM: usize = 200;
        let part = match self.levels == 0 || room < LEAST_ROOM {
            true => Part {
                left_out: vec![format!("a value in {}", called(path))],
                ..Part::default()
            },
            false => Self::new(0, room, room, self.levels - 1).json(piece, path),
        };
        Part {
            has_cut_piece: true,
            ..part
        }
    }

    fn is_wanted(&self) -> bool {
        !self.is_full && self.part.total >= self.skip
    }

    fn has_piece(&self) -> bool {
        self.part.end > self.skip
    }

    fn take(&mut self, taken: &mut Taken, texts: &[&str], pieces: usize) {
        for text in texts {
            taken.text += text;
            self.room = self.room.saturating_sub(text.len());
        }
        (taken.count, taken.total) = (taken.count + 1, taken.total + 1);
        self.part.total += pieces;
        self.part.end = self.part.total;
    }

    fn pass(&mut self, taken: &mut Taken, pieces: usize) {
        if self.part.total < self.skip {
            taken.before += 1;
            self.part.end += pieces;
        }
        taken.total += 1;
        self.part.total += pieces;
    }

    fn note(&mut self, taken: &Taken, noun: &str, path: &str) {
        let Taken {
            before,
            count,
            total,
            ..
        } = *taken;
        let which = match (before, total - before - count) {
            (0, 0) => return,
            _ if count == 0 => "all".to_owned(),
            (0, after) => format!("the last {after} of"),
            (before, 0) => format!("the first {before} of"),
            (before, after) => format!("the first {before} and the last {after} of"),
        };
        let words = format!("{which} {total} {noun} of {}", called(path));
        // What is missing of the list itself matters more than what is missing inside its item.
        let place = if count > 0 {
            0
        } else {
            self.part.left_out.len()
        };
        self.part.left_out.insert(place, words);
    }
}

/// `shown` has the text of each series. It gives nothing for a string that is left out.
fn write(frame: &Frame<'_>, shown: &[Option<String>]) -> Option<String> {
    Some(match frame {
        Frame::Whole(text) => (*text).to_owned(),
        Frame::Series(position) => shown[*position].clone()?,
        Frame::Wrapped(item) => format!("[{}]", write(item, shown).unwrap_or_default()),
        Frame::Object(members, rest) => {
            let members = members.iter();
            let members =
                members.filter_map(|(key, value)| Some(format!("{key}:{}", write(value, shown)?)));
            let rest = rest
                .and_then(|position| shown[position].clone())
                .filter(|rest| !rest.is_empty());
            format!("{{{}}}", members.chain(rest).collect::<Vec<_>>().join(","))
        }
    })
}

fn called(path: &str) -> String {
    match path {
        "" => "the result".into(),
        _ => format!("`{path}`"),
    }
}
