//! What a token, or an answer about a user, says about a person.

use serde_json::{Map, Value};

/// The members of a token's payload, or of an answer about a user.
pub type Claims = Map<String, Value>;

/// The value of a claim that can name someone: a text that is not empty, or a number.
#[must_use]
pub fn as_name(claim: &Value) -> Option<String> {
    match claim {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The first of these claims that names someone.
pub fn first_name<'a>(claims: &Claims, names: impl IntoIterator<Item = &'a str>) -> Option<String> {
    names
        .into_iter()
        .find_map(|name| as_name(claims.get(name)?))
}

/// The scopes in a list, or in a text with spaces.
#[must_use]
pub fn scopes_in(claim: &Value) -> Vec<&str> {
    match claim {
        Value::String(words) => words.split_ascii_whitespace().collect(),
        Value::Array(list) => (list.iter().filter_map(Value::as_str))
            .filter(|scope| !scope.is_empty())
            .collect(),
        _ => Vec::new(),
    }
}

/// Whether `name` is an address or a number that the issuer says it has not verified. Anyone can type
/// one into a profile, so it proves nothing.
#[must_use]
pub fn is_unverified(claims: &Claims, name: &str) -> bool {
    matches!(name, "email" | "phone_number")
        && (claims.get(&format!("{name}_verified")))
            .is_some_and(|verified| verified == false || verified == "false")
}

/// The claim of this name that `fits`, unless it is unverified. A dotted name goes into objects. A dot may
/// also be part of a claim's own name, as in `https://example.com/roles`, so each is tried both ways.
pub fn find<'a>(
    claims: &'a Claims,
    name: &str,
    fits: &impl Fn(&Value) -> bool,
) -> Option<&'a Value> {
    let own = claims
        .get(name)
        .filter(|claim| fits(claim) && !is_unverified(claims, name));
    own.or_else(|| {
        name.match_indices('.').find_map(|(dot, _)| {
            find(
                claims.get(&name[..dot])?.as_object()?,
                &name[dot + 1..],
                fits,
            )
        })
    })
}
