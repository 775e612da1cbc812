//! Turns names and sentences into the words that a search compares.

use std::collections::HashSet;
use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};

use crate::operation::names;

/// Words that say nothing of what a tool is about.
const FILLER: &str = "a about again all also am an and another any are as at be been being but by \
    can could d did do does each every for from had has have he her here him his how i if in into \
    is it its just let ll m many much my need no not now of off on onto or our out over please re \
    s she should so some still t than that the their them there these they this those to up us ve \
    via want was we were what when where whether which who whose why will with would you your";

pub(super) fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|piece| !piece.is_empty())
}

/// The words of a text, in lower case.
pub(super) fn split(text: &str) -> Vec<String> {
    // Without this, "PRs" and "URLs" would split before their last capital.
    let is_acronym = |piece: &str| {
        piece
            .strip_suffix('s')
            .is_some_and(|start| start.chars().all(char::is_uppercase))
    };
    pieces(text)
        .flat_map(|piece| match is_acronym(piece) {
            true => vec![piece.to_lowercase()],
            false => names::words(piece),
        })
        .collect()
}

pub(super) fn stem(word: &str) -> String {
    Stemmer::new(Algorithm::English).stem(word).into_owned()
}

/// Drops letter case and punctuation, so that `getUser` and `GET_USER` are the same name.
pub(super) fn fold(name: &str) -> String {
    let letters = name.chars().filter(|c| c.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.as_bytes()
        .split(|&byte| byte == b' ')
        .any(|listed| listed == word.as_bytes())
}

pub(super) fn is_filler(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLER.split(' ').collect());
    WORDS.contains(word)
}

/// Whether the words speak of several things, as in "list user" or "delete messages".
pub(super) fn are_plural(words: &[String]) -> bool {
    words.iter().any(|word| {
        let is_singular = ["ss", "us", "is"].iter().any(|end| word.ends_with(end));
        is_among(word, "all bulk every history list search which who")
            || (word.ends_with('s') && !is_singular && !is_filler(word))
    })
}
