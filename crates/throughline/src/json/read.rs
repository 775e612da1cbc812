use std::{borrow::Cow, collections::HashSet, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

/// An object's keys, decoded, each with the text of its value. Duplicates are kept.
pub(crate) type Members<'a> = Vec<(Cow<'a, str>, &'a str)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    /// The kind of a valid JSON text with no leading white space.
    pub(crate) fn of(text: &str) -> Self {
        match text.as_bytes().first() {
            Some(b'{') => Self::Object,
            Some(b'[') => Self::Array,
            Some(b'"') => Self::String,
            Some(b't' | b'f') => Self::Boolean,
            Some(b'n') | None => Self::Null,
            Some(_) => Self::Number,
        }
    }
}

/// The value in `text` without the white space around it, if `text` is JSON.
pub(crate) fn trimmed(text: &str) -> Option<&str> {
    serde_json::from_str::<&RawValue>(text)
        .ok()
        .map(RawValue::get)
}

pub(crate) fn members(text: &str) -> Option<Members<'_>> {
    serde_json::from_str::<Object<'_>>(text)
        .ok()
        .map(|object| object.0)
}

pub(crate) fn member<'a>(members: &Members<'a>, key: &str) -> Option<&'a str> {
    members
        .iter()
        .find(|(name, _)| name == key)
        .map(|(_, value)| *value)
}

pub(crate) fn elements(text: &str) -> Option<Vec<&str>> {
    let elements = serde_json::from_str::<Vec<&RawValue>>(text).ok()?;
    Some(elements.into_iter().map(RawValue::get).collect())
}

/// The content of a JSON string.
pub(crate) fn string(text: &str) -> Option<Cow<'_, str>> {
    serde_json::from_str::<Text<'_>>(text)
        .ok()
        .map(|text| text.0)
}

pub(crate) fn duplicate_key<'m>(members: &'m Members<'_>) -> Option<&'m str> {
    let mut keys = members.iter().map(|(key, _)| &**key).enumerate();
    let repeated = if members.len() <= 16 {
        keys.find(|&(index, key)| members[..index].iter().any(|(earlier, _)| earlier == key))
    } else {
        let mut seen = HashSet::new();
        keys.find(|&(_, key)| !seen.insert(key))
    };
    repeated.map(|(_, key)| key)
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct Object<'a>(Members<'a>);

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Object(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Text(key), value)) = map.next_entry::<Text<'de>, &RawValue>()? {
            self.0.push((key, value.get()));
        }
        Ok(self)
    }
}
