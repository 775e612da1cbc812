//! Tells a handler's inputs from its other extractors, at compile time.
//!
//! Stable Rust cannot ask whether a type implements a trait, so this uses autoref specialisation.
//! Generated code calls `(&&&&&probe).classify().describe()`. Five traits have a `classify` method,
//! each for a different number of references, and the compiler takes the first whose bounds hold:
//! [`IsInput`], [`IsUnknownBody`], [`HasInputSchema`], [`IsDerivedVia`] and then [`IsOther`].
//!
//! An input needs `JsonSchema` only in `describe`, where its absence is a compile error. If that were
//! a bound of `IsInput`, the compiler would move on, and the tool would silently have no arguments.

#![allow(missing_debug_implementations, clippy::unused_self)]

use std::marker::PhantomData;

use axum::{
    extract::{FromRequest, FromRequestParts},
    handler::Layered,
    response::Response,
};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;

use super::argument::{Argument, Input};
use crate::source::input::ToolInput;

/// Brings `classify` and `returned` into scope.
pub mod classes {
    pub use super::super::returned::{ReturnsJson as _, ReturnsOther as _, ReturnsSchema as _};
    pub use super::{
        HasInputSchema as _, IsDerivedVia as _, IsInput as _, IsOther as _, IsUnknownBody as _,
    };
}

pub struct Probe<T>(PhantomData<T>);

impl<T> Default for Probe<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T> Probe<T> {
    /// For `#[mcp(like = T)]`, where `T` must be an input.
    pub fn like(self) -> Known<T> {
        Known(PhantomData)
    }
}

pub trait IsInput<T: ToolInput> {
    fn classify(&self) -> Known<T::Like> {
        Known(PhantomData)
    }
}

impl<T: ToolInput> IsInput<T> for &&&&Probe<T> {}

pub trait IsUnknownBody<T> {
    fn classify(&self) -> UnknownBody<T> {
        UnknownBody(PhantomData)
    }
}

impl<T: FromRequest<()>> IsUnknownBody<T> for &&&Probe<T> {}

/// An extractor that can be deserialized and has a schema was probably meant as an input.
pub trait HasInputSchema<T> {
    fn classify(&self) -> Other<T> {
        Other::new(true)
    }
}

impl<T: DeserializeOwned + JsonSchema> HasInputSchema<T> for &&Probe<T> {}

/// Recognises a struct with `#[from_request(via(Query))]` or `via(Path)`. axum's derive gives it
/// `Response` as its rejection, unless the attribute names another.
pub trait IsDerivedVia<T> {
    fn classify(&self) -> Other<T> {
        Other::new(true)
    }
}

impl<T: DeserializeOwned + FromRequestParts<(), Rejection = Response>> IsDerivedVia<T>
    for &Probe<T>
{
}

pub trait IsOther<T> {
    fn classify(&self) -> Other<T> {
        Other::new(false)
    }
}

impl<T> IsOther<T> for Probe<T> {}

pub struct Known<T>(PhantomData<T>);

impl<T> Known<T> {
    pub fn describe(self) -> Argument
    where
        T: Input<Value: HasSchema>,
    {
        Argument {
            schema: Some(T::Value::schema),
            is_ignored: false,
            ..self.ignore()
        }
    }

    pub fn ignore(self) -> Argument
    where
        T: Input,
    {
        Argument {
            kind: Some(T::KIND),
            is_optional: T::IS_OPTIONAL,
            is_ignored: true,
            ..Argument::other::<T>()
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is an input of this tool, so it needs a schema",
    label = "no schema for this argument",
    note = "`{Self}` must derive `JsonSchema` from schemars 1; a derive from schemars 0.8 or 0.9 does not count, so upgrade that dependency",
    note = "for a type of another crate, derive it on a struct of your own with the same fields, and name that as in `#[mcp(like = axum::Json<Yours>)]`",
    note = "or take the schema from a utoipa or aide document with `#[mcp_tool(openapi)]`, or hide the argument with `#[mcp_ignore]`"
)]
pub trait HasSchema {
    fn schema(generator: &mut SchemaGenerator) -> Schema;
}

#[diagnostic::do_not_recommend]
impl<T: JsonSchema> HasSchema for T {
    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

pub struct UnknownBody<T>(PhantomData<T>);

#[diagnostic::on_unimplemented(
    message = "`{Self}` reads the request body, but the tool cannot tell what to send it",
    label = "unknown body extractor",
    note = "say what it reads, as in `#[mcp(like = axum::Json<T>)]` or `#[mcp(like = MultipartForm<T>)]`, or implement `throughline::ToolInput` for it",
    note = "to send no body, mark the argument `#[mcp_ignore]`"
)]
pub trait KnownBody {}

impl<T> UnknownBody<T> {
    pub fn describe(self) -> Argument
    where
        T: KnownBody,
    {
        Argument::other::<T>()
    }

    pub fn ignore(self) -> Argument {
        Other::<T>::new(false).ignore()
    }
}

pub struct Other<T> {
    looks_like_input: bool,
    extractor: PhantomData<T>,
}

impl<T> Other<T> {
    fn new(looks_like_input: bool) -> Self {
        Self {
            looks_like_input,
            extractor: PhantomData,
        }
    }

    pub fn describe(self) -> Argument {
        Argument {
            looks_like_input: self.looks_like_input,
            ..Argument::other::<T>()
        }
    }

    pub fn ignore(self) -> Argument {
        Argument {
            is_ignored: true,
            ..self.describe()
        }
    }
}

/// One probe for each argument of a handler. `tool!` needs this when it is given the name of a
/// function, whose signature a macro cannot read.
pub fn probes<H: Signature<Arguments>, Arguments>(_: &H) -> H::Probes {
    H::Probes::default()
}

#[diagnostic::on_unimplemented(
    message = "`tool!` takes a function or closure, and `{Self}` is neither",
    note = "give each of a closure's arguments a type, and name a generic handler's types, as in `list::<Book>`"
)]
pub trait Signature<Arguments> {
    type Probes: Default;
}

impl<L, H: Signature<Arguments>, T, S, Arguments> Signature<Arguments> for Layered<L, H, T, S> {
    type Probes = H::Probes;
}

#[derive(Default)]
pub struct Then<First, Rest>(First, Rest);

impl<First, Rest> Then<First, Rest> {
    pub fn split(self) -> (First, Rest) {
        (self.0, self.1)
    }
}

/// The end of a list of probes. `tool!` does not know a list's length and always takes sixteen, so
/// the end keeps giving probes that are classed as no input.
#[derive(Default)]
pub struct End;

impl End {
    pub fn split(self) -> (Probe<Self>, Self) {
        (Probe::default(), self)
    }
}

macro_rules! probe_list {
    () => { End };
    ($first:ident $($rest:ident)*) => { Then<Probe<$first>, probe_list!($($rest)*)> };
}

macro_rules! signatures {
    (@one $($argument:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<F: FnOnce($($argument),*) -> R, R, $($argument),*> Signature<($($argument,)*)> for F {
            type Probes = probe_list!($($argument)*);
        }
    };
    () => { signatures!(@one); };
    ($first:ident $($rest:ident)*) => {
        signatures!(@one $first $($rest)*);
        signatures!($($rest)*);
    };
}

signatures!(T1 T2 T3 T4 T5 T6 T7 T8 T9 T10 T11 T12 T13 T14 T15 T16);
