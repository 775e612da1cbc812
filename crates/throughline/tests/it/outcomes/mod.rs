//! What a result says about its call is true and whole, in whichever field a client shows.

mod arguments;
mod compressed;
mod drawn;
mod notes;
mod redirects;
mod writes;

use serde_json::Value;

/// All that a client shows which reads only `content`.
fn in_content(result: &Value) -> String {
    let blocks = result["content"].as_array().unwrap().iter();
    let texts: Vec<_> = blocks.filter_map(|block| block["text"].as_str()).collect();
    texts.join("\n")
}

/// All that a client shows which reads only `structuredContent`, where there is one.
fn in_structure(result: &Value) -> String {
    fn texts(value: &Value) -> String {
        match value {
            Value::String(text) => text.clone(),
            Value::Array(items) => items.iter().map(texts).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, value)| format!("{key} {}\n", texts(value)))
                .collect(),
            other => other.to_string(),
        }
    }
    result
        .get("structuredContent")
        .map_or_else(|| in_content(result), texts)
}

#[track_caller]
fn assert_tells(result: &Value, words: &str) {
    for shown in [in_content(result), in_structure(result)] {
        assert!(shown.contains(words), "`{words}` is not in: {shown}");
    }
}
