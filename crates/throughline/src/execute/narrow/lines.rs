//! Divides plain text.

use std::iter;

/// The lines of a text, each with its line break. One that is longer than `longest` counts as several.
pub(super) fn of(mut text: &str, longest: usize) -> impl Iterator<Item = &str> {
    iter::from_fn(move || {
        let window = &text[..boundary_within(text, longest.max(char::MAX.len_utf8()))];
        let line;
        (line, text) = text.split_at(window.find('\n').map_or(window.len(), |end| end + 1));
        (!line.is_empty()).then_some(line)
    })
}

/// Where to cut a text so that it fits: after a line, unless that would give up half of the room.
pub(super) fn end_within(text: &str, most_bytes: usize) -> usize {
    let end = boundary_within(text, most_bytes);
    let line_end = text[..end].rfind('\n').map(|place| place + 1);
    (line_end.filter(|&place| end < text.len() && place > end / 2)).unwrap_or(end)
}

fn boundary_within(text: &str, most_bytes: usize) -> usize {
    let mut ends = (0..=most_bytes.min(text.len())).rev();
    ends.find(|&end| text.is_char_boundary(end)).unwrap_or(0)
}
