//! Divides a query that asks for several things, such as "get issue, edit issue, list repos".

use super::{
    intent::{is_plain_verb, opens_a_wish},
    words::{is_among, is_filler, split},
};

const MOST_WISHES: usize = 8;

/// What to search for, in the order in which the hits take turns. The whole query is always among them.
pub(super) fn of(query: &str) -> Vec<String> {
    let (mut wishes, mut is_marked) = (Vec::<Vec<&str>>::new(), true);
    for clause in query.split([',', ';', '\n', '|']) {
        let words: Vec<_> = clause.split_whitespace().collect();
        wishes.push(Vec::new());
        for (at, word) in words.iter().enumerate() {
            let follows_joint =
                at > 0 && is_among(&words[at - 1].to_lowercase(), "and then also or");
            let (lower, has_more) = (word.to_lowercase(), at + 1 < words.len());
            let has_subject = wishes.last().is_some_and(|wish| has_subject(wish));
            if has_subject
                && has_more
                && opens_a_wish(&lower)
                && (follows_joint || is_plain_verb(&lower))
            {
                is_marked &= follows_joint;
                wishes.push(Vec::new());
            }
            wishes
                .last_mut()
                .into_iter()
                .for_each(|wish| wish.push(word));
        }
    }
    wishes.retain(|wish| has_subject(wish));
    // Single words between commas are the keywords of one wish, as often as not.
    is_marked &= wishes.iter().all(|wish| split(&wish.join(" ")).len() > 1);
    let mut all: Vec<_> = wishes
        .iter()
        .take(MOST_WISHES)
        .map(|wish| wish.join(" "))
        .collect();
    match all.len() {
        ..=1 => return vec![query.to_owned()],
        count => all.insert(if is_marked { count } else { 0 }, query.to_owned()),
    }
    all
}

fn has_subject(wish: &[&str]) -> bool {
    wish.iter()
        .flat_map(|word| split(word))
        .any(|word| !is_filler(&word) && !is_plain_verb(&word))
}
