//! `[[rules]]`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::list::not_empty;

// The keys of `[select]` and of a tool are repeated here. With serde's `flatten`, an unknown key would
// not be an error, and a misspelt `claims` would leave tools open.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Rule {
    #[serde(deserialize_with = "not_empty")]
    pub(crate) apis: Vec<String>,
    #[serde(deserialize_with = "not_empty")]
    pub(crate) tags: Vec<String>,
    #[serde(deserialize_with = "not_empty")]
    pub(crate) operations: Vec<String>,
    #[serde(deserialize_with = "not_empty")]
    pub(crate) paths: Vec<String>,
    pub(crate) marked: bool,
    #[serde(deserialize_with = "not_empty")]
    pub(crate) methods: Vec<String>,
    pub(crate) writes: Option<bool>,
    pub(crate) destroys: Option<bool>,
    pub(crate) exclude_tags: Vec<String>,
    pub(crate) exclude_operations: Vec<String>,
    pub(crate) exclude_paths: Vec<String>,

    pub(crate) scopes: Vec<String>,
    pub(crate) claims: Map<String, Value>,

    pub(crate) confirm: Option<bool>,
    pub(crate) read_only: Option<bool>,
    pub(crate) destructive: Option<bool>,
    pub(crate) idempotent: Option<bool>,
    pub(crate) open_world: Option<bool>,
    pub(crate) always_list: bool,
    pub(crate) keywords: Vec<String>,
    pub(crate) timeout_seconds: Option<f64>,
    #[serde(deserialize_with = "not_empty")]
    pub(crate) keep: Vec<String>,
    pub(crate) drop: Vec<String>,
    pub(crate) exclude: Vec<String>,
    pub(crate) constants: BTreeMap<String, Value>,
}

impl Rule {
    pub(crate) fn needs_gate(&self) -> bool {
        !self.scopes.is_empty() || !self.claims.is_empty()
    }

    /// Whether a tool that it fails to cover would do or show more than it should.
    pub(crate) fn restricts(&self) -> bool {
        let lists = [&self.keep, &self.drop, &self.exclude];
        self.needs_gate()
            || self.confirm == Some(true)
            || self.read_only == Some(false)
            || self.destructive == Some(true)
            || lists.iter().any(|list| !list.is_empty())
            || !self.constants.is_empty()
    }

    pub(crate) fn has_options(&self) -> bool {
        let switches = [
            self.confirm,
            self.read_only,
            self.destructive,
            self.idempotent,
            self.open_world,
        ];
        let lists = [&self.keywords, &self.keep, &self.drop, &self.exclude];
        switches.iter().any(Option::is_some)
            || lists.iter().any(|list| !list.is_empty())
            || self.always_list
            || self.timeout_seconds.is_some()
            || !self.constants.is_empty()
    }
}
