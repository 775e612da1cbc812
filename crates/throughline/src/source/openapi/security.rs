//! What a document's `security` says: who may call, and which parameters are secrets.

use std::collections::HashSet;

use super::{
    document::{Document, Node},
    inventory::OperationEntry,
};
use crate::operation::Access;

/// A security scheme of the type `apiKey`.
struct Key {
    scheme: String,
    /// Where the key is sent: `header`, `query` or `cookie`.
    place: String,
    name: String,
    /// Whether the `security` of any operation names the scheme.
    is_ever_required: bool,
}

pub(super) struct Security {
    has_schemes: bool,
    keys: Vec<Key>,
}

impl Security {
    pub(super) fn of(document: &Document, entries: &[OperationEntry<'_>]) -> Self {
        let root = document.root();
        let schemes = match root.get("components") {
            Some(components) => components.members("securitySchemes"),
            None => root.members("securityDefinitions"),
        };
        let operations = entries.iter().map(|entry| entry.operation);
        let required: HashSet<_> = operations
            .filter_map(|operation| operation.get("security"))
            .flat_map(scheme_names)
            .collect();
        let key = |&(scheme, written): &(&str, Node<'_>)| {
            let definition = document.resolve(written).ok()?;
            Some(Key {
                scheme: scheme.to_owned(),
                place: definition.text("in")?.into(),
                name: definition.text("name")?.into(),
                is_ever_required: required.contains(scheme),
            })
        };
        Self {
            has_schemes: !schemes.is_empty(),
            keys: schemes.iter().filter_map(key).collect(),
        }
    }

    /// Whether a parameter carries an API key that the operation accepts.
    pub(super) fn is_key(&self, entry: &OperationEntry<'_>, place: &str, name: &str) -> bool {
        self.keys_named(place, name)
            .any(|key| match entry.inherited("security") {
                Some(security) => scheme_names(security).any(|scheme| scheme == key.scheme),
                // If a document defines a key and never says where it applies, we assume that it
                // applies everywhere.
                None => !key.is_ever_required,
            })
    }

    pub(super) fn is_key_anywhere(&self, place: &str, name: &str) -> bool {
        self.keys_named(place, name).next().is_some()
    }

    fn keys_named(&self, place: &str, name: &str) -> impl Iterator<Item = &Key> {
        let keys = self.keys.iter();
        keys.filter(move |key| key.place == place && key.name.eq_ignore_ascii_case(name))
    }

    pub(super) fn access(&self, entry: &OperationEntry<'_>) -> Access {
        let Some(security) = entry.inherited("security") else {
            // A document that never mentions security has not said that anything is public.
            return if self.has_schemes {
                Access::Public
            } else {
                Access::Unknown
            };
        };
        let asks_nothing =
            |way: &serde_json::Value| way.as_object().is_some_and(|schemes| schemes.is_empty());
        match security.value.as_array() {
            Some(ways) if ways.is_empty() || ways.iter().any(asks_nothing) => Access::Public,
            _ => Access::SignedIn,
        }
    }
}

/// The schemes that a list of security requirements names. OpenAPI 3.2 may give one by its URI.
fn scheme_names(security: Node<'_>) -> impl Iterator<Item = &str> {
    let ways = security.value.as_array().into_iter().flatten();
    let names = ways
        .filter_map(|way| way.as_object())
        .flat_map(|way| way.keys());
    names.map(|name| {
        name.rsplit_once("/securitySchemes/")
            .map_or(&**name, |(_, name)| name)
    })
}
