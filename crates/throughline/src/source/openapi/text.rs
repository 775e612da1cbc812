//! From the bytes of a JSON or YAML file to a value, within limits.

use std::{fs::File, io::Read, path::Path};

use serde_json::Value;

/// Bounds a document with its neighbours as stored, and again with its references written out.
pub(super) const MOST_BYTES: usize = 64 << 20;

const MOST_YAML_NODES: usize = 8_000_000;

/// The parser recurses, and must fit a 2 MiB stack without optimisation.
const DEEPEST_YAML: usize = 64;

pub(super) fn too_large() -> String {
    format!(
        "the document is larger than {} MiB; publish a part of it",
        MOST_BYTES >> 20
    )
}

pub(super) fn read(path: &Path) -> Result<Value, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read the file: {error}"))?;
    parse(&bytes)
}

pub(super) fn parse(bytes: &[u8]) -> Result<Value, String> {
    if bytes.len() > MOST_BYTES {
        return Err(too_large());
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err("the document is not UTF-8 text; save it as UTF-8".into());
    }
    match text.trim_start().chars().next() {
        None => Err("the document is empty".into()),
        Some('<') => Err("this is HTML or XML; give the JSON or YAML document itself, such as /openapi.json, not the page that shows it".into()),
        Some('{') => serde_json::from_str(&text).map_err(|error| format!("invalid JSON: {error}")),
        Some(_) => parse_yaml(&text),
    }
}

fn parse_yaml(text: &str) -> Result<Value, String> {
    let options = serde_saphyr::options! {
        // `no` is a country code and `y` a field name far more often than either is a boolean.
        strict_booleans: true,
        non_finite_float_policy: serde_saphyr::options::NonFiniteFloatPolicy::AsString,
        leading_zero_numbers_as_strings: true,
        emit_comments: false,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_nodes: MOST_YAML_NODES,
            max_events: 2 * MOST_YAML_NODES,
            max_aliases: MOST_YAML_NODES,
            max_merge_keys: MOST_YAML_NODES,
            max_total_scalar_bytes: MOST_BYTES,
            max_depth: DEEPEST_YAML,
            // One error response shared by every operation is ordinary.
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let error = error.to_string();
        if error.contains("budget") || error.contains("limit exceeded") {
            format!("the YAML is too large or too deep once its aliases are expanded; share schemas with `$ref` instead ({error})")
        } else if text.trim_end().ends_with('}') {
            format!("invalid YAML: {error}; if this is JSON, it must have nothing before its `{{`")
        } else {
            format!("invalid YAML: {error}")
        }
    })
}

/// About how many bytes a value takes as compact JSON.
pub(super) fn weight(value: &Value) -> usize {
    2 + match value {
        Value::String(text) => text.len(),
        Value::Array(elements) => elements.iter().map(weight).sum(),
        Value::Object(members) => members
            .iter()
            .map(|(key, value)| key.len() + 2 + weight(value))
            .sum(),
        _ => 0,
    }
}
