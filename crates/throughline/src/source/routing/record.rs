use std::{any::Any, panic::Location, sync::Arc};

use axum::routing::MethodFilter;
use http::Method;

use crate::{operation::Coverage, source::annotation::Annotation};

/// What was added to a router. It is written down here because `axum::Router` cannot list its routes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    /// Every handler that was routed with our functions.
    pub(crate) stubs: Vec<Stub>,
    /// Those of them that are marked as tools.
    pub(crate) handlers: Vec<RoutedHandler>,
    pub(crate) stubless: Vec<Stubless>,
    pub(crate) gates: Vec<GateRecord>,
    pub(crate) hubs: Vec<RoutedHub>,
}

/// A mounted hub.
#[derive(Clone, Debug)]
pub(crate) struct RoutedHub {
    pub(crate) path: String,
    /// Those of its methods that are tools. Each is a `HubMethod`, which only the feature `hub` has.
    pub(crate) methods: Vec<Arc<dyn Any + Send + Sync>>,
}

/// A handler that has a stub in the shadow router.
#[derive(Clone, Debug)]
pub(crate) struct Stub {
    /// Empty until the method router is given a path.
    pub(crate) path: String,
    pub(crate) methods: MethodFilter,
    /// The name of the function's type, if it is a function.
    pub(crate) function: &'static str,
    pub(crate) coverage: Coverage,
    /// Whether its router was nested with `nest_service`, inside which axum sets no `MatchedPath`.
    pub(crate) is_in_service: bool,
}

impl Stub {
    pub(crate) fn each_method(&self) -> impl Iterator<Item = Method> {
        super::verbs::each(self.methods)
    }
}

/// A service, or the handler of `any` or of a method router's `fallback`. None of these has a stub.
#[derive(Clone, Debug)]
pub(crate) struct Stubless {
    /// Empty until the method router is given a path.
    pub(crate) path: String,
    /// `None` stands for every method that nothing else takes at this path.
    pub(crate) methods: Option<MethodFilter>,
    /// As [`Stub::function`].
    pub(crate) function: &'static str,
}

#[derive(Clone, Debug)]
pub(crate) struct RoutedHandler {
    /// Empty until the method router is given a path.
    pub(crate) path: String,
    pub(crate) method: Method,
    pub(crate) annotation: Arc<Annotation>,
    /// The position of the argument that consumes the body, if one does.
    pub(crate) body_argument: Option<usize>,
    pub(crate) coverage: Coverage,
    /// As [`Stub::is_in_service`].
    pub(crate) is_in_service: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct GateRecord {
    pub(crate) path: String,
    pub(crate) place: &'static Location<'static>,
}

impl Record {
    pub(super) fn has_tool_or_gate(&self) -> bool {
        self.hubs.iter().any(|hub| !hub.methods.is_empty())
            || !self.handlers.is_empty()
            || !self.gates.is_empty()
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.stubs.extend(other.stubs);
        self.handlers.extend(other.handlers);
        self.stubless.extend(other.stubless);
        self.gates.extend(other.gates);
        self.hubs.extend(other.hubs);
    }

    pub(super) fn nest(&mut self, prefix: &str, mut nested: Self) {
        let handlers = nested.handlers.iter_mut().map(|handler| &mut handler.path);
        let stubs = nested.stubs.iter_mut().map(|stub| &mut stub.path);
        let gates = nested.gates.iter_mut().map(|gate| &mut gate.path);
        let stubless = nested.stubless.iter_mut().map(|other| &mut other.path);
        for path in handlers.chain(stubs).chain(stubless).chain(gates) {
            *path = nested_path(prefix, path);
        }
        for hub in &mut nested.hubs {
            hub.path = nested_path(prefix, &hub.path);
        }
        self.merge(nested);
    }
}

/// The path template that axum's `nest` makes of `path` under `prefix`.
fn nested_path(prefix: &str, path: &str) -> String {
    match path {
        _ if prefix.ends_with('/') => [prefix, path.trim_start_matches('/')].concat(),
        "/" => prefix.to_owned(),
        _ => [prefix, path].concat(),
    }
}
