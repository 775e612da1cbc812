use std::{
    fmt,
    ops::{BitAnd, BitOr},
};

use serde_json::Value;

/// A set of JSON types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Types(u8);

const NAMED: [(&str, Types); 7] = [
    ("object", Types::OBJECT),
    ("array", Types::ARRAY),
    ("string", Types::STRING),
    ("number", Types::NUMBER),
    ("integer", Types::INTEGER),
    ("boolean", Types::BOOLEAN),
    ("null", Types::NULL),
];

impl Types {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const NULL: Self = Self(1);
    pub(crate) const BOOLEAN: Self = Self(2);
    pub(crate) const INTEGER: Self = Self(4);
    /// Includes the integers.
    pub(crate) const NUMBER: Self = Self(4 | 8);
    pub(crate) const STRING: Self = Self(16);
    pub(crate) const ARRAY: Self = Self(32);
    pub(crate) const OBJECT: Self = Self(64);
    pub(crate) const ANY: Self = Self(127);

    pub(crate) fn of_value(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) if number.is_f64() => Self::NUMBER,
            Value::Number(_) => Self::INTEGER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    /// What a schema's own keywords allow, apart from its references and compositions.
    pub(super) fn declared_by(schema: &Value) -> Self {
        let named = |name: &Value| {
            NAMED
                .iter()
                .find(|(known, _)| name == known)
                .map_or(Self::ANY, |(_, types)| *types)
        };
        let Value::Object(schema) = schema else {
            return if schema == false {
                Self::NONE
            } else {
                Self::ANY
            };
        };
        match (schema.get("type"), schema.get("const"), schema.get("enum")) {
            (Some(Value::Array(names)), ..) => {
                names.iter().map(named).fold(Self::NONE, Self::bitor)
            }
            (Some(name), ..) => named(name),
            (_, Some(value), _) => Self::of_value(value),
            (.., Some(Value::Array(values))) => values
                .iter()
                .map(Self::of_value)
                .fold(Self::NONE, Self::bitor),
            _ if schema.contains_key("properties") => Self::OBJECT,
            _ if schema.contains_key("items") => Self::ARRAY,
            _ => Self::ANY,
        }
    }

    pub(crate) fn has(self, other: Self) -> bool {
        self & other == other
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        self & other != Self::NONE
    }

    /// Whether null is among the types, and not only because anything is allowed.
    pub(crate) fn names_null(self) -> bool {
        self.has(Self::NULL) && self != Self::ANY
    }

    pub(crate) fn without_null(self) -> Self {
        Self(self.0 & !Self::NULL.0)
    }

    pub(super) fn names(self) -> Vec<&'static str> {
        let implied = |types| types == Self::INTEGER && self.has(Self::NUMBER);
        NAMED
            .iter()
            .filter(|(_, types)| self.has(*types) && !implied(*types))
            .map(|(name, _)| *name)
            .collect()
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Types {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.without_null().names().join(" or "))
    }
}
