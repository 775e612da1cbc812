use axum::extract::Path;
use serde_json::{Value, json};
use throughline::{Anonymous, Mcp, Router, Visibility, routing::get, tool};

use crate::support::{Admin, Client, Pair, User, on_every_pair};

on_every_pair!(
    pages_hold_what_the_caller_may_see,
    search_mode_offers_four_tools,
    search_ranks_and_respects_visibility,
    a_found_tool_is_described_and_called,
);

fn billing() -> Mcp {
    let api = Router::new()
        .route(
            "/invoices",
            get(tool!(
                "list_invoices",
                "Lists the invoices of a customer.",
                || async {}
            )),
        )
        .route(
            "/invoices/{id}",
            get(tool!(
                "close_invoice",
                "Closes an invoice.\n\nIt cannot be undone.",
                |_: User, Path(id): Path<u32>| async move { format!("closed {id}") }
            )),
        )
        .route(
            "/invoices/purge",
            get(tool!(
                "erase_invoices",
                "Erases every closed invoice.",
                |_: Admin| async {}
            )),
        )
        .route(
            "/customers",
            get(tool!("list_customers", "Lists customers.", || async {})),
        )
        .route(
            "/currencies",
            get(tool!(
                "getCurrencies",
                "Tells what can be paid in.",
                || async {}
            )),
        )
        .mcp_gate::<User>();
    Mcp::new(api)
        .visibility(Visibility::Authorized)
        .anonymous(Anonymous::Discovery)
}

async fn pages_hold_what_the_caller_may_see(pair: Pair) {
    let server = pair.serve(billing().page_size(2)).await;
    let page = async |cursor: Value| {
        server
            .as_user("alice")
            .modern("tools/list", json!({ "cursor": cursor }))
            .await
    };

    let first = page(Value::Null).await;
    let second = page(first.result()["nextCursor"].clone()).await;
    assert_eq!(first.tool_names(), ["close_invoice", "getCurrencies"]);
    assert_eq!(second.tool_names(), ["list_customers", "list_invoices"]);
    assert_eq!(second.result().get("nextCursor"), None);
    assert_eq!(page("made up".into()).await.fault(), (200, -32602));
}

async fn search_mode_offers_four_tools(pair: Pair) {
    let server = pair.serve(billing().search_mode()).await;

    assert_eq!(
        server.as_user("root").tool_names().await,
        [
            "call_read_tool",
            "call_write_tool",
            "describe_tool",
            "search_tools"
        ]
    );
    let root = server.as_user("root");
    let by_own_name = root.call("close_invoice", json!({ "id": 7 })).await;
    assert_eq!(by_own_name.text(), "closed 7");
    let gone = root
        .call("call_tool", json!({ "name": "list_invoices" }))
        .await;
    assert_eq!(gone.fault(), (200, -32602));

    let from_n8n = json!({ "query": "close", "toolCallId": "1", "action": "sendMessage" });
    assert_eq!(found(root.clone(), from_n8n).await[0], "close_invoice");
    for (stand_in, arguments, named) in [
        ("search_tools", json!({}), "`query`"),
        ("search_tools", json!({ "query": "a", "sort": 1 }), "`sort`"),
        (
            "describe_tool",
            json!({ "name": "close_invoice", "all": true }),
            "`all`",
        ),
        (
            "call_write_tool",
            json!({ "name": "close_invoice", "id": 7 }),
            "`id`",
        ),
    ] {
        let refusal = root.call(stand_in, arguments).await.error_text();
        assert!(refusal.contains(named), "{refusal}");
    }
}

async fn found(client: Client, arguments: Value) -> Vec<String> {
    let tools = client.call("search_tools", arguments).await.structured()["tools"].take();
    tools
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].as_str().unwrap().to_owned())
        .collect()
}

async fn search_ranks_and_respects_visibility(pair: Pair) {
    let server = pair.serve(billing().search_mode()).await;

    assert_eq!(
        found(
            server.as_user("root"),
            json!({ "query": "erase an invoice", "limit": "1" })
        )
        .await,
        ["erase_invoices"]
    );
    assert_eq!(
        found(
            server.as_user("alice"),
            json!({ "query": "Close invoices" })
        )
        .await,
        ["close_invoice", "list_invoices"]
    );
    assert_eq!(
        found(server.client(), json!({ "query": "close invoices" })).await,
        ["list_invoices"]
    );
    assert_eq!(
        found(server.client(), json!({ "query": "currency" })).await,
        ["getCurrencies"]
    );
    assert_eq!(
        found(server.client(), json!({ "query": "weather" })).await,
        [""; 0]
    );
    assert_eq!(
        found(server.client(), json!({ "query": "" })).await.len(),
        3
    );
}

async fn a_found_tool_is_described_and_called(pair: Pair) {
    let server = pair.serve(billing().search_mode()).await;
    let alice = server.as_user("alice");

    let description = alice
        .call("describe_tool", json!({ "name": "close_invoice" }))
        .await
        .structured();
    assert_eq!(description["inputSchema"]["required"], json!(["id"]));
    assert!(
        alice
            .call("describe_tool", json!({ "name": "erase_invoices" }))
            .await
            .error_text()
            .starts_with("Unknown tool")
    );

    for arguments in [json!({ "id": 7 }), json!(r#"{"id": 7}"#)] {
        assert_eq!(
            alice
                .call(
                    "call_write_tool",
                    json!({ "name": "close_invoice", "arguments": arguments })
                )
                .await
                .text(),
            "closed 7"
        );
    }
    assert!(
        alice
            .call("call_write_tool", json!({ "name": "close_invoice" }))
            .await
            .error_text()
            .contains("`id`")
    );
    assert!(
        alice
            .call("call_write_tool", json!({ "name": "erase_invoices" }))
            .await
            .error_text()
            .starts_with("HTTP 403")
    );
    assert_eq!(
        server
            .client()
            .call("call_write_tool", json!({ "name": "list_invoices" }))
            .await
            .status,
        401
    );
}
