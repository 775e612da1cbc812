//! Finds the path parameters whose values may span several segments.
//!
//! OpenAPI has no word for these, so documents borrow their router's notation or use `allowReserved`.

use super::{
    document::{Document, Node},
    inventory::OperationEntry,
    template,
};
use crate::operation::{Piece, Route};

/// A parameter's name without the notation around it: `key` for `key+`, `**key` and `key=a/*`.
pub(super) fn bare_name(written: &str) -> &str {
    let name = written.split([':', '=']).next().unwrap_or_default();
    name.trim_matches(['*', '+'])
}

/// Whether a parameter's declaration asks for punctuation such as `/` to be sent as it is.
pub(super) fn allows_reserved(parameter: Node<'_>) -> bool {
    let keywords = ["allowReserved", "x-ms-skip-url-encoding"];
    keywords
        .iter()
        .any(|word| parameter.flag(word) == Some(true))
}

/// Makes each such parameter of the entry's route a catch-all.
pub(super) fn mark(route: &mut Route, document: &Document, entry: &OperationEntry<'_>) {
    let (path, _) = template::split(&entry.path);
    let notations = path.split('{').skip(1);
    let notations = notations.filter_map(|rest| Some(rest.split_once('}')?.0));
    let mut greedy: Vec<_> = notations.filter(|inside| is_greedy(inside)).collect();
    for scope in entry.parameter_scopes() {
        let declared = scope.elements("parameters");
        let declared = declared.filter_map(|written| document.resolve(written).ok());
        let spanning = declared.filter(|one| {
            one.value["in"] == "path"
                && (allows_reserved(*one) || one.flag("x-multi-segment") == Some(true))
        });
        greedy.extend(spanning.filter_map(|one| one.value["name"].as_str()));
    }
    for piece in &mut route.pieces {
        if let Piece::Parameter { name, is_catch_all } = piece {
            *is_catch_all |= greedy.iter().any(|one| bare_name(one) == bare_name(name));
        }
    }
}

/// Knows `{key+}`, `{+key}`, `{*key}`, `{key*}`, `{key=a/*}`, `{key:path}`, `{key:.*}` and `{key:.+}`.
fn is_greedy(inside_braces: &str) -> bool {
    let (name, constraint) = inside_braces.split_once(':').unwrap_or((inside_braces, ""));
    name.starts_with(['*', '+'])
        || name.ends_with('+')
        || (name.ends_with('*') && !name.ends_with("=*"))
        || name.contains('/')
        || matches!(constraint.trim(), "path" | ".*" | ".+")
}
