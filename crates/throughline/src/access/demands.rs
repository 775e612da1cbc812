//! Whether a caller has what a tool's rules demand. Unlike visibility, this is access control.

use serde_json::{Map, Value};
use throughline_base::claims;

use super::Principal;
use crate::{catalogue::Tool, operation::Demands};

impl Demands {
    pub(crate) fn are_met_by(&self, principal: Option<&Principal>) -> bool {
        self.has_claims(principal) && self.has_scopes(principal)
    }

    fn has_claims(&self, principal: Option<&Principal>) -> bool {
        (self.claims.iter()).all(|(name, wanted)| {
            principal.is_some_and(|principal| has_claim(principal.claims(), name, wanted))
        })
    }

    fn has_scopes(&self, principal: Option<&Principal>) -> bool {
        (self.scopes.iter()).all(|scope| {
            principal.is_some_and(|principal| principal.scopes().any(|held| held == scope))
        })
    }
}

impl Tool {
    /// Whether the caller has the claims. If not, every answer must be as if there were no such tool.
    pub(crate) fn exists_for(&self, principal: Option<&Principal>) -> bool {
        (self.listing.demands.as_ref()).is_none_or(|demands| demands.has_claims(principal))
    }

    /// All the scopes that it needs, if the caller lacks any of them.
    pub(crate) fn scopes_unless_held(&self, principal: Option<&Principal>) -> Option<&[String]> {
        let demands = self.listing.demands.as_ref()?;
        (!demands.has_scopes(principal)).then_some(&demands.scopes)
    }

    /// Whether a caller has the scopes and claims that rules demand for it.
    #[must_use]
    pub fn permits(&self, principal: Option<&Principal>) -> bool {
        (self.listing.demands.as_ref()).is_none_or(|demands| demands.are_met_by(principal))
    }
}

fn has_claim(claims: &Map<String, Value>, name: &str, wanted: &[Value]) -> bool {
    let is_wanted = |value: &Value| wanted.contains(value);
    let holds = |claim: &Value| {
        is_wanted(claim) || (claim.as_array()).is_some_and(|list| list.iter().any(is_wanted))
    };
    claims::find(claims, name, &holds).is_some()
}
