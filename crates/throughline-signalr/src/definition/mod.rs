//! The description of a hub that `#[hub]` generates from an `impl` block.

mod binder;
#[allow(
    missing_docs,
    reason = "only the macros use what it leaves undocumented"
)]
pub(crate) mod parameter;
#[allow(
    missing_docs,
    reason = "only the macros use what it leaves undocumented"
)]
pub(crate) mod returned;

use std::any::Any;
use std::fmt;

use axum::response::Response;
use futures_util::future::BoxFuture;
use http::request::Parts;

pub use self::binder::Binder;
pub(crate) use self::parameter::Role;
use self::parameter::{Guard, Parameter};
use crate::clients::Context;
use crate::error::HubError;
use crate::filter::{Body, Reply};

/// A hub that can be served on a router whose state is `S`.
///
/// Implement it with [`#[hub]`](macro@crate::hub), never by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a hub for a router whose state is `{S}`",
    note = "put `#[hub]` on its `impl` block; if that names a `state`, the router must have the same"
)]
pub trait Hub<S = ()>: Send + Sync + 'static {
    #[doc(hidden)]
    fn __define(self) -> Definition<S>;
}

type Hook = Box<dyn Fn(Context) -> Body + Send + Sync>;

/// Runs a call's guards and binds its arguments.
type Prepare<S> =
    Box<dyn Fn(Binder<S>) -> BoxFuture<'static, Result<Body, HubError>> + Send + Sync>;

/// A hub's guards, methods and hooks.
pub struct Definition<S> {
    /// The name of its type.
    pub name: &'static str,
    /// What a connection must pass.
    pub guards: Vec<Guard<S>>,
    /// The methods that clients may call.
    pub methods: Vec<Method<S>>,
    /// Runs before the first call of a connection.
    pub on_connect: Option<Hook>,
    /// Runs when a connection has ended.
    pub on_disconnect: Option<Hook>,
}

/// One method that clients may call.
pub struct Method<S> {
    /// The name by which clients call it.
    pub name: &'static str,
    /// The function's name, which clients may use too unless the method was renamed.
    pub alias: Option<&'static str>,
    /// Whether its result is a stream of items.
    pub returns_stream: bool,
    /// Its parameters, in order.
    pub parameters: Vec<Parameter<S>>,
    /// Runs a call's guards and binds its arguments.
    pub prepare: Prepare<S>,
    /// Data that another attribute attached to the method. `#[mcp_tool]` stores its tool here.
    pub annotation: Option<Box<dyn Any + Send + Sync>>,
}

impl<S> Definition<S> {
    /// A hub with no guards, methods or hooks.
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            guards: Vec::new(),
            methods: Vec::new(),
            on_connect: None,
            on_disconnect: None,
        }
    }

    pub(crate) async fn run_guards(&self, parts: &mut Parts, state: &S) -> Result<(), Response> {
        for guard in &self.guards {
            guard(parts, state).await?;
        }
        Ok(())
    }

    pub(crate) fn find(&self, target: &str) -> Option<&Method<S>> {
        self.methods.iter().find(|method| {
            method.name.eq_ignore_ascii_case(target)
                || method
                    .alias
                    .is_some_and(|alias| alias.eq_ignore_ascii_case(target))
        })
    }
}

impl<S> Method<S> {
    pub(crate) fn count(&self, role: Role) -> usize {
        self.parameters
            .iter()
            .filter(|parameter| parameter.role == role)
            .count()
    }
}

/// Boxes a method's body. It also tells the compiler the type of the `async` block.
pub fn prepared(body: impl Future<Output = Result<Reply, HubError>> + Send + 'static) -> Body {
    Box::pin(body)
}

impl<S> fmt::Debug for Definition<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(self.name)
            .field("methods", &self.methods)
            .finish_non_exhaustive()
    }
}

impl<S> fmt::Debug for Method<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
