//! A document while it is being corrected. Unlike a plain JSON value, it remembers who wrote each part
//! and how YAML spelt it, and it shares what is copied.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;

use crate::{
    schema::weight,
    source::openapi::{
        document::Node,
        tree::{Parsed, address},
    },
};

/// What a value that an overlay adds is charged at least. It takes about this much memory.
const LEAST_BYTES: usize = 32;

#[derive(Clone, Debug)]
pub(super) struct Draft {
    pub(super) shape: Shape,
    is_operators: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Shape {
    /// A string, number, boolean or null, and how it was written if that is not how it prints.
    Plain(Arc<(Value, Option<String>)>),
    List(Arc<Vec<Draft>>),
    Object(Arc<BTreeMap<String, Draft>>),
}

/// One step from a value to one inside it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    Key(String),
    Index(usize),
}

impl PartialEq for Draft {
    fn eq(&self, other: &Self) -> bool {
        match (self.plain(), other.plain()) {
            (Some(own), Some(other)) => own == other,
            _ => self.shape == other.shape,
        }
    }
}

impl Draft {
    pub(super) fn of(node: Node<'_>, is_overlay: bool) -> Self {
        let inner = |value| Self::of(node.with(value), is_overlay);
        let shape = match node.value {
            Value::Array(elements) => Shape::List(Arc::new(elements.iter().map(inner).collect())),
            Value::Object(members) => Shape::Object(Arc::new(
                members
                    .iter()
                    .map(|(key, value)| (key.clone(), inner(value)))
                    .collect(),
            )),
            plain => Shape::Plain((plain.clone(), node.spelling().map(String::from)).into()),
        };
        Self {
            shape,
            is_operators: is_overlay || node.is_by_operator(),
        }
    }

    pub(super) fn from_shape(shape: Shape) -> Self {
        Self {
            shape,
            is_operators: false,
        }
    }

    pub(super) fn plain(&self) -> Option<&Value> {
        match &self.shape {
            Shape::Plain(plain) => Some(&plain.0),
            _ => None,
        }
    }

    pub(super) fn kind(&self) -> &'static str {
        match &self.shape {
            Shape::Plain(plain) if plain.0.is_null() => "nothing",
            Shape::Plain(_) => "a plain value",
            Shape::List(_) => "a list",
            Shape::Object(_) => "an object",
        }
    }

    /// About how many bytes it takes, and how deep it nests.
    pub(super) fn size(&self) -> (usize, usize) {
        let add = |(bytes, depth): (usize, usize), (key, inner): (&str, &Self)| {
            let (more, below) = inner.size();
            (bytes + key.len() + more, depth.max(below + 1))
        };
        match &self.shape {
            Shape::Plain(plain) => (weight(&plain.0).max(LEAST_BYTES), 0),
            Shape::List(elements) => elements
                .iter()
                .map(|one| ("", one))
                .fold((LEAST_BYTES, 1), add),
            Shape::Object(members) => members
                .iter()
                .map(|(key, one)| (&**key, one))
                .fold((LEAST_BYTES, 1), add),
        }
    }

    pub(super) fn at(&mut self, steps: &[Step]) -> Option<&mut Self> {
        steps
            .iter()
            .try_fold(self, |value, step| match (&mut value.shape, step) {
                (Shape::Object(members), Step::Key(key)) => Arc::make_mut(members).get_mut(key),
                (Shape::List(elements), Step::Index(index)) => {
                    Arc::make_mut(elements).get_mut(*index)
                }
                _ => None,
            })
    }

    pub(super) fn remove(&mut self, step: &Step) {
        match (&mut self.shape, step) {
            (Shape::Object(members), Step::Key(key)) => drop(Arc::make_mut(members).remove(key)),
            (Shape::List(elements), Step::Index(index)) => {
                drop(Arc::make_mut(elements).remove(*index))
            }
            _ => {}
        }
    }

    /// Changes a target as `update` and `copy` do. A list takes any value that is not a list as one more element.
    pub(super) fn update(&mut self, new: &Self) -> Result<(), String> {
        match (&mut self.shape, &new.shape) {
            (Shape::List(elements), Shape::Plain(_) | Shape::Object(_)) => {
                Arc::make_mut(elements).push(new.clone());
                Ok(())
            }
            _ => self.merge(new, "the target"),
        }
    }

    fn merge(&mut self, new: &Self, name: &str) -> Result<(), String> {
        // YAML gives null for a key with nothing after it, which is as good as absent.
        let is_absent = self.plain().is_some_and(Value::is_null);
        match (&mut self.shape, &new.shape) {
            (Shape::Object(members), Shape::Object(added)) => {
                let members = Arc::make_mut(members);
                for (key, value) in added.iter() {
                    match members.get_mut(key) {
                        Some(member) => member.merge(value, &format!("`{key}`"))?,
                        None => drop(members.insert(key.clone(), value.clone())),
                    }
                }
            }
            (Shape::List(elements), Shape::List(added)) => {
                Arc::make_mut(elements).extend_from_slice(added)
            }
            (Shape::Plain(_), added) if is_absent || matches!(added, Shape::Plain(_)) => {
                *self = new.clone()
            }
            _ => {
                let (old, new) = (self.kind(), new.kind());
                return Err(format!(
                    "{name} is {old}, and the action gives {new} for it; give {old} too, or remove it in an earlier action"
                ));
            }
        }
        Ok(())
    }

    pub(super) fn to_parsed(&self) -> Parsed {
        let (value, mut parsed) = (self.to_value(), Parsed::default());
        self.note(&value, &mut parsed);
        // Only the root moves. What it holds is on the heap, and keeps its address.
        Parsed { value, ..parsed }
    }

    fn to_value(&self) -> Value {
        match &self.shape {
            Shape::Plain(plain) => plain.0.clone(),
            Shape::List(elements) => elements.iter().map(Self::to_value).collect(),
            Shape::Object(members) => members
                .iter()
                .map(|(key, member)| (key, member.to_value()))
                .collect(),
        }
    }

    fn note(&self, value: &Value, parsed: &mut Parsed) {
        parsed
            .of_operator
            .extend(self.is_operators.then(|| address(value)));
        match &self.shape {
            Shape::Plain(plain) => parsed
                .spellings
                .extend(plain.1.clone().map(|spelling| (address(value), spelling))),
            Shape::List(elements) => elements
                .iter()
                .enumerate()
                .for_each(|(index, element)| element.note(&value[index], parsed)),
            Shape::Object(members) => members
                .iter()
                .for_each(|(key, member)| member.note(&value[key], parsed)),
        }
    }
}
