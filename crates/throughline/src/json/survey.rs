use std::{borrow::Cow, iter, ops::Range};

use super::scan::{DEEPEST, Scanner};

/// Common parsers stop at 128 levels, and the JSON-RPC response adds a few levels around a result.
const READABLE_DEPTH: usize = 120;

/// What `survey` found in a text. There is one only if the text is JSON that every client can parse.
#[derive(Clone, Copy)]
pub(crate) struct Survey {
    pub(crate) has_unsafe_number: bool,
}

pub(crate) fn survey(text: &str) -> Option<Survey> {
    let mut scanner = Scanner::surveying(text);
    scanner.whole(|scanner, at| scanner.value(at, READABLE_DEPTH))?;
    (!scanner.has_unreadable_value).then_some(Survey {
        has_unsafe_number: scanner.has_unsafe_number,
    })
}

/// Whether brackets outside strings nest past `limit`. The text need not be valid JSON.
pub(crate) fn nests_deeper_than(text: &str, limit: usize) -> bool {
    // Most messages have fewer brackets than the limit. They are counted in chunks whose count
    // fits a byte, which lets the compiler count sixteen bytes at a time.
    let openings = text.as_bytes().chunks(128).map(|chunk| {
        let is_opening = |byte: &u8| u8::from(matches!(byte, b'[' | b'{'));
        usize::from(chunk.iter().map(is_opening).sum::<u8>())
    });
    if openings.sum::<usize>() <= limit {
        return false;
    }
    let mut depth = 0_usize;
    outside_strings(text).any(|byte| {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > limit
    })
}

/// Returns an upper bound on the number of JSON values in `text`.
pub(crate) fn count_values(text: &str) -> usize {
    1 + outside_strings(text)
        .filter(|byte| matches!(byte, b',' | b'[' | b'{'))
        .count()
}

/// The text without the white space between its tokens, if it is JSON.
pub(crate) fn without_spaces(text: &str) -> Option<Cow<'_, str>> {
    let text = text.trim_ascii();
    let mut scanner = Scanner::new(text);
    scanner.whole(|scanner, at| scanner.value(at, DEEPEST))?;
    if !scanner.has_space {
        return Some(text.into());
    }
    let (mut out, mut done, mut at) = (String::with_capacity(text.len()), 0, 0);
    while let Some(&byte) = text.as_bytes().get(at) {
        match byte {
            b'"' => at = scanner.string(at)?,
            ..=b' ' => {
                out.push_str(&text[done..at]);
                at = scanner.space(at);
                done = at;
            }
            _ => at += 1,
        }
    }
    Some((out + &text[done..]).into())
}

/// Where each string of valid JSON is, with its quotes. Keys are strings too.
pub(crate) fn strings(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (mut scanner, mut end) = (Scanner::new(text), 0);
    iter::from_fn(move || {
        let start = end + text[end..].bytes().position(|byte| byte == b'"')?;
        end = scanner.string(start)?;
        Some(start..end)
    })
}

fn outside_strings(text: &str) -> impl Iterator<Item = u8> {
    let (mut is_in_string, mut is_escaped) = (false, false);
    text.bytes().filter(move |&byte| {
        is_in_string ^= byte == b'"' && !is_escaped;
        is_escaped = is_in_string && byte == b'\\' && !is_escaped;
        !is_in_string
    })
}
