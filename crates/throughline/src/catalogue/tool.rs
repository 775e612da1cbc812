use std::{fmt, sync::Arc};

use http::Method;
use serde_json::{Value, json};

use super::{CatalogueOptions, Task, input_schema::Allowance, listing::Listing};
use crate::{
    json,
    operation::{Demands, Effect, Kind, Operation, ToolOptions, names},
    plan::Plan,
};

/// One published tool. A filter or a rule also sees each resource and prompt as one. Clones are cheap.
#[derive(Clone)]
pub struct Tool {
    pub(crate) listing: Arc<Listing>,
    pub(crate) plan: Arc<Plan>,
}

impl Tool {
    pub(super) fn new(
        kind: Kind,
        operation: &Operation,
        options: &ToolOptions,
        common: &CatalogueOptions,
        allowance: Allowance,
        demands: Demands,
    ) -> Result<Self, String> {
        let mut warnings = operation.warnings.clone();
        let name = options.name.clone();
        let name = name.unwrap_or_else(|| names::for_tool(&operation.default_name, &mut warnings));
        let mut plan = Plan::new(
            name,
            kind,
            operation,
            options,
            &common.forwarded,
            &mut warnings,
        )?;
        if let Some(budgets) = common.budgets.filter(|_| kind == Kind::Tool) {
            plan.compact(budgets.result);
        }
        let listing = Listing::new(operation, options, &plan, common, allowance, warnings)?;
        let demands = (!demands.is_empty()).then(|| demands.into());
        Ok(Self {
            listing: Listing { demands, ..listing }.into(),
            plan: plan.into(),
        })
    }

    pub(crate) fn kind(&self) -> Kind {
        self.plan.response.kind
    }

    pub(crate) fn task(&self) -> Option<&Task> {
        self.listing.extras.as_ref()?.task.as_ref()
    }

    /// The unlisted tools that are called on its behalf.
    pub(crate) fn links(&self) -> impl Iterator<Item = &Self> + Clone {
        self.listing.extras.iter().flat_map(|extras| extras.links())
    }

    /// Writes its object in the answer to `tools/list` or `prompts/list`.
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        self.write_as(&self.listing.json, out);
    }

    /// The same, with nothing folded or cut to fit a budget.
    pub(crate) fn write_unfolded(&self, out: &mut Vec<u8>) {
        let unfolded = self.listing.unfolded.as_ref();
        self.write_as(
            unfolded.map_or(&self.listing.json, |whole| &whole.json),
            out,
        );
    }

    fn write_as(&self, listing: &str, out: &mut Vec<u8>) {
        json::write_object(out, |tool| {
            json::write_string(tool.key("name"), self.name());
            self.listing
                .annex
                .iter()
                .for_each(|annex| tool.merge(annex));
            tool.merge(listing);
        });
    }

    pub(crate) fn listed_bytes(&self) -> usize {
        let annex = self.listing.annex.as_deref().unwrap_or_default();
        r#""name":"","#.len() + self.name().len() + annex.len() + self.listing.json.len()
    }

    /// The name that clients call it by.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.plan.name
    }

    /// What the model reads about it.
    #[must_use]
    pub fn description(&self) -> &str {
        &self.listing.description
    }

    /// The method of the request that a call becomes.
    #[must_use]
    pub fn method(&self) -> &Method {
        &self.plan.request.method
    }

    /// The path template of that request, such as `/notes/{id}`.
    #[must_use]
    pub fn route(&self) -> &str {
        &self.plan.request.route.template
    }

    /// The tags of its operation, if it comes from an OpenAPI document.
    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.listing.entry.tags.iter().map(String::as_str)
    }

    /// The name of its API, if it comes from a document that `OpenApiTools::name` has named.
    #[must_use]
    pub fn api(&self) -> Option<&str> {
        self.plan.request.delivery.api_name()
    }

    /// Whether the user is asked before each call.
    #[must_use]
    pub fn needs_confirmation(&self) -> bool {
        self.listing.needs_confirmation
    }

    /// Whether it changes nothing. That goes by its method and route and by your own options, and not by
    /// a document's `x-mcp`.
    #[must_use]
    pub fn is_read_only(&self) -> bool {
        self.plan.request.effect == Effect::Reads
    }

    /// The tool as `tools/list` gives it, with its schemas and hints.
    #[must_use]
    pub fn to_json(&self) -> Value {
        let mut listing = Vec::new();
        self.write(&mut listing);
        // Only a schema nested past serde_json's limit fails, and clients could not read it either.
        serde_json::from_slice(&listing).unwrap_or_else(|_| json!({ "name": self.name() }))
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool")
            .field("name", &self.name())
            .field("method", self.method())
            .field("route", &self.route())
            .finish_non_exhaustive()
    }
}
