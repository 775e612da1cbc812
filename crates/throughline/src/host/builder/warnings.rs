//! Warnings that depend on the options as well as on the tools.

use std::collections::BTreeMap;

use super::Mcp;
use crate::{
    access::Visibility,
    catalogue::Catalogue,
    operation::{Access, Coverage, and_others},
};

impl Mcp {
    /// Makes every [warning](Catalogue::warnings) an error of [`build`](Self::build), so that no
    /// tool is missing, broken or listed to the wrong callers without your knowing.
    ///
    /// A later release may warn of more. One warning is about handlers that are marked but not
    /// routed, so leave this off in a program that builds a router from only some of them.
    pub fn strict(mut self) -> Self {
        self.is_strict = true;
        self
    }

    pub(super) fn warnings(&self, catalogue: &Catalogue) -> Vec<String> {
        if catalogue.all().next().is_none() {
            if catalogue
                .warnings()
                .any(|warning| warning.contains(": skipped: "))
            {
                return vec!["no tool is published, since every selected operation is skipped; mend the causes that are listed".into()];
            }
            return vec!["no tool is published; put `#[mcp_tool]` on a handler that is routed with `throughline::routing`, or give a document to `Mcp::openapi`".into()];
        }
        if self.visibility == Visibility::All && self.hiding_refusals.is_empty() {
            return Vec::new();
        }
        let mut by_gap = BTreeMap::<_, Vec<_>>::new();
        for tool in catalogue.all() {
            if let Some(gap) = self.visibility_gap(tool.listing.access, tool.plan.request.coverage)
            {
                by_gap.entry(gap).or_default().push(tool);
            }
        }
        let warnings = by_gap.into_iter().map(|((gap, cure), tools)| {
            format!(
                "{}: the visibility may not hide {} from callers who are refused, since {gap}; {cure}",
                tools[0].listing.origin,
                and_others(tools.iter().map(|tool| tool.name()))
            )
        });
        warnings.collect()
    }

    /// What keeps the visibility from taking effect for a tool, and the cure.
    fn visibility_gap(
        &self,
        access: Access,
        coverage: Coverage,
    ) -> Option<(&'static str, &'static str)> {
        // A document's `security` says all that `Authenticated` asks.
        let needs_only_security =
            self.visibility == Visibility::Authenticated && self.hiding_refusals.is_empty();
        match coverage {
            _ if needs_only_security && access != Access::Unknown => None,
            Coverage::Remote if !self.further_rules.is_empty() => None,
            Coverage::Remote if needs_only_security => Some((
                "the document does not say who may call another server",
                "give the operations a `security`",
            )),
            _ => coverage.gap(),
        }
    }
}
