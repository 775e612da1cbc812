//! What a tool answers, and how that is written for clients that show different parts of it.

use std::borrow::Cow;

use serde_json::Value;

use super::{Block, block, redact, verdict::JobState};
use crate::{
    json::{self, ObjectWriter},
    plan::Secret,
    schema::{NOTES, conforms},
};

#[derive(Debug)]
pub(crate) struct ToolResult {
    pub(crate) blocks: Vec<Block>,
    /// What a model must know besides the answer. Some clients show it only `content`, and others only
    /// `structuredContent`, so the notes are written into both.
    pub(crate) notes: Vec<String>,
    pub(in crate::execute) structure: Structure,
    pub(crate) is_error: bool,
    /// A limit on time or bytes stopped the reading of the response.
    pub(crate) is_cut: bool,
    /// What the answer to a task's poll says of the job.
    pub(crate) job: Option<JobState>,
    /// For the server's own use, and never shown: a file's bytes, or a page as it was before shaping.
    pub(crate) body: Option<Box<[u8]>>,
}

/// What `structuredContent` is made of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::execute) enum Structure {
    Absent,
    /// The first block, which is the text of a JSON object.
    FirstBlock,
    /// All of the text, as notes. The tool has promised an object, and the answer is not that object.
    OnlyNotes,
}

impl ToolResult {
    pub(super) fn of(blocks: Vec<Block>) -> Self {
        Self {
            blocks,
            notes: Vec::new(),
            structure: Structure::Absent,
            is_error: false,
            is_cut: false,
            job: None,
            body: None,
        }
    }

    pub(crate) fn text(text: String) -> Self {
        Self::of(vec![Block::Text { text }])
    }

    /// `text` is a JSON object.
    pub(crate) fn object(text: String) -> Self {
        Self {
            structure: Structure::FirstBlock,
            ..Self::text(text)
        }
    }

    /// The same, but with no structure if a client would round one of its numbers.
    pub(crate) fn exact_object(text: String) -> Self {
        match json::survey(&text).is_some_and(|survey| !survey.has_unsafe_number) {
            true => Self::object(text),
            false => Self::text(text),
        }
    }

    pub(crate) fn error(text: impl Into<String>) -> Self {
        Self {
            is_error: true,
            ..Self::text(text.into())
        }
    }

    /// Makes an error of it, for this reason.
    pub(crate) fn fail(&mut self, reason: String) {
        (self.is_error, self.structure) = (true, Structure::Absent);
        self.notes.push(reason);
    }

    /// The answer, if it is a JSON object that every client can read.
    pub(super) fn as_object(&self) -> Option<&str> {
        (self.structure == Structure::FirstBlock).then(|| self.first_text())
    }

    /// The JSON text of `structuredContent`.
    pub(crate) fn structured(&self) -> Option<Cow<'_, str>> {
        let notes = self.notes.iter().map(String::as_str);
        Some(match self.structure {
            Structure::Absent => return None,
            Structure::FirstBlock if self.notes.is_empty() => self.first_text().into(),
            Structure::FirstBlock => with_notes(self.first_text(), notes).into(),
            Structure::OnlyNotes => with_notes("{}", self.texts().chain(notes)).into(),
        })
    }

    /// The first block's text, which for an error is its cause.
    pub(crate) fn first_text(&self) -> &str {
        match self.blocks.first() {
            Some(Block::Text { text }) => text,
            _ => "",
        }
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Text { text } => Some(&**text),
            _ => None,
        })
    }

    /// The bytes of all its text blocks.
    pub(super) fn text_length(&self) -> usize {
        self.texts().map(str::len).sum()
    }

    /// The bytes of all its text, files and notes.
    pub(crate) fn data_length(&self) -> usize {
        let blocks = self.blocks.iter().map(|block| block.data().len());
        blocks.chain(self.notes.iter().map(String::len)).sum()
    }

    pub(super) fn redact(&mut self, secrets: &[Secret]) {
        for block in &mut self.blocks {
            block.redact(secrets);
        }
        for note in &mut self.notes {
            redact::text(secrets, note);
        }
    }

    /// Redacts, and makes an error of a file that has to be withheld.
    pub(super) fn redacted_whole(mut self, secrets: &[Secret]) -> Self {
        let texts = self.texts().count();
        self.redact(secrets);
        if self.texts().count() > texts {
            return Self::error(block::WITHHELD);
        }
        self
    }

    pub(super) fn conforms_to(&self, schema: &Value) -> bool {
        let value = self.as_object().map(serde_json::from_str);
        value.is_some_and(|value| value.is_ok_and(|value| conforms(&value, schema)))
    }

    /// How many bytes `write` may need. Each text reserves room for its longest escapes, which
    /// is also enough for the copy in `structuredContent`.
    pub(crate) fn size_hint(&self) -> usize {
        let notes = self.notes.iter().map(|note| json::room_for_string(note));
        self.blocks.iter().map(Block::size_hint).chain(notes).sum()
    }

    /// The last blocks of `content`. They follow the answer, so that a script finds that first.
    pub(crate) fn note_blocks(&self) -> impl Iterator<Item = Block> {
        let notes = self.notes.iter().cloned();
        notes.map(|text| Block::Text { text })
    }

    /// Adds the members of a `CallToolResult`.
    pub(crate) fn write(&self, result: &mut ObjectWriter<'_>) {
        let notes: Vec<_> = self.note_blocks().collect();
        let content = self.blocks.iter().chain(&notes);
        json::write_array(result.key("content"), content, Block::write);
        if let Some(text) = self.structured() {
            result.add("structuredContent", &text);
        }
        result.add("isError", if self.is_error { "true" } else { "false" });
    }
}

/// The notes come first, where they survive a client that cuts a long result.
fn with_notes<'a>(object: &str, notes: impl Iterator<Item = &'a str>) -> String {
    // The answer may have a field of that name, which must neither hide the notes nor be hidden.
    let mut key = NOTES.to_owned();
    while json::find_key(object.trim_ascii(), |own| own == key).is_some() {
        key = key.repeat(2);
    }
    let rest = object.trim_ascii()[1..].trim_ascii_start();
    let (notes, comma) = (
        json::array(notes.map(json::quote)),
        if rest == "}" { "" } else { "," },
    );
    format!(r#"{{"{key}":{notes}{comma}{rest}"#)
}
