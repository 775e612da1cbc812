//! What is wrong with an argument, and where in it.

use super::label;
use crate::{json, plan::Field, schema::TooIntricate};

pub(super) struct Misfit {
    /// The keys and indexes that lead to the value, with the innermost first.
    steps: Vec<String>,
    complaint: String,
}

impl Misfit {
    pub(super) fn new(complaint: impl Into<String>) -> Self {
        Self {
            steps: Vec::new(),
            complaint: complaint.into(),
        }
    }

    pub(super) fn not_json() -> Self {
        Self::new("is not valid JSON")
    }

    pub(super) fn under_key(mut self, key: &str) -> Self {
        self.steps.push(format!(".{}", json::excerpt(key)));
        self
    }

    pub(super) fn at_index(mut self, index: usize) -> Self {
        self.steps.push(format!("[{index}]"));
        self
    }

    pub(super) fn of(self, field: &Field) -> String {
        let steps: String = self.steps.into_iter().rev().collect();
        format!("`{}{steps}` {}", label(field), self.complaint)
    }
}

impl From<String> for Misfit {
    fn from(complaint: String) -> Self {
        Self::new(complaint)
    }
}

impl From<TooIntricate> for Misfit {
    fn from(_: TooIntricate) -> Self {
        Self::new(
            "needs more combinations of fields and variants checked than one call allows; send less at a time",
        )
    }
}
