use std::borrow::Cow;

use http::HeaderValue;
use serde_json::Value;

use crate::{
    json,
    operation::{Encoding, FieldEncodings, Location, Style},
    schema::Types,
};

/// One value of the HTTP request that a tool call is turned into.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    /// The name that the application knows it by.
    pub(crate) wire: String,
    pub(crate) location: Location,
    pub(crate) style: Style,
    pub(crate) allows_reserved: bool,
    pub(crate) schema: Value,
    /// The JSON types that `schema` allows, worked out once at start-up.
    pub(crate) types: Types,
    pub(crate) role: Role,
}

#[derive(Clone, Debug)]
pub(crate) enum Role {
    Argument {
        name: String,
        is_required: bool,
        /// The JSON text to send if a call gives none, because the application requires a value.
        default: Option<String>,
    },
    /// This JSON text is sent on every call.
    Constant(String),
    Hidden,
    /// Never sent. A call may still have it, as part of a record that was read and is sent back.
    ReadOnly,
}

impl Field {
    /// The name of its argument, or `None` if callers cannot set it.
    pub(crate) fn argument(&self) -> Option<&str> {
        match &self.role {
            Role::Argument { name, .. } => Some(name),
            Role::Constant(_) | Role::Hidden | Role::ReadOnly => None,
        }
    }

    /// The plain text of its constant, if it has one.
    pub(crate) fn constant(&self) -> Option<Cow<'_, str>> {
        let Role::Constant(text) = &self.role else {
            return None;
        };
        Some(json::string(text).unwrap_or(text.into()))
    }

    pub(crate) fn is_required(&self) -> bool {
        matches!(
            self.role,
            Role::Argument {
                is_required: true,
                ..
            }
        )
    }

    /// Whether a completer is told its value. A constant in a header may be a secret, and stays out of the URL.
    pub(crate) fn goes_to_completer(&self) -> bool {
        let is_in_head = matches!(self.location, Location::Header | Location::Cookie);
        self.argument().is_some() || (self.constant().is_some() && !is_in_head)
    }

    pub(crate) fn is_in_body(&self) -> bool {
        matches!(self.location, Location::BodyField | Location::WholeBody)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct BodyPlan {
    pub(crate) encoding: Encoding,
    pub(crate) content_type: HeaderValue,
    pub(crate) field_encodings: FieldEncodings,
    /// An empty object is sent if no field is given.
    pub(crate) is_sent_empty: bool,
    /// The body has hidden or constant fields, so only advertised keys may appear in it, at any depth.
    pub(crate) is_strict: bool,
    /// The encoding can express null, both for a field and for the whole body.
    pub(crate) holds_null: bool,
    /// Null removes a member, so it is sent even where the schema does not allow it.
    pub(crate) is_merge_patch: bool,
}
