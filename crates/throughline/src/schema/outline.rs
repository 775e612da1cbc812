//! The names of a result's fields, as a graph with nothing else of their schemas.
//!
//! All operations of a document share one graph, in which each schema is read once.

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    sync::{Arc, OnceLock},
};

use serde_json::Value;

use super::walk::{Definitions, list, target};
use crate::json;

/// One schema. A list counts as its items, since paths look through lists.
#[derive(Debug, Default)]
struct Node {
    fields: Box<[(Box<str>, usize)]>,
    /// The schemas that describe the same place: a reference, the parts of a union, and a list's items.
    parts: Box<[usize]>,
}

/// The node of every value that has no fields.
const PLAIN: usize = 0;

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
            nodes: vec![Node::default()],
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
            let parts = parts.map(|part| self.position(part, &mut unread)).collect();
            self.nodes[position] = Node { fields, parts };
        }
        let graph = self.graph.clone();
        Outline { graph, root }
    }

    fn position<'a, F>(
        &mut self,
        (file, schema): (F, &'a Value),
        unread: &mut Vec<(usize, (F, &'a Value))>,
    ) -> usize {
        if let Some("string" | "integer" | "number" | "boolean") = schema["type"].as_str() {
            return PLAIN;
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

    /// The fields at a place that these nodes describe, each with its own nodes.
    fn fields(&self, mut nodes: Vec<usize>) -> BTreeMap<&str, Vec<usize>> {
        let graph = self.graph.get().map_or(&[][..], Vec::as_slice);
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
