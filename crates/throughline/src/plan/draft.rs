//! An operation's values on their way to becoming `Field`s: they get names, then the author's changes.

use std::collections::HashSet;

use serde_json::Value;

use crate::{
    json,
    operation::{
        Change, Encoding, Imposed, Location, Parameter, RequestBody, Style, ToolOptions, names,
    },
    schema::{Definitions, PlainObject, Types, View, marks},
};

/// A field while the author's changes are applied to it.
pub(super) struct Draft {
    pub(super) parameter: Parameter,
    /// The name by which the author's options refer to it.
    pub(super) name: String,
    /// It is a field inside the `body` argument, because the body was not flattened.
    pub(super) is_nested: bool,
    pub(super) is_needed: bool,
    pub(super) is_hidden: bool,
    is_included: bool,
    pub(super) is_changed: bool,
    pub(super) constant: Option<Value>,
    is_constant_from_document: bool,
    /// It is hidden unless options that are not a document's name it.
    pub(super) is_withheld: bool,
}

impl Draft {
    pub(super) fn new(parameter: Parameter, is_nested: bool) -> Self {
        Self {
            name: if is_nested {
                format!("body.{}", parameter.name)
            } else {
                String::new()
            },
            is_nested,
            is_needed: parameter.required,
            is_hidden: marks::is_ignored(&parameter.schema),
            is_included: false,
            is_changed: false,
            constant: None,
            is_constant_from_document: false,
            is_withheld: false,
            parameter,
        }
    }

    pub(super) fn is_shown(&self) -> bool {
        !self.is_hidden && self.constant.is_none()
    }

    fn hide(&mut self, is_from_document: bool) {
        self.is_hidden = true;
        // A document must not send a value for what the operator has hidden.
        (self.constant).take_if(|_| self.is_constant_from_document && !is_from_document);
    }

    fn set(&mut self, value: &Value, is_from_document: bool) {
        (self.constant, self.is_constant_from_document) = (Some(value.clone()), is_from_document);
    }

    /// A rule's change holds for every value that goes by the name, however that is spelt, and however
    /// the tool's own options have renamed or nested it. It replaces what those say of the value.
    fn impose(&mut self, imposed: &Imposed) {
        let (name, wire) = (imposed.field_name(), &self.parameter.name);
        let is_named = imposed.argument == self.name
            || marks::name(&self.parameter.schema) == Some(name)
            || json::are_alike(wire, name)
            || names::parts(wire)
                .next_back()
                .is_some_and(|last| json::are_alike(last, name));
        if !is_named && !names::has_part(wire, name)
            || (self.is_withheld && imposed.is_from_document)
        {
            return;
        }
        imposed.note_applied();
        self.is_changed = true;
        self.hide(imposed.is_from_document);
        // A key such as `tenant[ne]` is hidden, and does not get the value.
        if let Some(value) = imposed.constant().filter(|_| is_named) {
            self.set(value, imposed.is_from_document);
        }
    }

    pub(super) fn is_required(&self) -> bool {
        marks::required(&self.parameter.schema).unwrap_or(self.parameter.required)
    }

    /// The default of a parameter that the application requires. The application will not apply it
    /// by itself, so it has to be sent. Generators often write an empty or ill-typed default, and
    /// such a one does not count.
    pub(super) fn needed_default(&self, definitions: &Definitions) -> Option<Value> {
        let Parameter {
            location, schema, ..
        } = &self.parameter;
        if !self.is_needed || matches!(location, Location::BodyField | Location::WholeBody) {
            return None;
        }
        let view = View::new(schema, definitions);
        let default = view.parts().find_map(|part| part.get("default"))?;
        let is_empty = match default {
            Value::String(text) => text.is_empty(),
            Value::Array(elements) => elements.is_empty(),
            Value::Object(members) => members.is_empty(),
            other => other.is_null(),
        };
        (!is_empty && !json::may_be_rounded(default) && view.types.has(Types::of_value(default)))
            .then(|| default.clone())
    }
}

pub(super) fn body_drafts(
    body: &RequestBody,
    options: &ToolOptions,
    definitions: &Definitions,
) -> Vec<Draft> {
    let has_fields = !matches!(body.encoding, Encoding::Text | Encoding::Binary);
    let object = PlainObject::of(&body.schema, definitions).filter(|_| has_fields);
    let is_flat = options.flatten != Some(false)
        && object.as_ref().is_some_and(PlainObject::can_be_flattened);
    let draft = |name: &str, location, schema: &Value, required, is_nested| {
        Draft::new(
            Parameter {
                name: name.to_owned(),
                location,
                style: Style::Json,
                allows_reserved: false,
                schema: schema.clone(),
                required,
            },
            is_nested,
        )
    };
    let whole = (!is_flat).then(|| {
        draft(
            "body",
            Location::WholeBody,
            &body.schema,
            body.required,
            false,
        )
    });
    let fields = object.iter().flat_map(|object| {
        object.properties.iter().map(|(name, schema)| {
            draft(
                name,
                Location::BodyField,
                schema,
                object.requires(name) && (body.required || !is_flat),
                !is_flat,
            )
        })
    });
    whole.into_iter().chain(fields).collect()
}

/// Gives each draft a unique name. Those whose own name is already valid choose first, so that a
/// generated name never displaces a real one.
pub(super) fn assign_names(drafts: &mut [Draft], may_write: bool) {
    let wanted = |Parameter { name, location, .. }: &Parameter| match location {
        Location::Header => names::for_header(name),
        _ if names::is_argument_name(name) => name.clone(),
        _ => names::for_argument(name),
    };
    let mut drafts: Vec<_> = drafts
        .iter_mut()
        .filter(|draft| !draft.is_nested)
        .map(|draft| (wanted(&draft.parameter), draft))
        .collect();
    drafts.sort_by_key(|(name, draft)| {
        (
            draft.is_hidden,
            marks::is_named_last(&draft.parameter.schema),
            *name != draft.parameter.name,
            draft.parameter.location,
        )
    });

    // In the query of a write, a name says which records change. A model must not take the field of that
    // name in the body for it, so neither keeps the name.
    let shown_at = |location| {
        let shown = drafts.iter().filter(move |(_, draft)| {
            may_write && !draft.is_hidden && draft.parameter.location == location
        });
        shown.map(|(name, _)| name.clone()).collect::<HashSet<_>>()
    };
    let mut taken = &shown_at(Location::Query) & &shown_at(Location::BodyField);
    drafts.retain_mut(|(name, draft)| {
        let is_free = taken.insert(name.clone());
        if is_free {
            draft.name.clone_from(name);
        }
        !is_free
    });
    for (name, draft) in drafts {
        let suffix = match draft.parameter.location {
            Location::BodyField => "body",
            Location::Query => "query",
            Location::Path => "path",
            Location::Header => "header",
            Location::Cookie => "cookie",
            Location::WholeBody => "payload",
        };
        draft.name = names::first_free(&format!("{name}_{suffix}"), |candidate| {
            taken.contains(candidate)
        });
        taken.insert(draft.name.clone());
    }
}

pub(super) fn apply_changes(drafts: &mut [Draft], options: &ToolOptions) -> Result<(), String> {
    for (order, (name, change)) in options.changes.iter().enumerate() {
        let is_from_document = order < options.document.changes;
        let position = drafts
            .iter()
            .position(|draft| draft.name == *name)
            .or_else(|| {
                drafts
                    .iter()
                    .position(|draft| marks::name(&draft.parameter.schema) == Some(name))
            })
            .or_else(|| {
                let namesakes = (0..drafts.len()).filter(|&at| drafts[at].parameter.name == *name);
                namesakes.min_by_key(|&at| drafts[at].parameter.location)
            });
        let Some(position) = position else {
            let known: Vec<_> = drafts
                .iter()
                .map(|draft| format!("`{}`", draft.name))
                .collect();
            let known = if known.is_empty() {
                "none".to_owned()
            } else {
                known.join(", ")
            };
            return Err(format!(
                "`{name}` is not an argument of this tool, which has {known}"
            ));
        };
        let at = |location| {
            drafts
                .iter()
                .find(|draft| draft.parameter.name == *name && draft.parameter.location == location)
        };
        if matches!(change, Change::Exclude | Change::Constant(_))
            && drafts[position].name != *name
            && let (Some(query), Some(body)) = (at(Location::Query), at(Location::BodyField))
            && !body.is_nested
            && !query.is_hidden
            && !body.is_hidden
        {
            return Err(format!(
                "`{name}` is both in the query and in the body, and a caller could still give the other; write `{}`, `{}` or both",
                query.name, body.name
            ));
        }
        let draft = &mut drafts[position];
        draft.is_changed = true;
        if draft.is_withheld && is_from_document {
            continue;
        }
        draft.is_withheld &= matches!(change, Change::Exclude);
        match change {
            Change::Include => draft.is_included = true,
            Change::Exclude => draft.hide(is_from_document),
            Change::Constant(value) => draft.set(value, is_from_document),
            Change::Override(argument) if draft.is_nested && argument.name.is_some() => {
                return Err(format!(
                    "`{}` is inside the argument `body`, so it cannot be renamed",
                    draft.name
                ));
            }
            Change::Override(argument) => argument.mark(&mut draft.parameter.schema),
        }
    }
    for imposed in &options.imposed {
        drafts.iter_mut().for_each(|draft| draft.impose(imposed));
    }

    let includes = |is_nested| {
        drafts
            .iter()
            .any(|draft| draft.is_included && draft.is_nested == is_nested)
    };
    let (includes_nested, includes_top) = (includes(true), includes(false));
    for draft in drafts.iter_mut().filter(|draft| !draft.is_included) {
        draft.is_hidden |= draft.is_withheld
            || match draft.parameter.location {
                _ if draft.is_nested => includes_nested,
                Location::WholeBody => includes_top && !includes_nested,
                _ => includes_top || includes_nested,
            };
    }
    Ok(())
}
