//! Applies a tool's `shape`, `keep` and `drop` to JSON text.

use std::{
    borrow::Cow,
    panic::{AssertUnwindSafe, catch_unwind},
};

use crate::{
    json::{self, Kind, Node, Tree},
    plan::{Paths, Shaping},
};

#[derive(Clone, Copy, PartialEq)]
enum Aim {
    Keep,
    Drop,
}

/// Shapes the values of one response, and notices if `keep` matches nothing in any of them.
pub(super) struct Shaper<'a> {
    shaping: &'a Shaping,
    /// A path to keep led to a value, or to an empty list or a null where its values would be.
    has_match: bool,
    /// `keep` removed a member.
    has_removed: bool,
}

impl<'a> Shaper<'a> {
    pub(super) fn new(shaping: &'a Shaping) -> Self {
        Self {
            shaping,
            has_match: false,
            has_removed: false,
        }
    }

    /// The shaped text. It gives nothing if the text cannot be shaped, and so must not be shown.
    pub(super) fn apply(&mut self, text: &str) -> Option<String> {
        // `select` recurses, and the survey refuses a text that nests too deeply for that.
        json::survey(text)?;
        let shaping = self.shaping;
        let mut text = Cow::from(text.trim_ascii());
        if let Some(function) = &shaping.function {
            let value = serde_json::from_str(&text).ok()?;
            // The call has been answered, so a panic must not leave its outcome unknown.
            let shaped = catch_unwind(AssertUnwindSafe(|| (function.0)(value))).ok()?;
            text = shaped
                .inspect_err(|error| tracing::error!(%error, "the tool's `shape` function failed"))
                .ok()?
                .to_string()
                .into();
        }
        for (paths, aim) in [(&shaping.keep, Aim::Keep), (&shaping.drop, Aim::Drop)] {
            if !paths.is_empty() {
                let mut out = String::new();
                self.select(Tree::parse(&text)?.root(), paths, aim, &mut out)?;
                text = out.into();
            }
        }
        Some(text.into_owned())
    }

    /// What to tell the model if `keep` emptied the answer, since `{}` reads as "there is nothing".
    pub(super) fn note(&self) -> Option<String> {
        (self.has_removed && !self.has_match).then(|| {
            format!(
                "The answer was not empty, but it has none of the fields that this tool keeps (`{}`). Its other fields are not shown.",
                self.shaping.keep.dotted().join("`, `")
            )
        })
    }

    fn select(&mut self, node: Node<'_>, paths: &Paths, aim: Aim, out: &mut String) -> Option<()> {
        let is_keeping = aim == Aim::Keep;
        match node.kind() {
            Kind::Array => {
                self.has_match |= is_keeping && node.elements().next().is_none();
                out.push('[');
                for (index, element) in node.elements().enumerate() {
                    out.extend((index > 0).then_some(','));
                    self.select(element, paths, aim, out)?;
                }
                out.push(']');
            }
            Kind::Object => {
                out.push('{');
                let start = out.len();
                for (quoted, value) in node.members() {
                    let key = quoted.string()?;
                    if !paths.spares(&key, is_keeping) {
                        self.has_removed |= is_keeping;
                        continue;
                    }
                    out.extend((out.len() > start).then_some(','));
                    out.extend([quoted.text(), ":"]);
                    if let Some(rest) = paths.0.get(&*key).filter(|rest| !rest.is_empty()) {
                        self.select(value, rest, aim, out)?;
                    } else {
                        self.has_match |= is_keeping;
                        out.push_str(value.text());
                    }
                }
                out.push('}');
            }
            Kind::Null => {
                self.has_match |= is_keeping;
                out.push_str(node.text());
            }
            // The path expects fields here, and a string could hold the whole record as JSON text.
            Kind::String | Kind::Number | Kind::Boolean => return None,
        }
        Some(())
    }
}
