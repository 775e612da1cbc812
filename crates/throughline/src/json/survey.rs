use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};

/// JavaScript clients round integers above this.
const LARGEST_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// What is known of a text that is valid JSON, nested no deeper than clients can parse.
#[derive(Clone, Copy, Default)]
pub(crate) struct Survey {
    pub(crate) has_unsafe_number: bool,
}

pub(crate) fn survey(text: &str) -> Option<Survey> {
    serde_json::from_str(text).ok()
}

/// Whether brackets outside strings nest past `limit`. The text need not be valid JSON.
pub(crate) fn nests_deeper_than(text: &str, limit: usize) -> bool {
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => drop(bytes.next()),
            (b'[' | b'{', false) if depth == limit => return true,
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

impl<'de> Deserialize<'de> for Survey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Survey {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self, E> {
        Ok(Self {
            has_unsafe_number: number > LARGEST_SAFE_INTEGER,
        })
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self, E> {
        Ok(Self {
            has_unsafe_number: number.unsigned_abs() > LARGEST_SAFE_INTEGER,
        })
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self, E> {
        Ok(Self {
            has_unsafe_number: number.abs() > LARGEST_SAFE_INTEGER as f64,
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<Self, A::Error> {
        while let Some(element) = elements.next_element::<Self>()? {
            self.has_unsafe_number |= element.has_unsafe_number;
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((_, value)) = members.next_entry::<Self, Self>()? {
            self.has_unsafe_number |= value.has_unsafe_number;
        }
        Ok(self)
    }
}
