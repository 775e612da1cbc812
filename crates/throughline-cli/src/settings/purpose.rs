//! What a command does with the tools, which decides how much of the settings it needs.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Serves them over HTTP. Only this has the gate.
    Http,
    Stdio,
    /// Calls one for the person at the terminal, who holds the server's secrets anyway.
    Call,
    /// Prints a call's request, which needs the API's address and none of its secrets.
    Preview,
    /// Prints or searches them, which needs neither.
    Listing,
}

impl Purpose {
    pub(crate) fn has_clients(self) -> bool {
        matches!(self, Self::Http | Self::Stdio)
    }

    pub(crate) fn makes_calls(self) -> bool {
        matches!(self, Self::Http | Self::Stdio | Self::Call)
    }
}
