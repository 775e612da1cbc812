//! Lets a visitor in as a caller, or refuses it, by asking the gate.

use axum::response::Response;
use http::{HeaderName, header::USER_AGENT};

use super::{Challenger, Forwarding, Gate, Principal, Visitor};
use crate::catalogue::Tool;

static BUDGET: HeaderName = HeaderName::from_static("throughline-budget");

/// What a caller with no credentials may do behind a gate.
///
/// A caller is anonymous if its request has no forwarded credential header and no forwarded
/// extension. Credentials that are presented always go through the gate, and get its refusal if they
/// are wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Anonymous {
    /// Nothing: the gate answers every request.
    #[default]
    None,
    /// The handshake and listings. A call gets HTTP 401, which starts a client's sign-in.
    Discovery,
    /// Discovery, and calls too. **This opens every tool that has no guard of its own**, since the gate
    /// no longer protects it. Those tools are logged at the first request.
    Tools,
}

/// A visitor that [`Admission::admit`] has let in.
pub(crate) struct Caller {
    pub(crate) visitor: Visitor,
    pub(crate) principal: Option<Principal>,
    is_guest: bool,
}

impl Caller {
    /// For the one request that finds out who a visitor is, before the gate can know.
    pub(crate) fn unchecked(visitor: Visitor) -> Self {
        Self {
            visitor,
            principal: None,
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

pub(crate) struct Admission {
    /// Absent under `allow_anonymous`.
    pub(crate) gate: Option<Gate>,
    pub(crate) anonymous: Anonymous,
    pub(crate) forwarding: Forwarding,
    pub(crate) challenger: Challenger,
}

impl Admission {
    /// Gives the caller, or the response that refuses the visitor.
    pub(crate) async fn admit(&self, visitor: Visitor) -> Result<Caller, Response> {
        let is_guest = self.anonymous != Anonymous::None && self.forwarding.is_anonymous(&visitor);
        let principal = match &self.gate {
            Some(gate) if is_guest => gate.admit_guest(&visitor).await.map(|()| None)?,
            Some(gate) => Box::pin(gate.admit(&visitor, &self.challenger)).await?,
            None => None,
        };
        Ok(Caller {
            visitor,
            principal,
            is_guest,
        })
    }
}
