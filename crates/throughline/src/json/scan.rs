//! Finds the ends of JSON values, checking their syntax and building nothing.
//!
//! Every request and result is scanned here, because serde_json's visitor takes three times as long.

use std::{borrow::Cow, ops::Range};

/// This is deeper than any limit allows, and still fits well in a worker's stack.
pub(super) const DEEPEST: usize = 600;

/// JavaScript clients round integers above this.
const LARGEST_SAFE_INTEGER: f64 = ((1_u64 << 53) - 1) as f64;

/// Each method takes the position at which something starts, and gives the position after it, or
/// `None` if it is malformed.
pub(super) struct Scanner<'a> {
    text: &'a str,
    /// Whether to check the magnitude of numbers. That is slow, so only `survey` turns it on.
    weighs_numbers: bool,
    pub(super) has_unsafe_number: bool,
    /// Some string so far had an escape. Until then, a string is its own content.
    has_escape: bool,
    /// It has skipped white space.
    pub(super) has_space: bool,
    /// It found a lone surrogate or a number too large for `f64`: valid JSON that many parsers refuse.
    pub(super) has_unreadable_value: bool,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self {
            text,
            weighs_numbers: false,
            has_unsafe_number: false,
            has_escape: false,
            has_space: false,
            has_unreadable_value: false,
        }
    }

    /// A scanner that also notices the numbers which clients cannot read exactly.
    pub(super) fn surveying(text: &'a str) -> Self {
        Self {
            weighs_numbers: true,
            ..Self::new(text)
        }
    }

    /// Reads the whole text as one value, with any white space around it.
    pub(super) fn whole(
        &mut self,
        read: impl FnOnce(&mut Self, usize) -> Option<usize>,
    ) -> Option<&'a str> {
        let start = self.space(0);
        let end = read(self, start)?;
        (self.space(end) == self.text.len()).then(|| &self.text[start..end])
    }

    pub(super) fn value(&mut self, at: usize, depth: usize) -> Option<usize> {
        self.scalar_or(at, |scanner| scanner.container(at, depth))
    }

    #[inline(always)]
    pub(super) fn scalar_or(
        &mut self,
        at: usize,
        container: impl FnOnce(&mut Self) -> Option<usize>,
    ) -> Option<usize> {
        let word = |word: &str| {
            self.text.as_bytes()[at..]
                .starts_with(word.as_bytes())
                .then_some(at + word.len())
        };
        match self.byte(at)? {
            b'"' => self.string(at),
            b'{' | b'[' => container(self),
            b't' => word("true"),
            b'f' => word("false"),
            b'n' => word("null"),
            _ => self.number(at),
        }
    }

    fn container(&mut self, at: usize, depth: usize) -> Option<usize> {
        let depth = depth.checked_sub(1)?;
        if self.byte(at)? == b'{' {
            self.object(at, depth, |_, _| Some(()))
        } else {
            self.array(at, depth, |_| ())
        }
    }

    /// Calls `member` with the byte ranges of each key, including its quotes, and of its value.
    #[inline(always)]
    pub(super) fn object(
        &mut self,
        at: usize,
        depth: usize,
        mut member: impl FnMut(Range<usize>, Range<usize>) -> Option<()>,
    ) -> Option<usize> {
        self.list(at, *b"{}", |scanner, key| {
            let key_end = scanner.string(key)?;
            let start = scanner.after_colon(key_end)?;
            let end = scanner.scalar_or(start, |scanner| scanner.container(start, depth))?;
            member(key..key_end, start..end).map(|()| end)
        })
    }

    #[inline(always)]
    pub(super) fn array(
        &mut self,
        at: usize,
        depth: usize,
        mut element: impl FnMut(Range<usize>),
    ) -> Option<usize> {
        self.list(at, *b"[]", |scanner, start| {
            let end = scanner.scalar_or(start, |scanner| scanner.container(start, depth))?;
            element(start..end);
            Some(end)
        })
    }

    #[inline(always)]
    pub(super) fn list(
        &mut self,
        at: usize,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self, usize) -> Option<usize>,
    ) -> Option<usize> {
        let mut at = self.space(self.after(open, at)?);
        if let Some(end) = self.after(close, at) {
            return Some(end);
        }
        loop {
            let end = item(self, at)?;
            at = self.space(end);
            match self.after(b',', at) {
                Some(next) => at = self.space(next),
                None => return self.after(close, at),
            }
        }
    }

    #[inline(always)]
    pub(super) fn string(&mut self, at: usize) -> Option<usize> {
        let mut at = self.after(b'"', at)?;
        loop {
            at = self.plain_characters(at);
            match self.byte(at)? {
                b'"' => return Some(at + 1),
                b'\\' => at = self.escape(at + 1)?,
                _ => return None,
            }
        }
    }

    /// Skips to the next quote, backslash or control character, reading eight bytes at a time.
    #[inline(always)]
    fn plain_characters(&self, mut at: usize) -> usize {
        const ONES: u64 = u64::MAX / 255;
        let bytes = self.text.as_bytes();
        while let Some(chunk) = bytes[at..].first_chunk() {
            let word = u64::from_le_bytes(*chunk);
            // Sets the high bit of the first byte that is less than `bound`, and of none before it.
            let below = |word: u64, bound: u8| {
                word.wrapping_sub(ONES * u64::from(bound)) & !word & (ONES << 7)
            };
            let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
            let found = equal(b'"') | equal(b'\\') | below(word, b' ');
            if found != 0 {
                return at + found.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
        self.skip(at, |byte| byte >= b' ' && byte != b'"' && byte != b'\\')
    }

    /// The content of a string that has already been scanned, given its place with its quotes.
    #[inline(always)]
    pub(super) fn content(&self, string: Range<usize>) -> Option<Cow<'a, str>> {
        if self.has_escape {
            return unquoted(self.text.get(string)?);
        }
        let content = self.text.get(string.start + 1..string.end - 1);
        content.map(Cow::Borrowed)
    }

    fn escape(&mut self, at: usize) -> Option<usize> {
        self.has_escape = true;
        if b"\"\\/bfnrt".contains(&self.byte(at)?) {
            return Some(at + 1);
        }
        let unit = |at: usize| {
            let digits = self.text.get(self.after(b'u', at)?..at + 5)?;
            digits
                .chars()
                .try_fold(0, |unit, digit| Some(unit * 16 + digit.to_digit(16)?))
        };
        match (unit(at)?, self.after(b'\\', at + 5).and_then(unit)) {
            (0xd800..0xdc00, Some(0xdc00..0xe000)) => return Some(at + 11),
            (0xd800..0xe000, _) => self.has_unreadable_value = true,
            _ => {}
        }
        Some(at + 5)
    }

    fn number(&mut self, start: usize) -> Option<usize> {
        let digits = |at| Some(self.skip(at, |byte| byte.is_ascii_digit())).filter(|&end| end > at);
        let first = self.after(b'-', start).unwrap_or(start);
        let mut end = self.after(b'0', first).or_else(|| digits(first))?;
        let mut may_be_large = end - first > 15;
        if let Some(fraction) = self.after(b'.', end) {
            end = digits(fraction)?;
        }
        if let Some(b'e' | b'E') = self.byte(end) {
            end = digits(
                end + if let Some(b'+' | b'-') = self.byte(end + 1) {
                    2
                } else {
                    1
                },
            )?;
            may_be_large = true;
        }
        if may_be_large && self.weighs_numbers {
            let size: f64 = self.text[first..end].parse().ok()?;
            self.has_unsafe_number |= size > LARGEST_SAFE_INTEGER;
            self.has_unreadable_value |= size.is_infinite();
        }
        Some(end)
    }

    #[inline(always)]
    pub(super) fn space(&mut self, at: usize) -> usize {
        if self.byte(at).is_none_or(|byte| byte > b' ') {
            at
        } else {
            self.has_space = true;
            self.skip(at, |byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'))
        }
    }

    #[inline(always)]
    pub(super) fn after_colon(&mut self, key_end: usize) -> Option<usize> {
        let colon = self.space(key_end);
        Some(self.space(self.after(b':', colon)?))
    }

    fn skip(&self, mut at: usize, is_skipped: impl Fn(u8) -> bool) -> usize {
        while self.byte(at).is_some_and(&is_skipped) {
            at += 1;
        }
        at
    }

    pub(super) fn after(&self, expected: u8, at: usize) -> Option<usize> {
        (self.byte(at)? == expected).then_some(at + 1)
    }

    fn byte(&self, at: usize) -> Option<u8> {
        self.text.as_bytes().get(at).copied()
    }
}

pub(super) fn unquoted(string: &str) -> Option<Cow<'_, str>> {
    if string.as_bytes().contains(&b'\\') {
        return serde_json::from_str(string).ok().map(Cow::Owned);
    }
    string.get(1..string.len() - 1).map(Cow::Borrowed)
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };
    use serde::de::IgnoredAny;
    use serde_json::Value;

    use super::{DEEPEST, Scanner};
    use crate::json::Tree;

    const PIECES: [&str; 34] = [
        "{",
        "}",
        "[",
        "]",
        ",",
        ":",
        "\"",
        "\"key\":",
        "\"a longer string é\"",
        "\\",
        "\\n",
        "\\u00e9",
        "\\ud83d",
        "\\ude00",
        "\\u+123",
        "\\x",
        "é",
        " ",
        "\n",
        "\u{1}",
        "\u{7f}",
        "0",
        "12",
        "-",
        "+",
        ".",
        ".5",
        "e",
        "E3",
        "e999",
        "true",
        "false",
        "null",
        "nul",
    ];

    fn agrees_with_serde_json(text: &str) {
        let mut scanner = Scanner::surveying(text);
        let is_valid = scanner
            .whole(|scanner, at| scanner.value(at, DEEPEST))
            .is_some();
        assert_eq!(
            is_valid,
            serde_json::from_str::<IgnoredAny>(text).is_ok(),
            "{text:?}"
        );
        assert_eq!(is_valid, Tree::parse(text).is_some(), "{text:?}");
        assert_eq!(
            is_valid && !scanner.has_unreadable_value,
            serde_json::from_str::<Value>(text).is_ok(),
            "{text:?}"
        );
    }

    proptest! {
        #![proptest_config(Config { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn it_accepts_what_serde_json_accepts(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..6)) {
            let text = pieces.concat();
            for (before, after) in [("", ""), ("\"", "\""), ("\"0123456", "0123456789\""), ("[1", "]"), ("{\"a\":1", "}"), ("{", "1}")] {
                agrees_with_serde_json(&[before, &text, after].concat());
            }
        }
    }

    #[test]
    fn numbers_that_javascript_would_round_are_noticed() {
        for (text, is_unsafe) in [
            ("9007199254740991", false),
            ("[-9007199254740992]", true),
            ("1e15", false),
            ("1e16", true),
            ("0.12345678901234567890", false),
            ("\"9007199254740993\"", false),
        ] {
            let mut scanner = Scanner::surveying(text);
            scanner.value(0, 1).unwrap();
            assert_eq!(scanner.has_unsafe_number, is_unsafe, "{text}");
        }
    }

    #[test]
    fn nesting_is_bounded() {
        let nest = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(Scanner::new(&nest(DEEPEST)).value(0, DEEPEST).is_some());
        assert!(Scanner::new(&nest(1_000_000)).value(0, DEEPEST).is_none());
    }
}
