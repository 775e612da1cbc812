//! What the sign-in bridge reads of the options, and what it demands of them.

use super::Mcp;
use crate::{catalogue::Catalogue, host::front::Entrance};

impl From<&Mcp> for Entrance {
    fn from(mcp: &Mcp) -> Self {
        Self {
            path: mcp.path.trim_end_matches('/').to_owned(),
            credentials: mcp.forwarding.credentials.clone(),
            has_gate: !mcp.router.record.gates.is_empty(),
        }
    }
}

impl Mcp {
    pub(in crate::host) fn checking_with(mut self, operation: String) -> Self {
        self.rules.credential_check = Some(operation);
        self
    }

    /// For the `throughline` program: the gate proves only who a caller is.
    #[doc(hidden)]
    pub fn __admits_the_public(mut self) -> Self {
        self.admits_the_public = true;
        self
    }

    /// A scope does not say who may enter, since the provider grants it to everyone who signs in.
    pub(super) fn public_problem(&self, catalogue: &Catalogue) -> Option<String> {
        let tool = catalogue.all().find(|tool| {
            self.admits_the_public
                && tool.plan.request.delivery.holds_credential()
                && (tool.listing.demands.as_ref()).is_none_or(|demands| demands.claims.is_empty())
        })?;
        Some(format!(
            "{}: with `[sign_in]`, anyone with an account could call `{}` with the server's own credentials; say who may, with `claims` in a `[[rules]]` that covers every such tool",
            tool.listing.origin,
            tool.name()
        ))
    }
}
