//! Holds a document and the files that it refers to, and finds the target of a `$ref`.

use std::{borrow::Cow, collections::HashMap, fmt, path::PathBuf, sync::Arc};

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::{Position, Url};

use super::tree::{Parsed, address};
use crate::json;

/// How many references in a row may lead to a parameter, a body or a path item.
const LONGEST_CHAIN: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Version {
    Swagger2,
    OpenApi3,
}

impl Version {
    pub(super) fn of(root: Node<'_>) -> Result<Self, String> {
        match root.text("openapi").or_else(|| root.text("swagger")) {
            Some(version) => match version.split('.').next() {
                Some("2") => Ok(Self::Swagger2),
                Some("3") => Ok(Self::OpenApi3),
                _ => Err(format!(
                    "version `{version}` cannot be read; use OpenAPI 3 or Swagger 2.0"
                )),
            },
            None => Err(other_format(root.value).unwrap_or(
                "this is not an OpenAPI document: it has no `openapi` or `swagger` version at its top"
            ).into()),
        }
    }
}

/// Names a file that is often taken for an OpenAPI document, and says what to do with it.
fn other_format(root: &Value) -> Option<&'static str> {
    let has = |value: &Value, sign: &str| value.as_str().is_some_and(|text| text.contains(sign));
    let is_postman = |root: &Value| {
        has(&root["info"]["schema"], "postman.com") || root["info"]["_postman_id"].is_string()
    };
    Some(if is_postman(root) || is_postman(&root["collection"]) {
        "this is a Postman collection; convert it to OpenAPI first, as with `p2o` from npm's postman-to-openapi"
    } else if root["log"]["entries"].is_array() {
        "this is a HAR file, a recording of requests that may hold credentials; convert it to OpenAPI first, as with mitmproxy2swagger"
    } else if root.get("__export_format").is_some() || has(&root["type"], ".insomnia.rest/") {
        "this is an Insomnia export; get its OpenAPI document with `inso export spec` or, if it has only requests, export those as HAR and convert that to OpenAPI"
    } else if root.get("overlay").is_some() {
        "this is an overlay; give it as one, beside the OpenAPI document that it corrects"
    } else {
        return None;
    })
}

/// A value, and the file against which its references are resolved.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    file: &'a File,
    pub(super) value: &'a Value,
}

impl<'a> Node<'a> {
    pub(super) fn with(self, value: &'a Value) -> Self {
        Self { value, ..self }
    }

    /// The object's member of that name. A null counts as absent, because YAML gives null for a key
    /// with nothing after it.
    pub(super) fn get(self, key: &str) -> Option<Self> {
        let value = self.value.get(key).filter(|value| !value.is_null())?;
        Some(self.with(value))
    }

    /// The value as text, spelled as in the file. This matters in YAML, which reads an unquoted
    /// `1.10` as the number 1.1.
    pub(super) fn as_text(self) -> Option<Cow<'a, str>> {
        match self.value {
            Value::String(text) => Some(text.into()),
            Value::Number(_) | Value::Bool(_) => Some(match self.spelling() {
                Some(spelling) => spelling.into(),
                None => self.value.to_string().into(),
            }),
            _ => None,
        }
    }

    /// How a number or boolean was written, if that is not how it prints.
    pub(super) fn spelling(self) -> Option<&'a str> {
        self.file.parsed.spelling(self.value)
    }

    /// Whether an overlay has put it there. What it holds may have been copied from the document since.
    pub(super) fn is_by_operator(self) -> bool {
        self.file.parsed.of_operator.contains(&address(self.value))
    }

    /// Whether an overlay has written all of it.
    pub(super) fn is_operators(self) -> bool {
        let members = self
            .value
            .as_object()
            .into_iter()
            .flat_map(|members| members.values());
        let mut inside = members.chain(self.value.as_array().into_iter().flatten());
        self.is_by_operator() && inside.all(|value| self.with(value).is_operators())
    }

    pub(super) fn text(self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.as_text()
    }

    /// The value as a boolean. Only a boolean makes sense here, so `"true"` in quotes and YAML
    /// 1.1's `yes` and `on` are accepted too.
    pub(super) fn as_flag(self) -> Option<bool> {
        match &*self.as_text()?.to_ascii_lowercase() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        }
    }

    pub(super) fn flag(self, key: &str) -> Option<bool> {
        self.get(key)?.as_flag()
    }

    pub(super) fn elements(self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        let elements = self.value.get(key).and_then(Value::as_array);
        elements
            .into_iter()
            .flatten()
            .map(move |value| self.with(value))
    }

    /// The members of the object at `key`, sorted by name. They are sorted so that the result does
    /// not depend on serde_json's `preserve_order` feature.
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

/// Where a file was read from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum FileLocation {
    Disk(PathBuf),
    Web(Url),
    /// The application gave the text itself.
    Memory,
}

impl fmt::Display for FileLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disk(path) => path.display().fmt(f),
            // The query is left out, because it may hold an API key.
            Self::Web(url) => f.write_str(&url[Position::BeforeHost..Position::AfterPath]),
            Self::Memory => Ok(()),
        }
    }
}

/// The document itself, or one of its neighbours.
pub(super) struct File {
    pub(super) parsed: Parsed,
    pub(super) location: FileLocation,
    /// For each file that this one refers to, its position in the document's list of files, or the
    /// reason why it cannot be read. The key is the part of the reference before the `#`.
    pub(super) links: HashMap<String, Result<usize, String>>,
}

impl File {
    pub(super) fn root(&self) -> Node<'_> {
        Node {
            file: self,
            value: &self.parsed.value,
        }
    }
}

pub(super) struct Document {
    pub(super) version: Version,
    /// About how large all its files are, as compact JSON.
    pub(super) bytes: usize,
    files: Vec<Arc<File>>,
}

impl Document {
    /// The first of `files` is the document itself.
    pub(super) fn new(files: Vec<File>, bytes: usize) -> Result<Self, String> {
        let version = Version::of(files[0].root())?;
        Ok(Self {
            version,
            bytes,
            files: files.into_iter().map(Arc::new).collect(),
        })
    }

    /// The document's own file.
    pub(super) fn main(&self) -> &File {
        &self.files[0]
    }

    /// The same document with another main file, beside the same neighbours.
    pub(super) fn with_main(&self, main: File, bytes: usize) -> Result<Self, String> {
        let mut document = Self::new(vec![main], bytes)?;
        document.files.extend_from_slice(&self.files[1..]);
        Ok(document)
    }

    pub(super) fn root(&self) -> Node<'_> {
        self.files[0].root()
    }

    /// What the API is: its title, and the first paragraph of its description.
    pub(super) fn summary(&self) -> String {
        let description = self.info("description");
        let mut lines = description
            .lines()
            .map(str::trim)
            .skip_while(|line| line.is_empty() || line.starts_with('#'));
        let paragraph: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
        let summary = format!("{}. {}", self.title(), paragraph.join(" "));
        json::start_within(summary.trim_start_matches(['.', ' ']).trim_end(), 400)
    }

    pub(super) fn title(&self) -> String {
        self.info("title").trim().trim_end_matches('.').to_owned()
    }

    fn info(&self, key: &str) -> std::borrow::Cow<'_, str> {
        let info = self.root().get("info");
        info.and_then(|info| info.text(key)).unwrap_or_default()
    }

    /// The warnings from parsing its files. `label` is the name that messages use for the document.
    pub(super) fn warnings(&self, label: &str) -> Vec<String> {
        let mut all = Vec::new();
        for (position, file) in self.files.iter().enumerate() {
            let name = match position {
                0 => label.to_owned(),
                _ => file.location.to_string(),
            };
            let warnings = file.parsed.warnings.iter();
            all.extend(warnings.map(|(pointer, text)| format!("{name}#{pointer}: {text}")));
        }
        all
    }

    /// The keys of `paths` that occur more than once.
    pub(super) fn repeated_paths(&self) -> impl Iterator<Item = &str> {
        self.files[0]
            .parsed
            .repeated_paths
            .iter()
            .map(String::as_str)
    }

    /// The value that a reference names. `from` is where the reference is written.
    pub(super) fn target<'a>(
        &'a self,
        from: Node<'a>,
        reference: &str,
    ) -> Result<Node<'a>, String> {
        let (address, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let root = match from.file.links.get(address) {
            Some(Ok(position)) => self.files[*position].root(),
            Some(Err(reason)) => {
                return Err(format!(
                    "cannot follow the reference `{reference}`: {reason}"
                ));
            }
            None => from.file.root(),
        };
        let value = root
            .value
            .pointer(&percent_decode_str(pointer).decode_utf8_lossy())
            .filter(|_| address.is_empty() || from.file.links.contains_key(address))
            .ok_or_else(|| match reference.strip_prefix("#/components/schemas/").filter(|_| from.file.location == FileLocation::Memory) {
                // utoipa collects the types of bodies by itself, but not those of parameters.
                Some(name) => format!("the reference `{reference}` leads nowhere; add that schema, which in utoipa is `#[openapi(components(schemas({name})))]`"),
                None => format!("the reference `{reference}` leads nowhere"),
            })?;
        Ok(root.with(value))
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
