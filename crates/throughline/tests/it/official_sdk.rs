//! What only the official SDK's layer has: sessions, and a handler of the application's own.

use http::Method;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
        PaginatedRequestParams, ServerConfig, Tool,
    },
    service::RequestContext,
};
use serde_json::json;
use throughline::{Anonymous, Limits, Mcp, RmcpTools, Router, Visibility, routing::get, tool};

use crate::support::{User, serve};

fn api() -> Mcp {
    let api = Router::new()
        .route(
            "/me",
            get(tool!("me", "For users.", |User(name): User| async { name })),
        )
        .route(
            "/open",
            get(tool!("open", "For anyone.", || async { "open" })),
        )
        .mcp_gate::<User>();
    Mcp::new(api)
        .anonymous(Anonymous::Tools)
        .visibility(Visibility::Authorized)
}

#[tokio::test]
async fn each_request_of_a_session_is_authorized_by_its_own_credentials() {
    let server = serve(api().rmcp_config(|config| config.with_legacy_session_mode(true))).await;
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    let welcome = server.as_user("root").legacy("initialize", hello).await;
    let anonymous = server
        .client()
        .header("mcp-session-id", welcome.header("mcp-session-id").unwrap());
    let as_user = |name| anonymous.header("authorization", &format!("Bearer {name}"));
    as_user("root")
        .post(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))
        .await;
    let me = json!({ "name": "me" });

    for name in ["root", "alice"] {
        assert_eq!(
            as_user(name).legacy("tools/call", me.clone()).await.text(),
            name
        );
    }
    assert_eq!(
        anonymous.legacy("tools/list", json!({})).await.tool_names(),
        ["open"]
    );
    for refusal in [
        as_user("wrong").legacy("tools/call", me.clone()).await,
        anonymous.legacy("tools/call", me.clone()).await,
    ] {
        assert_eq!(
            (refusal.status.as_u16(), refusal.header("www-authenticate")),
            (401, Some("Bearer"))
        );
    }

    let resumed = as_user("alice")
        .header("last-event-id", "0/0")
        .send(Method::GET, ())
        .await;
    assert_eq!(resumed.fault(), (400, -32600));

    assert!(
        as_user("root")
            .send(Method::DELETE, ())
            .await
            .status
            .is_success()
    );
    assert_eq!(as_user("root").legacy("tools/call", me).await.status, 404);
}

#[tokio::test]
async fn sessions_are_capped() {
    let mcp = api().limits(Limits::default().sessions(2));
    let server = serve(mcp.rmcp_config(|config| config.with_legacy_session_mode(true))).await;
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });

    for status in [200, 200, 503] {
        assert_eq!(
            server
                .client()
                .legacy("initialize", hello.clone())
                .await
                .status,
            status
        );
    }
}

#[tokio::test]
async fn a_request_of_very_many_values_is_refused_before_it_is_parsed() {
    let server = serve(api().rmcp()).await;

    assert_eq!(
        server
            .client()
            .call("open", json!({ "a": vec![0; 40_000] }))
            .await
            .fault(),
        (413, -32600)
    );
    assert!(
        server
            .client()
            .call("open", json!({ "a": "\",[".repeat(40_000) }))
            .await
            .error_text()
            .contains("`a`")
    );
}

#[tokio::test]
async fn a_batch_is_refused_with_advice() {
    let refusal = serve(api().rmcp())
        .await
        .client()
        .post(json!([{ "jsonrpc": "2.0", "id": 1, "method": "ping" }]))
        .await;
    assert_eq!(refusal.fault(), (400, -32600));
    assert!(refusal.body.contains("by itself"));
}

#[tokio::test]
async fn the_test_client_reads_any_form_of_answer() {
    let app = api()
        .rmcp_config(|config| {
            config
                .with_json_response(false)
                .with_legacy_session_mode(true)
        })
        .build()
        .unwrap();
    assert_eq!(
        app.test_client()
            .bearer("alice")
            .call("me", json!({}))
            .await
            .unwrap()
            .text(),
        "alice"
    );
}

struct WithDice(RmcpTools);

impl ServerHandler for WithDice {
    fn get_info(&self) -> ServerConfig {
        self.0.get_info()
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut listing = self.0.list_tools(request, context).await?;
        listing.tools.push(Tool::new(
            "roll",
            "Rolls a die.",
            serde_json::Map::from_iter([("type".into(), "object".into())]),
        ));
        Ok(listing)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if request.name == "roll" {
            return Ok(CallToolResult::success(vec![ContentBlock::text("4")]).into());
        }
        self.0.call_tool(request, context).await
    }
}

#[tokio::test]
async fn hand_written_tools_are_served_beside_published_ones_behind_the_gate() {
    let server = serve(api().rmcp_handler(WithDice)).await;
    let alice = server.as_user("alice");

    assert_eq!(alice.tool_names().await, ["me", "open", "roll"]);
    assert_eq!(alice.call("roll", json!({})).await.text(), "4");
    assert_eq!(alice.call("me", json!({})).await.text(), "alice");

    assert_eq!(server.client().call("open", json!({})).await.text(), "open");
    assert_eq!(server.client().call("roll", json!({})).await.status, 401);
    assert_eq!(
        server
            .client()
            .modern("resources/read", json!({ "uri": "file:///x" }))
            .await
            .status,
        401
    );
}
