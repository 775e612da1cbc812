use std::sync::Arc;

use serde_json::Value;

/// What rules ask of a caller.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Demands {
    pub(crate) scopes: Vec<String>,
    /// Each claim's name, with the values of which it must have one.
    pub(crate) claims: Vec<(String, Arc<[Value]>)>,
}

impl Demands {
    pub(crate) fn is_empty(&self) -> bool {
        self.scopes.is_empty() && self.claims.is_empty()
    }

    pub(crate) fn add(&mut self, more: &Self) {
        for scope in &more.scopes {
            if !self.scopes.contains(scope) {
                self.scopes.push(scope.clone());
            }
        }
        for claim in &more.claims {
            if !self.claims.contains(claim) {
                self.claims.push(claim.clone());
            }
        }
    }

    /// Whether each caller who meets these also meets the others.
    pub(crate) fn includes(&self, others: &Self) -> bool {
        others
            .scopes
            .iter()
            .all(|scope| self.scopes.contains(scope))
            && others
                .claims
                .iter()
                .all(|claim| self.claims.contains(claim))
    }
}
