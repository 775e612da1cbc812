//! Turns a call's arguments into an HTTP request. Whether their values are valid is left to the
//! application.

mod binary;
mod body;
mod conform;
mod free_keys;
mod hidden;
mod imposed;
mod misfit;
mod multipart;
mod omitted;
mod parameters;
mod path;
mod style;

use std::{borrow::Cow, collections::HashMap};

use axum::{body::Body, extract::Request};
use http::{
    Method,
    header::{CONTENT_LENGTH, CONTENT_TYPE},
};

pub(super) use self::omitted::not_sent;
use super::Failure;
use crate::{
    json::{self, Members, Type},
    operation::{Effect, Location},
    plan::{Field, Plan, RequestPlan, Role},
    schema::{NOTES, PlaceCache, Types},
};

/// For up to this many arguments, searching the fields is quicker than making a table of them.
const FEW_ARGUMENTS: usize = 16;

/// The fields that have a value, each with its JSON text. Constants come last.
type Values<'a, 't> = [(&'a Field, Cow<'t, str>)];

/// `arguments` is valid JSON. The transport has already limited its nesting, but it cannot see JSON
/// that a client sent inside a string, so `depth` is applied again here. `omitted` gets the names of
/// what was given as null or as `""`, and is not sent.
pub(super) fn bind(
    plan: &Plan,
    arguments: Option<&str>,
    depth: usize,
    omitted: &mut Vec<String>,
) -> Result<Request, Failure> {
    let (name, plan) = (&plan.name, &plan.request);
    let given = match arguments.filter(|text| Type::of(text) != Type::Null) {
        Some(text) => json::members(text)
            .ok_or_else(|| Failure::Malformed("`arguments` must be an object".into()))?,
        None => Vec::new(),
    };
    let (texts, stray) = match_fields(name, plan, &given);
    drop(given);
    let present = || {
        let fields = plan.fields.iter().zip(&texts);
        fields.map(|(field, given)| (field, *given, value_of(plan, field, *given)))
    };
    let missing: Vec<_> = present()
        .filter(|(field, _, text)| field.is_required() && text.is_none())
        .map(|(field, ..)| field)
        .collect();
    if !missing.is_empty() {
        return Err(Failure::Refused(format!(
            "Missing required argument of {name}: {}",
            names(missing)
        )));
    }

    let build = || {
        stray.map_or(Ok(()), Err)?;
        let mut places = PlaceCache::new(&plan.definitions, arguments.map_or(0, str::len));
        let mut values = Vec::new();
        let mut has_lost_change = false;
        for (field, given, text) in present() {
            let before = omitted.len();
            if given.is_some() && given != text {
                omitted.extend(field.argument().map(str::to_owned));
            }
            if let Some(text) = text {
                let text = conform::argument(plan, field, text, &mut places, depth, omitted)?;
                omitted.extend(omitted::in_spelled_out(plan, field, &text));
                if !plan.imposed.is_empty() {
                    imposed::check(plan, field, &text, depth).map_err(|fault| fault.of(field))?;
                }
                values.push((field, text));
            }
            if plan.effect != Effect::Reads && given.is_some() {
                let sent = values.last().filter(|(last, _)| std::ptr::eq(*last, field));
                omitted::refuse_lost_filter(
                    plan,
                    field,
                    sent.map(|(_, text)| &**text),
                    omitted.len() > before,
                )?;
            }
            has_lost_change |= omitted.len() > before && omitted::is_change(plan, field);
        }
        if has_lost_change
            && plan.method == Method::PATCH
            && omitted::changes_nothing(plan, &values)
        {
            return Err(format!(
                "{}, and nothing else is left to change",
                not_sent(omitted)
            ));
        }
        values.extend(constants(plan));
        request(plan, &values, &mut places)
    };
    build().map_err(Failure::Refused)
}

/// Checks at start-up that each constant can be written into a request.
pub(crate) fn check_constants(plan: &RequestPlan, depth: usize) -> Result<(), String> {
    for (field, text) in constants(plan) {
        conform::constant(plan, field, &text, depth)?;
        parameters::check(plan, field, &text)?;
    }
    Ok(())
}

fn constants(plan: &RequestPlan) -> impl Iterator<Item = (&Field, Cow<'_, str>)> {
    plan.fields.iter().filter_map(|field| match &field.role {
        Role::Constant(text) if field.is_in_body() || Type::of(text) != Type::Null => {
            Some((field, Cow::from(text)))
        }
        _ => None,
    })
}

/// The JSON text to send for a field, where the call gave `given` for it.
fn value_of<'a>(plan: &RequestPlan, field: &'a Field, given: Option<&'a str>) -> Option<&'a str> {
    let Role::Argument { default, .. } = &field.role else {
        return None;
    };
    let given = given.filter(|text| match Type::of(text) {
        Type::Null => takes_null(plan, field),
        _ => field.is_required() || !conform::is_blank(text, field.types),
    });
    given.or(default.as_deref())
}

/// Null is sent for a field of a JSON body if the field is nullable or the body is a merge patch.
/// Anywhere else, it means that the argument was left out.
fn takes_null(plan: &RequestPlan, field: &Field) -> bool {
    let Some(body) = plan.body.as_ref().filter(|body| body.holds_null) else {
        return false;
    };
    match field.location {
        Location::BodyField => body.is_merge_patch || field.types.has(Types::NULL),
        Location::WholeBody => field.is_required() && field.types.has(Types::NULL),
        _ => false,
    }
}

/// The text that the call gives for each field, and a complaint if a key is unknown or repeated.
fn match_fields<'a>(
    name: &str,
    plan: &RequestPlan,
    given: &Members<'a>,
) -> (Vec<Option<&'a str>>, Option<String>) {
    let arguments = || {
        let fields = || plan.fields.iter().enumerate();
        let shown = fields().filter_map(|(position, field)| Some((field.argument()?, position)));
        let read_only = fields().filter(|(_, field)| matches!(field.role, Role::ReadOnly));
        shown.chain(read_only.map(|(position, field)| (&*field.wire, position)))
    };
    // An argument and a read-only field may have one name, as a path's `id` and a record's do. The
    // argument must win, so it comes first in a search and is put into the table last.
    let table = (given.len() > FEW_ARGUMENTS).then(|| arguments().rev().collect::<HashMap<_, _>>());
    // `vec![None; n]` asks for zeroed memory, which takes the allocator's slow path.
    let mut texts: Vec<_> = plan.fields.iter().map(|_| None).collect();
    let (mut unknown, mut repeated, mut added) = (None, None, Vec::new());
    for (key, text) in given {
        let position = match &table {
            Some(table) => table.get(&**key).copied(),
            None => arguments().find_map(|(name, position)| (name == key).then_some(position)),
        };
        match position {
            Some(position) if texts[position].is_none() => texts[position] = Some(*text),
            Some(_) => repeated = repeated.or(Some(key)),
            None if unknown.is_none() && added.contains(&key) => repeated = repeated.or(Some(key)),
            // A model that writes `sessionId` for a tool's `session_id` means that filter.
            None if unknown.is_none()
                && is_added_by_client(key, given)
                && !arguments().any(|(name, _)| json::are_alike(name, key)) =>
            {
                added.push(key)
            }
            None => unknown = unknown.or(Some(key)),
        }
    }
    let repeated = repeated.map(|key| format!("`{key}` is given twice; give it once"));
    let unknown = unknown.map(|key| not_an_argument(name, plan, key));
    (texts, unknown.or(repeated))
}

/// Whether this is an argument that a client adds to calls by itself, so that no model could leave it
/// out. n8n adds the first three and `action`, and OpenCode gives `_placeholder` to a tool that takes
/// nothing. A model that sends back a record that it has read sends its notes too.
pub(crate) fn is_added_by_client(key: &str, given: &Members<'_>) -> bool {
    const N8N: [&str; 3] = ["toolCallId", "sessionId", "chatInput"];
    // A model may well mean something by `action`, so that takes a sign that it is n8n's.
    let is_n8n_action = || {
        json::member(given, key) == Some(r#""sendMessage""#)
            || N8N.iter().any(|key| json::member(given, key).is_some())
    };
    N8N.contains(&key)
        || key == "_placeholder"
        || (key.starts_with(NOTES) && key.trim_start_matches(NOTES).is_empty())
        || (key == "action" && is_n8n_action())
}

fn not_an_argument(name: &str, plan: &RequestPlan, key: &str) -> String {
    let accepted = names(&plan.fields);
    let accepted = if accepted.is_empty() {
        "no arguments"
    } else {
        &accepted
    };
    format!(
        "`{}` is not an argument of {name}, which accepts {accepted}",
        json::excerpt(key)
    )
}

fn names<'a>(fields: impl IntoIterator<Item = &'a Field>) -> String {
    let names: Vec<_> = fields
        .into_iter()
        .filter_map(Field::argument)
        .map(|name| format!("`{name}`"))
        .collect();
    names.join(", ")
}

fn request<'a>(
    plan: &'a RequestPlan,
    values: &Values<'a, '_>,
    places: &mut PlaceCache<'a>,
) -> Result<Request, String> {
    let mut request = Request::default();
    *request.method_mut() = plan.method.clone();
    *request.uri_mut() = parameters::uri(plan, values)?;
    parameters::add_headers(values, request.headers_mut())?;
    if let Some((content_type, bytes)) = body::encode(plan, values, places)? {
        request.headers_mut().insert(CONTENT_TYPE, content_type);
        request
            .headers_mut()
            .insert(CONTENT_LENGTH, bytes.len().into());
        *request.body_mut() = Body::from(bytes);
    } else if !plan.method.is_idempotent() || plan.method == Method::PUT || plan.body.is_some() {
        // Some servers answer 411 to a write that declares no length.
        request.headers_mut().insert(CONTENT_LENGTH, 0.into());
    }
    Ok(request)
}

/// Makes a whole message from a complaint such as "is not valid Unicode".
fn blame(field: &Field) -> impl Fn(String) -> String {
    move |complaint| format!("`{}` {complaint}", label(field))
}

/// The name by which a message refers to a field.
fn label(field: &Field) -> &str {
    field.argument().unwrap_or(&field.wire)
}
