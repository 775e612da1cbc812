//! The library's mistakes in the program's words.

use axum::BoxError;
use throughline::{BuildError, Problem};

/// One mistake to a line.
pub(crate) fn explain(error: &BuildError) -> BoxError {
    let lines: Vec<_> = error.problems().iter().map(in_terms_of_flags).collect();
    lines.join("\n").into()
}

/// The library's advice names its own methods, and the user of the program has flags instead.
fn in_terms_of_flags(problem: &Problem) -> String {
    match problem {
        Problem::NoBaseUrl {
            document, cause, ..
        } => {
            format!("{document}: {cause}; give --base-url, or `base_url` in the file")
        }
        Problem::FilterPassesNothing { tools, .. } => {
            format!(
                "--read-only passes none of the {tools} tools; `throughline check` lists the POSTs that look like reads"
            )
        }
        Problem::UnguardedWrites {
            tools,
            claim,
            values,
            ..
        } => format!(
            "a rule asks for claims, but any token could write with the server's own credentials through {tools}. Say who may write, as with:\n\n[[rules]]\nwrites = true\nclaims = {{ {claim:?} = {values} }}\n"
        ),
        Problem::NoClaimRequired { place, tool, .. } => format!(
            "{place}: with `[sign_in]`, anyone with an account could call `{tool}` with the server's own credentials; say who may, with `claims` in a `[[rules]]` that covers every such tool"
        ),
        other => other.to_string(),
    }
}
