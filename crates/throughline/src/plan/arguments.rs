//! Decides which of an operation's values become the tool's arguments, and under what names.

use std::collections::HashSet;

use http::{HeaderName, HeaderValue, header::COOKIE};
use serde_json::{Value, json};

use super::{
    draft::{Draft, apply_changes, assign_names, body_drafts},
    field::{BodyPlan, Field, Role},
};
use crate::{
    operation::{
        Effect, Encoding, Location, Operation, Parameter, RequestBody, Style, ToolOptions, headers,
        media_type, names,
    },
    schema::{Definitions, Object, Types, View, marks},
};

pub(super) fn plan(
    operation: &Operation,
    options: &ToolOptions,
    forwarded: &[HeaderName],
    warnings: &mut Vec<String>,
) -> Result<(Vec<Field>, Option<BodyPlan>), String> {
    let definitions = &*operation.definitions;
    let mut drafts: Vec<_> = operation
        .parameters
        .iter()
        .map(|parameter| {
            let is_header = parameter.location == Location::Header;
            let mut draft = Draft::new(parameter.clone(), false);
            draft.is_withheld = operation.entry.is_in_document
                && (is_header || parameter.location == Location::Query)
                && headers::changes_identity(&parameter.name, is_header);
            draft
        })
        .collect();
    for (location, name, argument) in &options.added {
        let mut schema = json!({ "type": "string" });
        argument.mark(&mut schema);
        let parameter = Parameter {
            name: name.clone(),
            location: *location,
            style: Style::Commas,
            allows_reserved: false,
            schema,
            required: false,
        };
        drafts.retain(|draft| {
            draft.parameter.location != *location
                || !draft.parameter.name.eq_ignore_ascii_case(name)
        });
        drafts.push(Draft::new(parameter, false));
    }
    if let Some(body) = &operation.body {
        drafts.extend(body_drafts(body, options, definitions));
    }
    assign_names(&mut drafts, operation.effect(options) != Effect::Reads);
    apply_changes(&mut drafts, options)?;
    for draft in &mut drafts {
        if draft.is_hidden && draft.constant.is_none() && !draft.is_withheld {
            draft.constant = draft.needed_default(definitions);
        }
        check(draft, operation, forwarded, warnings)?;
    }

    let body = match &operation.body {
        Some(body) => Some(body_plan(body, options, &drafts, definitions)?),
        None if options.content_type.is_some() => {
            return Err("it has a `content_type` but no body; remove the option".into());
        }
        None => None,
    };
    fold_nested(&mut drafts, definitions);
    let fields: Vec<_> = drafts
        .into_iter()
        .map(|draft| into_field(draft, definitions))
        .collect();
    warnings.extend(
        fields
            .iter()
            .filter_map(|field| nested_rename(field, definitions)),
    );
    if let Some(field) = fields
        .iter()
        .find(|field| field.is_required() && field.types == Types::NONE)
    {
        return Err(format!(
            "the schema of the required `{}` contradicts itself, and allows no value",
            field.wire
        ));
    }
    let mut taken = HashSet::new();
    for name in fields.iter().filter_map(Field::argument) {
        if !names::is_argument_name(name) {
            return Err(format!(
                "`{name}` cannot name an argument; use a letter or `_`, then up to 63 letters, digits, `_` or `-`"
            ));
        }
        if !taken.insert(name) {
            return Err(format!("two arguments are named `{name}`; rename one"));
        }
    }
    Ok((fields, body))
}

/// Warns of `#[mcp(name)]` on a nested field. It has no effect there, since only arguments are renamed.
fn nested_rename(field: &Field, definitions: &Definitions) -> Option<String> {
    let argument = field.argument()?;
    let mut inside = marks::marked(&field.schema, definitions)
        .into_iter()
        .skip(1);
    let name = inside.find_map(marks::name)?;
    Some(format!(
        "`#[mcp(name = \"{name}\")]` is on a field inside the argument `{argument}`, which keeps its own name; use `#[serde(rename)]`"
    ))
}

fn check(
    draft: &Draft,
    operation: &Operation,
    forwarded: &[HeaderName],
    warnings: &mut Vec<String>,
) -> Result<(), String> {
    let Draft {
        name, parameter, ..
    } = draft;
    let wire = &parameter.name;
    let is_unset = draft.is_hidden && draft.constant.is_none();
    // Cookie names have the same syntax as header names, so one parser checks both.
    let token = || {
        HeaderName::try_from(wire).map_err(|_| format!("`{wire}` cannot name a header or a cookie"))
    };
    match parameter.location {
        Location::Path if is_unset || draft.constant == Some(Value::Null) => {
            return Err(format!(
                "the path value `{name}` is hidden, so no call has a route; give it a constant that is not null"
            ));
        }
        Location::Path if draft.is_shown() && !draft.is_required() => {
            return Err(format!(
                "the path value `{name}` cannot be optional; give it a constant instead"
            ));
        }
        Location::Header if !is_unset => {
            let header = token()?;
            let is_forwarded = forwarded
                .iter()
                .any(|forwarded| headers::are_alike(forwarded, &header));
            if is_forwarded || headers::is_protected(&header) {
                return Err(format!(
                    "`{wire}` is a credential, framing or forwarded header, which no argument may set; remove it"
                ));
            }
        }
        Location::Cookie if !is_unset => {
            token()?;
            if forwarded.contains(&COOKIE) {
                return Err(format!(
                    "the cookie `{wire}` cannot be an argument while `Cookie` is forwarded from the caller; remove one"
                ));
            }
        }
        _ => {}
    }
    if !is_unset || !draft.is_needed || marks::is_ignored(&parameter.schema) {
        return Ok(());
    }
    if draft.is_withheld {
        warnings.push(format!("the required `{wire}` says who is calling, so it is no argument; send it with `header_env` (`send_header` in the library), or name it in the tool's options"));
    } else if operation.entry.is_in_document {
        // Documents often require more than their APIs do.
        warnings.push(format!("`{name}` is required but hidden, so the application may refuse every call; give it a constant"));
    } else {
        return Err(format!(
            "`{name}` is required but hidden, so the application would refuse every call; give it a constant"
        ));
    }
    Ok(())
}

fn body_plan(
    body: &RequestBody,
    options: &ToolOptions,
    drafts: &[Draft],
    definitions: &Definitions,
) -> Result<BodyPlan, String> {
    let content_type = match &options.content_type {
        Some(text) => {
            let value = text
                .parse::<mime::Mime>()
                .ok()
                .and_then(|_| HeaderValue::try_from(text).ok());
            value.ok_or_else(|| {
                format!(
                    "`{text}` is not a media type; write one such as `application/merge-patch+json`"
                )
            })?
        }
        None => body.content_type.clone(),
    };
    let relabelled = content_type
        .to_str()
        .ok()
        .filter(|_| body.encoding != Encoding::Binary)
        .map(media_type::in_utf8);
    let content_type = relabelled
        .and_then(|text| text.parse().ok())
        .unwrap_or(content_type);
    let at = |location| {
        drafts
            .iter()
            .filter(move |draft| draft.parameter.location == location)
    };
    let is_object =
        at(Location::WholeBody).next().is_none() || at(Location::BodyField).next().is_some();
    let holds_null = body.encoding == Encoding::Json;
    Ok(BodyPlan {
        is_merge_patch: holds_null && content_type.to_str().is_ok_and(media_type::is_merge_patch),
        encoding: body.encoding,
        content_type,
        field_encodings: body.field_encodings.clone(),
        is_sent_empty: body.required && is_object,
        is_strict: at(Location::BodyField).any(|draft| !draft.is_shown())
            || marks::leads_to_ignored(&body.schema, definitions),
        holds_null,
    })
}

/// Moves the author's changes to `body.FIELD` into the schema of the `body` argument, and removes those
/// nested drafts. Constants are kept, because every call must still send them.
fn fold_nested(drafts: &mut Vec<Draft>, definitions: &Definitions) {
    let nested = || drafts.iter().filter(|draft| draft.is_nested);
    if nested().any(|draft| draft.is_changed) {
        let schema_of = |draft: &Draft| {
            let schema = &draft.parameter.schema;
            if draft.is_shown() || (draft.constant.is_none() && marks::is_read_only(schema)) {
                schema.clone()
            } else {
                marks::ignored()
            }
        };
        let properties: Object = nested()
            .map(|draft| (draft.parameter.name.clone(), schema_of(draft)))
            .collect();
        let required: Vec<_> = nested()
            .filter(|draft| draft.is_shown() && draft.is_required())
            .map(|draft| &draft.parameter.name)
            .collect();
        let mut folded =
            json!({ "type": "object", "properties": properties, "required": required });
        if let Some(whole) = drafts
            .iter_mut()
            .find(|draft| draft.parameter.location == Location::WholeBody)
        {
            let view = View::new(&whole.parameter.schema, definitions);
            for keyword in ["description", "examples", marks::KEYWORD] {
                if let Some(value) = view.parts().find_map(|part| part.get(keyword)) {
                    folded[keyword] = value.clone();
                }
            }
            marks::remove_ignored_from_examples(&mut folded);
            whole.parameter.schema = folded;
        }
    }
    drafts.retain(|draft| !draft.is_nested || draft.constant.is_some());
}

fn into_field(draft: Draft, definitions: &Definitions) -> Field {
    // An author who requires the argument wants the model to choose its value.
    let is_required_by_author = marks::required(&draft.parameter.schema) == Some(true);
    let default = (draft.needed_default(definitions)).filter(|_| !is_required_by_author);
    let is_required = draft.is_required() && default.is_none();
    let Parameter {
        name: wire,
        location,
        style,
        allows_reserved,
        schema,
        ..
    } = draft.parameter;
    let role = match draft.constant {
        Some(value) => Role::Constant(value.to_string()),
        None if marks::is_read_only(&schema) => Role::ReadOnly,
        None if draft.is_hidden => Role::Hidden,
        None => Role::Argument {
            name: marks::name(&schema).map_or(draft.name, str::to_owned),
            is_required,
            default: default.map(|value| value.to_string()),
        },
    };
    Field {
        wire,
        location,
        style,
        allows_reserved,
        types: View::new(&schema, definitions).types,
        schema,
        role,
    }
}
