//! The switch that fits a large API into a model's context, and its checks at start-up.

use super::Mcp;
use crate::{
    catalogue::Catalogue,
    limits::Budgets,
    server::{Page, own_names},
};

/// A list of this size takes about 25,000 tokens of a model's context.
const LARGE_LIST_BYTES: usize = 100_000;

impl Mcp {
    /// Keeps what a model reads small, however large the API is.
    ///
    /// - A caller whose tools do not fit in 32 KB is offered `search_tools`, `describe_tool`,
    ///   `call_read_tool` and `call_write_tool` instead, and the tools that have
    ///   [`always_list`](crate::ToolOptions::always_list).
    /// - A tool that is larger than 8 KB has its deep arguments folded, and `describe_tool` opens them.
    /// - Every tool takes `_fields`, which names the fields of the result that are wanted.
    /// - A result that is longer than 32 KB is shortened, and says what was left out. A read-only tool
    ///   takes `_skip`, to go on from there.
    ///
    /// [`Limits`](crate::Limits) changes the three sizes. No tool advertises an output schema, since a
    /// narrowed result would not match it. A request with the header `Throughline-Budget: off` gets
    /// every tool and whole results.
    pub fn compact(mut self) -> Self {
        self.is_compact = true;
        self
    }

    pub(super) fn set_budgets(&mut self) {
        if self.is_compact {
            self.tools.budgets = Some(Budgets::of(&self.limits));
        }
        self.tools.own_tools.stand_ins = self.is_compact || self.tools.is_search_mode;
        self.tools.reserved_names = own_names(self.tools.own_tools).collect();
    }
}

pub(super) fn list_problem(catalogue: &Catalogue) -> Option<String> {
    let most = catalogue.budgets()?.list;
    let bytes = Page::of_stand_ins(catalogue, catalogue.tools().iter().collect()).size_hint();
    (bytes > most).then(|| {
        format!(
            "with the tools that have `always_list`, the list takes {bytes} bytes, and `compact_list_bytes` is {most}: raise it, or list fewer"
        )
    })
}

/// This is only logged. As one of the catalogue's warnings, it would fail a `strict` build that is right.
pub(super) fn warn_of_large_list(catalogue: &Catalogue) {
    let bytes = catalogue.listed_bytes();
    if bytes > LARGE_LIST_BYTES && catalogue.budgets().is_none() && !catalogue.is_search_mode() {
        tracing::warn!(
            "the tools take {} KB to list, all of which a model must read; select fewer, or use `Mcp::compact` (in the program, remove `compact = false`)",
            bytes / 1_000
        );
    }
}
