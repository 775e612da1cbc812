//! The arguments of one request among several, as JSON text.

use crate::{
    json::{self, Type},
    plan::paging::Slot,
    schema::Types,
};

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Arguments(Vec<(String, String)>);

impl Arguments {
    /// Reads an object, which some clients send inside a string.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let unquoted = json::string(text);
        let text = unquoted.as_deref().unwrap_or(text);
        if matches!(text.trim(), "" | "null") {
            return Some(Self::default());
        }
        let members =
            json::members(text).filter(|members| json::duplicate_key(members).is_none())?;
        Some(Self(
            members
                .into_iter()
                .map(|(name, value)| (name.into_owned(), value.to_owned()))
                .collect(),
        ))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.iter()
            .find(|(own, _)| *own == name)
            .map(|(_, value)| value)
            .filter(|value| *value != "null")
    }

    pub(crate) fn take(&mut self, name: &str) -> Option<String> {
        let position = self.0.iter().position(|(own, _)| own == name)?;
        Some(self.0.remove(position).1).filter(|value| value != "null")
    }

    pub(crate) fn set(&mut self, name: &str, value: String) {
        match self.0.iter_mut().find(|(own, _)| own == name) {
            Some((_, own)) => *own = value,
            None => self.0.push((name.to_owned(), value)),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    pub(crate) fn to_json(&self) -> String {
        json::object(self.iter())
    }

    pub(super) fn at(&self, slot: &Slot<'_>) -> Option<String> {
        let value = self.get(slot.field.argument()?)?;
        let value = match slot.member {
            Some(member) => Self::parse(value)?.take(member)?,
            None => value.to_owned(),
        };
        Some(value).filter(|value| value != r#""""#)
    }

    /// `None` takes the slot's value out.
    pub(super) fn put(&mut self, slot: &Slot<'_>, value: Option<&str>) {
        let Some(name) = slot.field.argument() else {
            return;
        };
        let value = value.map(|value| typed(slot.view().types, value));
        match (slot.member, value) {
            (None, Some(value)) => self.set(name, value),
            (None, None) => drop(self.take(name)),
            (Some(member), value) => {
                let mut object = self.get(name).and_then(Self::parse).unwrap_or_default();
                let was_there = object.take(member).is_some();
                if was_there || value.is_some() {
                    object
                        .0
                        .extend(value.map(|value| (member.to_owned(), value)));
                    self.set(name, object.to_json());
                }
            }
        }
    }
}

/// A value in the form that these types take. SQL has no booleans, and APIs give as a number what they take
/// as a string. Binding undoes quotes by itself.
pub(crate) fn typed(types: Types, value: &str) -> String {
    match (Type::of(value), value) {
        (Type::Number, _) if types.has(Types::INTEGER) => value.to_owned(),
        (_, "0" | "1") if types.has(Types::BOOLEAN) => (value == "1").to_string(),
        (Type::Number, _) if types.has(Types::STRING) => json::quote(value),
        (Type::Array | Type::Object, _) if types.without_null() == Types::STRING => {
            json::quote(value)
        }
        _ => value.to_owned(),
    }
}
