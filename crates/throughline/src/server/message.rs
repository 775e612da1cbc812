use std::borrow::Cow;

use super::Fault;
use crate::json::{self, Members, Type};

/// A JSON-RPC request, or a notification if it has no id. Its values are the client's own JSON text.
pub(crate) struct Message<'a> {
    pub(crate) id: Option<&'a str>,
    pub(crate) method: Cow<'a, str>,
    pub(crate) params: Members<'a>,
    /// The members of `params._meta`.
    pub(crate) meta: Members<'a>,
}

impl<'a> Message<'a> {
    pub(crate) fn param(&self, key: &str) -> Option<&'a str> {
        json::member(&self.params, key).filter(|text| Type::of(text) != Type::Null)
    }

    pub(crate) fn string_param(&self, key: &str) -> Result<Cow<'a, str>, Fault> {
        let text = self.param(key).and_then(json::string);
        text.ok_or_else(|| Fault::invalid_params(format!("`{key}` must be a string")))
    }

    pub(crate) fn meta(&self, key: &str) -> Option<&'a str> {
        json::member(&self.meta, key)
    }
}
