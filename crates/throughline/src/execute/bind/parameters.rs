//! Writes the URL, the headers and the cookies of a request.

use std::collections::HashSet;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Uri, header::COOKIE};

use super::{
    Values, blame, path,
    style::{self, Pairs, escape_reserved_query, escape_url},
};
use crate::{
    json::{self, Type},
    operation::{Location, Style},
    plan::{Field, RequestPlan},
    schema::View,
};

pub(super) fn uri(plan: &RequestPlan, values: &Values<'_, '_>) -> Result<Uri, String> {
    let mut uri = path::write(plan, values)?;
    let mut query = Pairs::new("&", escape_url);
    for (field, text) in values
        .iter()
        .filter(|(field, _)| field.location == Location::Query)
    {
        add_to_query(&mut query, plan, field, text)?;
    }
    for (name, value) in &plan.delivery.query {
        query.add(name, &json::quote(&value.text), Style::Exploded)?;
    }
    if !query.written.is_empty() {
        uri.extend(["?", &query.written]);
    }
    Uri::from_maybe_shared(Bytes::from(uri)).map_err(|error| {
        format!("the path and query arguments do not fit in a URL ({error}); shorten them")
    })
}

fn add_to_query(
    query: &mut Pairs,
    plan: &RequestPlan,
    field: &Field,
    text: &str,
) -> Result<(), String> {
    if field.style == Style::Exploded && Type::of(text) == Type::Object {
        check_spread_keys(plan, field, text).map_err(blame(field))?;
    }
    let escape = if field.allows_reserved {
        escape_reserved_query
    } else {
        escape_url
    };
    query
        .add_escaping(&field.wire, text, field.style, escape)
        .map_err(blame(field))
}

/// The keys of an exploded object become query parameters of their own. This refuses a key that
/// would set another parameter, or one that the server adds.
fn check_spread_keys(plan: &RequestPlan, field: &Field, text: &str) -> Result<(), String> {
    let neighbours = || {
        plan.fields
            .iter()
            .filter(|other| other.location == field.location && other.wire != field.wire)
    };
    let secrets = &plan.delivery.query;
    let has_hidden_neighbour =
        !secrets.is_empty() || neighbours().any(|other| other.argument().is_none());
    let view = View::new(&field.schema, &plan.definitions);
    let declared: HashSet<_> = view.properties().map(|(name, _)| &**name).collect();
    let taken = neighbours().map(|other| &other.wire).chain(secrets.keys());
    let taken: HashSet<_> = taken.map(String::as_str).collect();
    for key in style::parts(style::parse(text)?.root()).filter_map(|(key, _)| key) {
        let key = style::plain(key)?;
        // Any undeclared key could be an alias of a hidden field.
        let could_be_alias = has_hidden_neighbour && !declared.contains(&*key);
        if could_be_alias || taken.contains(key.split('[').next().unwrap_or_default()) {
            return Err(format!("cannot have the key `{}`", json::excerpt(&key)));
        }
    }
    Ok(())
}

fn header_value(field: &Field, text: &str) -> Result<HeaderValue, String> {
    let written =
        style::single(&field.wire, text, field.style, |text| text.into()).map_err(blame(field))?;
    HeaderValue::from_bytes(written.as_bytes())
        .map_err(|_| blame(field)("cannot hold a line break or another control character".into()))
}

fn add_cookie(jar: &mut Pairs, field: &Field, text: &str) -> Result<(), String> {
    if text.starts_with('"') && style::plain(text).is_ok_and(|text| text.contains(char::is_control))
    {
        return Err(blame(field)(
            "cannot hold a line break or another control character".into(),
        ));
    }
    // An object is never exploded here. Its keys would become cookies of their own, so a caller
    // could set the session's cookie.
    let style = if field.style == Style::Exploded && Type::of(text) == Type::Object {
        Style::Commas
    } else {
        field.style
    };
    jar.add(&field.wire, text, style).map_err(blame(field))
}

pub(super) fn add_headers(values: &Values<'_, '_>, headers: &mut HeaderMap) -> Result<(), String> {
    let mut jar = Pairs::new("; ", escape_url);
    for (field, text) in values {
        match field.location {
            Location::Header => {
                let name = HeaderName::try_from(&field.wire).map_err(|error| error.to_string())?;
                headers.insert(name, header_value(field, text)?);
            }
            Location::Cookie => add_cookie(&mut jar, field, text)?,
            _ => {}
        }
    }
    if !jar.written.is_empty() {
        headers.insert(
            COOKIE,
            HeaderValue::try_from(jar.written).map_err(|error| error.to_string())?,
        );
    }
    Ok(())
}

/// Checks that one value could be written, whatever the others are.
pub(super) fn check(plan: &RequestPlan, field: &Field, text: &str) -> Result<(), String> {
    match field.location {
        Location::Path => path::check(plan, field, text),
        Location::Query => add_to_query(&mut Pairs::new("&", escape_url), plan, field, text),
        Location::Header => header_value(field, text).map(drop),
        Location::Cookie => add_cookie(&mut Pairs::new("; ", escape_url), field, text),
        Location::BodyField | Location::WholeBody => Ok(()),
    }
}
