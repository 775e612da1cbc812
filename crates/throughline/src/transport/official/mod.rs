//! The official SDK as the protocol layer. It owns the wire, behind the same gate and limits.

mod handler;

use std::sync::{Arc, Mutex};

use axum::{
    body::Body,
    extract::Request,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::{future::BoxFuture, stream};
use http::{
    HeaderValue, Method, StatusCode,
    header::{ACCEPT, CONTENT_TYPE, HOST},
};
use rmcp::{
    ServerHandler,
    transport::{
        StreamableHttpServerConfig, StreamableHttpService,
        streamable_http_server::session::local::LocalSessionManager,
    },
};
use tokio::sync::oneshot;

use handler::Admitted;
pub use handler::RmcpTools;

use super::{
    message::{Fault, INVALID_REQUEST, Message, json_response, text_within},
    sse::{self, Accepts},
};
use crate::{caller::Caller, limits::deadline_after, service::ToolService};

type Transport = Box<dyn Fn(Request) -> BoxFuture<'static, Response> + Send + Sync>;
type Configure = Box<dyn FnOnce(StreamableHttpServerConfig) -> StreamableHttpServerConfig + Send>;
type MakeTransport = Box<dyn FnOnce(RmcpTools, StreamableHttpServerConfig) -> Transport + Send>;

#[derive(Default)]
pub(crate) struct OfficialOptions {
    pub(crate) configure: Vec<Configure>,
    own_handler: Option<MakeTransport>,
}

impl OfficialOptions {
    pub(crate) fn set_handler<H: ServerHandler>(
        &mut self,
        make: impl Fn(RmcpTools) -> H + Send + Sync + 'static,
    ) {
        self.own_handler = Some(Box::new(|tools, config| {
            transport(move || make(tools.clone()), config)
        }));
    }
}

fn transport<H: ServerHandler>(
    make: impl Fn() -> H + Send + Sync + 'static,
    config: StreamableHttpServerConfig,
) -> Transport {
    let service = Arc::new(StreamableHttpService::new(
        move || Ok(make()),
        Arc::new(LocalSessionManager::default()),
        config,
    ));
    Box::new(move |request| {
        let service = service.clone();
        Box::pin(async move { service.handle(request).await.map(Body::new) })
    })
}

pub(super) struct Official {
    service: Arc<ToolService>,
    transport: Transport,
    pub(super) has_sessions: bool,
    has_own_handler: bool,
}

impl Official {
    pub(super) fn new(options: OfficialOptions, service: Arc<ToolService>) -> Self {
        // `Host` and `Origin` were checked already, by the same rules as for the built-in layer.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .disable_allowed_hosts()
            .with_max_request_body_bytes(service.limits.request_bytes);
        let config = options
            .configure
            .into_iter()
            .fold(config, |config, configure| configure(config));
        let tools = RmcpTools::new(service.clone());
        Self {
            has_sessions: config.legacy_session_mode,
            has_own_handler: options.own_handler.is_some(),
            transport: match options.own_handler {
                Some(make) => make(tools, config),
                None => transport(move || tools.clone(), config),
            },
            service,
        }
    }

    pub(super) async fn serve_session(&self, method: Method, caller: Caller) -> Response {
        // Resuming replays results, which a session's id alone must not give to a stranger.
        if self.service.is_guest(&caller) && caller.headers.contains_key("last-event-id") {
            return self.service.challenger.sign_in().into_response();
        }
        (self.transport)(request(method, &caller, Body::empty())).await
    }

    pub(super) async fn post(&self, caller: Caller, body: Bytes, accepts: Accepts) -> Response {
        let text = match text_within(&body, self.service.limits.json_depth) {
            Ok(text) if text.starts_with('[') => {
                return Fault::bad_request(
                    INVALID_REQUEST,
                    "This server takes no batches; send each message by itself",
                )
                .into_response();
            }
            Ok(text) => text,
            Err(fault) => return fault.into_response(),
        };
        let message = match Message::parse(text) {
            Ok(message) => message,
            Err(malformed) => {
                return json_response(
                    malformed.fault.status,
                    malformed.fault.to_json(malformed.id),
                );
            }
        };
        let our_tool = message
            .as_ref()
            .filter(|message| message.method == "tools/call")
            .and_then(|message| message.string_param("name"));
        let our_tool = our_tool.filter(|name| self.service.offers(name));
        // The application's own tools, prompts and resources have no guard but the gate.
        if self.has_own_handler
            && self.service.is_guest(&caller)
            && our_tool.is_none()
            && !message.as_ref().is_some_and(is_discovery)
        {
            return self.service.challenger.sign_in().into_response();
        }

        let mut request = request(
            Method::POST,
            &caller,
            body.slice_ref(text.as_bytes()).into(),
        );
        request.headers_mut().insert(
            ACCEPT,
            HeaderValue::from_static("application/json, text/event-stream"),
        );
        let (verdict, challenge) = oneshot::channel();
        request.extensions_mut().insert(Arc::new(Admitted {
            caller,
            arguments: message
                .as_ref()
                .and_then(|message| message.param("arguments"))
                .map(str::to_owned),
            takes_progress: accepts.events,
            verdict: Mutex::new(Some(verdict)),
        }));
        let response = (self.transport)(request).await;

        // In a session the response begins before the call does, so its head is held back.
        if our_tool.is_some()
            && response.status() == StatusCode::OK
            && let Ok(Ok(challenge)) =
                tokio::time::timeout_at(deadline_after(self.service.limits.call_time), challenge)
                    .await
        {
            return challenge.into_response();
        }
        let is_json = response
            .headers()
            .get(CONTENT_TYPE)
            .is_some_and(|media| media == "application/json");
        if accepts.json || !is_json || response.status() != StatusCode::OK {
            return response;
        }
        // The SDK holds this body whole already.
        let json = axum::body::to_bytes(response.into_body(), usize::MAX)
            .await
            .unwrap_or_default();
        sse::response(stream::iter([json.into()]))
    }
}

fn request(method: Method, caller: &Caller, body: Body) -> Request {
    let mut request = Request::new(body);
    *request.method_mut() = method;
    *request.headers_mut() = caller.headers.clone();
    *request.extensions_mut() = caller.extensions.clone();
    request
        .headers_mut()
        .entry(HOST)
        .or_insert(HeaderValue::from_static("localhost"));
    request
}

fn is_discovery(message: &Message<'_>) -> bool {
    matches!(
        &*message.method,
        "initialize"
            | "notifications/initialized"
            | "notifications/cancelled"
            | "ping"
            | "server/discover"
            | "tools/list"
            | "prompts/list"
            | "resources/list"
            | "resources/templates/list"
    )
}
