//! Finds the operations of a document that options such as `task` name.

use std::sync::Arc;

use http::Method;

use super::{inventory::OperationEntry, publish::Publisher, selection};
use crate::operation::{Criterion, Operation, Reading, Target, ToolOptions};

impl<'a> Publisher<'a> {
    pub(super) fn resolve_links(&mut self, options: &mut ToolOptions) -> Result<(), String> {
        for link in options.publishing.open_links() {
            if !self.targets.contains_key(&link.name) {
                let target = self.target(&link.name)?;
                self.targets.insert(link.name.clone(), target.map(Arc::new));
            }
            link.target.clone_from(&self.targets[&link.name]);
            if let Some(target) = link.target.as_ref().filter(|_| link.is_from_document)
                && let Some(exclusion) = self
                    .selector
                    .exclusion_of(target.get.subject(), Reading::AsWritten)
            {
                return Err(format!(
                    "its `x-mcp` names `{}`, which is excluded by {exclusion}; if it may be read for this tool, name it in the tool's own options",
                    link.name
                ));
            }
        }
        Ok(())
    }

    /// The operation need not be selected, but one whose handler is under `#[mcp_ignore]` is never
    /// reached. Nor is a DELETE that the selection rules out, since the name is that of the GET.
    fn target(&mut self, name: &str) -> Result<Option<Target>, String> {
        let entries = self.entries;
        let with_method = |method: Method| {
            (entries.iter())
                .filter(move |entry| entry.method == method && !entry.serving.is_ignored)
        };
        let key = Criterion::Operation(name.to_owned());
        let is_named = |entry: &&OperationEntry<'_>| {
            entry.path == name || key.matches(entry.subject(), Reading::AsWritten)
        };
        let mut named = with_method(Method::GET).filter(is_named);
        let (Some(entry), None) = (named.next(), named.next()) else {
            return Ok(None);
        };
        let delete = with_method(Method::DELETE).find(|other| other.path == entry.path);
        let delete = delete.filter(|entry| !selection::rules_out(self.selector, entry));
        Ok(Some(Target {
            get: self.linked(entry)?,
            delete: delete.and_then(|entry| self.linked(entry).ok()),
        }))
    }

    /// The operations of this name, whether or not they are selected.
    pub(super) fn named(&mut self, name: &str) -> Result<Vec<Operation>, String> {
        let key = Criterion::Operation(name.to_owned());
        let named = (self.entries.iter()).filter(|entry| {
            !entry.serving.is_ignored && key.matches(entry.subject(), Reading::AsWritten)
        });
        named.map(|entry| self.linked(entry)).collect()
    }

    fn linked(&mut self, entry: &OperationEntry<'a>) -> Result<Operation, String> {
        let blame = |reason| format!("{}, which it names: {reason}", entry.method_and_path());
        let variants = self.variants(entry).map_err(blame)?;
        let mut operation = self.operation(entry, ToolOptions::new()).map_err(blame)?;
        operation.variants = ToolOptions::merge_variants(variants, &[&operation.variants[0]]);
        Ok(operation)
    }
}
