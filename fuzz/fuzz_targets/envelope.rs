#![no_main]

use std::sync::LazyLock;

use axum::Json;
use libfuzzer_sys::{
    arbitrary::{Result, Unstructured},
    fuzz_target,
};
use serde_json::{Value, json};
use throughline::{App, Mcp, Router, mcp_tool, routing::post};
use throughline_fuzz::{assert_answer, text};

/// Gives its body back.
#[mcp_tool]
async fn echo(Json(body): Json<Value>) -> Json<Value> {
    Json(body)
}

static APPS: LazyLock<[App; 2]> = LazyLock::new(|| {
    let mcp = || Mcp::new(Router::new().route("/echo", post(echo))).allow_anonymous();
    [mcp().page_size(1), mcp().search_mode()].map(|mcp| mcp.build().unwrap())
});

const METHODS: [&str; 6] = [
    "tools/call",
    "tools/list",
    "initialize",
    "ping",
    "server/discover",
    "notifications/cancelled",
];
const NAMES: [&str; 4] = ["echo", "search_tools", "describe_tool", "call_write_tool"];
const VERSIONS: [&str; 4] = ["2025-03-26", "2025-11-25", "2026-07-28", "1"];
const WORDS: &str = "jsonrpc 2.0 id method params result error name arguments _meta cursor query limit body echo \
    progressToken traceparent protocolVersion requestId tools/call tools/list initialize ping 2026-07-28";

fn run(mut input: Unstructured<'_>) -> Result<()> {
    let app = input.choose(&*APPS)?;
    let (method, name, version) = (
        *input.choose(&METHODS)?,
        *input.choose(&NAMES)?,
        *input.choose(&VERSIONS)?,
    );
    let mut headers = Vec::new();
    for header in [
        ("mcp-method", method),
        ("mcp-name", name),
        ("mcp-protocol-version", version),
        ("accept", "application/json, text/event-stream"),
    ] {
        headers.extend(input.ratio(3, 4)?.then_some(header));
    }
    let arguments = match name {
        "echo" => json!({ "body": { "a": [1] } }),
        "search_tools" => json!({ "query": "body", "limit": 1 }),
        "describe_tool" => json!({ "name": "echo" }),
        _ => json!({ "name": "echo", "arguments": { "body": 1 } }),
    };
    let mut message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": {
        "name": name, "arguments": arguments, "protocolVersion": version,
    }});
    if input.arbitrary()? {
        message["params"]["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": {},
        });
    }

    let response = throughline_fuzz::post(app, &headers, text(input, &message, WORDS)?);
    assert!(!response.status().is_server_error(), "{response:?}");
    if response
        .headers()
        .get("content-type")
        .is_some_and(|kind| kind == "application/json")
    {
        assert_answer(response.body());
    }
    Ok(())
}

fuzz_target!(|bytes: &[u8]| {
    let _ = run(Unstructured::new(bytes));
});
