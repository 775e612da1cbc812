//! What options do to one argument.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

use super::argument::ArgumentOptions;

#[derive(Clone, Debug)]
pub(crate) enum Change {
    Include,
    Exclude,
    Constant(Value),
    Override(ArgumentOptions),
}

/// A rule's change to an argument. It is no mistake that one tool lacks the argument, but it is if all do.
#[derive(Debug)]
pub(crate) struct Imposed {
    pub(crate) argument: String,
    change: Change,
    pub(crate) is_from_document: bool,
    was_applied: AtomicBool,
}

impl Imposed {
    pub(crate) fn new(argument: String, change: Change) -> Self {
        Self::inherited(argument, change, false)
    }

    /// A change that another tool of the same operation has.
    pub(super) fn inherited(argument: String, change: Change, is_from_document: bool) -> Self {
        Self {
            argument,
            change,
            is_from_document,
            was_applied: false.into(),
        }
    }

    /// Notes that some tool has the argument.
    pub(crate) fn note_applied(&self) {
        self.was_applied.store(true, Ordering::Relaxed);
    }

    /// The name of the argument, also where it is written as `body.NAME`.
    pub(crate) fn field_name(&self) -> &str {
        self.argument.trim_start_matches("body.")
    }

    pub(crate) fn constant(&self) -> Option<&Value> {
        match &self.change {
            Change::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub(crate) fn was_applied(&self) -> bool {
        self.was_applied.load(Ordering::Relaxed)
    }
}
