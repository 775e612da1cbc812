//! Names that other people chose, made fit to show.

const MOST_CHARACTERS: usize = 80;

/// The name on one line, without the characters that could hide it or reorder the text around it. It is
/// `None` if nothing could be read in it.
pub(crate) fn printable(name: &str) -> Option<String> {
    let is_hidden = |c: &char| {
        (c.is_control() && *c != '\t')
            || matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}')
            // These count as letters or symbols, and are drawn as blanks.
            || matches!(c, '\u{115f}' | '\u{1160}' | '\u{2800}' | '\u{3164}' | '\u{ffa0}' | '\u{345}' | '\u{13441}' | '\u{13442}')
    };
    // A page may put the name between quotation marks, and the name must not end them.
    let plain = |c| {
        if matches!(c, '“' | '”' | '„' | '«' | '»') {
            '\''
        } else {
            c
        }
    };
    let shown: String = name.chars().filter(|c| !is_hidden(c)).map(plain).collect();
    let line = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    let line: String = line.chars().take(MOST_CHARACTERS).collect();
    line.chars().any(char::is_alphanumeric).then_some(line)
}
