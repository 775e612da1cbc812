//! What `#[mcp_tool]` and `tool!` record about a handler. Only generated code names these items.

mod argument;
mod described;
mod probe;

use std::{
    any::TypeId,
    collections::HashMap,
    fmt,
    sync::{Arc, LazyLock},
};

pub use argument::{Argument, Input, InputKind};
pub use described::Described;
pub use probe::{IsInput, IsOther, IsUnknownBody, Probe, probes};

use crate::tool::ToolOptions;

/// One marked handler.
#[derive(Debug)]
pub struct Annotation {
    pub place: Place,
    /// The `impl` block's type, if there is one.
    pub owner: Option<&'static str>,
    pub module: &'static str,
    pub function: &'static str,
    /// The lines of its doc comment.
    pub docs: &'static [&'static str],
    pub arguments: Vec<Argument>,
    pub variants: Vec<ToolOptions>,
    /// It was swept up by `#[mcp_tool(all)]`, so it may be a helper that was never meant to be routed.
    pub is_implicit: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: &'static str,
    pub line: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Every marked function in the program, with the type of its function item.
#[linkme::distributed_slice]
pub static THROUGHLINE_HANDLERS: [fn() -> (TypeId, Annotation)];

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

pub(crate) fn of<H: 'static>() -> Option<Arc<Annotation>> {
    REGISTRY.get(&TypeId::of::<H>()).cloned()
}

pub(crate) fn all() -> impl Iterator<Item = &'static Annotation> {
    REGISTRY.values().map(|annotation| &**annotation)
}
