use std::fmt;

/// A mistake in the configuration. If the program's remedy is a flag, the mistake has a variant of its
/// own, so that the program can name that flag in its message.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum Problem {
    NoBaseUrl {
        document: String,
        cause: String,
    },
    FilterPassesNothing {
        tools: usize,
    },
    /// `values` is a JSON list.
    UnguardedWrites {
        tools: String,
        claim: String,
        values: String,
    },
    Other(String),
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoBaseUrl { document, cause } => write!(f, "{document}: {cause}; set a base URL"),
            Self::FilterPassesNothing { tools } => {
                write!(f, "`filter` passes none of the {tools} tools: widen it")
            }
            Self::UnguardedWrites {
                tools,
                claim,
                values,
            } => write!(
                f,
                "a rule asks for claims, but any caller could write with the server's own credentials through {tools}; say who may, as with `.rule(Rule::new(\"writes\").writes(true).claim({claim:?}, {values}))`"
            ),
            Self::Other(message) => f.write_str(message),
        }
    }
}

/// For a message: the first few names, quoted, and how many more there are.
pub(crate) fn and_others(names: impl ExactSizeIterator<Item = impl fmt::Display>) -> String {
    first_and_others(names, 5)
}

/// The same, where the reader has to look into each of them.
pub(crate) fn many_and_others(names: impl ExactSizeIterator<Item = impl fmt::Display>) -> String {
    first_and_others(names, 100)
}

fn first_and_others(
    mut names: impl ExactSizeIterator<Item = impl fmt::Display>,
    most: usize,
) -> String {
    let shown: Vec<_> = names
        .by_ref()
        .take(most)
        .map(|name| format!("`{name}`"))
        .collect();
    match names.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
