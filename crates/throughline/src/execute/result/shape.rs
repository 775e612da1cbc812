//! Applies a tool's `shape`, `keep` and `drop` to JSON text.

use std::{
    borrow::Cow,
    panic::{AssertUnwindSafe, catch_unwind},
};

use crate::{json::Keeper, plan::Shaping};

/// Shapes the values of one response, and notices if `keep` matches nothing in any of them.
pub(super) struct Shaper<'a> {
    shaping: &'a Shaping,
    keeper: Option<Keeper<'a>>,
}

impl<'a> Shaper<'a> {
    pub(super) fn new(shaping: &'a Shaping) -> Self {
        let keeper = (!shaping.keep.is_empty()).then(|| Keeper::new(&shaping.keep));
        Self { shaping, keeper }
    }

    /// The shaped text. It gives nothing if the text cannot be shaped, and so must not be shown.
    pub(super) fn apply(&mut self, text: &str) -> Option<String> {
        let mut text = Cow::from(text.trim_ascii());
        if let Some(function) = &self.shaping.function {
            let value = serde_json::from_str(&text).ok()?;
            // The call has been answered, so a panic must not leave its outcome unknown.
            let shaped = catch_unwind(AssertUnwindSafe(|| (function.0)(value))).ok()?;
            text = shaped
                .inspect_err(|error| tracing::error!(%error, "the tool's `shape` function failed"))
                .ok()?
                .to_string()
                .into();
        }
        if let Some(keeper) = self.keeper.as_mut().filter(|_| text != "null") {
            text = keeper.apply(&text)?.into();
        }
        self.without_dropped(text)
    }

    /// Shapes an argument of a hub's message. A plain value has no fields, and stays.
    pub(super) fn apply_to_argument(&self, text: &str) -> Option<String> {
        let kept = self
            .keeper
            .as_ref()
            .filter(|_| text.starts_with(['{', '[']));
        match kept {
            Some(_) => self.without_dropped(Keeper::new(&self.shaping.keep).apply(text)?.into()),
            None => self.without_dropped(text.into()),
        }
    }

    fn without_dropped(&self, text: Cow<'_, str>) -> Option<String> {
        match self.shaping.drop.is_empty() {
            true => Some(text.into_owned()),
            false => (self.shaping.drop).apply(&text, None),
        }
    }

    /// What to tell the model if `keep` emptied the answer, since `{}` reads as "there is nothing".
    pub(super) fn note(&self) -> Option<String> {
        let keeper = self.keeper.as_ref()?;
        (keeper.has_removed && !keeper.has_match && !keeper.has_met_nothing).then(|| {
            format!(
                "The answer was not empty, but it has none of the fields that this tool keeps (`{}`). Its other fields are not shown.",
                self.shaping.keep.dotted().join("`, `")
            )
        })
    }
}
