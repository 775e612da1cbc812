//! The setters that do more than store one value.

use std::{fmt, sync::Arc};

use axum::BoxError;
use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::Value;

use super::{ArgumentOptions, Change, ToolOptions};
use crate::operation::Location;

#[derive(Clone)]
pub(crate) struct ShapeFn(pub(crate) Arc<dyn Fn(Value) -> Result<Value, BoxError> + Send + Sync>);

impl fmt::Debug for ShapeFn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ShapeFn")
    }
}

impl ToolOptions {
    /// Adds an argument that sets a request header. Credential, framing and forwarded headers are
    /// refused at start-up.
    pub fn header(mut self, header: impl Into<String>, options: ArgumentOptions) -> Self {
        self.added.push((Location::Header, header.into(), options));
        self
    }

    /// Adds an argument that sets a cookie. Refused at start-up if `Cookie` is forwarded.
    pub fn cookie(mut self, cookie: impl Into<String>, options: ArgumentOptions) -> Self {
        self.added.push((Location::Cookie, cookie.into(), options));
        self
    }

    /// Keeps an argument. Once any is included, all others are hidden.
    pub fn include(self, argument: impl Into<String>) -> Self {
        self.change(argument, Change::Include)
    }

    /// Hides an argument, so that no caller can set it.
    pub fn exclude(self, argument: impl Into<String>) -> Self {
        self.change(argument, Change::Exclude)
    }

    /// Hides an argument and always sends this value for it.
    pub fn constant(self, argument: impl Into<String>, value: impl Into<Value>) -> Self {
        self.change(argument, Change::Constant(value.into()))
    }

    /// Renames, describes, requires or relaxes an argument.
    pub fn argument(self, argument: impl Into<String>, options: ArgumentOptions) -> Self {
        self.change(argument, Change::Override(options))
    }

    fn change(mut self, argument: impl Into<String>, change: Change) -> Self {
        self.changes.push((argument.into(), change));
        self
    }

    /// Keeps a field of the result, by a dotted path that passes through arrays. Once any is
    /// kept, all others are dropped.
    pub fn keep(mut self, path: impl Into<String>) -> Self {
        self.keep.push(path.into());
        self
    }

    /// Rewrites a successful JSON result, before any field is kept or dropped. If the function
    /// fails, the call is an error and the result is not shown.
    pub fn shape(
        self,
        shape: impl Fn(Value) -> Result<Value, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self {
            shape: Some(ShapeFn(Arc::new(shape))),
            ..self
        }
    }

    /// Advertises an output schema: that of `T`, less the fields that are not kept. Clients fail
    /// a call whose result differs, even though its work is done.
    pub fn output<T: JsonSchema>(self) -> Self {
        let mut generator = SchemaSettings::draft2020_12()
            .for_serialize()
            .into_generator();
        let schema = generator.subschema_for::<T>().to_value();
        Self {
            output: Some((schema, generator.take_definitions(true))),
            ..self
        }
    }
}
