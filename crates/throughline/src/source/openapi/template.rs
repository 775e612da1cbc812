//! Turns a key of the document's `paths` into a route.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::operation::Route;

const NOT_IN_PATHS: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'`')
    .add(b'\\');

/// Escapes what cannot stand in a path, and leaves escapes as they are.
pub(super) fn encode(literal: &str) -> String {
    utf8_percent_encode(literal, NOT_IN_PATHS).to_string()
}

/// The path and the query in a key of `paths`. A fragment is dropped, since documents add one only
/// to list a path twice.
pub(super) fn split(key: &str) -> (&str, &str) {
    let key = key.split('#').next().unwrap_or_default();
    let mut is_in_braces = false;
    for (position, character) in key.char_indices() {
        match character {
            '{' if key[position..].starts_with("{?") => return key.split_at(position),
            '{' | '}' => is_in_braces = character == '{',
            '?' if !is_in_braces => return key.split_at(position),
            _ => {}
        }
    }
    (key, "")
}

/// The route for a key of `paths`. `prefix` is encoded already.
pub(super) fn route(prefix: &str, key: &str) -> Result<Route, String> {
    let (mut rest, _) = split(key);
    if !rest.starts_with('/') {
        return Err(format!("its path `{rest}` does not start with `/`"));
    }
    if rest.split('/').any(|segment| matches!(segment, "." | "..")) {
        return Err("its path has a dot segment".into());
    }
    if let Some(variable) = rest.split('/').find(|segment| segment.contains("{{")) {
        return Err(format!(
            "`{variable}` in its path is a Postman variable; write it as a parameter, in single braces"
        ));
    }
    let unbalanced = || "the braces in its path do not pair up".to_owned();
    let mut template = prefix.to_owned();
    loop {
        let (literal, after) = rest.split_at(rest.find('{').unwrap_or(rest.len()));
        if literal.contains('}') {
            return Err(unbalanced());
        }
        template += &encode(literal);
        let Some(after) = after.strip_prefix('{') else {
            return Ok(Route::parse(&template));
        };
        let (inside, after) = after.split_once('}').ok_or_else(unbalanced)?;
        // Some generators leave their router's constraint in, as in `{id:int}`.
        let name = inside.split(':').next().unwrap_or_default();
        if name.is_empty() || inside.contains('{') {
            return Err(unbalanced());
        }
        template += &format!("{{{name}}}");
        rest = after;
    }
}

/// Puts braces around the parameters that a path marks in its router's notation, as in `/notes/:id` or
/// `/notes/<int:id>`. Within a segment a colon can be part of the path, so there only a `declared` name counts.
pub(super) fn with_braces<'a, 'n>(
    key: &'a str,
    declared: impl FnOnce() -> Vec<&'n str>,
) -> Cow<'a, str> {
    if !key.contains([':', '<']) {
        return key.into();
    }
    let is_name = |character: char| character.is_alphanumeric() || character == '_';
    let mut declared: Vec<&str> = declared();
    let whole_segments = key
        .split('/')
        .filter_map(|segment| segment.strip_prefix(':'));
    declared.extend(whole_segments.filter(|name| name.chars().all(is_name)));
    declared.retain(|name| !name.is_empty() && !key.contains(&format!("{{{name}}}")));
    let (mut written, mut rest) = (String::new(), key);
    while let Some(start) = rest.find([':', '<', '{']) {
        let (before, marked) = rest.split_at(start);
        written += before;
        let closed_by = |end| marked.find(end).map_or(1, |last| last + 1);
        let (length, name) = match &marked[..1] {
            "{" => (closed_by('}'), None),
            "<" => (
                closed_by('>'),
                marked[1..closed_by('>')]
                    .trim_end_matches('>')
                    .rsplit(':')
                    .next(),
            ),
            _ => {
                let fits = |name: &&str| {
                    marked[1..]
                        .strip_prefix(*name)
                        .is_some_and(|after| !after.starts_with(is_name))
                };
                let name = declared
                    .iter()
                    .copied()
                    .filter(fits)
                    .max_by_key(|name| name.len());
                (1 + name.map_or(0, str::len), name)
            }
        };
        match name.filter(|name| declared.contains(name)) {
            Some(name) if marked.starts_with("<path:") => written += &format!("{{{name}:path}}"),
            Some(name) => written += &format!("{{{name}}}"),
            None => written += &marked[..length],
        }
        rest = &marked[length..];
    }
    (written + rest).into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn declared_parameters_get_braces_in_any_notation() {
        for (key, expected) in [
            ("/notes/:id/:id_2.:format", "/notes/{id}/{id_2}.{format}"),
            ("/notes/<int:id>/<path:id_2>", "/notes/{id}/{id_2:path}"),
            ("/notes/{id}:id", "/notes/{id}:id"),
            (
                "/{key:id}/a:identify/<other>/<",
                "/{key:id}/a:identify/<other>/<",
            ),
            ("/hooks/:token/raw", "/hooks/{token}/raw"),
        ] {
            assert_eq!(
                super::with_braces(key, || vec!["id", "id_2", "format"]),
                expected
            );
        }
    }
}
