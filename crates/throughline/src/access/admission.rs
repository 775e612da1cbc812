//! Lets a visitor in as a caller, or refuses it, by asking the gate.

use axum::response::Response;

use super::{Caller, Challenger, Forwarding, Gate, Visitor};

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
            is_behind_gate: self.gate.is_some(),
            is_guest,
        })
    }
}
