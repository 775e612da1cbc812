use super::scan::Scanner;

/// Common parsers stop at 128 levels, and a result is sent inside a few more.
const READABLE_DEPTH: usize = 120;

/// What is known of a text that is JSON which any client can parse.
#[derive(Clone, Copy)]
pub(crate) struct Survey {
    pub(crate) has_unsafe_number: bool,
}

pub(crate) fn survey(text: &str) -> Option<Survey> {
    let mut scanner = Scanner::new(text);
    scanner.whole(|scanner, at| scanner.value(at, READABLE_DEPTH))?;
    (!scanner.has_unreadable_value).then_some(Survey {
        has_unsafe_number: scanner.has_unsafe_number,
    })
}

/// Whether brackets outside strings nest past `limit`. The text need not be valid JSON.
pub(crate) fn nests_deeper_than(text: &str, limit: usize) -> bool {
    // Counting is vectorised, and settles it for most messages.
    if text
        .bytes()
        .filter(|byte| matches!(byte, b'[' | b'{'))
        .count()
        <= limit
    {
        return false;
    }
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => drop(bytes.next()),
            (b'[' | b'{', false) if depth == limit => return true,
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}
