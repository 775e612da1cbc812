//! What can be told from the text of a SELECT before SQLite reads it.

use std::{collections::HashMap, sync::Arc};

const LONGEST_BYTES: usize = 16 << 10;
const DEEPEST: usize = 32;
const MOST_COMMON_TABLES: usize = 32;

/// Words that may stand many times in a SELECT without naming anything.
const KEYWORDS: &str = "all and as asc between by case desc distinct else end from group having in is join left like limit not null on or order over \
    partition select then union when where with";

pub(crate) struct Statement {
    pub(super) text: String,
    lower: String,
    tokens: Vec<Token>,
    /// It has a `*` or a natural join, and so may use any column.
    uses_all: bool,
}

#[derive(Clone, PartialEq)]
enum Token {
    /// A name, a keyword or the content of a string, in lower case. SQLite may take a string for a name.
    Word(String),
    Sign(char),
}

impl Token {
    fn is(&self, words: &str) -> bool {
        matches!(self, Self::Word(word) if words.split_ascii_whitespace().any(|listed| listed == word))
    }
}

impl Statement {
    pub(crate) fn new(text: &str) -> Result<Self, String> {
        if text.len() > LONGEST_BYTES || text.contains('\0') {
            return Err(format!("it must be at most {LONGEST_BYTES} bytes of text"));
        }
        let lower = text.to_lowercase();
        let mut tokens = tokens(&lower);
        while tokens.pop_if(|last| *last == Token::Sign(';')).is_some() {}
        if !tokens
            .first()
            .is_some_and(|first| first.is("select with values"))
            || tokens.contains(&Token::Sign(';'))
        {
            return Err("it must be one SELECT".into());
        }
        let is_star = |pair: &[Token]| {
            pair[1] == Token::Sign('*')
                && (pair[0].is("select distinct all") || matches!(pair[0], Token::Sign(',' | '.')))
        };
        // `x IN t` stands for `x IN (SELECT * FROM t)`.
        let is_in_table = |pair: &[Token]| pair[0].is("in") && matches!(pair[1], Token::Word(_));
        let uses_all = tokens
            .windows(2)
            .any(|pair| is_star(pair) || is_in_table(pair) || pair[0].is("natural"));
        Ok(Self {
            text: text.to_owned(),
            lower,
            tokens,
            uses_all,
        })
    }

    /// Whether it may read a table of this name.
    pub(crate) fn names(&self, table: &str) -> bool {
        self.tokens.contains(&Token::Word(table.to_lowercase()))
    }

    pub(in crate::tables) fn any_uses(statements: &[Arc<Self>], column: &str) -> bool {
        let column = column.to_lowercase();
        let has_quotes = column.contains(['"', '\'', '`', ']']);
        statements
            .iter()
            .any(|statement| statement.uses_all || has_quotes || statement.lower.contains(&column))
    }

    /// About how many parts it can have once SQLite has written each subquery into the places that use it.
    ///
    /// That can double at every level, and SQLite cannot be stopped while it does so.
    pub(super) fn expanded_size(&self) -> usize {
        let mut common = HashMap::new();
        // A common table may use one that is defined after it, so this goes on until nothing grows.
        for _ in 0..=MOST_COMMON_TABLES {
            let before = common.clone();
            let size = self.size_of_select(&mut 0, &mut common, "", 0);
            if common == before {
                return size;
            }
        }
        usize::MAX
    }

    /// Reads one SELECT up to its closing bracket. `own_name` is that of the common table that it is in.
    fn size_of_select<'a>(
        &'a self,
        at: &mut usize,
        common: &mut HashMap<&'a str, usize>,
        own_name: &str,
        depth: usize,
    ) -> usize {
        if depth > DEEPEST {
            *at = self.tokens.len();
            return usize::MAX;
        }
        let (mut size, mut brackets, mut uses) = (0_usize, 0_usize, HashMap::<_, usize>::new());
        let (mut is_in_from, mut last_name) = (false, "");
        while let Some(token) = self.tokens.get(*at) {
            let (previous, next) = (
                self.tokens.get(at.wrapping_sub(1)),
                self.tokens.get(*at + 1),
            );
            let follows = |words| previous.is_some_and(|previous| previous.is(words));
            *at += 1;
            size = size.saturating_add(1);
            match token {
                Token::Sign('(')
                    if follows("as materialized")
                        && next.is_some_and(|next| next.is("select with values")) =>
                {
                    let own = self.size_of_select(at, common, last_name, depth + 1);
                    common
                        .entry(last_name)
                        .and_modify(|known| *known = own.max(*known))
                        .or_insert(own);
                }
                Token::Sign('(') if next.is_some_and(|next| next.is("select with values")) => {
                    size =
                        size.saturating_add(self.size_of_select(at, common, own_name, depth + 1));
                }
                Token::Sign('(') => brackets += 1,
                Token::Sign(')') if brackets == 0 => break,
                Token::Sign(')') => brackets -= 1,
                Token::Sign(_) => {}
                Token::Word(word) => {
                    let is_table = follows("from join in")
                        || (is_in_from && matches!(previous, Some(Token::Sign(',' | '('))));
                    if brackets == 0
                        && (follows("with recursive") || previous == Some(&Token::Sign(',')))
                        && !token.is("recursive")
                    {
                        last_name = word;
                    }
                    is_in_from = token.is("from")
                        || (is_in_from && !token.is("where group order limit select union having"));
                    if let Some(other) =
                        common.get(&**word).filter(|_| is_table && word != own_name)
                    {
                        size = size.saturating_add(*other);
                    } else if !token.is(KEYWORDS)
                        && !follows("as")
                        && !matches!(next, Some(Token::Sign('(' | '.')))
                        && word.parse::<u64>().is_err()
                    {
                        *uses.entry(word).or_default() += 1;
                    }
                }
            }
        }
        size.saturating_mul(uses.into_values().max().unwrap_or(1))
    }
}

fn tokens(mut text: &str) -> Vec<Token> {
    let is_word = |character: char| {
        character.is_alphanumeric() || "_$".contains(character) || !character.is_ascii()
    };
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let until = |start: usize, end: &str| {
            text[start..]
                .split_once(end)
                .unwrap_or((&text[start..], ""))
        };
        let (token, rest) = match first {
            '-' if text.starts_with("--") => (None, until(2, "\n").1),
            '/' if text.starts_with("/*") => (None, until(2, "*/").1),
            '\'' | '"' | '`' | '[' => {
                let (content, rest) = until(1, if first == '[' { "]" } else { &text[..1] });
                (Some(Token::Word(content.to_owned())), rest)
            }
            _ if is_word(first) => {
                let (word, rest) = text.split_at(
                    text.find(|character| !is_word(character))
                        .unwrap_or(text.len()),
                );
                (Some(Token::Word(word.to_owned())), rest)
            }
            _ => (
                (!first.is_whitespace()).then_some(Token::Sign(first)),
                &text[1..],
            ),
        };
        tokens.extend(token);
        text = rest;
    }
    tokens
}
