//! A call's arguments as a record may show them: bounded, and with no credential.

use std::borrow::Cow;

use heck::ToSnakeCase;

use super::CallRecord;
use crate::{
    access::Forwarding,
    catalogue::{Catalogue, Tool},
    execute::result::redact,
    json::{self, Type},
    operation::headers,
    plan::Secret,
    schema::{View, reachable},
    server::{CallMethod, Context, Message, stand_ins},
};

const REDACTED: &str = r#""(redacted)""#;
const MOST_BYTES: usize = 16 << 10;
const DEEPEST: usize = 16;
/// A shorter part of a credential header, such as `Bearer`, is no secret by itself.
const SHORTEST_SECRET: usize = 8;

/// The JSON text of a call's `name` or `arguments`. For a stand-in that calls, they are the real tool's.
pub(super) fn of_tool_call<'a>(
    request: &Message<'a>,
    catalogue: &Catalogue,
    key: &str,
) -> Option<&'a str> {
    let name = request.string_param("name").ok()?;
    let passes_on =
        catalogue.has_stand_ins() && matches!(&*name, stand_ins::CALL_READ | stand_ins::CALL_WRITE);
    let inner = request.param("arguments").filter(|_| passes_on);
    match inner.and_then(json::members) {
        Some(inner) if json::member(&inner, "name").is_some() => json::member(&inner, key),
        _ => request.param(key),
    }
}

pub(super) fn masked(record: &CallRecord<'_>) -> Option<String> {
    let (request, catalogue) = (record.request, &*record.context.catalogue);
    let text = match record.method {
        CallMethod::Tool => Cow::Borrowed(of_tool_call(request, catalogue, "arguments")?),
        CallMethod::Prompt => request.param("arguments")?.into(),
        CallMethod::Resource => {
            let (_, arguments) = catalogue.resource_at(&request.string_param("uri").ok()?)?;
            arguments.into()
        }
        _ => return None,
    };
    let mut secrets = credentials(record.context, record.forwarding);
    let own = record
        .tool
        .iter()
        .flat_map(|tool| &tool.plan.response.secrets);
    secrets.extend(own.cloned());
    let called_for_each = || {
        catalogue.tool(&json::string(json::member(
            &json::members(&text)?,
            "name",
        )?)?)
    };
    let mask = Mask {
        secrets,
        passwords: record
            .tool
            .or_else(called_for_each)
            .map(passwords)
            .unwrap_or_default(),
    };
    let masked = mask.value(&text, 0);
    Some(match masked.len() > MOST_BYTES {
        true => size_of_text(&text),
        false => masked,
    })
}

/// The start of a name that no tool has, which could be any text.
pub(super) fn masked_name(name: &str, context: &Context, forwarding: &Forwarding) -> String {
    let mut name = name.to_owned();
    redact::text(&credentials(context, forwarding), &mut name);
    match holds_token(&name) {
        true => REDACTED.trim_matches('"').to_owned(),
        false => json::excerpt(&name).to_owned(),
    }
}

/// The tokens, keys and cookies that the caller sent with its request.
fn credentials(context: &Context, forwarding: &Forwarding) -> Vec<Secret> {
    const MOST_PARTS: usize = 64;
    let sent = context.caller.visitor.headers.iter();
    let sent = sent
        .filter(|(name, _)| forwarding.credentials.contains(name) || headers::is_credential(name));
    let parts = sent
        .filter_map(|(_, value)| value.to_str().ok())
        .flat_map(|value| value.split([' ', ',', ';', '=', '"']))
        .filter(|part| part.len() >= SHORTEST_SECRET);
    let secret = |part: &str| Secret::new(part.to_owned(), None);
    parts.take(MOST_PARTS).map(secret).collect()
}

/// The names of the fields, at any depth, that the tool's schema calls a password or `writeOnly`.
fn passwords(tool: &Tool) -> Vec<&str> {
    let (plan, mut names) = (&tool.plan.request, Vec::new());
    let is_secret = |schema: &serde_json::Value| {
        let view = View::new(schema, &plan.definitions);
        let items = view.element(0);
        let values = view
            .parts()
            .filter_map(|part| part.get("additionalProperties"));
        let values: Vec<_> = values
            .map(|values| View::new(values, &plan.definitions))
            .collect();
        [&view, &items]
            .into_iter()
            .chain(&values)
            .flat_map(View::parts)
            .any(|part| part["format"] == "password" || part["writeOnly"] == true)
    };
    for field in &plan.fields {
        names.extend(field.argument().filter(|_| is_secret(&field.schema)));
        let inner = reachable(&field.schema, &plan.definitions).into_iter();
        let properties = inner.filter_map(|schema| schema.get("properties")?.as_object());
        let secret = properties.flatten().filter(|(_, schema)| is_secret(schema));
        names.extend(secret.map(|(name, _)| &**name));
    }
    names
}

struct Mask<'a> {
    secrets: Vec<Secret>,
    passwords: Vec<&'a str>,
}

impl Mask<'_> {
    fn value(&self, text: &str, depth: usize) -> String {
        let is_too_large = |most| text.len() > most || depth > DEEPEST;
        if depth > 0 && is_too_large(MOST_BYTES) {
            return size_of_text(text);
        }
        let masked = match Type::of(text) {
            Type::Object => json::members(text).map(|members| {
                if members.len() > MOST_BYTES / 4 {
                    return size_of_text(text);
                }
                json::object(members.iter().map(|(key, value)| {
                    let is_secret = self.passwords.iter().any(|name| json::are_alike(name, key))
                        || names_secret(key);
                    let value = match is_secret {
                        true => REDACTED.to_owned(),
                        false => self.value(value, depth + 1),
                    };
                    (self.text(key), value)
                }))
            }),
            _ if is_too_large(MOST_BYTES) => None,
            Type::Array => json::elements(text)
                .map(|elements| json::array(elements.iter().map(|one| self.value(one, depth + 1)))),
            // Clients send objects as strings too.
            Type::String => json::string(text).map(|string| match json::trimmed(&string) {
                Some(inner) if matches!(Type::of(inner), Type::Object | Type::Array) => {
                    json::quote(&self.value(inner, depth + 1))
                }
                _ => json::quote(&self.text(&string)),
            }),
            _ if self.text(text) == text => Some(text.to_owned()),
            _ => Some(REDACTED.to_owned()),
        };
        masked.unwrap_or_else(|| size_of_text(text))
    }

    fn text(&self, text: &str) -> String {
        if holds_token(text) {
            return REDACTED.trim_matches('"').to_owned();
        }
        let mut text = text.to_owned();
        redact::text(&self.secrets, &mut text);
        text
    }
}

fn size_of_text(text: &str) -> String {
    format!(r#""({} bytes)""#, text.len())
}

/// It errs towards hiding, since a record that lacks a paging token has lost little.
fn names_secret(key: &str) -> bool {
    const PARTS: [&str; 9] = [
        "apikey",
        "authorization",
        "cookie",
        "credential",
        "passphrase",
        "passwd",
        "password",
        "secret",
        "token",
    ];
    const WORDS: [&str; 7] = ["auth", "jwt", "key", "otp", "pass", "pin", "pwd"];
    let key = key.to_snake_case();
    PARTS.iter().any(|part| key.contains(part)) || key.split('_').any(|word| WORDS.contains(&word))
}

/// Whether the text has the look of a credential, or of a URL or form that carries one.
fn holds_token(text: &str) -> bool {
    let starts_with = |scheme: &str| {
        (text.get(..scheme.len())).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    };
    let is_header =
        (starts_with("bearer ") || starts_with("basic ")) && text.split(' ').count() == 2;
    let has_json_web_token = text.contains("eyJ") && text.contains(".eyJ");
    let has_password_in_url = text.split("://").skip(1).any(|rest| {
        let authority = rest.split(['/', ' ']).next().unwrap_or_default();
        authority.contains('@')
    });
    let mut pairs = text.split(['?', '&', ';', ' ', '\n']);
    is_header
        || has_json_web_token
        || has_password_in_url
        || text.contains("PRIVATE KEY-----")
        || pairs.any(|pair| {
            pair.split_once('=')
                .is_some_and(|(key, _)| names_secret(key))
        })
}
