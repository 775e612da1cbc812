//! A protocol layer other than the built-in one. The feature `rmcp` adds one.

use std::{any::Any, sync::Arc};

use axum::response::Response;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::Method;

use super::respond::Accepts;
use crate::{
    lasting::Lasting,
    server::{Context, Server},
};

pub(crate) trait LayerOptions: Any + Send {
    fn build(self: Box<Self>, server: Arc<Server>, lasting: &mut Lasting) -> Box<dyn OtherLayer>;
}

/// It gets requests that have passed the gate and the limits.
pub(crate) trait OtherLayer: Send + Sync {
    fn has_sessions(&self) -> bool;

    /// Serves any method but POST, if it has sessions.
    fn serve_session(&self, method: Method, context: Context) -> BoxFuture<'_, Response>;

    /// `text` is the part of `body` that holds the message.
    fn post<'a>(
        &'a self,
        body: &'a Bytes,
        text: &'a str,
        context: Context,
        accepts: Accepts,
    ) -> BoxFuture<'a, Result<Response, Response>>;
}
