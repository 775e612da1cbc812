//! What the provider says about a person.

use serde_json::Value;
use throughline_base::claims::{Claims, first_name, is_unverified};

use super::Failure;
use crate::base::seal::decode;

/// How far the provider's clock may be behind ours, in seconds.
const CLOCK_SKEW: u64 = 60;

/// These describe one token, and not the person.
const OF_THE_TOKEN: [&str; 13] = [
    "at_hash",
    "aud",
    "azp",
    "c_hash",
    "client_id",
    "exp",
    "iat",
    "jti",
    "nbf",
    "nonce",
    "scope",
    "scp",
    "typ",
];

pub(super) struct Expected<'a> {
    pub(super) issuer: Option<&'a str>,
    pub(super) client_id: &'a str,
    /// Absent for a token that comes with a refresh.
    pub(super) nonce: Option<&'a str>,
    pub(super) now: u64,
}

/// Checks an ID token that came straight from the token endpoint. TLS has proved who sent it, which
/// OpenID Connect Core (section 3.1.3.7) accepts in place of the signature.
pub(super) fn of_id_token(token: &str, expected: &Expected<'_>) -> Result<Claims, Failure> {
    let faulty = |fault: &str| Failure::Faulty(format!("its ID token {fault}"));
    let claims = payload(token).ok_or_else(|| faulty("cannot be read"))?;

    let text = |name: &str| claims.get(name).and_then(Value::as_str);
    if expected.issuer.is_some() && text("iss") != expected.issuer {
        return Err(faulty("is from another issuer"));
    }
    let is_ours = |audience: &Value| audience == expected.client_id;
    let is_for_us = match claims.get("aud") {
        Some(Value::Array(all)) if all.len() > 1 => {
            all.iter().any(is_ours) && claims.contains_key("azp")
        }
        Some(Value::Array(one)) => one.iter().any(is_ours),
        one => one.is_some_and(is_ours),
    };
    if !is_for_us || !claims.get("azp").is_none_or(is_ours) {
        return Err(faulty("is for another client"));
    }
    let expires = claims
        .get("exp")
        .and_then(Value::as_f64)
        .unwrap_or_default() as u64;
    if expires.saturating_add(CLOCK_SKEW) <= expected.now {
        return Err(faulty("has expired; check this machine's clock"));
    }
    if expected.nonce.is_some() && text("nonce") != expected.nonce {
        return Err(faulty("is for another sign-in"));
    }
    if text("sub").is_none_or(str::is_empty) {
        return Err(faulty("has no subject"));
    }
    Ok(about_the_person(claims))
}

/// What an access token says, if it is a JSON Web Token about the person whom `id_token` names. Keycloak
/// puts roles only there. It came from the token endpoint too, and so is trusted like the ID token.
pub(super) fn of_access_token(token: &str, id_token: &Claims) -> Claims {
    let is_alike = |claims: &Claims| {
        ["iss", "sub"].iter().all(|name| {
            id_token
                .get(*name)
                .is_some_and(|own| claims.get(*name) == Some(own))
        })
    };
    payload(token)
        .filter(is_alike)
        .map(about_the_person)
        .unwrap_or_default()
}

fn payload(token: &str) -> Option<Claims> {
    match token.split('.').collect::<Vec<_>>()[..] {
        [_, payload, _] => serde_json::from_slice(&decode(payload)?).ok(),
        _ => None,
    }
}

fn about_the_person(mut claims: Claims) -> Claims {
    claims.retain(|name, _| !OF_THE_TOKEN.contains(&name.as_str()));
    claims
}

/// Providers that do not follow OpenID Connect have their own names for it, such as GitHub's `id`.
pub(super) fn subject(claims: &Claims) -> Option<String> {
    first_name(claims, ["sub", "id", "account_id", "user_id"])
}

pub(super) fn without_unverified_email(mut claims: Claims) -> Claims {
    if is_unverified(&claims, "email") {
        claims.remove("email");
    }
    claims
}
