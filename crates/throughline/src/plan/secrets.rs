//! The credentials that the server adds to a tool's requests, which no result may show.

use std::fmt;

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD},
};
use percent_encoding::percent_decode_str;

use crate::operation::Delivery;

/// A shorter value, such as `1` or `true`, also occurs in ordinary data.
const SHORTEST_DISTINCT_VALUE: usize = 6;

/// A value of this length does not turn up inside other data by chance, unless it is words or digits.
const SHORTEST_UNMISTAKABLE_VALUE: usize = 16;

/// The base64 of a shorter value turns up by chance in a large file.
const SHORTEST_ENCODED_VALUE: usize = 8;

/// One text to keep out of results.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Secret {
    pub(crate) text: String,
    /// A short value counts as the secret only where it follows this name.
    pub(crate) only_after: Option<String>,
    /// It is a piece of base64, and so stands inside a longer word.
    is_encoded: bool,
}

impl Secret {
    pub(crate) fn new(text: String, only_after: Option<String>) -> Self {
        Self {
            text,
            only_after,
            is_encoded: false,
        }
    }

    /// What a value becomes inside base64, such as a cursor. That depends on how many bytes come before
    /// it, and leaves out the characters that it shares with its neighbours.
    fn in_base64(value: &str) -> impl Iterator<Item = Self> {
        let shifts = (0..3).filter(|_| value.len() >= SHORTEST_ENCODED_VALUE);
        shifts.flat_map(move |shift| {
            let bytes = [&[0; 2][..shift], value.as_bytes()].concat();
            let own = (shift * 8).div_ceil(6)..bytes.len() * 8 / 6;
            [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD].map(|alphabet| Self {
                text: alphabet.encode(&bytes)[own.clone()].to_owned(),
                only_after: None,
                is_encoded: true,
            })
        })
    }

    /// Whether it is the secret wherever it stands, even inside a longer word.
    pub(crate) fn is_unmistakable(&self) -> bool {
        self.is_encoded
            || (self.text.len() >= SHORTEST_UNMISTAKABLE_VALUE && self.mixes_letters_and_digits())
    }

    /// Whether it is a short word or number, such as `public`, which is also the name of other things.
    pub(crate) fn is_word(&self) -> bool {
        !self.is_encoded
            && self.text.len() < SHORTEST_UNMISTAKABLE_VALUE
            && !self.mixes_letters_and_digits()
    }

    fn mixes_letters_and_digits(&self) -> bool {
        let has = |is_kind: fn(&u8) -> bool| self.text.as_bytes().iter().any(is_kind);
        has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
    }
}

impl Secret {
    /// The spellings of an OAuth token, which is known only once a call is made.
    pub(crate) fn of_token(token: &str) -> Vec<Self> {
        spell_out([("Bearer", token.to_owned())].into_iter())
    }

    /// The spellings of a credential in any header, and of each part that an API may quote alone.
    pub(crate) fn of_credential(name: &str, value: &str) -> Vec<Self> {
        if let Some(token) = value
            .strip_prefix("Bearer ")
            .filter(|token| !token.is_empty())
        {
            return Self::of_token(token);
        }
        spell_out(parts_of_header(value).into_iter().map(|part| (name, part)))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

/// Every secret that `delivery` adds to a request, and each part of one that an API may quote alone.
pub(super) fn of(delivery: &Delivery) -> Vec<Secret> {
    let headers = delivery
        .headers
        .iter()
        .filter(|(_, value)| value.is_sensitive());
    let headers = headers.flat_map(|(name, value)| {
        let parts = parts_of_header(&String::from_utf8_lossy(value.as_bytes()));
        parts.into_iter().map(|part| (name.as_str(), part))
    });
    let query = delivery.query.iter().filter(|(_, value)| value.is_secret);
    let values = headers.chain(query.map(|(name, value)| (&**name, value.text.clone())));
    spell_out(values.filter(|(name, _)| !is_public(name)))
}

fn spell_out<'a>(named_values: impl Iterator<Item = (&'a str, String)>) -> Vec<Secret> {
    let named_values: Vec<_> = named_values.collect();
    let spelt = named_values
        .iter()
        .flat_map(|(name, value)| spellings(value).map(|text| (name, text)));
    let spelt = spelt
        .filter(|(_, text)| !text.is_empty())
        .map(|(name, text)| {
            let only_after = (text.len() < SHORTEST_DISTINCT_VALUE).then(|| (*name).to_owned());
            Secret::new(text, only_after)
        });
    // Each search takes time, and the one for a token also finds `Bearer` with that token.
    let values = || named_values.iter().map(|(_, value)| value);
    let holds_other = |value: &String| {
        values().any(|other| {
            other != value && other.len() >= SHORTEST_ENCODED_VALUE && value.contains(other)
        })
    };
    let encoded = values()
        .filter(|value| !holds_other(value))
        .flat_map(|value| Secret::in_base64(value));
    let mut secrets: Vec<_> = spelt.chain(encoded).collect();
    secrets.sort();
    secrets.dedup();
    secrets
}

/// Whether a name says that its value is no credential. Hiding such a value, as the date in
/// `api-version=2024-05-01`, would damage results.
fn is_public(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.ends_with("version")
        || matches!(
            &*name,
            "accept" | "accept-language" | "prefer" | "user-agent"
        )
}

/// The whole value, the token after a scheme such as `Bearer`, and the value of each cookie or
/// parameter.
fn parts_of_header(value: &str) -> Vec<String> {
    let mut parts = vec![value.to_owned()];
    if let Some((scheme, token)) = value.split_once(' ') {
        parts.push(token.trim().to_owned());
        if scheme.eq_ignore_ascii_case("basic") {
            parts.extend(basic_secrets(token.trim()).into_iter().flatten());
        }
    }
    // A key such as `NAME:SECRET` is shown by its API in halves.
    let last_word = value.rsplit(' ').next().unwrap_or_default();
    parts.extend(halves(last_word).into_iter().flatten());
    // The `=` that pads base64 separates nothing.
    let pairs = value.split([';', ',']);
    let pairs = pairs.filter_map(|pair| pair.trim_end_matches('=').split_once('='));
    parts.extend(pairs.map(|(_, value)| value.trim_matches([' ', '"']).to_owned()));
    parts
}

/// Some APIs take their key as the user's name, beside an empty password or a fixed one such as
/// `api_token`. So the name is a secret too, unless it looks like a person's.
fn basic_secrets(token: &str) -> Option<Vec<String>> {
    let decoded = String::from_utf8(BASE64_STANDARD.decode(token).ok()?).ok()?;
    halves(&decoded)
}

fn halves(pair: &str) -> Option<Vec<String>> {
    let (user, password) = pair
        .split_once(':')
        .filter(|(_, rest)| !rest.starts_with("//"))?;
    let has_password = password.len() >= SHORTEST_DISTINCT_VALUE;
    let is_key = !has_password || (user.len() >= 16 && !user.contains('@'));
    let secrets = [(password, has_password), (user, is_key)].into_iter();
    Some(
        secrets
            .filter(|(_, is_secret)| *is_secret)
            .map(|(text, _)| text.to_owned())
            .collect(),
    )
}

/// The value, and what it becomes when a server reads or writes it as a field of a form.
fn spellings(value: &str) -> [String; 4] {
    [
        value.to_owned(),
        value.replace(' ', "+"),
        value.replace('+', " "),
        percent_decode_str(value).decode_utf8_lossy().into_owned(),
    ]
}
