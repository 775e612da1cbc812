//! Tells a model that a file can be taken `from` another tool.

use serde_json::{Value, json};

use crate::plan::RequestPlan;

/// Adds `from` to each upload of an input schema, or beside its binary body.
pub(super) fn offer_from(schema: &mut Value, plan: &RequestPlan) {
    match plan.binary_body() {
        Some(body) if plan.field("from").is_none() => {
            schema["properties"]["from"] = source(&format!("`{body}`"));
            if let Some(Value::Array(required)) = schema.get_mut("required") {
                required.retain(|name| name != body);
            }
            if let Some(root) = schema
                .as_object_mut()
                .filter(|root| root.get("required") == Some(&json!([])))
            {
                root.remove("required");
            }
        }
        None if plan.sends_files() => add_to_uploads(schema),
        _ => {}
    }
}

pub(super) fn add_to_uploads(schema: &mut Value) {
    let is_upload = ["filename", "base64", "text"]
        .iter()
        .all(|name| schema["properties"][name].is_object());
    match schema {
        _ if is_upload => schema["properties"]["from"] = source("`base64` or `text`"),
        Value::Object(members) => members.values_mut().for_each(add_to_uploads),
        Value::Array(elements) => elements.iter_mut().for_each(add_to_uploads),
        _ => {}
    }
}

fn source(replaced: &str) -> Value {
    json!({
        "type": "object",
        "description": format!("In place of {replaced}: a read-only tool whose answer is the file. The server passes the bytes on."),
        "properties": { "tool": { "type": "string" }, "arguments": { "type": "object", "additionalProperties": {} } },
        "required": ["tool"],
    })
}
