use std::time::Duration;

use axum::extract::{Path, RawQuery};
use serde_json::{Value, json};
use throughline::{
    Anonymous, Limits, Mcp, Router, Tool, Visibility,
    routing::{delete, get},
    tool,
};

use crate::support::{Admin, Logs, Pair, User, on_every_pair};

on_every_pair!(
    each_caller_gets_its_tools_if_they_fit,
    the_read_tool_refuses_a_write,
    hits_and_suggestions_ignore_hidden_tools,
);

/// Three tools for everyone, and `vaults` more that only an administrator may see.
fn shop(vaults: usize) -> Mcp {
    let list = tool!(
        "list_orders",
        "Lists orders.",
        |RawQuery(query): RawQuery| async move { axum::Json(json!({ "query": query, "total": 0 })) }
    );
    let cancel = tool!(
        "cancel_order",
        "Cancels an order.\n\nIt cannot be undone.",
        |_: User, Path(id): Path<u32>| async move { format!("cancelled {id}") },
        keywords("refund")
    );
    let api = Router::new()
        .route("/api/v1/orders", get(list))
        .route("/api/v1/orders/{id}", delete(cancel))
        .route(
            "/status",
            get(tool!(
                "status",
                "Says whether the shop is open.",
                || async {},
                always_list
            )),
        );
    let api = (0..vaults).fold(api, |api, number| {
        let vault = tool!(
            "vault",
            "Lists the secret orders that one vault holds.",
            |_: Admin| async {}
        );
        api.route(&format!("/vaults/{number}"), get(vault))
    });
    Mcp::new(api.mcp_gate::<User>())
        .naming(|tool| match tool.route().strip_prefix("/vaults/") {
            Some(number) => format!("list_vault_orders_{number}"),
            None => tool.name().to_owned(),
        })
        .visibility(Visibility::Authorized)
        .anonymous(Anonymous::Discovery)
}

async fn each_caller_gets_its_tools_if_they_fit(pair: Pair) {
    let server = pair.serve(shop(200).compact()).await;
    let alice = server.as_user("alice");
    assert_eq!(
        alice.tool_names().await,
        ["cancel_order", "list_orders", "status"]
    );
    let narrowed = alice
        .call("list_orders", json!({ "_fields": ["query"] }))
        .await;
    assert_eq!(narrowed.structured(), json!({ "query": null }));

    let list = server.as_user("root").modern("tools/list", json!({})).await;
    assert_eq!(
        list.tool_names(),
        [
            "call_read_tool",
            "call_write_tool",
            "describe_tool",
            "search_tools",
            "status"
        ]
    );
    let tools = &list.result()["tools"];
    let is_read_only = |index: usize| &tools[index]["annotations"]["readOnlyHint"];
    assert_eq!(
        (is_read_only(0), is_read_only(1)),
        (&json!(true), &json!(false))
    );
    let coverage = "Its 203 tools are in these groups: vaults (200), orders (2), status (1).";
    assert!(
        tools[3]["description"]
            .as_str()
            .unwrap()
            .ends_with(coverage)
    );
    assert_eq!(
        server
            .as_user("root")
            .call("status", json!({}))
            .await
            .text(),
        "HTTP 200 OK"
    );
}

async fn the_read_tool_refuses_a_write(pair: Pair) {
    let server = pair.serve(shop(200).compact()).await;
    let (root, cancel) = (
        server.as_user("root"),
        json!({ "name": "cancel_order", "arguments": { "id": 7 } }),
    );
    let refusal = root
        .call("call_read_tool", cancel.clone())
        .await
        .error_text();
    assert_eq!(
        refusal,
        "cancel_order is not read-only; use call_write_tool. Nothing was sent."
    );
    assert_eq!(
        root.call("call_write_tool", cancel.clone()).await.text(),
        "cancelled 7"
    );
    assert_eq!(
        server.client().call("call_write_tool", cancel).await.status,
        401
    );

    let list = json!({ "name": "list_orders", "arguments": { "_fields": ["query"] } });
    assert_eq!(
        root.call("call_read_tool", list).await.structured(),
        json!({ "query": null })
    );
}

async fn hits_and_suggestions_ignore_hidden_tools(pair: Pair) {
    let mut answers = Vec::new();
    for vaults in [0, 50] {
        let server = pair.serve(shop(vaults).compact().search_mode()).await;
        let alice = server.as_user("alice");
        let mut seen = vec![alice.modern("tools/list", json!({})).await.result()];
        for query in ["list the orders", "refund", "vault", ""] {
            seen.push(
                alice
                    .call("search_tools", json!({ "query": query }))
                    .await
                    .structured(),
            );
        }
        for stand_in in ["describe_tool", "call_read_tool"] {
            let misspelt = alice
                .call(stand_in, json!({ "name": "list_vault_orders" }))
                .await;
            seen.push(misspelt.error_text().into());
        }
        let hidden = alice
            .call("describe_tool", json!({ "name": "list_vault_orders_1" }))
            .await;
        seen.push(hidden.error_text().into());
        answers.push(seen);
    }
    assert_eq!(answers[0], answers[1]);

    let hit = json!({ "name": "cancel_order", "summary": "Cancels an order.", "readOnly": false, "required": ["id"], "idsFrom": { "id": "list_orders" } });
    assert_eq!(answers[0][2]["tools"][0], hit);
    assert_eq!(
        answers[0][3],
        json!({ "tools": [], "groups": "orders (2), status (1)" })
    );
    assert_eq!(answers[0][4]["groups"], "orders (2), status (1)");
    assert!(
        answers[0][5]
            .as_str()
            .unwrap()
            .contains("The nearest are list_orders")
    );
}

#[tokio::test]
async fn a_group_can_be_browsed() {
    let app = shop(3).compact().build().unwrap();
    let (client, browse) = (app.test_client(), json!({ "query": "", "group": "Orders" }));
    let found = client.call("search_tools", browse).await.unwrap();
    let names = found.structured().unwrap()["tools"]
        .as_array()
        .unwrap()
        .iter();
    assert_eq!(
        names.map(|hit| &hit["name"]).collect::<Vec<&Value>>(),
        ["list_orders"]
    );
}

#[test]
fn a_list_that_is_large_without_the_switch_logs_its_name() {
    for (mcp, is_logged) in [
        (shop(600), true),
        (shop(600).compact(), false),
        (shop(20), false),
    ] {
        let logs = Logs::capture();
        let app = mcp.build().unwrap();
        assert_eq!(logs.text().contains("Mcp::compact"), is_logged);
        let mut warnings = app.catalogue().warnings();
        assert!(warnings.all(|warning| !warning.contains("Mcp::compact")));
    }
}

#[test]
fn what_cannot_fit_stops_the_build() {
    let error = |mcp: Mcp| mcp.compact().build().unwrap_err().to_string();
    let tiny = Limits::default().compact_tool_bytes(100);
    assert!(error(shop(0).limits(tiny)).contains("`compact_tool_bytes` is too low"));

    let pinned = (0..200).fold(Router::new(), |api, number| {
        api.route(
            &format!("/{number}"),
            get(tool!("pinned", "Is listed.", || async {}, always_list)),
        )
    });
    let pinned = Mcp::new(pinned).naming(|tool| format!("t{}", &tool.route()[1..]));
    assert!(error(pinned.allow_anonymous()).contains("`always_list`"));

    let taken = Router::new().route(
        "/",
        get(tool!("search_tools", "Finds hammers.", || async {})),
    );
    assert!(
        error(Mcp::new(taken).allow_anonymous()).contains("two tools are named `search_tools`")
    );
}

#[tokio::test(start_paused = true)]
async fn a_search_that_runs_out_of_time_finds_its_likely_hits_and_no_unjudged_tool() {
    let slowly = |tool: Tool, _| async move {
        tokio::time::sleep(Duration::from_secs(1)).await;
        !tool.route().starts_with("/vaults")
    };
    let app = shop(200)
        .visible_when(slowly)
        .search_mode()
        .build()
        .unwrap();
    for (query, expected) in [("status", json!(["status"])), ("vault", json!([]))] {
        let found = app
            .test_client()
            .call("search_tools", json!({ "query": query }))
            .await
            .unwrap();
        let hits = found.structured().unwrap()["tools"]
            .as_array()
            .unwrap()
            .iter();
        assert_eq!(
            hits.map(|hit| hit["name"].clone()).collect::<Value>(),
            expected
        );
    }
}
