//! Parses the bytes of a JSON or YAML file, within limits on size and depth.

use std::{fs::File, io::Read, panic::resume_unwind, path::Path, thread};

use serde_saphyr::options::DuplicateKeyPolicy;

use super::tree::{Parsed, Tree};

/// The largest size of a document and its neighbours together.
pub(super) const MOST_BYTES: usize = 64 << 20;

const MOST_YAML_NODES: usize = 8_000_000;

const DEEPEST_YAML: usize = 64;

/// The YAML parser recurses. Without optimisation, the deepest document needs more stack than the
/// 2 MiB that a thread has by default.
const YAML_STACK_BYTES: usize = 8 << 20;

pub(super) fn too_large() -> String {
    format!(
        "the document is larger than {} MiB; publish a part of it",
        MOST_BYTES >> 20
    )
}

pub(super) fn read(path: &Path) -> Result<Parsed, String> {
    let length = path.metadata().map_or(0, |file| file.len());
    let mut bytes = Vec::with_capacity(length.min(MOST_BYTES as u64) as usize + 1);
    File::open(path)
        .and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read the file: {error}"))?;
    parse(&bytes)
}

pub(super) fn parse(bytes: &[u8]) -> Result<Parsed, String> {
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
        Some('`') => Err("the document starts with a Markdown fence; remove the lines of backticks".into()),
        Some('{') => parse_json(&text),
        Some(_) => parse_yaml(&text),
    }
}

fn parse_json(text: &str) -> Result<Parsed, String> {
    match serde_json::from_str::<Tree<false>>(text) {
        Ok(tree) => Ok(tree.finish(text)),
        // .NET writes its largest double rounded up, past what serde_json accepts. JSON is YAML
        // too, and the YAML parser keeps such a number as text.
        Err(error) if error.to_string().starts_with("number out of range") => parse_yaml(text),
        Err(error) => Err(format!("invalid JSON: {error}")),
    }
}

fn parse_yaml(text: &str) -> Result<Parsed, String> {
    thread::scope(|scope| {
        let parser = thread::Builder::new().stack_size(YAML_STACK_BYTES);
        let parser = parser.spawn_scoped(scope, || parse_yaml_on_this_thread(text));
        let parser = parser.map_err(|error| format!("cannot start the YAML parser: {error}"))?;
        parser.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}

fn parse_yaml_on_this_thread(text: &str) -> Result<Parsed, String> {
    let options = serde_saphyr::options! {
        // `no` is a country code and `y` a field name far more often than either is a boolean.
        strict_booleans: true,
        non_finite_float_policy: serde_saphyr::options::NonFiniteFloatPolicy::AsString,
        leading_zero_numbers_as_strings: true,
        duplicate_keys: DuplicateKeyPolicy::PassThrough,
        emit_comments: false,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_nodes: MOST_YAML_NODES,
            max_events: 2 * MOST_YAML_NODES,
            max_aliases: MOST_YAML_NODES,
            max_merge_keys: MOST_YAML_NODES,
            max_total_scalar_bytes: MOST_BYTES,
            max_depth: DEEPEST_YAML,
            // The parser takes many aliases of one anchor for an attack. But a document often
            // shares one error response among all its operations.
            enforce_alias_anchor_ratio: false,
        },
    };
    let tree = serde_saphyr::from_str_with_options::<Tree<true>>(text, options);
    tree.map(|tree| tree.finish(text)).map_err(|error| {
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
