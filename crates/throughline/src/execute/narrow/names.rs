//! Tells a model which fields a result has, as the paths that `_fields` takes.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::json::{self, Node, Type};

/// More names than this never fit in a note, so no more are collected.
const MOST_NAMES: usize = 400;
pub(super) const NONE: &str = "The result has no fields.";

/// A sentence that names the fields at each of `parents`, and then deeper ones while there is room.
pub(super) fn under<'a>(
    root: Node<'_>,
    parents: impl Iterator<Item = &'a [&'a str]>,
    most_bytes: usize,
) -> String {
    let mut pending = VecDeque::new();
    for parent in parents.collect::<BTreeSet<_>>().into_iter().take(8) {
        let (mut prefix, mut nodes) = (String::new(), vec![root]);
        for key in parent {
            let inner = fields_of(&nodes).remove(*key).unwrap_or_default();
            // A field that is null or plain has no fields, so those beside it are named instead.
            if fields_of(&inner).is_empty() {
                break;
            }
            (prefix, nodes) = (format!("{prefix}{key}."), inner);
        }
        if pending.iter().all(|(other, _)| *other != prefix) {
            pending.push_back((prefix, nodes));
        }
    }
    let mut names = Vec::new();
    while names.len() < MOST_NAMES
        && let Some((prefix, nodes)) = pending.pop_front()
    {
        for (key, inner) in fields_of(&nodes) {
            let name = format!("{prefix}{}", json::excerpt(&key));
            if !names.contains(&name) {
                pending.push_back((format!("{name}."), inner));
                names.push(name);
            }
        }
    }
    match names[..] {
        [] => NONE.into(),
        _ => format!("Its fields are {}.", json::listed(names, most_bytes)),
    }
}

/// The fields of these values, looking through arrays. Each has its values that are objects or arrays.
fn fields_of<'a>(nodes: &[Node<'a>]) -> BTreeMap<String, Vec<Node<'a>>> {
    let is_container = |node: &Node<'_>| matches!(node.kind(), Type::Object | Type::Array);
    let (mut fields, mut pending) = (BTreeMap::<String, Vec<_>>::new(), nodes.to_vec());
    while let Some(node) = pending.pop() {
        if node.kind() == Type::Array {
            pending.extend(node.elements().filter(is_container));
            continue;
        }
        for (key, value) in node.members() {
            let key = key.string().unwrap_or_default();
            let inner = Some(value).filter(is_container);
            if let Some(values) = fields.get_mut(&*key) {
                values.extend(inner);
            } else if fields.len() < MOST_NAMES {
                fields.insert(key.into_owned(), Vec::from_iter(inner));
            }
        }
    }
    fields
}
