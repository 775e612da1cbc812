//! Checks `Mcp-Method`, `Mcp-Name` and `Mcp-Param-*`, the headers that repeat parts of the body. A proxy
//! may act on them, so they must agree with the body.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName};

use crate::{
    catalogue::Tool,
    json::{self, Type},
    server::{Code, Context, Fault, Message},
};

static METHOD: HeaderName = HeaderName::from_static("mcp-method");
static NAME: HeaderName = HeaderName::from_static("mcp-name");

pub(super) fn check_all(
    message: &Message<'_>,
    headers: &HeaderMap,
    context: &Context,
) -> Result<(), Fault> {
    let catalogue = &context.catalogue;
    check(headers, &METHOD, Some(&message.method), false)?;
    let key = match &*message.method {
        "tools/call" | "prompts/get" => "name",
        "resources/read" => "uri",
        "tasks/get" | "tasks/update" | "tasks/cancel" if catalogue.offer().tasks => "taskId",
        _ => return Ok(()),
    };
    let Some(name) = message.param(key).and_then(json::string) else {
        return Ok(());
    };
    check(headers, &NAME, Some(&name), true)?;
    if !catalogue.offer().mirrors {
        return Ok(());
    }

    let tool = catalogue.tool(&name);
    // A mismatch would describe the tool to a caller whom a rule is about to refuse.
    let is_called = |tool: &&Tool| message.method == "tools/call" && context.caller.may_use(tool);
    let Some(tool) = tool.filter(is_called) else {
        return Ok(());
    };
    for (header, value) in values(tool, message.param("arguments")) {
        let (kind, expected) = value.unzip();
        // A client may write the same integer in another way, such as `1e3` for 1000.
        let is_same_integer = kind == Some(Type::Number)
            && sole_value(headers, header, true)?
                .is_some_and(|given| json::as_integer(&given) == expected);
        if !is_same_integer {
            check(headers, header, expected.as_deref(), true)?;
        }
    }
    Ok(())
}

/// Each `Mcp-Param-*` header of a tool, with the kind and plain text of the argument that it repeats.
pub(crate) fn values<'a>(
    tool: &'a Tool,
    arguments: Option<&'a str>,
) -> impl Iterator<Item = (&'a HeaderName, Option<(Type, Cow<'a, str>)>)> {
    tool.listing.mirrors.iter().map(move |mirror| {
        let step = |text: &'a str, key: &String| {
            // Binding accepts an object that was sent as a string, and an application may read either of
            // two duplicate keys. Both could hide a value from this check, so in both cases the whole
            // text counts as the value that the header must match.
            let Some(members) = json::members(text) else {
                return (Type::of(text) != Type::Null).then_some(text);
            };
            if members.iter().filter(|(name, _)| name == key).count() > 1 {
                Some(text)
            } else {
                json::member(&members, key)
            }
        };
        let text = arguments.and_then(|root| mirror.path.iter().try_fold(root, step));
        let value = text.and_then(|text| match Type::of(text) {
            Type::Null => None,
            Type::String => Some((Type::String, json::string(text).unwrap_or(text.into()))),
            Type::Number => Some((Type::Number, json::as_integer(text).unwrap_or(text.into()))),
            kind => Some((kind, text.into())),
        });
        (&mirror.header, value)
    })
}

pub(super) fn check(
    headers: &HeaderMap,
    name: &HeaderName,
    expected: Option<&str>,
    may_be_base64: bool,
) -> Result<(), Fault> {
    match (sole_value(headers, name, may_be_base64)?, expected) {
        (given, expected) if given.as_deref() == expected => Ok(()),
        (None, _) => Err(mismatch(name, "is missing")),
        (Some(_), _) => Err(mismatch(name, "does not match the body")),
    }
}

fn sole_value<'a>(
    headers: &'a HeaderMap,
    name: &HeaderName,
    may_be_base64: bool,
) -> Result<Option<Cow<'a, str>>, Fault> {
    let mut values = headers.get_all(name).iter();
    let Some(value) = values.next() else {
        return Ok(None);
    };
    if values.next().is_some() {
        return Err(mismatch(name, "is given twice"));
    }
    let text = value
        .to_str()
        .map_err(|_| mismatch(name, "is not ASCII; send it as `=?base64?...?=`"))?
        .trim_ascii();
    let encoded = text.strip_prefix("=?base64?").filter(|_| may_be_base64);
    let Some(encoded) = encoded.and_then(|rest| rest.strip_suffix("?=")) else {
        return Ok(Some(text.into()));
    };
    match BASE64_STANDARD.decode(encoded).map(String::from_utf8) {
        Ok(Ok(decoded)) => Ok(Some(decoded.into())),
        _ => Err(mismatch(name, "is not valid base64 of UTF-8")),
    }
}

fn mismatch(name: &HeaderName, complaint: &str) -> Fault {
    let message = format!("Header mismatch: `{name}` {complaint}");
    Fault::bad_request(Code::HeaderMismatch, message)
}
