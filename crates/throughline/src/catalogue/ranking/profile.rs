//! What the index keeps of one tool, and how well that suits a query.

use std::collections::BTreeMap;

use super::Searchable;
use super::intent::Intent;
use super::query::Query;
use super::thesaurus::phrasal_verb;
use super::vocabulary::Vocabulary;
use super::words::{are_plural, fold, split};

/// BM25's constants: how soon a repeated word stops counting, and how much length matters.
const SATURATION: f32 = 1.5;
const LENGTH_WEIGHT: f32 = 0.3;
/// Name, keywords, title and summary, route, tags, arguments, and the rest of the description.
const FIELD_WEIGHTS: [f32; FIELDS] = [2.0, 3.0, 2.0, 1.5, 0.7, 0.5, 0.3];
const FIELDS: usize = 7;
/// What a tool loses for each word of its route or name that the query does not mention.
const UNMENTIONED_PENALTY: f32 = 0.3;
/// What a tool keeps if it is about one thing and the query about several, or the other way round.
const OTHER_NUMBER_SHARE: f32 = 0.9;

#[derive(Debug)]
pub(super) struct Profile {
    pub(super) name: String,
    pub(super) folded_name: String,
    pub(super) lengths: [f32; FIELDS],
    intent: Intent,
    is_plural: bool,
    /// The sum of `Usage::subject` over the tool's terms.
    subject: f32,
}

/// How one tool uses one term.
#[derive(Debug, Default)]
pub(super) struct Usage {
    is_in: [bool; FIELDS],
    /// How much the term says of what the tool is about.
    pub(super) subject: f32,
}

impl Profile {
    pub(super) fn with_terms(
        tool: &Searchable<'_>,
        vocabulary: &mut Vocabulary,
    ) -> (Self, BTreeMap<usize, Usage>) {
        let (summary, details) = tool
            .description
            .split_once('\n')
            .unwrap_or((tool.description, ""));
        // A summary that only repeats the method and route adds nothing.
        let is_stand_in = summary == format!("{} {}", tool.method, tool.route);
        let summary = if is_stand_in { "" } else { summary };
        let route = tool.route.trim_end_matches(".json").trim_end_matches('/');
        let is_for_one = route.ends_with('}');
        let literals: String = route.split(['{', '}']).step_by(2).collect();
        let last = literals
            .rsplit('/')
            .find(|segment| segment.contains(char::is_alphanumeric));
        let name = split(tool.name);
        let verbs = name
            .windows(2)
            .filter_map(|pair| phrasal_verb(&pair[0], &pair[1]));
        let keywords: Vec<_> = verbs
            .map(str::to_owned)
            .chain(tool.keywords.to_vec())
            .collect();
        let fields = [
            tool.name,
            &keywords.join(" "),
            &format!("{} {summary}", tool.title),
            &literals,
            &tool.tags.join(" "),
            &tool.arguments.join(" "),
            details,
        ];

        let mut terms = BTreeMap::<_, Usage>::new();
        let mut lengths = [0.0; FIELDS];
        for (field, text) in fields.into_iter().enumerate() {
            vocabulary.each_word(text, |word| {
                terms.entry(word.term).or_default().is_in[field] = true;
                lengths[field] += 1.0;
            });
        }
        // The last segment names the thing itself, and the others only say where it is.
        for (text, weight) in [
            (tool.name, 0.25),
            (&literals, 0.5),
            (last.unwrap_or(""), 1.0),
        ] {
            vocabulary.each_word(text, |word| {
                if !word.is_plain_verb {
                    terms.entry(word.term).or_default().subject = weight;
                }
            });
        }
        let profile = Self {
            name: tool.name.to_owned(),
            folded_name: fold(tool.name),
            lengths,
            intent: Intent::of_tool(tool, summary, is_for_one),
            is_plural: !is_for_one && are_plural(&name),
            // The weights are quarters, so their sum is exact in whatever order the terms were numbered.
            subject: terms.values().map(|usage| usage.subject).sum(),
        };
        (profile, terms)
    }

    /// How strongly the tool has a term, from 0 to 1.
    pub(super) fn strength(&self, usage: &Usage, usual_lengths: &[f32; FIELDS]) -> f32 {
        let mut count = 0.0;
        for field in (0..FIELDS).filter(|&field| usage.is_in[field]) {
            let excess = self.lengths[field] / usual_lengths[field] - 1.0;
            count += FIELD_WEIGHTS[field] / (1.0 + LENGTH_WEIGHT * excess);
        }
        count / (count + SATURATION)
    }

    /// The share of its score that the tool keeps, if the query mentions this much of its subject.
    pub(super) fn fit(&self, query: &Query, mentioned: f32) -> f32 {
        let mut share = Intent::agreement(query.intent, self.intent);
        if query.is_plural != self.is_plural {
            share *= OTHER_NUMBER_SHARE;
        }
        share / (1.0 + UNMENTIONED_PENALTY * (self.subject - mentioned).max(0.0))
    }
}
