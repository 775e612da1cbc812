//! Numbers the terms of a catalogue. Descriptions repeat their words, so each is split and stemmed only once.

use std::collections::HashMap;

use super::{
    intent::is_plain_verb,
    thesaurus::term,
    words::{is_filler, pieces, split},
};

#[derive(Clone, Copy)]
pub(super) struct Word {
    /// The number of its term.
    pub(super) term: usize,
    pub(super) is_plain_verb: bool,
}

#[derive(Default)]
pub(super) struct Vocabulary {
    /// Each term's number.
    pub(super) terms: HashMap<String, usize>,
    pieces: HashMap<String, Vec<Word>>,
}

impl Vocabulary {
    /// Visits the words of a text that are no filler.
    pub(super) fn each_word(&mut self, text: &str, mut visit: impl FnMut(Word)) {
        for piece in pieces(text) {
            let words = match self.pieces.get(piece) {
                Some(known) => known,
                None => self.learn(piece),
            };
            words.iter().copied().for_each(&mut visit);
        }
    }

    fn learn(&mut self, piece: &str) -> &Vec<Word> {
        let words = split(piece)
            .into_iter()
            .filter(|word| !is_filler(word))
            .map(|word| {
                let next = self.terms.len();
                Word {
                    term: *self.terms.entry(term(&word)).or_insert(next),
                    is_plain_verb: is_plain_verb(&word),
                }
            });
        let words = words.collect();
        self.pieces.entry(piece.to_owned()).or_insert(words)
    }
}
