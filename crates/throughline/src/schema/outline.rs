//! The names of a result's fields, as a graph with nothing else of their schemas.
//!
//! All operations of a document share one graph, in which each schema is read once.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque},
    sync::{Arc, OnceLock},
};

use serde_json::Value;

use super::{
    types::Types,
    walk::{Definitions, list, target},
};
use crate::json::{self, Path, Start};

/// One schema. A list counts as its items, since paths look through lists.
#[derive(Debug, Default)]
struct Node {
    fields: Box<[(Box<str>, usize)]>,
    /// The schemas that describe the same place: a reference, the parts of a union, and a list's items.
    parts: Box<[usize]>,
    /// It may have fields that are not named, as a map has.
    is_open: bool,
    /// Its types are string and null.
    is_text: bool,
}

/// The nodes of all numbers and booleans, and of all strings.
const PLAIN: usize = 0;
const TEXT: usize = 1;

/// The fields of one result.
#[derive(Clone, Debug)]
pub(crate) struct Outline {
    /// It is set when every outline that shares it has been read.
    graph: Arc<OnceLock<Vec<Node>>>,
    root: usize,
}

/// Reads the outlines that share one graph.
pub(crate) struct Outliner {
    nodes: Vec<Node>,
    positions: HashMap<*const Value, usize>,
    graph: Arc<OnceLock<Vec<Node>>>,
}

impl Outliner {
    pub(crate) fn new() -> Self {
        Self {
            nodes: vec![Node::default(), Node::default()],
            positions: HashMap::new(),
            graph: Arc::default(),
        }
    }

    /// `follow` gives what a schema refers to. A reference is relative to its file, so each schema comes
    /// with an `F` that says where it is written.
    pub(crate) fn read<'a, F: Copy>(
        &mut self,
        (file, schema): (F, &'a Value),
        follow: impl Fn(F, &'a Value) -> Option<(F, &'a Value)>,
    ) -> Outline {
        // References can form chains that are too long for the stack, so this is a loop.
        let mut unread = Vec::new();
        let root = self.position((file, schema), &mut unread);
        while let Some((position, (file, schema))) = unread.pop() {
            let properties = schema["properties"].as_object().into_iter().flatten();
            let fields = properties
                .filter(|(_, field)| field["writeOnly"] != true)
                .map(|(name, field)| {
                    (
                        name.as_str().into(),
                        self.position((file, field), &mut unread),
                    )
                })
                .collect();
            let unions = ["allOf", "anyOf", "oneOf", "prefixItems"].map(|key| list(schema, key));
            let inner = unions.into_iter().flatten().chain(schema.get("items"));
            let parts = inner.map(|part| (file, part)).chain(follow(file, schema));
            let parts: Box<[_]> = parts.map(|part| self.position(part, &mut unread)).collect();
            let says_nothing = parts.is_empty()
                && schema.get("properties").is_none()
                && schema.get("enum").is_none();
            let is_map = schema
                .get("additionalProperties")
                .is_some_and(|values| values != false);
            let is_open = is_map
                || (says_nothing
                    && Types::declared_by(schema).overlaps(Types::OBJECT | Types::ARRAY));
            self.nodes[position] = Node {
                fields,
                parts,
                is_open,
                is_text: Types::declared_by(schema).without_null() == Types::STRING,
            };
        }
        let graph = self.graph.clone();
        Outline { graph, root }
    }

    fn position<'a, F>(
        &mut self,
        (file, schema): (F, &'a Value),
        unread: &mut Vec<(usize, (F, &'a Value))>,
    ) -> usize {
        match schema["type"].as_str() {
            Some("string") if schema.get("enum").is_none() => return TEXT,
            Some("string" | "integer" | "number" | "boolean") => return PLAIN,
            _ => {}
        }
        *self.positions.entry(schema).or_insert_with(|| {
            unread.push((self.nodes.len(), (file, schema)));
            self.nodes.push(Node::default());
            self.nodes.len() - 1
        })
    }

    pub(crate) fn finish(self) {
        self.graph.get_or_init(|| self.nodes);
    }
}

impl Outline {
    /// The outline of a schema that shares its definitions with no other.
    pub(crate) fn of(schema: &Value, definitions: &Definitions) -> Self {
        let mut outliner = Outliner::new();
        let follow = |(), schema| target(schema, definitions).map(|(_, found)| ((), found));
        let outline = outliner.read(((), schema), follow);
        outliner.finish();
        outline
    }

    /// The dotted paths that pass `is_shown`, as many as fit. Shallow ones come first, and among them
    /// the short ones, since those are mostly the ones that matter, such as `id` and `name`.
    pub(crate) fn paths(&self, is_shown: impl Fn(&[&str]) -> bool, most_bytes: usize) -> String {
        let (mut paths, mut bytes) = (Vec::new(), 0);
        let mut pending = VecDeque::from([(Vec::new(), vec![self.root])]);
        while bytes <= most_bytes
            && let Some((parent, nodes)) = pending.pop_front()
        {
            let mut fields: Vec<_> = self.fields(nodes).into_iter().collect();
            fields.sort_by_key(|(name, _)| name.len());
            for (name, nodes) in fields {
                let path = [&parent[..], &[name]].concat();
                if is_shown(&path) {
                    paths.push(path.join("."));
                    bytes += paths[paths.len() - 1].len() + 2;
                    pending.push_back((path, nodes));
                }
            }
        }
        json::listed(paths, most_bytes)
    }

    /// The names of the fields at a path, which passes through lists.
    pub(crate) fn names_at(&self, path: &[&str]) -> Vec<&str> {
        let step = |nodes, key: &&str| self.fields(nodes).remove(*key).unwrap_or_default();
        self.fields(path.iter().fold(vec![self.root], step))
            .into_keys()
            .collect()
    }

    /// The names of the fields that may hold text, at any depth, and that pass `is_shown`.
    pub(crate) fn text_fields(&self, is_shown: impl Fn(&[&str]) -> bool) -> BTreeSet<&str> {
        let (mut names, mut seen) = (BTreeSet::new(), HashSet::from([self.root]));
        let mut pending = VecDeque::from([(Vec::new(), self.root)]);
        while let Some((parent, position)) = pending.pop_front() {
            for (name, nodes) in self.fields(vec![position]) {
                let path = [&parent[..], &[name]].concat();
                for inner in nodes.into_iter().filter(|_| is_shown(&path)) {
                    let node = &self.nodes()[inner];
                    if inner == TEXT || node.is_text || node.parts.contains(&TEXT) {
                        names.insert(name);
                    }
                    if seen.insert(inner) {
                        pending.push_back((path.clone(), inner));
                    }
                }
            }
        }
        names
    }

    /// Fails if a path to drop is most likely misspelt. `None` stands for a result that is not declared.
    pub(crate) fn check_dropped(outlines: &[Option<&Self>], text: &str) -> Result<(), String> {
        let path = Path::to_drop(text)?;
        if path.start == Start::Anywhere {
            return Ok(());
        }
        let mut by_graph = HashMap::<_, (&Self, Vec<_>)>::new();
        for &outline in outlines.iter().flatten() {
            let (_, roots) = by_graph
                .entry(Arc::as_ptr(&outline.graph))
                .or_insert((outline, Vec::new()));
            roots.push(outline.root);
        }
        let (mut is_open, mut nearest) = (outlines.iter().any(Option::is_none), None);
        for (outline, roots) in by_graph.into_values() {
            let reached = outline.reachable(roots.clone());
            is_open |= reached
                .iter()
                .any(|&position| outline.nodes()[position].is_open);
            let Err(miss) = outline.follow(
                if path.start == Start::Root {
                    roots
                } else {
                    reached
                },
                &path.keys,
            ) else {
                return Ok(());
            };
            nearest = nearest.into_iter().chain(miss).min();
        }
        let hint = match nearest {
            Some((distance, _))
                if is_open && distance > (path.keys.concat().len() / 4).clamp(1, 2) =>
            {
                return Ok(());
            }
            None if is_open => return Ok(()),
            Some((_, name)) => format!("the nearest is `{name}`"),
            None => "it has no fields".into(),
        };
        let anywhere = path.keys.join(".");
        Err(format!(
            "`drop` names `{text}`, and the result declares no such field; {hint}. Correct it or, for a field that is not declared, write `*.{anywhere}`"
        ))
    }

    /// Follows a path from any of these nodes. If that fails, it gives the nearest path and how far that is.
    fn follow(
        &self,
        mut nodes: Vec<usize>,
        keys: &[String],
    ) -> Result<(), Option<(usize, String)>> {
        for (used, key) in keys.iter().enumerate() {
            let fields = self.fields(nodes);
            let rest = keys[used..].concat();
            let is_whole_rest = |name: &&str| {
                json::are_alike(name, &rest)
                    || name.split('.').any(|piece| json::are_alike(piece, &rest))
            };
            if fields.keys().any(is_whole_rest) {
                return Ok(());
            }
            let inner = fields.iter().filter(|(name, _)| json::are_alike(name, key));
            nodes = inner.flat_map(|(_, nodes)| nodes.clone()).collect();
            if nodes.is_empty() {
                let folded = |name: &str| json::folded(name).collect::<String>();
                let near = fields.keys().map(|name| {
                    let path = keys[..used].iter().map(String::as_str).chain([*name]);
                    (
                        strsim::osa_distance(&folded(name), &folded(key)),
                        path.collect::<Vec<_>>().join("."),
                    )
                });
                return Err(near.min());
            }
        }
        Ok(())
    }

    fn nodes(&self) -> &[Node] {
        self.graph.get().map_or(&[], Vec::as_slice)
    }

    fn reachable(&self, mut pending: Vec<usize>) -> Vec<usize> {
        let mut seen = HashSet::new();
        while let Some(position) = pending.pop() {
            if let Some(node) = self.nodes().get(position).filter(|_| seen.insert(position)) {
                pending.extend(
                    node.parts
                        .iter()
                        .chain(node.fields.iter().map(|(_, inner)| inner)),
                );
            }
        }
        seen.into_iter().collect()
    }

    /// The fields at a place that these nodes describe, each with its own nodes.
    fn fields(&self, mut nodes: Vec<usize>) -> BTreeMap<&str, Vec<usize>> {
        let graph = self.nodes();
        let (mut fields, mut seen) = (BTreeMap::<_, Vec<_>>::new(), HashSet::new());
        while let Some(position) = nodes.pop() {
            if let Some(node) = graph.get(position).filter(|_| seen.insert(position)) {
                nodes.extend(&node.parts);
                for (name, inner) in &node.fields {
                    fields.entry(&**name).or_default().push(*inner);
                }
            }
        }
        fields
    }
}
