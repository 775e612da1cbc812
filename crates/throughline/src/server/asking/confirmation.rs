//! The question that comes before a call, and its answer.

use std::fmt::Write;

use serde_json::json;

use crate::{
    catalogue::Tool,
    execute::bind::is_added_by_client,
    json::{self, Members},
};

const KEY: &str = "confirm";

/// How much of one argument is shown. A dialog that held a whole upload would hide the others.
const SHOWN_CHARACTERS: usize = 2_000;

pub(super) const CANNOT_ASK: &str = "This needs the user's confirmation, and this client cannot be asked for one: it does not support elicitation here. Nothing was sent.";

/// The calls that one question is about. Each text is a JSON object of arguments.
#[derive(Clone, Copy)]
pub(in crate::server) struct Rows<'a> {
    pub(in crate::server) shared: &'a str,
    pub(in crate::server) each: &'a [String],
}

pub(super) fn for_call(tool: &Tool, arguments: Option<&str>) -> (String, String) {
    let mut message = format!("Run {} ({} {})?", tool.name(), tool.method(), tool.route());
    add_arguments(&mut message, tool, arguments.unwrap_or("{}"), "\n");
    request(&message)
}

pub(super) fn for_rows(tool: &Tool, rows: Rows<'_>) -> (String, String) {
    let (count, plural) = (rows.each.len(), if rows.each.len() == 1 { "" } else { "s" });
    let mut message = format!(
        "Run {} ({} {}) {count} time{plural}?",
        tool.name(),
        tool.method(),
        tool.route()
    );
    add_arguments(&mut message, tool, rows.shared, "\n");
    for (row, number) in rows.each.iter().zip(1..) {
        let _ = write!(message, "\n{number}.");
        add_arguments(&mut message, tool, row, "  ");
    }
    request(&message)
}

/// The arguments have been bound, so their names are the author's.
fn add_arguments(message: &mut String, tool: &Tool, arguments: &str, before: &str) {
    let given = json::members(arguments).unwrap_or_default();
    let is_own = |name: &str| {
        tool.plan
            .request
            .fields
            .iter()
            .any(|field| field.argument() == Some(name))
    };
    for (name, value) in given
        .iter()
        .filter(|(name, _)| is_own(name) || !is_added_by_client(name, &given))
    {
        let value = legible(json::without_spaces(value).as_deref().unwrap_or(value));
        let _ = match value.char_indices().nth(SHOWN_CHARACTERS) {
            None => write!(message, "{before}{name}: {value}"),
            Some((end, _)) => {
                let (shown, more) = (&value[..end], value[end..].chars().count());
                write!(
                    message,
                    "{before}{name} (its last {more} characters are not shown): {shown}"
                )
            }
        };
    }
}

/// The key and the JSON text of the request.
fn request(message: &str) -> (String, String) {
    // Some clients accept a form that has no fields without showing it to anyone.
    let field = json!({ "type": "boolean", "title": "Yes, run it" });
    let schema = json!({ "type": "object", "properties": { KEY: field }, "required": [KEY] });
    let params = json!({ "mode": "form", "message": message, "requestedSchema": schema });
    let request = json!({ "method": "elicitation/create", "params": params });
    (KEY.into(), request.to_string())
}

/// JSON text in which letters are not escaped, and every character that cannot be seen is. So a value
/// can neither begin a line of its own, nor reorder or hide the text around it.
fn legible(mut text: &str) -> String {
    let mut out = String::new();
    while let Some(start) = text.find('"') {
        let mut is_escaped = false;
        let is_end = |character| {
            let is_end = character == '"' && !is_escaped;
            is_escaped = character == '\\' && !is_escaped;
            is_end
        };
        let end = text[start + 1..]
            .find(is_end)
            .map_or(text.len(), |length| start + length + 2);
        let string = &text[start..end];
        out += &text[..start];
        let string =
            json::string(string).map_or(string.to_owned(), |content| json::quote(&content));
        for character in string.chars() {
            if is_visible(character) {
                out.push(character);
            } else {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    let _ = write!(out, "\\u{unit:04x}");
                }
            }
        }
        text = &text[end..];
    }
    out + text
}

fn is_visible(character: char) -> bool {
    if character.is_ascii() {
        return !character.is_ascii_control();
    }
    // Only a string's own `escape_debug` leaves an accent alone, and only after another character.
    String::from_iter(['a', character]).escape_debug().count() == 2
}

/// The user's yes, or the message that ends the call. It is `None` if there is no answer.
pub(super) fn read(responses: &Members<'_>) -> Option<Result<(), String>> {
    let answer = json::member(responses, KEY)?;
    let [_, content] = json::members_along(answer, &["content"]);
    let content = content.filter(|content| json::duplicate_key(content).is_none());
    let is_ticked = content.is_some_and(|content| json::member(&content, KEY) == Some("true"));
    if is_ticked && action(answer).as_deref() == Some("accept") {
        return Some(Ok(()));
    }
    let verb = refused(answer).unwrap_or("did not confirm");
    Some(Err(format!("The user {verb} this call. Nothing was sent.")))
}

/// What the user did instead of answering an elicitation, as a verb.
pub(super) fn refused(answer: &str) -> Option<&'static str> {
    match &*action(answer)? {
        "decline" => Some("declined"),
        "cancel" => Some("cancelled"),
        _ => None,
    }
}

fn action(answer: &str) -> Option<std::borrow::Cow<'_, str>> {
    let members = json::members(answer).filter(|members| json::duplicate_key(members).is_none())?;
    json::string(json::member(&members, "action")?)
}
