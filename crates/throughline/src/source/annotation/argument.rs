use axum::{
    Form, Json,
    extract::{Path, Query},
};
use schemars::{Schema, SchemaGenerator};

use crate::{operation::ArgumentOptions, source::input::MultipartForm};

/// One argument of a handler.
#[derive(Clone, Debug)]
pub struct Argument {
    pub(crate) type_name: &'static str,
    /// `None` for everything that is not an input: state, guards and the like.
    pub(crate) kind: Option<InputKind>,
    pub(crate) is_optional: bool,
    /// `None` if the argument is ignored or is no input.
    pub(crate) schema: Option<fn(&mut SchemaGenerator) -> Schema>,
    pub(crate) is_ignored: bool,
    /// Whether it is not a known input, but implements the traits that a struct with
    /// `#[from_request(via(Query))]` usually has.
    pub(crate) looks_like_input: bool,
    pub(crate) options: Option<ArgumentOptions>,
}

impl Argument {
    pub(super) fn other<T>() -> Self {
        Self {
            type_name: std::any::type_name::<T>(),
            kind: None,
            is_optional: false,
            schema: None,
            is_ignored: false,
            looks_like_input: false,
            options: None,
        }
    }

    pub fn with(self, options: ArgumentOptions) -> Self {
        Self {
            options: Some(options),
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    Path,
    /// `reads_lists` is true for axum-extra's extractors, which read `a=1&a=2` into a list.
    Query {
        reads_lists: bool,
    },
    Form {
        reads_lists: bool,
    },
    Json,
    Multipart,
    Text,
    Bytes,
}

/// The extractors that Throughline can send arguments to. `ToolInput::Like` must be one of them.
#[diagnostic::on_unimplemented(
    message = "a tool cannot take its arguments through `{Self}`",
    label = "not a known input",
    note = "name one of `axum::Json<T>`, `axum::Form<T>`, `axum::extract::Path<T>`, `axum::extract::Query<T>`, `MultipartForm<T>`, `String` or `Bytes`",
    note = "another crate's extractor of the same name is a different type, so write axum's path in full"
)]
pub trait Input {
    type Value;
    const KIND: InputKind;
    const IS_OPTIONAL: bool = false;
}

macro_rules! inputs {
    ($($input:ty $(where $parameter:ident)? => $value:ty, $kind:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl$(<$parameter>)? Input for $input {
            type Value = $value;
            const KIND: InputKind = $kind;
        }
    )*};
}

inputs! {
    Path<T> where T => T, InputKind::Path;
    Query<T> where T => T, InputKind::Query { reads_lists: false };
    axum_extra::extract::Query<T> where T => T, InputKind::Query { reads_lists: true };
    Form<T> where T => T, InputKind::Form { reads_lists: false };
    axum_extra::extract::Form<T> where T => T, InputKind::Form { reads_lists: true };
    Json<T> where T => T, InputKind::Json;
    MultipartForm<T> where T => T, InputKind::Multipart;
    String => String, InputKind::Text;
    bytes::Bytes => String, InputKind::Bytes;
}

#[diagnostic::do_not_recommend]
impl<T: Input> Input for Option<T> {
    type Value = T::Value;
    const KIND: InputKind = T::KIND;
    const IS_OPTIONAL: bool = true;
}
