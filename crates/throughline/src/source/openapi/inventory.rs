//! Finds the operations that a document declares, without reading their parameters or bodies yet.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use heck::ToSnakeCase;
use http::Method;
use serde_json::Value;

use super::{
    document::{Document, Node},
    serving::Serving,
    template, tree,
};
use crate::operation::{Entry, Subject};

const MOST_OPERATIONS: usize = 100_000;
const LONGEST_PATH: usize = 2_048;

const VERBS: [&str; 9] = [
    "get", "head", "post", "put", "patch", "delete", "options", "trace", "query",
];

/// One operation as the document declares it, with the path that it is under.
pub(super) struct OperationEntry<'a> {
    /// With every parameter in braces, however the document marks it.
    pub(super) path: Cow<'a, str>,
    pub(super) method: Method,
    pub(super) pointer: String,
    pub(super) operation: Node<'a>,
    /// The path item as it stands under `paths`, and what its `$ref` leads to if it has one.
    pub(super) items: [Node<'a>; 2],
    pub(super) root: Node<'a>,
    pub(super) serving: Serving,
    /// It is filled in once `serving` is known.
    pub(super) listed: Entry,
}

impl<'a> OperationEntry<'a> {
    /// The operation's member of that name. If it has none, the path item's is used, and then the
    /// document's.
    pub(super) fn inherited(&self, key: &str) -> Option<Node<'a>> {
        self.scopes().iter().find_map(|scope| scope.get(key))
    }

    pub(super) fn scopes(&self) -> [Node<'a>; 4] {
        [self.operation, self.items[0], self.items[1], self.root]
    }

    /// The objects that may declare its parameters. A later one overrides an earlier one.
    pub(super) fn parameter_scopes(&self) -> Vec<Node<'a>> {
        let mut scopes = vec![self.items[1], self.items[0], self.operation];
        scopes.dedup_by_key(|scope| tree::address(scope.value));
        scopes
    }

    pub(super) fn id(&self) -> Option<Cow<'a, str>> {
        let id = self.operation.text("operationId");
        id.filter(|id| !id.trim().is_empty())
    }

    pub(super) fn method_and_path(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    pub(super) fn subject(&self) -> Subject<'_> {
        self.listed.subject(None, &self.method)
    }

    pub(super) fn tags(&self) -> impl Iterator<Item = Cow<'a, str>> + use<'a> {
        self.operation.elements("tags").filter_map(Node::as_text)
    }

    pub(super) fn only_upgrades(&self) -> bool {
        let responses = self.operation.members("responses");
        let has = |start| {
            responses
                .iter()
                .any(|(status, _)| status.starts_with(start))
        };
        has("101") && !has("2") && !has("3")
    }

    /// Whether the id has no ASCII letter or digit. Tool names are ASCII, so nothing of it would be
    /// left.
    pub(super) fn has_unusable_id(&self) -> bool {
        self.id()
            .is_some_and(|id| !id.contains(|c: char| c.is_ascii_alphanumeric()))
    }

    pub(super) fn default_name(&self) -> String {
        match self.id().filter(|_| !self.has_unusable_id()) {
            Some(id) => id.into_owned(),
            None => format!("{} {}", self.method, self.path.replace('{', " by ")).to_snake_case(),
        }
    }

    /// The summary and the description as one text. The descriptions of the responses are left out,
    /// because they fill a model's context and rarely help it.
    pub(super) fn description(&self) -> String {
        let text = |key| self.operation.text(key).unwrap_or_default();
        let (summary, details) = (text("summary"), text("description"));
        let text = match (summary.trim(), details.trim()) {
            ("", "") => self.method_and_path(),
            (summary, "") => summary.to_owned(),
            (summary, details) if details.starts_with(summary) => details.to_owned(),
            (summary, details) => format!("{summary}\n\n{details}"),
        };
        match self.operation.flag("deprecated") {
            Some(true) => format!("Deprecated. {text}"),
            _ => text,
        }
    }
}

/// All the operations of a document, whether or not they are selected.
#[derive(Default)]
pub(super) struct OperationInventory<'a> {
    pub(super) entries: Vec<OperationEntry<'a>>,
    /// The pointer of each path that cannot be read, with the reason.
    pub(super) unreadable: Vec<(String, String)>,
    /// The paths that may have operations of which nothing is known, not even the method.
    pub(super) unreadable_paths: BTreeSet<&'a str>,
}

impl<'a> OperationInventory<'a> {
    fn skip(&mut self, path: &'a str, pointer: String, reason: String) {
        self.unreadable.push((pointer, reason));
        self.unreadable_paths.insert(path);
    }
}

/// Each path with its item, and the key that it is under. Microsoft's documents keep the operations that
/// differ only in their query under `x-ms-paths`.
fn paths(document: &Document) -> impl Iterator<Item = (&str, &str, Node<'_>)> {
    let paths = ["paths", "x-ms-paths"].into_iter().flat_map(|section| {
        let members = document.root().members(section).into_iter();
        members.map(move |(path, item)| (section, path, item))
    });
    paths.filter(|(_, path, _)| !path.starts_with("x-"))
}

/// The names of the path parameters that these objects declare.
fn path_parameters<'a>(document: &'a Document, scopes: [Node<'a>; 3]) -> Vec<&'a str> {
    let written = scopes
        .into_iter()
        .flat_map(|scope| scope.elements("parameters"));
    let declared = written.filter_map(|parameter| document.resolve(parameter).ok());
    let in_path = declared.filter(|parameter| parameter.value["in"] == "path");
    in_path
        .filter_map(|parameter| parameter.value["name"].as_str())
        .collect()
}

pub(super) fn list(document: &Document) -> Result<OperationInventory<'_>, String> {
    let mut inventory = OperationInventory::default();
    // A repeated key hides the operations under its first occurrence, which the API still serves.
    inventory.unreadable_paths.extend(document.repeated_paths());
    for (section, path, written) in paths(document) {
        let pointer = format!("#/{section}/{}", tree::escape(path));
        let item = match read_path(document, path, written) {
            Ok(item) => item,
            Err(reason) => {
                inventory.skip(path, pointer, reason);
                continue;
            }
        };
        for verb in VERBS.map(str::to_ascii_uppercase) {
            if item.get(&verb).is_some() {
                inventory.skip(
                    path,
                    format!("{pointer}/{verb}"),
                    "write the method in lower case".into(),
                );
            }
        }
        let usual = VERBS
            .iter()
            .filter_map(|&verb| Some(("", verb, written.get(verb).or(item.get(verb))?)));
        let others = [item, written].map(|item| item.members("additionalOperations"));
        let others: BTreeMap<_, _> = others.into_iter().flatten().collect();
        let others = others
            .into_iter()
            .map(|(verb, operation)| ("additionalOperations/", verb, operation));
        for (group, verb, operation) in usual.chain(others) {
            let pointer = format!("{pointer}/{group}{verb}");
            match read(document, verb, operation) {
                Ok((method, operation)) => inventory.entries.push(OperationEntry {
                    path: template::with_braces(path, || {
                        path_parameters(document, [written, item, operation])
                    }),
                    method,
                    pointer,
                    operation,
                    items: [written, item],
                    root: document.root(),
                    serving: Serving::default(),
                    listed: Entry::default(),
                }),
                Err(reason) => inventory.skip(path, pointer, reason),
            }
            if inventory.entries.len() + inventory.unreadable.len() > MOST_OPERATIONS {
                return Err(format!(
                    "the document has more than {MOST_OPERATIONS} operations once its references are followed; publish a part of it"
                ));
            }
        }
    }
    Ok(inventory)
}

fn read_path<'a>(document: &'a Document, path: &str, item: Node<'a>) -> Result<Node<'a>, String> {
    if path.len() > LONGEST_PATH {
        return Err(format!("the path is longer than {LONGEST_PATH} bytes"));
    }
    let item = document.resolve(item)?;
    match item.value {
        Value::Object(_) | Value::Null => Ok(item),
        _ => Err("the path item is not an object".into()),
    }
}

fn read<'a>(
    document: &'a Document,
    verb: &str,
    operation: Node<'a>,
) -> Result<(Method, Node<'a>), String> {
    // A key of `additionalOperations` is sent in the case that it is written in.
    let method = match VERBS.contains(&verb) {
        true => verb.to_ascii_uppercase().parse::<Method>(),
        false => verb.parse(),
    };
    let method = method.map_err(|_| format!("`{verb}` is not an HTTP method"))?;
    let operation = document.resolve(operation)?;
    if operation.value.is_object() {
        Ok((method, operation))
    } else {
        Err("the operation is not an object".into())
    }
}
