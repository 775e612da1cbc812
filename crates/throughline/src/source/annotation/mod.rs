//! What `#[mcp_tool]` and `tool!` record about a handler. Only generated code names these items.

#![allow(missing_docs)]

mod argument;
mod described;
#[cfg(feature = "hub")]
pub mod hub;
mod ignored;
mod probe;
mod returned;

use std::{
    any::TypeId,
    collections::HashMap,
    fmt,
    sync::{Arc, LazyLock},
};

use schemars::Schema;
use serde_json::{Value, json};

pub(crate) use argument::{Argument, InputKind};
pub use described::Described;
pub use ignored::THROUGHLINE_IGNORED;
pub(crate) use ignored::is_ignored;
pub use probe::{Probe, classes, probes};
pub use returned::Returned;

use crate::{operation::ToolOptions, schema::marks};

/// One marked handler.
#[derive(Clone, Debug)]
pub struct Annotation {
    pub place: SourceLine,
    /// The `impl` block's type, if there is one.
    pub owner: Option<&'static str>,
    pub module: &'static str,
    pub function: &'static str,
    /// The lines of its doc comment.
    pub docs: &'static [&'static str],
    pub arguments: Vec<Argument>,
    pub returned: Returned,
    pub variants: Vec<ToolOptions>,
    /// Whether it is marked only by `#[mcp_tool(all)]` on its block or module. Such a function may
    /// be a helper that was never meant to be routed.
    pub is_implicit: bool,
    /// Whether it has `#[mcp_tool(openapi)]`, so that an OpenAPI document gives its arguments.
    pub is_in_document: bool,
}

/// Where a handler is declared in the application's source code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceLine {
    pub file: &'static str,
    pub line: u32,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// An annotation, with the `TypeId` of its function. Each function has a type of its own, by which
/// the router finds the annotation of a handler.
pub type Registration = (TypeId, Annotation);

/// Every marked function in the program.
#[linkme::distributed_slice]
pub static THROUGHLINE_HANDLERS: [fn() -> Registration];

static REGISTRY: LazyLock<HashMap<TypeId, Arc<Annotation>>> = LazyLock::new(|| {
    THROUGHLINE_HANDLERS
        .iter()
        .map(|describe| describe())
        .map(|(id, annotation)| (id, Arc::new(annotation)))
        .collect()
});

pub fn type_id_of<H: 'static>(_: &H) -> TypeId {
    TypeId::of::<H>()
}

/// The text of a doc comment, from its lines.
pub fn doc_text(lines: &[&str]) -> String {
    let text = lines.join("\n");
    let lines: Vec<_> = text
        .lines()
        .map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end())
        .collect();
    lines.join("\n").trim().to_owned()
}

/// A schemars transform that records a field's `#[mcp(..)]` options in its schema, under a keyword
/// of our own. Options that are already there are kept.
pub fn mark(added: Value) -> impl FnMut(&mut Schema) {
    move |schema| {
        let known = schema.ensure_object().entry(marks::KEYWORD);
        let known = known.or_insert_with(|| json!({}));
        if let (Value::Object(known), Value::Object(added)) = (known, &added) {
            known.extend(added.clone());
        }
    }
}

pub(crate) fn of<H: 'static>() -> Option<Arc<Annotation>> {
    REGISTRY.get(&TypeId::of::<H>()).cloned()
}

pub(crate) fn all() -> impl Iterator<Item = &'static Annotation> {
    REGISTRY.values().map(|annotation| &**annotation)
}
