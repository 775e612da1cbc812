//! Functions under `#[mcp_ignore]`, which not even `tool!` may publish.

/// The name of a type inside each ignored function.
#[linkme::distributed_slice]
pub static THROUGHLINE_IGNORED: [fn() -> &'static str];

/// `function` is the name of a function item's type.
pub(crate) fn is_ignored(function: &str) -> bool {
    let function = without_generics(function);
    THROUGHLINE_IGNORED.iter().any(|inner| {
        let inner = without_generics(inner());
        let outer = inner.trim_end_matches("::_::__Ignored");
        outer.trim_end_matches("::{{closure}}") == function
    })
}

/// Keeps the brackets of `<Type as Trait>`, which follow no name.
fn without_generics(path: &str) -> String {
    let mut depth = 0_usize;
    let mut kept = String::new();
    for character in path.replace("->", "").chars() {
        match character {
            '<' if depth > 0
                || kept.ends_with(|last: char| last.is_alphanumeric() || last == '_') =>
            {
                depth += 1
            }
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => kept.push(character),
            _ => {}
        }
    }
    kept
}
