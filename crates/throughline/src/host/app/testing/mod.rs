//! An MCP client for your tests, which needs no socket.
//!
//! ```
//! use serde_json::json;
//! use throughline::{Mcp, Router, mcp_tool, routing::get};
//!
//! /// Says hello.
//! #[mcp_tool(name = "greet")]
//! async fn greet() -> &'static str {
//!     "Hello"
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let app = Mcp::new(Router::new().route("/greeting", get(greet))).allow_anonymous().build()?;
//! let client = app.test_client();
//! assert_eq!(client.tool_names().await?, ["greet"]);
//! assert_eq!(client.call("greet", json!({})).await?.text(), "Hello");
//! # Ok(()) }
//! ```

mod outcomes;

use std::{fmt, net::SocketAddr, sync::Arc};

use axum::extract::{ConnectInfo, Request};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HOST},
};
use serde::Serialize;
use serde_json::{Value, json};

use outcomes::Answer;
pub use outcomes::{CallResult, Explanation, Refusal};

use super::App;
use crate::{
    access::Visitor,
    catalogue::Tool,
    json,
    protocol::mirrored,
    server::{Context, MODERN},
};

/// Calls an [`App`]'s endpoint in process, from a loopback address. The gate and every layer run.
#[derive(Clone, Debug)]
#[must_use]
pub struct TestClient {
    app: App,
    headers: HeaderMap,
    user: Option<User>,
}

/// Answers the server's requests for input.
#[derive(Clone)]
struct User(Arc<dyn Fn(&Value) -> Value + Send + Sync>);

impl fmt::Debug for User {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("User")
    }
}

/// A handler that is never satisfied must fail its test, and not hang it.
const MOST_ROUNDS: usize = 16;

impl App {
    /// An anonymous client for tests.
    pub fn test_client(&self) -> TestClient {
        TestClient {
            app: self.clone(),
            headers: HeaderMap::new(),
            user: None,
        }
    }
}

impl TestClient {
    /// Sends `Authorization: Bearer` with this token.
    ///
    /// # Panics
    ///
    /// If the token cannot be in a header.
    #[track_caller]
    pub fn bearer(self, token: impl AsRef<str>) -> Self {
        self.header(AUTHORIZATION, format!("Bearer {}", token.as_ref()))
    }

    /// Sends a header with every MCP request.
    ///
    /// # Panics
    ///
    /// If the name or the value cannot be in a header.
    #[track_caller]
    pub fn header(mut self, name: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        let name = HeaderName::try_from(name.as_ref()).expect("a valid header name");
        self.headers.insert(
            name,
            value.as_ref().try_into().expect("a valid header value"),
        );
        self
    }

    /// Answers confirmations and questions. `answer` gets each request, with its `method` and `params`,
    /// and gives the result, such as `{"action": "decline"}`. An `accept` with no `content` ticks the box
    /// of a confirmation. Without this, the client cannot be asked.
    pub fn answering(mut self, answer: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Self {
        self.user = Some(User(Arc::new(answer)));
        self
    }

    /// The tools that this caller is shown, from all pages, as `tools/list` gives them.
    ///
    /// # Errors
    ///
    /// If the endpoint refuses the request.
    pub async fn list_tools(&self) -> Result<Vec<Value>, Refusal> {
        let mut tools = Vec::new();
        let mut params = json!({});
        loop {
            let mut page = self.request("tools/list", params).await?;
            tools.extend(
                page["tools"]
                    .as_array_mut()
                    .map(std::mem::take)
                    .unwrap_or_default(),
            );
            let Some(cursor) = page.get("nextCursor") else {
                return Ok(tools);
            };
            params = json!({ "cursor": cursor });
        }
    }

    /// The names of the tools that this caller is shown.
    ///
    /// # Errors
    ///
    /// If the endpoint refuses the request.
    pub async fn tool_names(&self) -> Result<Vec<String>, Refusal> {
        Ok(self
            .list_tools()
            .await?
            .iter()
            .filter_map(|tool| tool["name"].as_str())
            .map(str::to_owned)
            .collect())
    }

    /// Why this caller is shown the tool, or is not. It makes the dry run that a listing makes.
    ///
    /// # Errors
    ///
    /// If the endpoint refuses the caller, or no tool has this name.
    pub async fn explain(&self, name: &str) -> Result<Explanation, Refusal> {
        let server = &self.app.endpoint().server;
        let context = self.admit().await?;
        let tool = find_tool(&context, name)?;
        Ok(Explanation {
            tool: name.to_owned(),
            verdict: server.lister.explain(&context.caller, tool).await,
        })
    }

    /// The request that a call would become. It is not sent, and no OAuth token is asked for.
    ///
    /// Each secret header and query value that the server adds reads `REDACTED`. Give the
    /// arguments as a `RawValue` to keep every digit of a large number.
    ///
    /// # Errors
    ///
    /// If the endpoint refuses the caller, no tool has this name, or the arguments make no request.
    pub async fn preview(
        &self,
        name: &str,
        arguments: impl Serialize,
    ) -> Result<Request<Bytes>, Refusal> {
        let server = &self.app.endpoint().server;
        let arguments = serde_json::to_string(&arguments).map_err(Refusal::invalid_params)?;
        if json::nests_deeper_than(&arguments, server.limits.json_depth) {
            let cause = "The arguments nest deeper than the limit `json_depth`.";
            return Err(Refusal::invalid_params(cause));
        }
        let context = self.admit().await?;
        let tool = find_tool(&context, name)?;
        let (plan, arguments) = (
            &tool.plan,
            server
                .with_empty_files(tool, Some(&arguments))
                .unwrap_or_default(),
        );
        let request = server
            .executor
            .preview(plan, &arguments, context.for_call());
        let (head, body) = request.map_err(Refusal::invalid_params)?.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await;
        let body = body.map_err(Refusal::invalid_params)?;
        Ok(Request::from_parts(head, body))
    }

    /// Calls a tool. If the application refuses, the result is `Ok` and has [`CallResult::is_error`].
    ///
    /// # Errors
    ///
    /// If the endpoint answers with a challenge or a JSON-RPC error, as for an unknown tool.
    pub async fn call(&self, name: &str, arguments: Value) -> Result<CallResult, Refusal> {
        let params = json!({ "name": name, "arguments": arguments });
        self.converse("tools/call", params, json!({}))
            .await
            .map(CallResult)
    }

    /// Sends any request of revision 2026-07-28, such as `resources/read`, and gives its result. Unlike
    /// [`call`](Self::call), it declares the tasks extension.
    ///
    /// # Errors
    ///
    /// If the endpoint answers with a challenge or a JSON-RPC error, or `params` is not an object.
    pub async fn request(&self, method: &str, params: Value) -> Result<Value, Refusal> {
        if !params.is_object() {
            return Err(Refusal::invalid_params("`params` must be an object"));
        }
        let capabilities = json!({ "extensions": { "io.modelcontextprotocol/tasks": {} } });
        self.converse(method, params, capabilities).await
    }

    /// Sends a request again for as long as the server asks for input.
    async fn converse(
        &self,
        method: &str,
        mut params: Value,
        mut capabilities: Value,
    ) -> Result<Value, Refusal> {
        if self.user.is_some() {
            capabilities["elicitation"] = json!({ "form": {}, "url": {} });
            capabilities["sampling"] = json!({ "tools": {} });
            capabilities["roots"] = json!({});
        }
        params["_meta"] = json!({ "io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": capabilities });
        for _ in 0..MOST_ROUNDS {
            let mut result = self.send(method, &params).await?;
            let user = self
                .user
                .as_ref()
                .filter(|_| result["resultType"] == "input_required");
            let Some(User(answer)) = user else {
                return Ok(result);
            };
            let requests = result["inputRequests"].as_object().into_iter().flatten();
            params["inputResponses"] = requests
                .map(|(key, request)| (key, ticked(request, answer(request))))
                .collect();
            params["requestState"] = result["requestState"].take();
        }
        Err(Refusal::invalid_params(format!(
            "The server still asks for input after {MOST_ROUNDS} rounds."
        )))
    }

    /// The headers that repeat parts of a request.
    fn mirrored(&self, method: &str, params: &Value) -> HeaderMap {
        let encoded = |text: &str| {
            HeaderValue::try_from(format!("=?base64?{}?=", BASE64_STANDARD.encode(text))).ok()
        };
        let name = ["name", "uri", "taskId"]
            .iter()
            .find_map(|key| params[key].as_str());
        let mut headers = HeaderMap::new();
        for (header, value) in [
            ("mcp-method", method.try_into().ok()),
            ("mcp-name", name.and_then(encoded)),
        ] {
            headers.extend(value.map(|value| (HeaderName::from_static(header), value)));
        }
        let catalogue = self.app.endpoint().server.catalogue.clone();
        let called = name.filter(|_| method == "tools/call");
        if let Some(tool) = called.and_then(|name| catalogue.tool(name)) {
            let arguments = params["arguments"].to_string();
            headers.extend(
                mirrored::values(tool, Some(&arguments))
                    .filter_map(|(header, value)| Some((header.clone(), encoded(&value?.1)?))),
            );
        }
        headers
    }

    async fn admit(&self) -> Result<Context, Refusal> {
        let (head, ()) = self.head(HeaderMap::new()).into_parts();
        let visitor = Visitor::new(head, self.app.copy_connect_info);
        match self.app.endpoint().server.admit(visitor).await {
            Ok(context) => Ok(context),
            Err(response) => Err(Answer::read(response).await.into_refusal()),
        }
    }

    fn head(&self, mirrored: HeaderMap) -> Request<()> {
        let mut request = Request::post(format!("{}/", self.app.endpoint().path))
            .header(HOST, self.app.endpoint().origins.usual_host())
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json")
            .header("mcp-protocol-version", MODERN)
            .extension(ConnectInfo(SocketAddr::from(([127, 0, 0, 1], 0))))
            .body(())
            .expect("`build` has checked the path");
        request.headers_mut().extend(mirrored);
        request.headers_mut().extend(self.headers.clone());
        request
    }

    async fn send(&self, method: &str, params: &Value) -> Result<Value, Refusal> {
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let request = self
            .head(self.mirrored(method, params))
            .map(|()| message.to_string().into());

        let Ok(response) = self.app.clone().serve(request).await;
        let mut answer = Answer::read(response).await;
        match answer.message.get_mut("result") {
            Some(result) if answer.status.is_success() => Ok(result.take()),
            _ => Err(answer.into_refusal()),
        }
    }
}

fn find_tool<'a>(context: &'a Context, name: &str) -> Result<&'a Tool, Refusal> {
    let unknown = || format!("Unknown tool: {name}. `App::catalogue` gives the names.");
    (context.catalogue.tool(name)).ok_or_else(|| Refusal::invalid_params(unknown()))
}

/// A user who simply accepts a confirmation has ticked its box.
fn ticked(request: &Value, mut answer: Value) -> Value {
    let is_confirmation = request["params"]["requestedSchema"]["required"] == json!(["confirm"]);
    if is_confirmation && answer == json!({ "action": "accept" }) {
        answer["content"] = json!({ "confirm": true });
    }
    answer
}
