//! What a documentation page, or one of its scripts, says about its document. No script is run.

use std::sync::LazyLock;

use bytes::Bytes;
use html5gum::{DefaultEmitter, Token, Tokenizer};
use regex::bytes::Regex;
use serde::de::IgnoredAny;
use url::Url;

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i-u){text}")).expect("a valid pattern")
}

pub(super) fn is_html(body: &[u8]) -> bool {
    body.strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(body)
        .trim_ascii_start()
        .starts_with(b"<")
}

/// Whether an address is that of one document, so that no other will do in its place.
pub(super) fn names_a_file(url: &Url) -> bool {
    let path = url.path().to_ascii_lowercase();
    [".json", ".yaml", ".yml", ".gz"]
        .iter()
        .any(|ending| path.ends_with(ending))
}

pub(super) fn may_name_document(path: &str) -> bool {
    static LIKELY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"openapi|swagger|api-?docs|schema|\bspec|\b(json|ya?ml)$"));
    LIKELY.is_match(path.as_bytes())
}

/// Whether a body that cannot be read is a damaged document, and not a page or a script.
pub(super) fn claims_to_be_document(body: &[u8]) -> bool {
    static VERSION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?m)^(openapi|swagger)\s*:|\A\s*\{(?s:.)*"(openapi|swagger)"\s*:\s*"?\d"#)
    });
    !is_html(body) && VERSION.is_match(body)
}

/// The document that swagger-ui-express writes into its script, and Redoc's static pages into theirs.
pub(super) fn embedded_document(body: &Bytes) -> Option<Bytes> {
    const MOST_TRIES: usize = 4;
    static START: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"("spec"\s*:\s*\{\s*"data"|\b(swaggerDoc|spec|content|__redoc_definition)"?)\s*[:=]\s*(\{|"\{)|id="api-reference"[^>]*>\s*\{"#,
        )
    });
    START.find_iter(body).take(MOST_TRIES).find_map(|found| {
        // Scalar also takes the document as a string.
        if found.as_bytes().ends_with(b"\"{") {
            let text = serde_json::Deserializer::from_slice(&body[found.end() - 2..])
                .into_iter::<String>()
                .next()?
                .ok()?;
            return Some(Bytes::from(text)).filter(|text| claims_to_be_document(text));
        }
        let rest = body.slice(found.end() - 1..);
        let mut values = serde_json::Deserializer::from_slice(&rest).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        Some(rest.slice(..values.byte_offset())).filter(|object| claims_to_be_document(object))
    })
}

/// The addresses that may lead to the document, likeliest first. `page` is where the browser would be.
pub(super) fn leads(body: &[u8], page: &Url) -> Vec<Url> {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?:url|source|Redoc\.init)["']?\s*[:=(]\s*(?:[\w.]+\s*\+\s*)?["'`]([^"'`\s<>]{1,2000})["'`]"#,
        )
    });
    // A page has other addresses too, and a GET of one such as /logout is not harmless.
    static UNLIKELY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"oauth|log-?(in|out)|\.(css|ico|js|png|svg)$|petstore\d?\.swagger\.io")
    });

    let (text, scripts) = settings_and_scripts(body);
    let chosen = |key: &str| {
        page.query_pairs()
            .find(|(name, _)| name == key)
            .map(|(_, value)| value.into_owned())
    };
    let mut named: Vec<_> = ADDRESS
        .captures_iter(text.as_bytes())
        .filter_map(|found| found.get(1))
        .collect();
    // Swagger UI can list several documents, and puts the name of the one that it shows into its address.
    if let Some(name) = chosen("urls.primaryName") {
        named.sort_by_cached_key(|found| {
            let (before, after) = (
                text[..found.start()].rsplit('{').next(),
                text[found.end()..].split('}').next(),
            );
            ![before, after]
                .into_iter()
                .flatten()
                .any(|entry| entry.contains(&format!("\"{name}\"")))
        });
    }
    let named = named
        .into_iter()
        .map(|found| text[found.range()].to_owned());
    let named = named.filter(|address| {
        let path = address.split('?').next().unwrap_or_default();
        may_name_document(path) && !UNLIKELY.is_match(path.as_bytes())
    });
    let all = chosen("url").into_iter().chain(named).chain(scripts);
    all.filter_map(|address| page.join(&address).ok()).collect()
}

/// All the text that may hold settings, without its escapes, and the scripts that set a viewer up.
fn settings_and_scripts(body: &[u8]) -> (String, Vec<String>) {
    const MOST_BYTES: usize = 1 << 20;
    static SETUP: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(init|initializer|config|(^|/)index)\.js(\?|$)|[?&]script\b"));

    let body = &body[..body.len().min(MOST_BYTES)];
    let (mut text, mut scripts) = (String::from_utf8_lossy(body).into_owned(), Vec::new());
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    for Ok(token) in Tokenizer::new_with_emitter(body, emitter) {
        let Token::StartTag(tag) = token else {
            continue;
        };
        for (name, value) in &tag.attributes {
            let (name, value) = (
                String::from_utf8_lossy(name),
                String::from_utf8_lossy(value),
            );
            match (&**tag.name, &*name) {
                (b"script", "src") if SETUP.is_match(value.as_bytes()) => {
                    scripts.push(value.into_owned())
                }
                // Scalar's settings are JSON in an attribute.
                (_, "data-configuration") => text += &value,
                _ if name.ends_with("url") => text += &format!(" url=\"{value}\""),
                _ => {}
            }
        }
    }
    // Django escapes these in a script, and JSON inside a string has more backslashes.
    let escapes = [
        ("\\u002D", "-"),
        ("\\u002F", "/"),
        ("\\u003D", "="),
        ("\\u0026", "&"),
        ("\\/", "/"),
        ("\\\"", "\""),
    ];
    (
        escapes
            .iter()
            .fold(text, |text, (escape, plain)| text.replace(escape, plain)),
        scripts,
    )
}
