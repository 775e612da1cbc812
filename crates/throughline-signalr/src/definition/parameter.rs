//! Decides from its type where each parameter of a hub method comes from.
//!
//! This uses autoref specialisation. Generated code calls `(&&&&&&Probe::<T, S>::NEW).__kind()`,
//! and method resolution picks the first trait below that applies. Extractors are tried before
//! client arguments, because a type that is both, as token claims often are, must never be taken
//! from the client.

#![allow(missing_debug_implementations, clippy::unused_self)]

use std::marker::PhantomData;

use axum::extract::FromRequestParts;
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use http::request::Parts;
use serde::de::DeserializeOwned;

use super::binder::Binder;
use crate::clients::Context;
use crate::error::HubError;
use crate::upload::ClientStream;

type Extract<T, S> = for<'a> fn(&'a mut Parts, &'a S) -> BoxFuture<'a, Result<T, Response>>;

/// Runs an extractor only to learn whether it rejects the request, and drops its value.
pub(crate) type Guard<S> = Extract<(), S>;

/// Where a parameter's value comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The call's [`Context`].
    Context,
    /// An extractor, which may refuse the call.
    Guard,
    /// A value that the client sends.
    Argument,
    /// A stream that the client sends.
    Stream,
}

/// A parameter with its type erased.
pub struct Parameter<S> {
    /// Its name in the source code.
    pub name: &'static str,
    /// Where its value comes from.
    pub role: Role,
    pub(crate) guard: Option<Guard<S>>,
}

/// A parameter of type `T`, and how to make its value.
pub struct Typed<T, S> {
    name: &'static str,
    source: Source<T, S>,
}

enum Source<T, S> {
    Extracted(Extract<T, S>, Guard<S>),
    Bound(Role, fn(&mut Binder<S>, &str) -> Result<T, HubError>),
}

impl<T, S> Clone for Typed<T, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, S> Copy for Typed<T, S> {}

impl<T, S> Clone for Source<T, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, S> Copy for Source<T, S> {}

impl<T, S> Typed<T, S> {
    pub fn erased(self) -> Parameter<S> {
        let (role, guard) = match self.source {
            Source::Extracted(_, guard) => (Role::Guard, Some(guard)),
            Source::Bound(role, _) => (role, None),
        };
        Parameter {
            name: self.name,
            role,
            guard,
        }
    }

    /// The first pass over the parameters, which runs the extractors. They all run before any of
    /// the client's arguments is deserialised.
    pub async fn extract(self, binder: &mut Binder<S>) -> Result<Option<T>, HubError> {
        let Source::Extracted(extract, _) = self.source else {
            return Ok(None);
        };
        let (request, state) = binder.request_and_state();
        let extracted = extract(request, state).await;
        extracted
            .map(Some)
            .map_err(|response| binder.refuse(response))
    }

    /// The second pass, which returns the extracted value or takes one from the call.
    pub fn bind(self, extracted: Option<T>, binder: &mut Binder<S>) -> Result<T, HubError> {
        match self.source {
            Source::Extracted(..) => Ok(extracted.ok_or("a guard did not run")?),
            Source::Bound(_, bind) => bind(binder, self.name),
        }
    }
}

fn extract<'a, T, S>(request: &'a mut Parts, state: &'a S) -> BoxFuture<'a, Result<T, Response>>
where
    T: FromRequestParts<S>,
    S: Sync,
{
    Box::pin(async move {
        T::from_request_parts(request, state)
            .await
            .map_err(IntoResponse::into_response)
    })
}

/// Makes a guard from the extractor `T`.
pub fn guard<T: FromRequestParts<S> + 'static, S: Sync>() -> Guard<S> {
    |request, state| Box::pin(async move { extract::<T, S>(request, state).await.map(drop) })
}

pub struct Probe<T, S>(PhantomData<fn() -> (T, S)>);

impl<T, S> Probe<T, S> {
    pub const NEW: Self = Self(PhantomData);
}

/// Marks a parameter that is the context.
pub struct OfContext;
/// Marks a parameter that is a client stream of `T`.
pub struct OfStream<T>(PhantomData<T>);
/// Marks a parameter that is a guard.
pub struct OfGuard<T>(PhantomData<T>);
/// Marks a guard that needs another state than the hub has.
pub struct OfOtherState<T>(PhantomData<T>);
/// Marks a parameter that the client sends.
pub struct OfArgument<T>(PhantomData<T>);

pub trait IsOurs {
    type Kind;
    fn __kind(self) -> Self::Kind;
}

impl<S> IsOurs for &&&&&&Probe<Context, S> {
    type Kind = OfContext;
    fn __kind(self) -> OfContext {
        OfContext
    }
}

impl<T, S> IsOurs for &&&&&&Probe<ClientStream<T>, S> {
    type Kind = OfStream<T>;
    fn __kind(self) -> OfStream<T> {
        OfStream(PhantomData)
    }
}

pub trait IsGuard<T>: Sized {
    fn __kind(self) -> OfGuard<T> {
        OfGuard(PhantomData)
    }
}

impl<T: FromRequestParts<S>, S> IsGuard<T> for &&&&&Probe<T, S> {}

/// Matches an extractor that needs a state which the hub did not name. That becomes a compile
/// error, so that the type is not mistaken for a client's argument.
pub trait IsGuardOfOtherState<T, Other>: Sized {
    fn __kind(self) -> OfOtherState<T> {
        OfOtherState(PhantomData)
    }
}

impl<T: FromRequestParts<Other>, S, Other> IsGuardOfOtherState<T, Other> for &&&&Probe<T, S> {}

/// Matches `Option<T>` where `T` is an extractor that cannot be optional. That becomes a compile
/// error too, because serde would otherwise let the client supply the value.
pub trait IsOptionOfGuard<T, Other>: Sized {
    fn __kind(self) -> OfOtherState<Option<T>> {
        OfOtherState(PhantomData)
    }
}

impl<T: FromRequestParts<S>, S> IsOptionOfGuard<T, S> for &&&Probe<Option<T>, S> {}

impl<T: FromRequestParts<Other>, S, Other> IsOptionOfGuard<T, Other> for &&Probe<Option<T>, S> {}

pub trait IsArgument<T>: Sized {
    fn __kind(self) -> OfArgument<T> {
        OfArgument(PhantomData)
    }
}

impl<T, S> IsArgument<T> for &Probe<T, S> {}

#[diagnostic::on_unimplemented(
    message = "a hub method cannot take `{Self}`",
    label = "neither an extractor nor something that a client can send",
    note = "a client's argument must implement `serde::Deserialize`, and a guard `FromRequestParts`"
)]
pub trait Argument: DeserializeOwned {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned> Argument for T {}

#[diagnostic::on_unimplemented(
    message = "this hub cannot run the extractor `{Self}`",
    note = "if it needs the router's state, name that on the `impl` block: `#[hub(state = AppState)]`",
    note = "if it is in an `Option`, it must implement `OptionalFromRequestParts`"
)]
pub trait NeverWithThisState {}

impl OfContext {
    pub fn named<S>(self, name: &'static str) -> Typed<Context, S> {
        let source = Source::Bound(Role::Context, |binder, _| {
            Ok(binder.invocation.context.clone())
        });
        Typed { name, source }
    }
}

impl<T> OfStream<T> {
    pub fn named<S>(self, name: &'static str) -> Typed<ClientStream<T>, S>
    where
        T: Argument,
    {
        Typed {
            name,
            source: Source::Bound(Role::Stream, |binder, _| binder.upload()),
        }
    }
}

impl<T> OfGuard<T> {
    pub fn named<S: Sync>(self, name: &'static str) -> Typed<T, S>
    where
        T: FromRequestParts<S> + 'static,
    {
        Typed {
            name,
            source: Source::Extracted(extract::<T, S>, guard::<T, S>()),
        }
    }
}

impl<T> OfOtherState<T> {
    pub fn named<S>(self, _: &'static str) -> Typed<T, S>
    where
        T: NeverWithThisState,
    {
        unreachable!("nothing implements the bound")
    }
}

impl<T> OfArgument<T> {
    pub fn named<S>(self, name: &'static str) -> Typed<T, S>
    where
        T: Argument,
    {
        Typed {
            name,
            source: Source::Bound(Role::Argument, Binder::argument),
        }
    }
}
