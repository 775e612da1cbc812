//! Finds the writes that rules by role have overlooked.

use std::sync::Arc;

use serde_json::Value;

use super::{Catalogue, Rule};
use crate::operation::{Problem, many_and_others};

impl Catalogue {
    /// Whoever gives tools to roles does not mean to let every token write with the server's credentials.
    pub(crate) fn unguarded_writes(&self, rules: &[Rule]) -> Option<Problem> {
        let (claim, _) = rules.iter().find_map(Rule::first_claim)?;
        let unguarded = self.all().filter(|tool| {
            let delivery = &tool.plan.request.delivery;
            !tool.is_read_only()
                && tool.listing.demands.is_none()
                && delivery.holds_credential()
                && !delivery.destination.exchanges_tokens()
        });
        let names: Vec<_> = unguarded.map(|tool| tool.name()).collect();
        (!names.is_empty()).then(|| {
            let (claim, values) = match self.claim_of_writers() {
                Some((claim, values)) => (claim, Value::from(values.to_vec())),
                None => (claim, Value::from(["WHO MAY WRITE"])),
            };
            Problem::UnguardedWrites {
                tools: many_and_others(names.iter()),
                claim: claim.clone(),
                values: values.to_string(),
            }
        })
    }

    /// A claim that some write needs and no read does. One that readers have must not be suggested.
    fn claim_of_writers(&self) -> Option<&(String, Arc<[Value]>)> {
        let claims = |of_reads| {
            let tools = self
                .all()
                .filter(move |tool| tool.is_read_only() == of_reads);
            tools
                .filter_map(|tool| tool.listing.demands.as_ref())
                .flat_map(|demands| &demands.claims)
        };
        claims(false).find(|claim| claims(true).all(|other| other != *claim))
    }
}
