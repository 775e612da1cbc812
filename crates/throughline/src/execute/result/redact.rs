//! Keeps the server's own credentials out of results.
//!
//! APIs quote the request in links and errors, and escape it for a URL, for JSON or for HTML on
//! the way. So a secret is looked for in the text as it is, and again after unescaping it.

use std::ops::Range;

use http::{HeaderMap, HeaderValue};
use memchr::memmem;

use super::escapes::Unescaped;
use crate::{json, plan::Secret};

/// What a result has in place of a secret.
pub(crate) const MARKER: &str = "(redacted)";

/// Escapes nest, as when a link inside another link is quoted in JSON.
const MOST_LAYERS: usize = 4;

/// One place that holds a secret.
struct Found {
    range: Range<usize>,
    is_word: bool,
    /// It is a JSON number, so its replacement needs quotes.
    is_unquoted: bool,
}

/// Replaces each secret in `text`. JSON stays JSON, also after a line such as an error's status.
pub(crate) fn text(secrets: &[Secret], text: &mut String) {
    let mut found = find_all(secrets, text.as_bytes());
    if found.is_empty() {
        return;
    }
    let mut starts = [0].into_iter().chain(text.find(['{', '[']));
    if let Some(start) = starts.find(|&start| json::trimmed(&text[start..]).is_some()) {
        fit_to_json(&mut found, text, start);
    }
    *text = String::from_utf8_lossy(&replaced(text.as_bytes(), found)).into_owned();
}

pub(crate) fn headers(secrets: &[Secret], headers: &mut HeaderMap) {
    if secrets.is_empty() {
        return;
    }
    for value in headers.values_mut() {
        let found = find_all(secrets, value.as_bytes());
        if !found.is_empty() {
            let bytes = replaced(value.as_bytes(), found);
            *value = HeaderValue::try_from(bytes).unwrap_or(HeaderValue::from_static(""));
        }
    }
}

pub(super) fn is_in(secrets: &[Secret], bytes: &[u8]) -> bool {
    !find(secrets, bytes, MOST_LAYERS).is_empty()
}

/// Whether a text repeats the marker, as it is or as it stands in an address.
pub(in crate::execute) fn has_marker(text: &str) -> bool {
    text.contains(MARKER) || text.contains("%28redacted%29")
}

/// Half a secret cannot be recognised. So a text that was cut also loses all the characters at
/// its end that could belong to one, whether escaped or not.
pub(super) fn trim_cut_end<'a>(secrets: &[Secret], text: &'a str) -> &'a str {
    // Without this count, one space in a secret would make whole sentences look like its start.
    let spaces = secrets
        .iter()
        .map(|secret| secret.text.matches(' ').count());
    let mut spaces_left = 0..spaces.max().unwrap_or(0);
    text.trim_end_matches(|character: char| {
        if character == ' ' {
            return spaces_left.next().is_some();
        }
        let could_escape = character.is_ascii_alphanumeric() || "%\\&#;\0".contains(character);
        (secrets.iter()).any(|secret| could_escape || secret.text.contains(character))
    })
}

/// `found` is in the order of the bytes.
fn replaced(bytes: &[u8], found: Vec<Found>) -> Vec<u8> {
    let (mut out, mut done) = (Vec::with_capacity(bytes.len()), 0);
    for Found {
        range, is_unquoted, ..
    } in found
    {
        // Ranges that overlap get one replacement together.
        if let Some(before) = bytes.get(done..range.start) {
            let quote = if is_unquoted { &b"\""[..] } else { b"" };
            out.extend([before, quote, MARKER.as_bytes(), quote].concat());
        }
        done = done.max(range.end);
    }
    out.extend_from_slice(&bytes[done..]);
    out
}

/// Makes each place a part of one string or a whole number, in the JSON that begins at `start`.
fn fit_to_json(found: &mut Vec<Found>, text: &str, start: usize) {
    let bytes = text.as_bytes();
    let strings =
        json::strings(&text[start..]).map(|string| start + string.start..start + string.end);
    let mut strings = strings.peekable();
    found.retain_mut(
        |Found {
             range,
             is_word,
             is_unquoted,
         }| {
            if range.start < start {
                range.end = range.end.min(start);
                return true;
            }
            while strings
                .next_if(|string| string.end <= range.start)
                .is_some()
            {}
            if let Some(string) = strings.peek().filter(|string| string.start < range.end) {
                let (first, last) = (
                    range.start.max(string.start + 1),
                    range.end.min(string.end - 1),
                );
                *range = escape_around(bytes, first).start..escape_around(bytes, last).end;
                let is_key = text[string.end..].trim_ascii_start().starts_with(':');
                return first < last && !(is_key && *is_word);
            }
            let is_in_number = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
            range.start -= bytes[start..range.start]
                .iter()
                .rev()
                .take_while(is_in_number)
                .count();
            range.end += bytes[range.end..].iter().take_while(is_in_number).count();
            *is_unquoted = true;
            bytes[range.clone()].iter().all(|byte| is_in_number(&byte))
        },
    );
}

/// The escape of a JSON string that a cut at this position would split. It is empty if there is none.
fn escape_around(bytes: &[u8], position: usize) -> Range<usize> {
    let mut escapes = (position.saturating_sub(5)..position).filter_map(|start| {
        let backslashes = bytes[..=start]
            .iter()
            .rev()
            .take_while(|&&byte| byte == b'\\');
        let length = if bytes[start + 1] == b'u' { 6 } else { 2 };
        (backslashes.count() % 2 == 1).then_some(start..start + length)
    });
    escapes
        .find(|escape| escape.end > position)
        .unwrap_or(position..position)
}

fn find_all(secrets: &[Secret], bytes: &[u8]) -> Vec<Found> {
    let mut found = find(secrets, bytes, MOST_LAYERS);
    found.sort_unstable_by_key(|found| found.range.start);
    found
}

fn find(secrets: &[Secret], bytes: &[u8], layers: usize) -> Vec<Found> {
    let mut found = Vec::new();
    for secret in secrets {
        let starts = memmem::find_iter(bytes, &secret.text);
        let ranges = starts.map(|start| start..start + secret.text.len());
        let ranges = ranges.filter(|range| match &secret.only_after {
            Some(name) => is_value_of(name, bytes, range),
            None => secret.is_unmistakable() || stands_alone(bytes, range, secret.is_word()),
        });
        found.extend(ranges.map(|range| Found {
            range,
            is_word: secret.is_word(),
            is_unquoted: false,
        }));
    }
    if !secrets.is_empty()
        && layers > 0
        && let Some(unescaped) = Unescaped::of(bytes)
    {
        for inner in find(secrets, &unescaped.bytes, layers - 1) {
            let range = unescaped.origin(inner.range.start)..unescaped.origin(inner.range.end);
            found.push(Found { range, ..inner });
        }
    }
    found
}

/// Whether the range is a whole value, and not a piece of a longer word or number. A plain word or
/// number also goes on past a joining mark, as in `public_key` or `200145.50`.
fn stands_alone(bytes: &[u8], range: &Range<usize>, is_word: bool) -> bool {
    let goes_on = |outward: &mut dyn Iterator<Item = &u8>| match [
        outward.next(),
        outward.next(),
        outward.next(),
    ] {
        [Some(edge), ..] if !edge.is_ascii_alphanumeric() => false,
        [_, Some(b'_' | b'-' | b'.'), Some(next)] => is_word && next.is_ascii_alphanumeric(),
        [_, next, _] => next.is_some_and(u8::is_ascii_alphanumeric),
    };
    !goes_on(&mut bytes[..=range.start].iter().rev())
        && !goes_on(&mut bytes[range.end - 1..].iter())
}

/// Whether the range is the whole value in a pair such as `name=value` or `"Name": "value"`.
fn is_value_of(name: &str, bytes: &[u8], range: &Range<usize>) -> bool {
    const LONGEST_GAP: usize = 6;
    let before = &bytes[..range.start];
    let gap = before.iter().rev().take(LONGEST_GAP);
    let gap = gap.take_while(|byte| b"=: \"'[".contains(byte)).count();
    let before = &before[..before.len() - gap];
    let last_word = &before[before.len().saturating_sub(name.len())..];
    gap > 0
        && last_word.eq_ignore_ascii_case(name.as_bytes())
        && !bytes.get(range.end).is_some_and(u8::is_ascii_alphanumeric)
}
