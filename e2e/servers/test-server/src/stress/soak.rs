//! Makes mixed calls to `test-server stress` on loopback, and checks every answer.

use std::time::Duration;

use axum::{BoxError, body::Body, extract::Request};
use futures_util::{TryStreamExt, stream};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use serde_json::{Value, json};
use tokio::time::timeout;

const AT_ONCE: usize = 32;
const PATIENCE: Duration = Duration::from_secs(120);

struct Soak {
    client: Client<HttpConnector, Body>,
    url: String,
}

impl Soak {
    /// Every other request is of the modern revision.
    async fn ask(&self, id: u64, method: &str, mut params: Value) -> Result<String, BoxError> {
        let mut request = Request::post(&self.url)
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
            .header("authorization", format!("Bearer user{}", id % 97));
        if id % 2 == 1 {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
            request = request
                .header("mcp-protocol-version", "2026-07-28")
                .header("mcp-method", method);
            if let Some(name) = params["name"].as_str() {
                request = request.header("mcp-name", name);
            }
        }
        let message = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        let response = self
            .client
            .request(request.body(message.to_string().into())?)
            .await?;
        Ok(String::from_utf8(
            axum::body::to_bytes(Body::new(response.into_body()), 1 << 20)
                .await?
                .into(),
        )?)
    }

    async fn check(&self, id: u64) -> Result<(), BoxError> {
        let call = |name: &str, arguments: Value| {
            (
                "tools/call",
                json!({ "name": name, "arguments": arguments }),
            )
        };
        let text = "ø\"\n".repeat((id % 200) as usize);
        let ((method, params), pointer, expected) = match id % 101 {
            0 => {
                // A caller that leaves.
                let answer = timeout(
                    Duration::from_millis(2),
                    self.ask(id, "tools/call", json!({ "name": "stall" })),
                )
                .await;
                return answer.map_or(Ok(()), |answer| {
                    Err(format!("a stalled call gave {answer:?}").into())
                });
            }
            1..=5 => (
                ("tools/list", json!({})),
                "/result/tools/2/name",
                json!("echo"),
            ),
            6..=10 => (
                call("fail", json!({ "status": 409 })),
                "/result/content/0/text",
                json!("HTTP 409 Conflict"),
            ),
            11..=15 => (
                call("echo", json!({ "id": "x", "text": "" })),
                "/result/isError",
                json!(true),
            ),
            16..=20 => (call("none", json!({})), "/error/code", json!(-32602)),
            21..=30 => (
                (
                    "tools/call",
                    json!({ "name": "count", "_meta": { "progressToken": id } }),
                ),
                "/result/structuredContent/streamItems",
                json!([1, 2, 3]),
            ),
            _ => (
                call("echo", json!({ "id": id, "text": text })),
                "/result/structuredContent/text",
                json!(format!("user{} {id} {text}", id % 97)),
            ),
        };
        let body = timeout(PATIENCE, self.ask(id, method, params)).await??;
        let answer: Value = serde_json::from_str(
            body.lines()
                .rev()
                .find_map(|line| line.strip_prefix("data:"))
                .unwrap_or(&body),
        )?;
        if answer["id"] == id && answer.pointer(pointer) == Some(&expected) {
            Ok(())
        } else {
            Err(format!("request {id} got a wrong answer: {body}").into())
        }
    }
}

pub(crate) async fn run(port: &str, calls: &str) -> Result<(), BoxError> {
    let soak = Soak {
        client: Client::builder(TokioExecutor::new()).build_http(),
        url: format!("http://127.0.0.1:{}/mcp", port.parse::<u16>()?),
    };
    stream::iter((0..calls.parse()?).map(Ok))
        .try_for_each_concurrent(AT_ONCE, |id| soak.check(id))
        .await
}
