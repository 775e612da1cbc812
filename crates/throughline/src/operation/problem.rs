use std::fmt;

/// One mistake that [`Mcp::build`](crate::Mcp::build) has found. `Display` gives its place and the cure.
///
/// A mistake whose cure is a call of the builder has a variant of its own, so that a program that is
/// configured in another way can name its own cure.
#[derive(Debug)]
#[non_exhaustive]
pub enum Problem {
    /// Calls go over HTTP, and nothing says where to.
    #[non_exhaustive]
    NoBaseUrl {
        /// The document's file or address.
        document: String,
        /// Why its own server address does not do.
        cause: String,
    },
    /// The filters leave no tool.
    #[non_exhaustive]
    FilterPassesNothing {
        /// How many tools they were given.
        tools: usize,
    },
    /// A rule asks for claims, but none guards some tools that write with the server's credentials.
    #[non_exhaustive]
    UnguardedWrites {
        /// The names of those tools.
        tools: String,
        /// A claim that another rule asks for.
        claim: String,
        /// Its values, as a JSON list.
        values: String,
    },
    /// Under [`Mcp::require_claims`](crate::Mcp::require_claims), no rule asks for a claim of some tool.
    #[non_exhaustive]
    NoClaimRequired {
        /// Where the tool comes from.
        place: String,
        /// Its name.
        tool: String,
    },
    /// Any other mistake, in words.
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
            Self::NoClaimRequired { place, tool } => write!(
                f,
                "{place}: anyone with an account could call `{tool}` with the server's own credentials; say who may, with a `Rule::claim` that covers every such tool"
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
