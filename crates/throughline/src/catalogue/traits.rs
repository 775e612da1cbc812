//! What holds for a catalogue as a whole, worked out once so that no request has to look at every tool.

use std::collections::BTreeSet;

use super::Tool;
use crate::json;

const MOST_TITLE_BYTES: usize = 80;

#[derive(Debug, Default)]
pub(crate) struct Traits {
    /// The titles of its documents.
    pub(crate) titles: Vec<String>,
    /// Whether any call carries a credential of the server's own.
    pub(crate) holds_credential: bool,
    /// The names of the claims that rules ask for.
    claims: BTreeSet<String>,
}

impl Traits {
    pub(super) fn of<'a>(tools: impl Iterator<Item = &'a Tool>) -> Self {
        let (mut traits, mut titles) = (Self::default(), BTreeSet::new());
        for tool in tools {
            let delivery = &tool.plan.request.delivery;
            titles.extend(
                delivery
                    .api
                    .iter()
                    .map(|api| &api.title)
                    .filter(|title| !title.is_empty()),
            );
            traits.holds_credential |= delivery.holds_credential();
            let claims = tool
                .listing
                .demands
                .iter()
                .flat_map(|demands| &demands.claims);
            traits.claims.extend(claims.map(|(name, _)| name.clone()));
        }
        traits.titles = titles
            .into_iter()
            .map(|title| json::start_within(title, MOST_TITLE_BYTES))
            .collect();
        traits
    }

    /// Whether a rule asks for this claim, or for a part of it.
    pub(crate) fn asks_for_claim(&self, name: &str) -> bool {
        let mut rests = self
            .claims
            .iter()
            .filter_map(|asked| asked.strip_prefix(name));
        rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}
