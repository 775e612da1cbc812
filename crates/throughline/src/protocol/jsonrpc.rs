//! Reads and writes JSON-RPC envelopes.

use http::StatusCode;

use crate::{
    access::Challenge,
    json::{self, Members, Type},
    server::{Code, Fault, Message},
};

/// Every progress notification repeats the token, so a longer one is ignored.
const PROGRESS_TOKEN_BYTES: usize = 256;

/// A JSON-RPC response, with what an HTTP transport needs to send it.
pub(crate) struct Reply {
    pub(crate) status: StatusCode,
    pub(crate) json: Vec<u8>,
    pub(crate) challenge: Option<Challenge>,
}

impl Reply {
    pub(super) fn ok(json: Vec<u8>) -> Self {
        Self {
            status: StatusCode::OK,
            json,
            challenge: None,
        }
    }

    pub(crate) fn batch(responses: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let mut json = Vec::new();
        json::write_array(&mut json, responses, |response, out| out.extend(response));
        Self::ok(json)
    }

    /// Writes an error response. If the id is unknown, MCP omits it, where JSON-RPC would write null.
    pub(crate) fn fault(fault: &Fault, id: Option<&str>) -> Self {
        let error = json::object_of_some([
            ("code", Some((fault.code as i32).to_string())),
            ("message", Some(json::quote(&fault.message))),
            ("data", fault.data.clone()),
        ]);
        let members = [
            ("jsonrpc", Some(r#""2.0""#)),
            ("id", id),
            ("error", Some(&error)),
        ];
        Self {
            status: fault.status,
            challenge: fault.challenge.as_deref().cloned(),
            ..Self::ok(json::object_of_some(members).into_bytes())
        }
    }
}

/// Checks that a request is UTF-8 and nests no deeper than `depth`, but not that it is valid JSON.
pub(crate) fn text_within(bytes: &[u8], depth: usize) -> Result<&str, Fault> {
    let text = str::from_utf8(bytes).map_err(|error| {
        let message = format!("The message is not UTF-8: {error}");
        Fault::bad_request(Code::ParseError, message)
    })?;
    if json::nests_deeper_than(text, depth) {
        let message = format!("The message nests deeper than the limit of {depth} levels");
        return Err(Fault::bad_request(Code::InvalidRequest, message));
    }
    Ok(text.trim_start_matches('\u{feff}').trim_ascii())
}

pub(super) fn not_json(text: &str) -> Option<Fault> {
    let error = serde_json::from_str::<serde::de::IgnoredAny>(text).err()?;
    let message = format!("The message is not JSON: {error}");
    Some(Fault::bad_request(Code::ParseError, message))
}

/// Why a text is not a message, and its id if that much could be read.
pub(crate) struct Malformed<'a> {
    pub(crate) id: Option<&'a str>,
    pub(crate) fault: Fault,
}

/// It is `Ok(None)` for a response from the client.
pub(crate) type Parsed<'a> = Result<Option<Message<'a>>, Malformed<'a>>;

pub(crate) fn parse<'a>(text: &'a str) -> Parsed<'a> {
    let malformed = |id, code, message: String| Malformed {
        id,
        fault: Fault::bad_request(code, message),
    };
    let invalid = |id, message: &str| malformed(id, Code::InvalidRequest, message.into());
    let [envelope, params, meta] = json::members_along(text, &["params", "_meta"]);
    let Some(envelope) = envelope else {
        let not_an_object = invalid(None, "A message must be a JSON object");
        return Err(not_json(text).map_or(not_an_object, |fault| Malformed { id: None, fault }));
    };
    // Duplicate keys are refused. A proxy might read one value and we the other, so that it would approve
    // a different request from the one that runs.
    let unambiguous = |members: &Members<'_>, id| {
        let repeated = json::duplicate_key(members).map(json::excerpt);
        let message = repeated.map(|key| format!("The key `{key}` is given twice"));
        message.map_or(Ok(()), |message| Err(invalid(id, &message)))
    };
    unambiguous(&envelope, None)?;

    let get = |key| json::member(&envelope, key);
    let given_id = get("id");
    let id = given_id.filter(|id| is_string_or_integer(id));
    if get("jsonrpc").and_then(json::string).as_deref() != Some("2.0") {
        return Err(invalid(id, "`jsonrpc` must be \"2.0\""));
    }
    let method = get("method");
    if method.is_none() && (get("result").is_some() || get("error").is_some()) {
        return Ok(None);
    }
    let method = method.and_then(json::string);
    let method = method.ok_or_else(|| invalid(id, "`method` must be a string"))?;
    if id != given_id {
        return Err(invalid(None, "`id` must be a string or an integer"));
    }

    let object = |parent: &Members<'a>, key, members: Option<Members<'a>>| {
        let is_absent =
            || json::member(parent, key).is_none_or(|text| Type::of(text) == Type::Null);
        let not_an_object = || {
            malformed(
                id,
                Code::InvalidParams,
                format!("`{key}` must be an object"),
            )
        };
        let members = members.or_else(|| is_absent().then(Vec::new));
        let members = members.ok_or_else(not_an_object)?;
        unambiguous(&members, id).map(|()| members)
    };
    let params = object(&envelope, "params", params)?;
    let meta = object(&params, "_meta", meta)?;
    Ok(Some(Message {
        id,
        method,
        params,
        meta,
    }))
}

/// Returns the `progressToken` of a `tools/call` as JSON text, if it has a usable one.
pub(crate) fn progress_token<'a>(message: &Message<'a>) -> Option<&'a str> {
    let token = message.meta("progressToken")?;
    let is_usable = token.len() <= PROGRESS_TOKEN_BYTES && is_string_or_integer(token);
    (is_usable && message.method == "tools/call").then_some(token)
}

fn is_string_or_integer(text: &str) -> bool {
    match Type::of(text) {
        Type::String => json::string(text).is_some(),
        Type::Number => json::as_integer(text).is_some(),
        _ => false,
    }
}
