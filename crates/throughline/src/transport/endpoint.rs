//! What runs before either protocol layer: the origin check, the gate, and the request's limits.

use std::{pin::pin, sync::Arc, time::Duration};

use axum::{
    body::{Body, HttpBody},
    extract::Request,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::StreamExt;
use http::{
    HeaderMap, HeaderValue, Method, StatusCode,
    header::{ALLOW, CONNECTION, CONTENT_ENCODING, CONTENT_TYPE},
};

use super::{
    builtin,
    layer::OtherLayer,
    listen,
    origin::{self, Origins},
    respond::Accepts,
    unread::drop_if_unread,
};
use crate::{
    access::{CopyExtension, ResourceMetadata, Visitor},
    limits::{Lease, Limits, NoRoom, deadline_after, read_up_to, within},
    protocol::jsonrpc::{self, text_within},
    server::{Abilities, Code, Fault, SESSION_HEADER, Server},
};

pub(crate) struct Endpoint {
    /// With no trailing slash.
    pub(crate) path: String,
    pub(crate) origins: Origins,
    pub(crate) metadata: Option<ResourceMetadata>,
    pub(crate) server: Arc<Server>,
    /// It serves in place of the built-in layer.
    pub(crate) other_layer: Option<Box<dyn OtherLayer>>,
}

impl Endpoint {
    pub(crate) fn owns(&self, path: &str) -> bool {
        let path = path.strip_suffix('/').unwrap_or(path);
        path == self.path || self.metadata_at(path).is_some()
    }

    fn metadata_at(&self, path: &str) -> Option<&ResourceMetadata> {
        self.metadata
            .as_ref()
            .filter(|metadata| metadata.is_at(path.strip_suffix('/').unwrap_or(path)))
    }

    pub(crate) async fn serve(
        self: Arc<Self>,
        request: Request,
        copy_connect_info: CopyExtension,
    ) -> Response {
        if let Some(metadata) = self.metadata_at(request.uri().path()) {
            return serve_metadata(metadata, &request);
        }
        let (head, body) = request.into_parts();
        let method = head.method.clone();
        let visitor = Visitor::new(head, copy_connect_info);
        let cors_origin = match self.origins.check(&visitor.headers) {
            Ok(origin) => origin,
            Err(fault) => return fault.into_response(),
        };
        // A browser sends no credentials with a CORS preflight, so it is answered without the gate.
        let mut response = if method == Method::OPTIONS {
            origin::preflight(&visitor.headers, "GET, POST, DELETE")
        } else {
            let (Ok(response) | Err(response)) = self.serve_visitor(method, visitor, body).await;
            response
        };
        if let Some(origin) = cors_origin {
            origin::allow(origin, &mut response);
        }
        drop_if_unread(
            response,
            self.server.limits.unread_time,
            &self.server.executor.room,
        )
    }

    async fn serve_visitor(
        &self,
        method: Method,
        visitor: Visitor,
        body: Body,
    ) -> Result<Response, Response> {
        let mut context = self.server.admit(visitor).await?;
        let headers = &context.caller.visitor.headers;
        if method != Method::POST {
            if let Some(layer) = self
                .other_layer
                .as_ref()
                .filter(|layer| layer.has_sessions())
            {
                return Ok(layer.serve_session(method, context).await);
            }
            if listen::is_asked_for(&self.server, &method, &context) {
                let listening = Box::pin(listen::serve(&self.server, context));
                return listening.await.map_err(IntoResponse::into_response);
            }
            let status = match method {
                Method::DELETE => StatusCode::NO_CONTENT,
                _ => StatusCode::METHOD_NOT_ALLOWED,
            };
            return Ok((status, [(ALLOW, "POST, DELETE")]).into_response());
        }

        let accepts = check_media_types(headers).map_err(IntoResponse::into_response)?;
        context.client.is_over_http = true;
        context.client.takes_notifications = accepts.events;
        context.client.takes_requests = accepts.events;
        let limits = &self.server.limits;
        // The rest of a refused body is never read, so its connection cannot be used again.
        let mut lease = self.server.executor.room.for_client();
        let body = read_body(body, limits, &mut lease).await;
        lease.settle();
        let body = body.map_err(|fault| ([(CONNECTION, "close")], fault).into_response())?;
        let text = text_within(&body, limits.json_depth).map_err(IntoResponse::into_response)?;
        let mut session_id = None;
        // A reload may add a confirmation, and the client does not begin again then.
        if context.catalogue.offer().questions || self.server.announces_changes() {
            self.server.cancel_if_waiting(text, &context);
            session_id = new_session_id(text);
        }
        let add_session_id = |mut response: Response| {
            if let Some(id) = session_id.filter(|_| response.status().is_success()) {
                response.headers_mut().entry(SESSION_HEADER).or_insert(id);
            }
            response
        };
        if let Some(layer) = &self.other_layer {
            return layer
                .post(&body, text, context, accepts)
                .await
                .map(add_session_id);
        }
        let response = builtin::post(&self.server, text, context, accepts).await;
        Ok(add_session_id(response))
    }
}

/// The id to give a legacy client that begins, by which this server knows what it can be asked.
fn new_session_id(text: &str) -> Option<HeaderValue> {
    if !text.contains(r#""initialize""#) {
        return None;
    }
    let message = jsonrpc::parse(text).ok()??;
    Abilities::of_handshake(&message).map(Abilities::into_session_id)
}

/// The document is public, so any page may read it.
fn serve_metadata(metadata: &ResourceMetadata, request: &Request) -> Response {
    let json = [(CONTENT_TYPE, "application/json")];
    let mut response = match *request.method() {
        Method::GET | Method::HEAD => (json, metadata.document.clone()).into_response(),
        Method::OPTIONS => origin::preflight(request.headers(), "GET"),
        _ => (StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "GET, HEAD")]).into_response(),
    };
    origin::allow(HeaderValue::from_static("*"), &mut response);
    response
}

fn check_media_types(headers: &HeaderMap) -> Result<Accepts, Fault> {
    // Requiring JSON prevents CSRF: without a preflight, a web page can post a form but not JSON.
    let media_type = headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes);
    let essence = media_type.and_then(|text| text.split(|&byte| byte == b';').next());
    let essence = essence.unwrap_or_default().trim_ascii();
    let coding = headers.get(CONTENT_ENCODING);
    let is_compressed = coding.is_some_and(|coding| coding != "identity");
    if is_compressed || !essence.eq_ignore_ascii_case(b"application/json") {
        let advice = "Send uncompressed JSON, with `Content-Type: application/json`";
        let status = StatusCode::UNSUPPORTED_MEDIA_TYPE;
        return Err(Fault::invalid_request(status, advice));
    }
    let accepts = Accepts::of(headers);
    if !accepts.json && !accepts.events {
        let advice = "Accept `application/json` or `text/event-stream`";
        return Err(Fault::invalid_request(StatusCode::NOT_ACCEPTABLE, advice));
    }
    Ok(accepts)
}

/// A client that is still sending when the connection closes sees a broken pipe, and not the answer.
async fn discard(body: Body) {
    let mut chunks = body.into_data_stream();
    let all = async {
        while let Some(Ok(_)) = chunks.next().await {
            tokio::task::coop::consume_budget().await;
        }
    };
    within(deadline_after(Duration::from_secs(2)), pin!(all)).await;
}

async fn read_body(body: Body, limits: &Limits, lease: &mut Lease<'_>) -> Result<Bytes, Fault> {
    let (bytes, time) = (limits.request_bytes, limits.request_time);
    let too_large = || {
        let message = format!("The request is larger than the limit of {bytes} bytes");
        Fault::invalid_request(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    let declared = body.size_hint().lower();
    if declared > bytes as u64 {
        if declared / 4 < bytes as u64 {
            discard(body).await;
        }
        return Err(too_large());
    }
    match within(
        deadline_after(time),
        pin!(read_up_to(body, bytes, Some(lease))),
    )
    .await
    {
        Some(Ok(prefix)) if prefix.is_cut => Err(too_large()),
        Some(Ok(prefix)) => Ok(prefix.bytes),
        Some(Err(error)) if NoRoom::caused(&error) => {
            let message =
                "The server is busy with other large requests. Nothing was sent; try again shortly";
            Err(Fault::invalid_request(
                StatusCode::SERVICE_UNAVAILABLE,
                message,
            ))
        }
        Some(Err(_)) => Err(Fault::bad_request(
            Code::ParseError,
            "The request's body broke off",
        )),
        None => {
            let message = format!("The request's body did not arrive within {time:?}");
            Err(Fault::invalid_request(StatusCode::REQUEST_TIMEOUT, message))
        }
    }
}
