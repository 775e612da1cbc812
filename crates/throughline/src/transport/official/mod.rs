//! The official SDK's Streamable HTTP service, behind the same gate and limits as the built-in layer.

mod questions;
mod screen;

use std::sync::{Arc, Mutex};

use axum::{
    body::Body,
    extract::Request,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::{
    Stream, StreamExt,
    future::{BoxFuture, ready},
    stream,
};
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
use tokio::{
    sync::mpsc,
    time::{Instant, timeout_at},
};

use super::{
    builtin,
    layer::{LayerOptions, OtherLayer},
    listen,
    respond::{self, Accepts},
};
use crate::{
    access::Caller,
    lasting::Lasting,
    limits::deadline_after,
    protocol::official::{Admitted, RmcpTools},
    server::{Code, Context, Fault, Server},
};

type Transport = Box<dyn Fn(Request) -> BoxFuture<'static, Response> + Send + Sync>;
type Configure = Box<dyn FnOnce(StreamableHttpServerConfig) -> StreamableHttpServerConfig + Send>;
type MakeTransport =
    Box<dyn FnOnce(RmcpTools, Sessions, StreamableHttpServerConfig) -> Transport + Send>;
type Sessions = Arc<LocalSessionManager>;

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
        self.own_handler = Some(Box::new(|tools, sessions, config| {
            transport(move || make(tools.clone()), sessions, config)
        }));
    }
}

fn transport<H: ServerHandler>(
    make: impl Fn() -> H + Send + Sync + 'static,
    sessions: Sessions,
    config: StreamableHttpServerConfig,
) -> Transport {
    let service = Arc::new(StreamableHttpService::new(
        move || Ok(make()),
        sessions,
        config,
    ));
    Box::new(move |request| {
        let service = service.clone();
        Box::pin(async move { service.handle(request).await.map(Body::new) })
    })
}

struct Official {
    server: Arc<Server>,
    transport: Transport,
    sessions: Sessions,
    has_sessions: bool,
    has_own_handler: bool,
}

impl LayerOptions for OfficialOptions {
    fn build(self: Box<Self>, server: Arc<Server>, lasting: &mut Lasting) -> Box<dyn OtherLayer> {
        Box::new(Official::new(
            *self,
            server,
            lasting.keep((), Sessions::default),
        ))
    }
}

impl OtherLayer for Official {
    fn has_sessions(&self) -> bool {
        self.has_sessions
    }

    fn serve_session(&self, method: Method, context: Context) -> BoxFuture<'_, Response> {
        Box::pin(self.pass_session_on(method, context))
    }

    fn post<'a>(
        &'a self,
        body: &'a Bytes,
        text: &'a str,
        context: Context,
        accepts: Accepts,
    ) -> BoxFuture<'a, Result<Response, Response>> {
        Box::pin(self.pass_on(body, text, context, accepts))
    }
}

impl Official {
    fn new(options: OfficialOptions, server: Arc<Server>, sessions: Sessions) -> Self {
        // `Host` and `Origin` were checked already, by the same rules as for the built-in layer.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .disable_allowed_hosts()
            .with_max_request_body_bytes(server.limits.request_bytes);
        let config = options
            .configure
            .into_iter()
            .fold(config, |config, configure| configure(config));
        let tools = RmcpTools::new(server.clone(), options.own_handler.is_some());
        Self {
            has_sessions: config.legacy_session_mode,
            has_own_handler: options.own_handler.is_some(),
            transport: match options.own_handler {
                Some(make) => make(tools, sessions.clone(), config),
                None => transport(move || tools.clone(), sessions.clone(), config),
            },
            sessions,
            server,
        }
    }

    async fn pass_session_on(&self, method: Method, context: Context) -> Response {
        let caller = &*context.caller;
        // A resumed stream would repeat its results to anyone who has the session's id.
        if caller.visitor.headers.contains_key("last-event-id") {
            let advice = "This server does not resume streams; send the request again";
            return Fault::bad_request(Code::InvalidRequest, advice).into_response();
        }
        let is_listening = listen::is_asked_for(&self.server, &method, &context);
        let response = (self.transport)(request(method, caller, Body::empty())).await;
        if !is_listening || !is_event_stream(&response) {
            return response;
        }
        match listen::events(&self.server, context).await {
            Ok(changes) => response.map(|body| merged(body, changes)),
            Err(fault) => fault.into_response(),
        }
    }

    async fn pass_on(
        &self,
        body: &Bytes,
        text: &str,
        mut context: Context,
        accepts: Accepts,
    ) -> Result<Response, Response> {
        let screened = self.screen(text, &context).await?;
        // The SDK would serve a subscription only to what the capabilities name, and out of our limits' reach.
        if screened.is_subscription {
            return Ok(builtin::post(&self.server, text, context, accepts).await);
        }
        context.client.takes_notifications &= screened.wants_progress;

        let message = body.slice_ref(text.as_bytes());
        let mut request = request(Method::POST, &context.caller, message.into());
        // The SDK requires clients to accept both JSON and events. `in_accepted_form` converts later.
        let both = const { HeaderValue::from_static("application/json, text/event-stream") };
        request.headers_mut().insert(ACCEPT, both);
        let (line, mut requests) = mpsc::channel(1);
        let admitted = Arc::new(Admitted {
            server: self.server.clone(),
            context,
            line,
            is_in_session: self.has_sessions,
            arguments: screened.arguments,
            challenge: Mutex::default(),
        });
        request.extensions_mut().insert(admitted.clone());
        let responding = (self.transport)(request);
        let call_time = self.server.limits.call_time;
        let mut responding = Box::pin(async move {
            let mut response = responding.await;
            if screened.runs_a_plan && !is_json(&response) {
                wait_for_first_message(response.body_mut(), deadline_after(call_time)).await;
            }
            response
        });
        let response = tokio::select! {
            biased;
            response = &mut responding => response,
            Some(first) = requests.recv() => return Ok(questions::beside(responding, Some(first), requests)),
        };
        Ok(match admitted.replace_challenge(None) {
            Some(challenge) => {
                let mut response = response;
                challenge.write_to(&mut response);
                response
            }
            // A call that has reported progress may still ask a question.
            None if screened.runs_a_plan && screened.is_legacy && is_event_stream(&response) => {
                let (head, body) = response.into_parts();
                let stream = Response::new(body);
                Response::from_parts(
                    head,
                    questions::beside(ready(stream), None, requests).into_body(),
                )
            }
            None => in_accepted_form(response, accepts).await,
        })
    }
}

/// The events of a session's own stream and ours, until either ends.
fn merged(session: Body, ours: impl Stream<Item = Bytes> + Send + 'static) -> Body {
    let session = session.into_data_stream().map(Some);
    let ours = ours.map(|event| Some(Ok(event)));
    let both = stream::select(
        session.chain(stream::iter([None])),
        ours.chain(stream::iter([None])),
    );
    Body::from_stream(both.scan((), |(), event| ready(event)))
}

fn is_event_stream(response: &Response) -> bool {
    let media_type = response.headers().get(CONTENT_TYPE);
    media_type.is_some_and(|media_type| media_type == "text/event-stream")
}

fn is_json(response: &Response) -> bool {
    let media_type = response.headers().get(CONTENT_TYPE);
    media_type.is_some_and(|media_type| media_type == "application/json")
}

async fn in_accepted_form(response: Response, accepts: Accepts) -> Response {
    if accepts.json || !is_json(&response) || response.status() != StatusCode::OK {
        return response;
    }
    // The SDK already holds this body whole, so reading it needs no limit.
    let json = axum::body::to_bytes(response.into_body(), usize::MAX).await;
    respond::events(stream::iter([json.unwrap_or_default().into()]))
}

/// In a session the SDK begins the event stream before the call runs. Holding the stream back until
/// its first message leaves time to send a challenge instead.
async fn wait_for_first_message(body: &mut Body, deadline: Instant) {
    let mut rest = std::mem::take(body).into_data_stream().fuse();
    let mut read = Vec::new();
    // Read past the SDK's priming and keep-alive events, which hold no JSON.
    while let Ok(Some(chunk)) = timeout_at(deadline, rest.next()).await {
        let is_message = chunk.as_ref().is_ok_and(|chunk| chunk.contains(&b'{'));
        read.push(chunk);
        if is_message {
            break;
        }
    }
    *body = Body::from_stream(stream::iter(read).chain(rest));
}

fn request(method: Method, caller: &Caller, body: Body) -> Request {
    let mut request = Request::new(body);
    *request.method_mut() = method;
    *request.headers_mut() = caller.visitor.headers.clone();
    *request.extensions_mut() = caller.visitor.extensions.clone();
    request
        .headers_mut()
        .entry(HOST)
        .or_insert(HeaderValue::from_static("localhost"));
    request
}
