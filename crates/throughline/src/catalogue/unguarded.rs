//! Finds the writes that rules by role have overlooked.

use super::{Catalogue, Rule};
use crate::operation::{Problem, many_and_others};

impl Catalogue {
    /// Whoever gives tools to roles does not mean to let every token write with the server's credentials.
    pub(crate) fn unguarded_writes(&self, rules: &[Rule]) -> Option<Problem> {
        let (claim, values) = rules.iter().find_map(Rule::first_claim)?;
        let unguarded = self.all().filter(|tool| {
            let delivery = &tool.plan.request.delivery;
            !tool.is_read_only()
                && tool.listing.demands.is_none()
                && delivery.holds_credential()
                && !delivery.destination.exchanges_tokens()
        });
        let names: Vec<_> = unguarded.map(|tool| tool.name()).collect();
        (!names.is_empty()).then(|| Problem::UnguardedWrites {
            tools: many_and_others(names.iter()),
            claim: claim.clone(),
            values: serde_json::Value::from(values.to_vec()).to_string(),
        })
    }
}
