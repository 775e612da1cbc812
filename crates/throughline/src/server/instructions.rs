//! What a model is told about the server before it has seen any tool. Some clients show it nothing
//! else but the tools' names, and under `compact` those say nothing about the API.

use std::collections::BTreeSet;

use super::{
    Context, Server,
    querying::QUERY,
    stand_ins::{CALL_READ, CALL_WRITE, SEARCH},
};
use crate::{
    catalogue::{Tool, group_counts},
    json,
};

/// Together with the fixed words these stay under 2,048 characters, where some clients cut the text.
const APIS_BYTES: usize = 800;
const GROUPS_BYTES: usize = 900;

impl Server {
    /// The JSON text of the author's instructions, or else of some about the tools that this caller may see.
    pub(crate) async fn instructions(&self, context: &Context) -> Option<String> {
        if let Some(own) = &self.introduction.instructions {
            return Some(own.clone());
        }
        let catalogue = &context.catalogue;
        // A list of handlers speaks for itself, and is not worth the dry runs.
        if !catalogue.has_stand_ins() && catalogue.tools().iter().all(|tool| api_of(tool).is_none())
        {
            return None;
        }
        let visible = self
            .searchable("", context)
            .await
            .ok()
            .filter(|tools| !tools.is_empty())?;
        let apis: BTreeSet<_> = visible.iter().filter_map(|tool| api_of(tool)).collect();
        let share = APIS_BYTES / apis.len().max(1);
        let lines = apis.into_iter().map(|(name, summary)| {
            let line = match name {
                Some(name) => format!("The tools {name}_* call this API: {summary}"),
                None => format!("These tools call this API: {summary}"),
            };
            json::start_within(&line, share.saturating_sub(1)) + "\n"
        });
        let mut text: String = lines.take_while(|_| share >= 40).collect();
        let groups = group_counts(&visible, GROUPS_BYTES);
        text += &format!("The tools are in these groups: {groups}.");
        if catalogue.has_stand_ins() {
            text += &format!(
                " If the tool that you need is not listed, find it with {SEARCH}, and call it with {CALL_READ} or {CALL_WRITE}."
            );
        }
        if catalogue.own_tools().query_data {
            text += &format!(
                " To count, rank or join lists, use {QUERY}, and do not read their pages."
            );
        }
        Some(json::quote(&text))
    }
}

/// The name and the summary of a tool's API, if its document says what that is.
fn api_of(tool: &Tool) -> Option<(Option<&str>, &str)> {
    let api = tool.plan.request.delivery.api.as_deref()?;
    (!api.summary.is_empty()).then_some((api.name.as_deref(), &*api.summary))
}
