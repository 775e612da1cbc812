//! What the sign-in bridge reads of the options, and what it demands of them.

use super::Mcp;
use crate::{catalogue::Catalogue, host::front::Entrance, operation::Problem};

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
        self.tools.credential_check = Some(operation);
        self
    }

    /// Fails the build unless a [rule](Self::rule) asks for a claim of each tool that sends the server's own
    /// credentials. Use it where the gate lets in anyone who has an account, as with a public provider.
    pub fn require_claims(mut self) -> Self {
        self.requires_claims = true;
        self
    }

    /// A scope does not say who may enter, since the provider grants it to everyone who signs in.
    pub(super) fn missing_claims_problem(&self, catalogue: &Catalogue) -> Option<Problem> {
        let tool = catalogue.all().find(|tool| {
            self.requires_claims
                && tool.plan.request.delivery.holds_credential()
                && (tool.listing.demands.as_ref()).is_none_or(|demands| demands.claims.is_empty())
        })?;
        Some(Problem::NoClaimRequired {
            place: tool.listing.origin.clone(),
            tool: tool.name().into(),
        })
    }
}
