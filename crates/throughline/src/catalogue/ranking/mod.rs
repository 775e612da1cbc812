//! Ranks tools for a query, by BM25 over weighted fields.
//!
//! A tool then loses part of its score if it does something other than the query asks, or if its
//! route or name is about things that the query does not mention.

mod intent;
mod profile;
mod query;
mod thesaurus;
mod vocabulary;
mod wishes;
mod words;

use std::collections::HashMap;

use profile::{Profile, Usage};
use query::Query;
use vocabulary::Vocabulary;
use words::fold;

const MAX_QUERY_CHARACTERS: usize = 500;

/// What a search knows of a tool.
pub(crate) struct Searchable<'a> {
    pub(crate) name: &'a str,
    pub(crate) title: &'a str,
    /// The first line is the summary.
    pub(crate) description: &'a str,
    pub(crate) method: &'a http::Method,
    pub(crate) is_read_only: bool,
    pub(crate) route: &'a str,
    pub(crate) tags: &'a [String],
    pub(crate) arguments: Vec<&'a str>,
    pub(crate) keywords: &'a [String],
}

/// Holds no figure that spans tools, so that a hidden tool cannot move a visible one.
#[derive(Debug)]
pub(crate) struct Index {
    profiles: Vec<Profile>,
    /// For each term, the tools that have it.
    postings: HashMap<String, Vec<(usize, Usage)>>,
}

#[derive(Clone, Default)]
struct Tally {
    score: f32,
    /// How much of the tool's subject the query mentions.
    mentioned: f32,
    is_hit: bool,
}

impl Index {
    pub(crate) fn new<'a>(tools: impl Iterator<Item = Searchable<'a>>) -> Self {
        let (mut profiles, mut holders, mut vocabulary) =
            (Vec::new(), Vec::new(), Vocabulary::default());
        for (position, tool) in tools.enumerate() {
            let (profile, terms) = Profile::with_terms(&tool, &mut vocabulary);
            profiles.push(profile);
            holders.resize_with(vocabulary.terms.len(), Vec::new);
            for (term, usage) in terms {
                holders[term].push((position, usage));
            }
        }
        let postings = vocabulary
            .terms
            .into_iter()
            .map(|(term, number)| (term, std::mem::take(&mut holders[number])));
        Self {
            profiles,
            postings: postings.collect(),
        }
    }

    /// The positions of the visible tools that match, best first. If the query has several wishes, they
    /// take turns.
    pub(crate) fn rank(&self, query: &str, is_visible: &[bool]) -> Vec<usize> {
        let text: String = query.trim().chars().take(MAX_QUERY_CHARACTERS).collect();
        let rankings: Vec<_> = wishes::of(&text)
            .iter()
            .map(|wish| self.rank_one(wish, is_visible))
            .collect();
        let longest = rankings.iter().map(Vec::len).max().unwrap_or(0);
        let in_turn = (0..longest).flat_map(|place| {
            rankings
                .iter()
                .filter_map(move |ranking| ranking.get(place).copied())
        });
        let mut is_taken = vec![false; self.profiles.len()];
        in_turn
            .filter(|&position| !std::mem::replace(&mut is_taken[position], true))
            .collect()
    }

    /// Ties go by position. It is empty if no word of substance matches.
    fn rank_one(&self, text: &str, is_visible: &[bool]) -> Vec<usize> {
        let (query, folded) = (Query::new(text), fold(text));
        let visible = self.profiles.iter().enumerate().zip(is_visible);
        let visible: Vec<_> = visible
            .filter_map(|(profile, &is_visible)| is_visible.then_some(profile))
            .collect();
        // Empty fields are left out, or the few tools with keywords would all seem long.
        let usual_lengths = std::array::from_fn(|field| {
            let lengths = visible.iter().map(|(_, profile)| profile.lengths[field]);
            let filled = lengths.clone().filter(|&length| length > 0.0).count();
            (1.0 + lengths.sum::<f32>()) / (1.0 + filled as f32)
        });

        let mut tallies = vec![Tally::default(); self.profiles.len()];
        for concept in &query.concepts {
            // A tool scores once for a word, by the best of the word's terms.
            let mut best = vec![Tally::default(); tallies.len()];
            let mut own_rarity = None;
            for (term, likeness) in &concept.terms {
                let holders = self.postings.get(term).into_iter().flatten();
                let holders =
                    holders.filter(|(position, _)| is_visible.get(*position) == Some(&true));
                // A rare synonym must not outweigh the word itself.
                let rarity = rarity(holders.clone().count(), visible.len());
                let rarity = rarity.min(*own_rarity.get_or_insert(rarity));
                for (position, usage) in holders {
                    let strength = self.profiles[*position].strength(usage, &usual_lengths);
                    let best = &mut best[*position];
                    best.score = best.score.max(likeness * rarity * strength);
                    best.mentioned = best.mentioned.max(likeness * usage.subject);
                }
            }
            let has_substance = query.has_substance(concept);
            for (tally, best) in tallies.iter_mut().zip(best) {
                tally.score += concept.weight * best.score;
                tally.mentioned += best.mentioned;
                tally.is_hit |= has_substance && best.score > 0.0;
            }
        }

        let mut hits = Vec::new();
        for (position, profile) in visible {
            let tally = &tallies[position];
            if profile.folded_name == folded && !folded.is_empty() {
                hits.push((
                    if profile.name == text {
                        f32::INFINITY
                    } else {
                        f32::MAX
                    },
                    position,
                ));
            } else if tally.is_hit {
                hits.push((tally.score * profile.fit(&query, tally.mentioned), position));
            }
        }
        hits.sort_by(|a, b| b.0.total_cmp(&a.0));
        hits.into_iter().map(|(_, position)| position).collect()
    }
}

/// The words of a name, each in the form that a search compares.
pub(super) fn terms(name: &str) -> Vec<String> {
    words::split(name)
        .iter()
        .map(|word| thesaurus::term(word))
        .collect()
}

/// The square root keeps one rare word from outweighing two common ones.
fn rarity(holders: usize, tools: usize) -> f32 {
    (1.0 + (tools as f32 + 1.0) / (holders as f32 + 0.5))
        .ln()
        .sqrt()
}
