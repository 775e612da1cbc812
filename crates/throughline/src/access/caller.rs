//! A visitor that has been let in.

use http::{HeaderName, header::USER_AGENT};

use super::{Principal, Visitor};
use crate::catalogue::Tool;

static BUDGET: HeaderName = HeaderName::from_static("throughline-budget");

/// A visitor that `Admission::admit` has let in.
pub(crate) struct Caller {
    pub(crate) visitor: Visitor,
    pub(crate) principal: Option<Principal>,
    pub(crate) is_behind_gate: bool,
    pub(super) is_guest: bool,
}

impl Caller {
    /// For the one request that finds out who a visitor is, before the gate can know.
    pub(crate) fn unchecked(visitor: Visitor) -> Self {
        Self {
            visitor,
            principal: None,
            is_behind_gate: false,
            is_guest: false,
        }
    }

    /// ChatGPT offers its sign-in for one tool only if the challenge comes in a result, with the status 200.
    pub(crate) fn reads_challenges_in_results(&self) -> bool {
        let agent = self.visitor.headers.get(USER_AGENT);
        agent.is_some_and(|agent| agent.as_bytes().starts_with(b"openai-mcp/"))
    }

    /// Whether it passes the tool's rules.
    pub(crate) fn may_use(&self, tool: &Tool) -> bool {
        tool.permits(self.principal.as_ref())
    }

    /// Whether it may learn that the tool exists.
    pub(crate) fn may_know(&self, tool: &Tool) -> bool {
        tool.exists_for(self.principal.as_ref())
    }

    /// Whether it has asked for every tool and for whole results, as a client that runs scripts does.
    pub(crate) fn waives_budgets(&self) -> bool {
        let value = self.visitor.headers.get(&BUDGET);
        value.is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"off"))
    }

    /// Whether it has no credentials, and an [`Anonymous`] mode let it bypass the gate.
    pub(crate) fn is_guest(&self) -> bool {
        self.is_guest
    }
}
