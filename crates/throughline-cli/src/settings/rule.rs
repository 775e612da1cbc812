//! `[[rules]]`.

use schemars::{JsonSchema, Schema};
use serde::Deserialize;
use serde_json::{Map, Value};
use throughline::ToolOptions;

use super::{api::Name, list::not_empty, select::Select};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Rule {
    /// Covers only the tools of these APIs.
    #[serde(deserialize_with = "not_empty")]
    pub(crate) apis: Vec<String>,
    #[serde(rename = "..select")]
    pub(crate) select: Select,
    /// Covers only the tools that are not read-only, or with `false` only those that are.
    pub(crate) writes: Option<bool>,
    /// Covers only the destructive tools, or with `false` only the others.
    pub(crate) destroys: Option<bool>,
    /// The scopes that a caller's token must all have. Without them a call gets 403, with a challenge.
    pub(crate) scopes: Vec<String>,
    /// The claims that a caller must have, each with one value or a list of which one must fit. To any other
    /// caller the tools do not exist.
    pub(crate) claims: Map<String, Value>,
    #[serde(rename = "..options")]
    #[schemars(transform = only_for_rules)]
    pub(crate) options: Option<ToolOptions>,
}

fn only_for_rules(options: &mut Schema) {
    if let Some(Value::Object(keys)) = options.get_mut("properties") {
        keys.retain(|_, key| key["x-in-rules"] == true);
    }
}

impl Rule {
    pub(super) fn needs_gate(&self) -> bool {
        !self.scopes.is_empty() || !self.claims.is_empty()
    }

    pub(crate) fn may_cover(&self, api: &Name) -> bool {
        self.apis.is_empty() || api.as_ref().is_some_and(|name| self.apis.contains(name))
    }
}
