//! Tells from a handler's return type whether it answers with JSON, and with which fields.
//!
//! As in `probe.rs`, the compiler takes the first `returned` method whose bounds hold. Nothing is
//! required of the type, so a handler whose type says nothing still compiles.

use axum::Json;
use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::Probe;

/// What a handler's type says about its successes.
#[derive(Clone, Copy, Debug)]
pub enum Returned {
    Unknown,
    /// It has the schema if the type derives one.
    Json(Option<fn(&mut SchemaGenerator) -> Schema>),
}

/// A response whose successes are `Json<Self::Body>`.
pub trait JsonResponse {
    type Body;
}

impl<T> JsonResponse for Json<T> {
    type Body = T;
}

impl<R: JsonResponse, E> JsonResponse for Result<R, E> {
    type Body = R::Body;
}

impl<A, R: JsonResponse> JsonResponse for (A, R) {
    type Body = R::Body;
}

impl<A, B, R: JsonResponse> JsonResponse for (A, B, R) {
    type Body = R::Body;
}

pub trait ReturnsSchema<T: JsonSchema> {
    fn returned(&self) -> Returned {
        Returned::Json(Some(SchemaGenerator::subschema_for::<T>))
    }
}

impl<R: JsonResponse<Body: JsonSchema>> ReturnsSchema<R::Body> for &&Probe<R> {}

pub trait ReturnsJson {
    fn returned(&self) -> Returned {
        Returned::Json(None)
    }
}

impl<R: JsonResponse> ReturnsJson for &Probe<R> {}

pub trait ReturnsOther {
    fn returned(&self) -> Returned {
        Returned::Unknown
    }
}

impl<R> ReturnsOther for Probe<R> {}
