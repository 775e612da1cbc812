//! Replaces a text with one part of it, and tells the model what is missing and how to get that.

use std::iter;

use super::{names, part::Part};
use crate::json::{self, Tree, Type};

/// What the fixed words of a note can take.
const WORDS_BYTES: usize = 460;

/// What the model can do to see more.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Next {
    Skip,
    /// The call must not be made again.
    NoRepeat,
    Nothing,
}

/// Gives the note, if there is anything to say. Together with the text, it fits `room`.
pub(super) fn shorten(
    text: &mut String,
    skip: usize,
    next: Next,
    room: usize,
    budget: usize,
) -> Option<String> {
    if skip == 0 && text.len() <= room {
        return None;
    }
    let is_container = matches!(
        Type::of(text.trim_ascii_start()),
        Type::Object | Type::Array
    );
    let dense = is_container.then(|| json::without_spaces(text)).flatten();
    let is_json = dense.is_some();
    if let Some(dense) = dense
        .as_deref()
        .filter(|dense| skip == 0 && dense.len() <= room)
    {
        *text = dense.to_owned();
        return None;
    }
    let (cuts_bytes, fields_bytes) = (budget / 40 + 100, budget / 20);
    let room = room.saturating_sub(WORDS_BYTES + cuts_bytes + fields_bytes);
    let mut part = match dense {
        Some(dense) => Part::of_json(&dense, skip, room, budget),
        None => Part::of_text(text, skip, room, budget),
    };
    *text = std::mem::take(&mut part.text);
    if part.total == 0 && skip > 0 {
        return Some("`_skip` was not applied, because the result has no list with items.".into());
    }

    let has_more = part.end < part.total;
    let is_shortened = has_more || part.has_cut_piece;
    let opening = if is_shortened {
        "The result was shortened."
    } else {
        "This is the last part of the result."
    };
    let mut note = format!(
        "{opening} Left out: {}.",
        json::listed(part.left_out, cuts_bytes)
    );
    if next == Next::NoRepeat {
        note +=
            " The call has happened, so do not repeat it to see more. Next time give `_fields`.";
    } else if next == Next::Skip && has_more {
        note += &format!(
            r#" To go on, repeat this call with "_skip": {}. Do that before you follow any next page or cursor of the API's, which starts after all of this."#,
            part.end
        );
    }
    if next == Next::Skip && part.has_cut_piece {
        note += " One item is too large by itself: ask for fewer of its fields, or for it alone.";
    }
    if let Some(tree) =
        Tree::parse(text).filter(|_| is_json && is_shortened && next != Next::Nothing)
    {
        let fields = names::under(tree.root(), iter::once(&[][..]), fields_bytes);
        if fields != names::NONE {
            let restart = if next == Next::Skip {
                ", but then `_skip` counts anew, from 0"
            } else {
                ""
            };
            note += &format!(" `_fields` makes it smaller{restart}. {fields}");
        }
    }
    Some(note + &part.excerpts)
}
