//! Turns the address of a next page into a call of the same tool. The address itself is never requested,
//! so it can lead to no other route or server, and can change no constant or credential.

use http::{HeaderName, Uri};
use percent_encoding::percent_decode_str;

use super::{Arguments, answer::folded};
use crate::{
    access::Visitor,
    execute::{own_address, result::redact::MARKER},
    json,
    operation::{Location, headers, names},
    plan::RequestPlan,
    schema::Types,
};

const MOST_PARAMETERS: usize = 100;

/// A tool's arguments, and more of its query.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct PageRequest {
    pub(crate) arguments: Arguments,
    /// The parameters that the tool does not declare, such as OData's `$skiptoken`.
    pub(crate) query: String,
}

/// `path` is that of the list's first request, and `arguments` are its own without any position.
pub(super) fn follow(
    address: &str,
    path: &str,
    arguments: &Arguments,
    plan: &RequestPlan,
    visitor: &Visitor,
) -> Result<PageRequest, String> {
    let address = address.split('#').next().unwrap_or_default();
    let (place, query) = address.split_once('?').unwrap_or((address, ""));
    if !is_own(place, path, plan, visitor) {
        return Err(
            "the address of its next page is on another route or server, and is not followed"
                .into(),
        );
    }
    let mut next = PageRequest {
        arguments: arguments.clone(),
        query: String::new(),
    };
    let pairs: Vec<_> = form_urlencoded::parse(query.as_bytes())
        .take(MOST_PARAMETERS + 1)
        .collect();
    if pairs.len() > MOST_PARAMETERS {
        return Err("the address of its next page has too many parameters".into());
    }
    let mut undeclared = form_urlencoded::Serializer::new(String::new());
    for (name, value) in pairs
        .iter()
        .filter(|(name, value)| !is_credential(name, plan) && !value.contains(MARKER))
    {
        let outer = name.split('[').next().unwrap_or_default();
        let is_it = |wire: &str| wire == name || wire == outer;
        let own = plan
            .fields
            .iter()
            .find(|field| field.location == Location::Query && is_it(&field.wire));
        let is_alike = |wire: &str| json::are_alike(wire, name) || names::has_part(name, wire);
        let is_withheld = plan
            .fields
            .iter()
            .any(|field| field.argument().is_none() && is_alike(&field.wire))
            || plan
                .imposed
                .iter()
                .any(|imposed| is_alike(imposed.field_name()))
            || headers::changes_identity(name, false)
            || folded(name) == "method";
        match own.map(|field| (field, field.argument())) {
            // A list is a filter that the address repeats.
            Some((field, Some(_))) if field.types.without_null() == Types::ARRAY => {}
            Some((field, Some(argument))) if field.wire == *name => {
                next.arguments.set(argument, json::quote(value))
            }
            Some((_, Some(argument))) => {
                let mut object = next
                    .arguments
                    .get(argument)
                    .and_then(Arguments::parse)
                    .unwrap_or_default();
                let member = name[outer.len()..].trim_matches(['[', ']']);
                if !member.contains('[') {
                    object.set(member, json::quote(value));
                    next.arguments.set(argument, object.to_json());
                }
            }
            // A constant is sent anyway, and an API may spell it in another way or repeat an empty value.
            Some((field, None))
                if value.is_empty()
                    || field.constant().is_some_and(|own| {
                        own.eq_ignore_ascii_case(value) || own.starts_with(['[', '{'])
                    }) => {}
            _ if is_withheld => {
                return Err(format!(
                    "the address of its next page sets `{}`, which this tool does not let a call set",
                    json::excerpt(name)
                ));
            }
            _ => drop(undeclared.append_pair(name, value)),
        }
    }
    next.query = undeclared.finish();
    Ok(next)
}

/// The server's own credentials are sent anyway, and no other may be.
fn is_credential(name: &str, plan: &RequestPlan) -> bool {
    plan.delivery
        .query
        .keys()
        .any(|own| json::are_alike(own, name))
        || matches!(
            &*folded(name),
            "accesstoken" | "apitoken" | "authtoken" | "key" | "oauthtoken" | "privatetoken"
        )
        || HeaderName::try_from(name).is_ok_and(|name| headers::is_credential(&name))
}

fn is_own(place: &str, path: &str, plan: &RequestPlan, visitor: &Visitor) -> bool {
    let plain = |path: &str| {
        percent_decode_str(path.trim_end_matches('/'))
            .decode_utf8_lossy()
            .into_owned()
    };
    let is_relative = !place.contains("://") && !place.starts_with("//");
    let absolute = || {
        // A page on the application's own host is told by its path alone, if the caller named no host.
        let own = own_address(place, &plan.delivery.destination, visitor).or_else(|| {
            let is_hostless = plan.delivery.destination.base().is_none()
                && !visitor.headers.contains_key(http::header::HOST);
            place.parse::<Uri>().ok().filter(|_| is_hostless)
        });
        own.is_some_and(|own| plain(own.path()) == plain(path))
    };
    // Some APIs give an address that is relative to their base path.
    let ends_path = || {
        plain(path).ends_with(&format!(
            "/{}",
            plain(place.trim_start_matches("./").trim_start_matches('/'))
        ))
    };
    place.is_empty() || if is_relative { ends_path() } else { absolute() }
}
