//! Tells what a query asks to do and what a tool does, and how well the two agree.

use http::Method;

use super::Searchable;
use super::words::{is_among, is_filler, split};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Intent {
    Read,
    Create,
    Update,
    Delete,
    /// A write of any other kind, such as a merge.
    Act,
}

/// Verbs that say what to do, and nothing of what to do it to.
const PLAIN: &str = "get list show read fetch retrieve view see look tell create add new make post \
    update edit change modify set patch put delete remove destroy";
const READING: &str = "get list show read fetch retrieve view see look tell find search check \
    download browse count describe inspect compare export";
const CREATING: &str = "create add new make post send upload write open start begin register \
    submit publish attach give grant insert generate invite schedule assign reply say";
const UPDATING: &str = "update edit change modify set patch put rename replace move mark close \
    reopen adjust configure correct fix";
const DELETING: &str = "delete remove erase destroy drop clear purge wipe revoke cancel stop \
    discard detach uninstall undo kick";
/// Verbs that write. Many are nouns too, so they count only as a query's opening word.
const ACTING: &str = "accept activate approve archive ban block buy copy deactivate \
    decline deploy disable enable execute follow fork hide import join leave lock login logout \
    merge migrate mute pay pin protect push react refund reject request reset restart restore \
    retry run save scale share star subscribe sync transfer trigger unlock upgrade verify vote";

const QUESTION_WORDS: &str = "what which who whose when where why how is are was were does did has";

impl Intent {
    fn of_verb(word: &str) -> Option<Self> {
        let lists = [READING, CREATING, UPDATING, DELETING].into_iter();
        let mut lists = lists.zip([Self::Read, Self::Create, Self::Update, Self::Delete]);
        lists.find_map(|(list, intent)| is_among(word, list).then_some(intent))
    }

    pub(super) fn of_query(words: &[String]) -> Option<Self> {
        let first = words.first()?;
        let second = words.get(1).map_or("", String::as_str);
        // "How do I" and "how to" ask for a way to act, not for facts.
        let asks_for_way = first == "how" && is_among(second, "to do can");
        if !asks_for_way && is_among(first, QUESTION_WORDS) {
            return Some(Self::Read);
        }
        if words.windows(2).any(|pair| pair == ["no", "longer"]) {
            return Some(Self::Delete);
        }
        // "Make a page" creates one, but "make this page public" changes one.
        if first == "make" && is_among(second, "it my that the this") {
            return Some(Self::Update);
        }
        let opening = words.iter().find(|word| !is_filler(word))?;
        let act = is_among(opening, ACTING).then_some(Self::Act);
        act.or_else(|| words.iter().find_map(|word| Self::of_verb(word)))
    }

    /// POST serves for anything, so the verb in the name or summary says more than the method.
    pub(super) fn of_tool(tool: &Searchable<'_>, summary: &str, is_for_one: bool) -> Self {
        let verb = || {
            let mut words = split(tool.name);
            // In `list_delete` and `check_run_create` the first verb is a noun.
            words.sort_by_key(|word| !is_among(word, "add create delete edit remove update"));
            let opening = split(summary).into_iter().take(3);
            words.extend(opening.map(|word| word.trim_end_matches('s').to_owned()));
            words.retain(|word| !is_among(word, "post put patch"));
            words.iter().find_map(|word| Self::of_verb(word))
        };
        match *tool.method {
            _ if tool.is_read_only => Self::Read,
            Method::DELETE => Self::Delete,
            Method::PATCH => Self::Update,
            _ if is_for_one || tool.method == Method::PUT => verb().unwrap_or(Self::Update),
            _ => verb().unwrap_or(Self::Act),
        }
    }

    /// The share of its score that a tool keeps when a query has this intent.
    pub(super) fn agreement(asked: Option<Self>, tool: Self) -> f32 {
        match (asked, tool) {
            (Some(asked), _) if asked == tool => 1.0,
            // When in doubt, the tool that does the least harm comes first.
            (None, Self::Delete) => 0.7,
            (None, Self::Read) => 1.0,
            (None, _) => 0.9,
            (Some(Self::Read), _) | (_, Self::Read) => 0.4,
            (Some(Self::Act), Self::Create | Self::Update) => 0.9,
            (_, Self::Act) => 0.8,
            (Some(Self::Delete), _) | (_, Self::Delete) => 0.4,
            _ => 0.65,
        }
    }
}

pub(super) fn is_plain_verb(word: &str) -> bool {
    is_among(word, PLAIN)
}

pub(super) fn is_verb(word: &str) -> bool {
    Intent::of_verb(word).is_some()
}

pub(super) fn opens_a_wish(word: &str) -> bool {
    word != "new" && (is_verb(word) || is_among(word, ACTING))
}
