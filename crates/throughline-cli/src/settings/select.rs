//! `[select]`, and its flags.

use clap::Args;
use schemars::JsonSchema;
use serde::Deserialize;

use super::list::not_empty;

#[derive(Args, Clone, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Select {
    /// Choose the operations that have a tag named here
    #[arg(long = "tag", value_name = "TAG")]
    #[serde(deserialize_with = "not_empty")]
    pub(crate) tags: Vec<String>,

    /// Choose an operation named here, by its id or name or as in "GET /pets/{id}"; * stands for any text
    #[arg(long = "operation", value_name = "ID")]
    #[serde(deserialize_with = "not_empty")]
    pub(crate) operations: Vec<String>,

    /// Choose the operations at a path named here, and below it
    #[arg(long = "path", value_name = "PATH")]
    #[serde(deserialize_with = "not_empty")]
    pub(crate) paths: Vec<String>,

    /// Choose the operations that the document marks with x-mcp
    #[arg(long)]
    pub(crate) marked: bool,

    /// Of those, keep only the operations with an HTTP method named here
    #[arg(long = "method", value_name = "METHOD")]
    #[serde(deserialize_with = "not_empty")]
    pub(crate) methods: Vec<String>,

    /// Leave out the operations that have a tag named here
    #[arg(long = "exclude-tag", value_name = "TAG")]
    pub(crate) exclude_tags: Vec<String>,

    /// Leave out an operation named here
    #[arg(long = "exclude-operation", value_name = "ID")]
    pub(crate) exclude_operations: Vec<String>,

    /// Leave out the operations at a path named here, and below it
    #[arg(long = "exclude-path", value_name = "PATH")]
    pub(crate) exclude_paths: Vec<String>,
}

impl Select {
    pub(crate) fn names_operations(&self) -> bool {
        self.marked
            || [&self.tags, &self.operations, &self.paths]
                .iter()
                .any(|list| !list.is_empty())
    }

    /// A selection replaces the file's. Exclusions add up, so that no flag brings back what the
    /// file leaves out.
    pub(crate) fn override_with(&mut self, flags: Self) {
        if flags.names_operations() {
            (self.tags, self.operations) = (flags.tags, flags.operations);
            (self.paths, self.marked) = (flags.paths, flags.marked);
        }
        if !flags.methods.is_empty() {
            self.methods = flags.methods;
        }
        self.exclude_tags.extend(flags.exclude_tags);
        self.exclude_operations.extend(flags.exclude_operations);
        self.exclude_paths.extend(flags.exclude_paths);
    }
}
