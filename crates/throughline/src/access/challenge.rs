//! `WWW-Authenticate` challenges, which start a client's sign-in or widen its scopes.

use axum::response::{IntoResponse, Response};
use http::{
    HeaderMap, HeaderValue, StatusCode,
    header::{AUTHORIZATION, WWW_AUTHENTICATE},
};
use serde_json::{Value, json};

use super::{Caller, ResourceMetadata};
use crate::operation::{Delivery, Destination};

const RESOURCE_METADATA: &str = "resource_metadata";

#[derive(Clone, Debug)]
pub(crate) struct Challenge {
    status: StatusCode,
    values: Vec<HeaderValue>,
}

impl Challenge {
    /// The member of a result's `_meta` from which ChatGPT starts a sign-in. It must have an error and its
    /// description, and is of no use unless it names the metadata.
    pub(crate) fn for_result(&self) -> Option<(&'static str, Value)> {
        let mut text = self.values.first()?.to_str().ok()?.to_owned();
        let given = text.strip_prefix("Bearer ")?.to_owned();
        parameter(&given, RESOURCE_METADATA)?;
        for (name, value) in [
            ("error", "invalid_token"),
            ("error_description", self.advice()),
        ] {
            if parameter(&given, name).is_none() {
                text += &format!(r#", {name}="{value}""#);
            }
        }
        Some(("mcp/www_authenticate", json!([text])))
    }

    /// Whether the caller needs it as the answer's HTTP status, and does not find it in the result.
    pub(crate) fn is_status_for(&self, caller: &Caller) -> bool {
        !caller.reads_challenges_in_results() || self.for_result().is_none()
    }

    fn advice(&self) -> &'static str {
        match self.status {
            StatusCode::UNAUTHORIZED => "Sign in to use this.",
            _ => "The token lacks a scope that this needs.",
        }
    }

    pub(crate) fn write_to(self, response: &mut Response) {
        *response.status_mut() = self.status;
        response.headers_mut().remove(WWW_AUTHENTICATE);
        for value in self.values {
            response.headers_mut().append(WWW_AUTHENTICATE, value);
        }
    }
}

impl IntoResponse for Challenge {
    fn into_response(self) -> Response {
        let mut response = self.advice().into_response();
        self.write_to(&mut response);
        response
    }
}

/// Completes the application's challenges with what an MCP client needs.
#[derive(Clone)]
pub(crate) struct Challenger {
    /// Parameters that are added to a Bearer challenge, unless it already has them.
    parameters: Vec<(&'static str, String)>,
}

impl Challenger {
    pub(crate) fn new(metadata: Option<&ResourceMetadata>) -> Self {
        let parameters = metadata.into_iter().flat_map(|metadata| {
            [
                (RESOURCE_METADATA, metadata.url.clone()),
                ("scope", metadata.scope.clone()),
            ]
        });
        Self {
            parameters: parameters.filter(|(_, value)| !value.is_empty()).collect(),
        }
    }

    pub(crate) fn sign_in(&self) -> Challenge {
        self.challenge(StatusCode::UNAUTHORIZED, &HeaderMap::new())
    }

    /// Asks for these scopes. Those that clients ask for at first are named too, since some clients
    /// would otherwise give them up.
    pub(crate) fn for_scopes(&self, needed: &[String]) -> Challenge {
        let first = self.parameters.iter().filter(|(name, _)| *name == "scope");
        let first = first.flat_map(|(_, scopes)| scopes.split(' '));
        let others = first.filter(|scope| needed.iter().all(|needed| needed != scope));
        let scopes: Vec<_> = needed.iter().map(String::as_str).chain(others).collect();
        let given = format!(
            r#"error="insufficient_scope", scope="{}""#,
            scopes.join(" ")
        );
        self.complete(StatusCode::FORBIDDEN, Some(&given), Vec::new())
    }

    /// Returns a challenge for a tool's 401 or 403, if signing in or a wider scope could change it.
    pub(crate) fn after(
        &self,
        response: &Response,
        delivery: &Delivery,
        is_anonymous: impl FnOnce() -> bool,
    ) -> Option<Challenge> {
        let is_unauthorized = response.status() == StatusCode::UNAUTHORIZED;
        let is_refusal = is_unauthorized || response.status() == StatusCode::FORBIDDEN;
        // A server that never saw the caller's token has refused this server's own key.
        if !is_refusal || !delivery.destination.sees_credentials() {
            return None;
        }
        let (given, others) = bearer(response.headers());
        let error = given.and_then(|given| parameter(given, "error"));
        let error = error.unwrap_or_default();
        // The gate has just accepted the token. The application agrees with its own gate, but
        // another server may know better, for example that the token was revoked.
        let is_other_server = matches!(delivery.destination, Destination::Remote { .. });
        let is_token_stale = is_other_server
            && error.starts_with("invalid_token")
            && !delivery.headers.contains_key(AUTHORIZATION);
        let status = if error.starts_with("insufficient_scope") {
            StatusCode::FORBIDDEN
        } else if is_unauthorized && (is_token_stale || is_anonymous()) {
            StatusCode::UNAUTHORIZED
        } else {
            return None;
        };
        // Another server's metadata names that server as the resource, which a client of this one
        // must reject. This server's own metadata takes its place.
        let given = match given {
            Some(given) if is_other_server && !self.parameters.is_empty() => {
                Some(without(given, RESOURCE_METADATA))
            }
            given => given.map(str::to_owned),
        };
        Some(self.complete(status, given.as_deref(), others))
    }

    pub(super) fn challenge(&self, status: StatusCode, headers: &HeaderMap) -> Challenge {
        let (given, others) = bearer(headers);
        self.complete(status, given, others)
    }

    /// `given` holds the parameters of the Bearer challenge, and `others` those of other schemes.
    fn complete(&self, status: StatusCode, given: Option<&str>, others: Vec<&str>) -> Challenge {
        let mut values = Vec::new();
        if given.is_some() || status == StatusCode::UNAUTHORIZED {
            let given = given.unwrap_or_default();
            let missing = self
                .parameters
                .iter()
                .filter(|(name, _)| parameter(given, name).is_none());
            let mut parameters: Vec<_> = missing
                .map(|(name, value)| format!("{name}=\"{value}\""))
                .collect();
            parameters.extend((!given.is_empty()).then(|| given.to_owned()));
            // The Bearer challenge goes first, because the official clients read no other.
            let challenge = format!("Bearer {}", parameters.join(", "));
            values.push(challenge.trim_end().to_owned());
        }
        values.extend(others.into_iter().map(str::to_owned));
        let values = values.into_iter().filter_map(|value| value.try_into().ok());
        let values = values.collect();
        Challenge { status, values }
    }
}

/// Splits `WWW-Authenticate` into the Bearer challenge's parameters and the other challenges.
fn bearer(headers: &HeaderMap) -> (Option<&str>, Vec<&str>) {
    let mut bearer = None;
    let mut others = Vec::new();
    for value in headers
        .get_all(WWW_AUTHENTICATE)
        .iter()
        .filter_map(|value| str::from_utf8(value.as_bytes()).ok())
    {
        let is_scheme = |start: &usize| {
            let word = value[*start..].split([' ', ',']).next();
            word.is_some_and(|word| word.eq_ignore_ascii_case("bearer"))
        };
        let start = element_starts(value).find(is_scheme);
        match start.filter(|_| bearer.is_none()) {
            Some(start) => {
                bearer = Some(value[start + "bearer".len()..].trim_start_matches([' ', ',']));
                let before = value[..start].trim_end_matches([' ', ',']);
                others.extend(Some(before).filter(|before| !before.is_empty()));
            }
            None => others.push(value),
        }
    }
    (bearer, others)
}

/// Finds the parameter `name`, and returns the rest of the text from the start of its unquoted value.
fn parameter<'a>(parameters: &'a str, name: &str) -> Option<&'a str> {
    element_starts(parameters).find_map(|start| {
        let (key, rest) = parameters[start..].split_once('=')?;
        key.trim_end()
            .eq_ignore_ascii_case(name)
            .then(|| rest.trim_start_matches([' ', '"']))
    })
}

fn without(parameters: &str, name: &str) -> String {
    let ends = element_starts(parameters).skip(1).chain([parameters.len()]);
    let elements = element_starts(parameters).zip(ends);
    let kept = elements
        .map(|(start, end)| parameters[start..end].trim_end_matches([' ', ',']))
        .filter(|element| parameter(element, name).is_none());
    kept.collect::<Vec<_>>().join(", ")
}

/// Where each comma-separated element begins. A comma inside quotes separates nothing.
fn element_starts(list: &str) -> impl Iterator<Item = usize> {
    let (mut is_quoted, mut is_escaped, mut is_between) = (false, false, true);
    list.char_indices().filter_map(move |(index, character)| {
        let starts = is_between && !matches!(character, ' ' | ',');
        is_between = !is_quoted && (character == ',' || (is_between && character == ' '));
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = is_quoted && character == '\\' && !is_escaped;
        starts.then_some(index)
    })
}
