//! An anonymous server that keeps every request which a call sends to the application.

use std::{
    fmt::Display,
    sync::{Arc, Mutex},
};

use axum::{
    body::{Body, to_bytes},
    extract::Request,
    http::HeaderMap,
    middleware::{Next, from_fn},
    response::Response,
};
use serde_json::{Value, json};
use throughline::{App, Mcp, Router};
use tower::ServiceExt;

pub(super) struct Server {
    pub(super) app: App,
    sent: Arc<Mutex<Vec<Sent>>>,
}

/// A request as the application received it.
#[derive(Debug)]
pub(super) struct Sent {
    /// Such as `GET /notes?page=2`.
    pub(super) line: String,
    pub(super) headers: HeaderMap,
    pub(super) body: String,
}

impl Sent {
    pub(super) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

impl Server {
    pub(super) fn new(router: Router) -> Self {
        Self::with(router, |mcp| mcp)
    }

    pub(super) fn with(router: Router, configure: impl FnOnce(Mcp) -> Mcp) -> Self {
        let sent = Arc::new(Mutex::new(Vec::new()));
        let log = sent.clone();
        let record = from_fn(move |request: Request, next: Next| {
            let log = log.clone();
            async move {
                let (parts, body) = request.into_parts();
                let body = to_bytes(body, usize::MAX).await.unwrap();
                log.lock().unwrap().push(Sent {
                    line: format!("{} {}", parts.method, parts.uri),
                    headers: parts.headers.clone(),
                    body: String::from_utf8_lossy(&body).into_owned(),
                });
                next.run(Request::from_parts(parts, body.into())).await
            }
        });
        let mcp = Mcp::new(router.layer_calls_only(record)).allow_anonymous();
        let app = configure(mcp).build().unwrap();
        Self { app, sent }
    }

    pub(super) fn names(&self) -> Vec<&str> {
        let tools = self.app.catalogue().tools();
        tools.iter().map(|tool| tool.name()).collect()
    }

    #[track_caller]
    pub(super) fn tool(&self, name: &str) -> Value {
        let tool = self.app.catalogue().tool(name);
        tool.unwrap_or_else(|| panic!("no `{name}` in {:?}", self.names()))
            .to_json()
    }

    #[track_caller]
    pub(super) fn schema(&self, name: &str) -> Value {
        self.tool(name)["inputSchema"].take()
    }

    /// A tool's arguments, sorted, with `?` after the optional ones.
    #[track_caller]
    pub(super) fn arguments(&self, name: &str) -> String {
        fields(&self.schema(name))
    }

    pub(super) fn warnings(&self, name: &str) -> String {
        let warnings = self.app.catalogue().warnings();
        let own = warnings.filter(|warning| warning.contains(&format!(": `{name}`: ")));
        own.collect::<Vec<_>>().join("\n")
    }

    /// Posts a `tools/call` whose `params` are this JSON text.
    pub(super) async fn post(&self, params: impl Display) -> Response {
        let message =
            format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#);
        let request = Request::post("/mcp")
            .header("host", "localhost")
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", "2025-11-25")
            .body(Body::from(message));
        self.app.clone().oneshot(request.unwrap()).await.unwrap()
    }

    async fn answer(&self, name: &str, arguments: impl Display) -> Value {
        self.sent.lock().unwrap().clear();
        let params = format!(r#"{{"name":"{name}","arguments":{arguments}}}"#);
        let body = self.post(params).await.into_body();
        serde_json::from_slice(&to_bytes(body, usize::MAX).await.unwrap()).unwrap()
    }

    /// The result of a call. `arguments` is a JSON value or its text.
    pub(super) async fn call(&self, name: &str, arguments: impl Display) -> Value {
        let mut answer = self.answer(name, arguments).await;
        assert!(answer["result"].is_object(), "{answer}");
        answer["result"].take()
    }

    /// The first text of a call that succeeds.
    pub(super) async fn text(&self, name: &str, arguments: impl Display) -> String {
        let result = self.call(name, arguments).await;
        assert_ne!(result["isError"], true, "{result}");
        text_of(&result).to_owned()
    }

    /// The one request of a call that succeeds.
    pub(super) async fn sent(&self, name: &str, arguments: impl Display) -> Sent {
        self.text(name, arguments).await;
        let mut sent = self.sent.lock().unwrap();
        assert_eq!(sent.len(), 1, "{sent:?}");
        sent.remove(0)
    }

    /// The text of a tool error for which nothing was sent.
    pub(super) async fn refused(&self, name: &str, arguments: impl Display) -> String {
        let result = self.call(name, &arguments).await;
        let sent = self.sent.lock().unwrap();
        assert!(sent.is_empty(), "{arguments} sent {sent:?}");
        assert_eq!(result["isError"], true, "{result}");
        text_of(&result).to_owned()
    }

    /// The message of an invalid-params error, for which nothing was sent.
    pub(super) async fn invalid(&self, name: &str, arguments: impl Display) -> String {
        let answer = self.answer(name, arguments).await;
        assert!(self.sent.lock().unwrap().is_empty());
        assert_eq!(answer["error"]["code"], json!(-32602), "{answer}");
        answer["error"]["message"].as_str().unwrap().to_owned()
    }
}

pub(super) fn text_of(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}

/// An object schema's properties, sorted, with `?` after the optional ones.
pub(super) fn fields(schema: &Value) -> String {
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    let mut names: Vec<_> = schema["properties"].as_object().unwrap().keys().collect();
    names.sort();
    let marked = names.into_iter().map(|name| {
        let is_required = required.contains(&json!(name));
        format!("{name}{}", if is_required { "" } else { "?" })
    });
    marked.collect::<Vec<_>>().join(" ")
}

/// Why the router cannot be served.
#[track_caller]
pub(super) fn build_error(router: Router) -> String {
    let built = Mcp::new(router).allow_anonymous().build();
    built.map(drop).unwrap_err().to_string()
}

#[track_caller]
pub(super) fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in: {text}");
    }
}

/// A `GET` route for the tool `answer`, whose handler always gives this response.
macro_rules! answering {
    ($response:expr $(, $($options:tt)*)?) => {{
        let handler = throughline::tool!("answer", "D.", move || async move { $response } $(, $($options)*)?);
        throughline::Router::new().route("/", throughline::routing::get(handler))
    }};
}

/// The result of calling such a tool.
macro_rules! result_of {
    ($($all:tt)*) => {
        $crate::tools::fixture::Server::new($crate::tools::fixture::answering!($($all)*)).call("answer", "{}").await
    };
}

pub(super) use {answering, result_of};

pub(super) fn labelled(media_type: &'static str, body: impl Into<Body>) -> Response {
    let response = Response::builder().header("content-type", media_type);
    response.body(body.into()).unwrap()
}
