use std::{fmt, sync::Arc};

use http::Method;
use serde_json::{Value, json};

use super::entry::Entry;

/// One published tool. Clones are cheap.
#[derive(Clone)]
pub struct Tool(pub(crate) Arc<Entry>);

impl Tool {
    /// The name that clients call it by.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What the model reads about it.
    #[must_use]
    pub fn description(&self) -> &str {
        &self.0.description
    }

    /// The method of the request that a call becomes.
    #[must_use]
    pub fn method(&self) -> &Method {
        &self.0.method
    }

    /// The path template of that request, such as `/notes/{id}`.
    #[must_use]
    pub fn route(&self) -> &str {
        &self.0.route.template
    }

    /// Whether it is advertised as changing nothing.
    #[must_use]
    pub fn is_read_only(&self) -> bool {
        self.0.is_read_only
    }

    /// The tool as `tools/list` gives it, with its schemas and hints.
    #[must_use]
    pub fn to_json(&self) -> Value {
        let mut listing = Vec::new();
        self.0.write_listing(&mut listing);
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
