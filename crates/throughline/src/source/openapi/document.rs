//! A document with the files that it refers to, and the way from a `$ref` to its target.

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::text;

const MOST_FILES: usize = 10_000;

/// How many references in a row may lead to a parameter, a body or a path item.
const LONGEST_CHAIN: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Version {
    Swagger2,
    OpenApi3,
}

impl Version {
    pub(super) fn of(root: &Value) -> Result<Self, String> {
        let root = Node::root(root);
        match root.text("openapi").or_else(|| root.text("swagger")) {
            Some(version) => match version.split('.').next() {
                Some("2") => Ok(Self::Swagger2),
                Some("3") => Ok(Self::OpenApi3),
                _ => Err(format!(
                    "version `{version}` cannot be read; use OpenAPI 3 or Swagger 2.0"
                )),
            },
            None => Err(
                "this is not an OpenAPI document: it has no `openapi` or `swagger` version at its top"
                    .into(),
            ),
        }
    }
}

/// A value, and the file against which its references are resolved.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    file: usize,
    pub(super) value: &'a Value,
}

impl<'a> Node<'a> {
    fn root(value: &'a Value) -> Self {
        Self { file: 0, value }
    }

    pub(super) fn with(self, value: &'a Value) -> Self {
        Self { value, ..self }
    }

    /// A member. YAML gives null for a key with nothing after it, which counts as absent.
    pub(super) fn get(self, key: &str) -> Option<Self> {
        let value = self.value.get(key).filter(|value| !value.is_null())?;
        Some(self.with(value))
    }

    /// The value as text. YAML reads an unquoted `2.0` or `443` as a number.
    pub(super) fn as_text(self) -> Option<Cow<'a, str>> {
        match self.value {
            Value::String(text) => Some(text.into()),
            Value::Number(_) | Value::Bool(_) => Some(self.value.to_string().into()),
            _ => None,
        }
    }

    pub(super) fn text(self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.as_text()
    }

    /// Where only a boolean can stand, YAML 1.1's spellings and a quoted one are not ambiguous.
    pub(super) fn flag(self, key: &str) -> Option<bool> {
        match &*self.text(key)?.to_ascii_lowercase() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        }
    }

    pub(super) fn elements(self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        let elements = self.value.get(key).and_then(Value::as_array);
        elements
            .into_iter()
            .flatten()
            .map(move |value| self.with(value))
    }

    /// The members of an object by key, whether or not serde_json keeps their written order.
    pub(super) fn members(self, key: &str) -> Vec<(&'a str, Self)> {
        let members = self.value.get(key).and_then(Value::as_object);
        let mut members: Vec<_> = members
            .into_iter()
            .flatten()
            .map(|(key, value)| (&**key, self.with(value)))
            .collect();
        members.sort_by_key(|(key, _)| *key);
        members
    }
}

/// Where a document is stored, and the folder that its references may not leave.
#[derive(Clone, Debug)]
pub(super) struct Place {
    pub(super) file: PathBuf,
    pub(super) boundary: PathBuf,
}

pub(super) struct Document {
    pub(super) version: Version,
    files: Vec<Value>,
    /// For each file, where the addresses in its references lead.
    links: Vec<HashMap<String, Result<usize, String>>>,
}

impl Document {
    /// Reads the neighbours of `root`. One that is unreadable fails only what refers to it.
    pub(super) fn load(root: Value, place: Option<&Place>) -> Result<Self, String> {
        let version = Version::of(&root)?;
        let mut bytes = text::weight(&root);
        let mut files = vec![root];
        let mut paths = vec![place.map(|place| place.file.clone()).unwrap_or_default()];
        let mut known = HashMap::new();
        known.extend(paths[0].canonicalize().map(|path| (path, Ok(0))));
        let mut links = Vec::new();
        while let Some(file) = files.get(links.len()) {
            let mut addresses = BTreeSet::new();
            collect_addresses(file, &mut addresses);
            let mut own = HashMap::new();
            for address in addresses {
                let found = locate(&address, &paths[links.len()], place).and_then(|path| {
                    let index = known.entry(path).or_insert_with_key(|path| {
                        let value = text::read(path)?;
                        bytes += text::weight(&value);
                        files.push(value);
                        paths.push(path.clone());
                        Ok(files.len() - 1)
                    });
                    index.clone()
                });
                own.insert(address, found);
                if bytes > text::MOST_BYTES {
                    return Err(format!("with its neighbours, {}", text::too_large()));
                }
                if known.len() > MOST_FILES {
                    return Err(format!(
                        "the document refers to more than {MOST_FILES} files; bundle it into one"
                    ));
                }
            }
            links.push(own);
        }
        Ok(Self {
            version,
            files,
            links,
        })
    }

    pub(super) fn root(&self) -> Node<'_> {
        Node::root(&self.files[0])
    }

    /// What a reference that is written in `from` names.
    pub(super) fn target(&self, from: Node<'_>, reference: &str) -> Result<Node<'_>, String> {
        let (address, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let file = match self.links[from.file].get(address) {
            Some(Ok(file)) => *file,
            Some(Err(reason)) => {
                return Err(format!(
                    "cannot follow the reference `{reference}`: {reason}"
                ));
            }
            None => from.file,
        };
        let value = self.files[file]
            .pointer(&percent_decode_str(pointer).decode_utf8_lossy())
            .ok_or_else(|| format!("the reference `{reference}` leads nowhere"))?;
        Ok(Node { file, value })
    }

    /// `node` itself or, if it is a reference, what it stands for.
    pub(super) fn resolve<'a>(&'a self, mut node: Node<'a>) -> Result<Node<'a>, String> {
        for _ in 0..LONGEST_CHAIN {
            match node.text("$ref") {
                Some(reference) => node = self.target(node, &reference)?,
                None => return Ok(node),
            }
        }
        Err(format!(
            "the reference `{}` is part of a loop",
            node.text("$ref").unwrap_or_default()
        ))
    }
}

fn collect_addresses(value: &Value, addresses: &mut BTreeSet<String>) {
    match value {
        Value::Array(elements) => elements
            .iter()
            .for_each(|element| collect_addresses(element, addresses)),
        Value::Object(members) => {
            let reference = members.get("$ref").and_then(Value::as_str);
            let address = reference.and_then(|reference| reference.split('#').next());
            addresses.extend(address.filter(|text| !text.is_empty()).map(String::from));
            members
                .values()
                .for_each(|member| collect_addresses(member, addresses));
        }
        _ => {}
    }
}

/// A document from elsewhere must not be able to show this machine's files to a model.
fn locate(address: &str, from: &Path, place: Option<&Place>) -> Result<PathBuf, String> {
    if address.contains("://") || address.starts_with("//") {
        return Err("remote references are not fetched; save the file beside the document".into());
    }
    let place = place.ok_or("only a document that is read from a file has neighbours")?;
    let canonical = |path: &Path| {
        path.canonicalize()
            .map_err(|error| format!("cannot read {}: {error}", path.display()))
    };
    let relative = percent_decode_str(address).decode_utf8_lossy();
    let path = canonical(&from.parent().unwrap_or(from).join(&*relative))?;
    if !path.starts_with(canonical(&place.boundary)?) {
        return Err(format!(
            "it is outside {}; set `reference_root` to a folder that holds both files",
            place.boundary.display()
        ));
    }
    if !path.is_file() {
        return Err("it is not a regular file".into());
    }
    Ok(path)
}
