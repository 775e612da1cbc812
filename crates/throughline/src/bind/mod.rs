//! Arguments become an HTTP request. Whether their values are valid is the application's to say.

mod body;
mod conform;
mod multipart;
mod parameters;
mod style;

use std::borrow::Cow;

use axum::{body::Body, extract::Request};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};

use crate::{
    catalogue::{Entry, Field, Role},
    json::{self, Kind, Members},
    schema::Types,
    tool::Location,
};

/// Why nothing was sent.
#[derive(Debug)]
pub(crate) enum Unbound {
    /// The call does not have the form that the tool advertises.
    Malformed(String),
    /// An argument is unknown, hidden, or cannot be written into the request.
    Refused(String),
}

/// The fields that have a value, each with its JSON text. Constants come last.
type Values<'a> = [(&'a Field, Cow<'a, str>)];

/// `arguments` is valid JSON. `depth` bounds nesting, which a string can hide from the transport.
pub(crate) fn bind(
    entry: &Entry,
    arguments: Option<&str>,
    depth: usize,
) -> Result<Request, Unbound> {
    let given = match arguments.filter(|text| Kind::of(text) != Kind::Null) {
        Some(text) => json::members(text)
            .ok_or_else(|| Unbound::Malformed("`arguments` must be an object".into()))?,
        None => Vec::new(),
    };
    let value_of = |field: &Field| {
        json::member(&given, field.argument()?).filter(|text| is_present(entry, field, text))
    };
    let missing: Vec<_> = entry
        .fields
        .iter()
        .filter(|field| field.is_required() && value_of(field).is_none())
        .collect();
    if !missing.is_empty() {
        return Err(Unbound::Malformed(format!(
            "Missing required argument of {}: {}",
            entry.name,
            names(missing)
        )));
    }

    let build = || {
        check_keys(entry, &given)?;
        let mut values = Vec::with_capacity(given.len());
        for field in &entry.fields {
            if let Some(text) = value_of(field) {
                values.push((field, conform::argument(entry, field, text, depth)?));
            }
        }
        values.extend(constants(entry));
        request(entry, &values)
    };
    build().map_err(Unbound::Refused)
}

/// Finds, at start-up, a constant that no call could send.
pub(crate) fn check_constants(entry: &Entry, depth: usize) -> Result<(), String> {
    for (field, text) in constants(entry) {
        conform::constant(entry, field, &text, depth)?;
        parameters::check(entry, field, &text)?;
    }
    Ok(())
}

fn constants(entry: &Entry) -> impl Iterator<Item = (&Field, Cow<'_, str>)> {
    entry.fields.iter().filter_map(|field| match &field.role {
        Role::Constant(text) if field.is_in_body() || Kind::of(text) != Kind::Null => {
            Some((field, Cow::from(text)))
        }
        _ => None,
    })
}

/// Null clears a nullable field of a JSON body, and is otherwise absent.
fn is_present(entry: &Entry, field: &Field, text: &str) -> bool {
    let takes_null = || match field.location {
        Location::BodyField => true,
        Location::WholeBody => field.is_required(),
        _ => false,
    };
    Kind::of(text) != Kind::Null
        || (takes_null()
            && field.types.has(Types::NULL)
            && entry.body.as_ref().is_some_and(|body| body.holds_null))
}

fn check_keys(entry: &Entry, given: &Members<'_>) -> Result<(), String> {
    let is_known = |key: &str| {
        entry
            .fields
            .iter()
            .any(|field| field.argument() == Some(key))
    };
    if let Some((key, _)) = given.iter().find(|(key, _)| !is_known(key)) {
        let accepted = names(&entry.fields);
        let accepted = if accepted.is_empty() {
            "no arguments"
        } else {
            &accepted
        };
        return Err(format!(
            "`{}` is not an argument of {}, which accepts {accepted}",
            json::excerpt(key),
            entry.name
        ));
    }
    json::duplicate_key(given).map_or(Ok(()), |key| {
        Err(format!("`{key}` is given twice; give it once"))
    })
}

fn names<'a>(fields: impl IntoIterator<Item = &'a Field>) -> String {
    let names: Vec<_> = fields
        .into_iter()
        .filter_map(Field::argument)
        .map(|name| format!("`{name}`"))
        .collect();
    names.join(", ")
}

fn request(entry: &Entry, values: &Values<'_>) -> Result<Request, String> {
    let mut request = Request::default();
    *request.method_mut() = entry.method.clone();
    *request.uri_mut() = parameters::uri(entry, values)?;
    parameters::add_headers(values, request.headers_mut())?;
    if let Some((content_type, bytes)) = body::encode(entry, values)? {
        request.headers_mut().insert(CONTENT_TYPE, content_type);
        request
            .headers_mut()
            .insert(CONTENT_LENGTH, bytes.len().into());
        *request.body_mut() = Body::from(bytes);
    } else if !entry.method.is_idempotent() || entry.body.is_some() {
        // Some servers answer 411 to a write that declares no length.
        request.headers_mut().insert(CONTENT_LENGTH, 0.into());
    }
    Ok(request)
}

/// What a message calls a field.
fn label(field: &Field) -> &str {
    field.argument().unwrap_or(&field.wire)
}
