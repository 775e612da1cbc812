//! What a model is told about a compact server before it has called anything, and the way out for scripts.

use axum::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use throughline::{
    Mcp, Router, Visibility, mcp_resource, mcp_tool,
    routing::{get, post},
    tool,
};

use crate::support::{Admin, Pair, User, on_every_pair};

on_every_pair!(
    a_script_gets_every_tool_and_whole_results,
    instructions_name_the_groups_that_the_caller_has
);

#[derive(Serialize, JsonSchema)]
struct Order {
    id: u32,
    reference: String,
    buyer: Buyer,
}

#[derive(Serialize, JsonSchema)]
struct Buyer {
    name: String,
    email: String,
}

/// Lists orders.
#[mcp_tool(name = "orders", drop("buyer.email"))]
async fn orders() -> Json<Vec<Order>> {
    let order = |id| Order {
        id,
        reference: "r".repeat(50),
        buyer: Buyer {
            name: "Ann".into(),
            email: String::new(),
        },
    };
    Json((0..1_000).map(order).collect())
}

/// Shows the ledger.
#[mcp_resource]
async fn ledger_view() {}

#[derive(Deserialize)]
struct Wide;

impl JsonSchema for Wide {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Wide".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let field = json!({ "type": "string", "description": "Some words. ".repeat(25) });
        let fields: Value = (0..20)
            .map(|number| (format!("f{number}"), field.clone()))
            .collect();
        schemars::json_schema!({ "type": "object", "properties": fields })
    }
}

fn shop() -> Mcp {
    let wide = tool!("wide", "Adds.", |_: Json<Wide>| async {});
    let api = Router::new()
        .route("/orders", get(orders).post(wide))
        .route(
            "/orders/help",
            get(tool!("wordy", "Many words. ".repeat(400), || async {})),
        )
        .route(
            "/vault",
            post(tool!(
                "ledger",
                "Reads.",
                |_: Admin| async {},
                view = ledger_view
            )),
        )
        .route("/view", get(ledger_view));
    Mcp::new(api.mcp_gate::<User>())
        .visibility(Visibility::Authorized)
        .compact()
}

async fn a_script_gets_every_tool_and_whole_results(pair: Pair) {
    let server = pair.serve(shop().search_mode()).await;
    let (model, script) = (
        server.as_user("root"),
        server.as_user("root").header("Throughline-Budget", "Off"),
    );

    let with_view = [
        "call_read_tool",
        "call_write_tool",
        "describe_tool",
        "search_tools",
        "ledger",
    ];
    assert_eq!(model.tool_names().await, with_view);
    assert_eq!(
        script.tool_names().await,
        ["ledger", "orders", "wide", "wordy"]
    );
    assert!(
        !script
            .modern("tools/list", json!({}))
            .await
            .body
            .contains("describe_tool")
    );
    for (client, is_whole) in [(model, false), (script, true)] {
        let orders: Vec<Value> =
            serde_json::from_str(&client.call("orders", json!({})).await.text()).unwrap();
        assert_eq!(orders.len() == 1_000, is_whole);
    }
}

async fn instructions_name_the_groups_that_the_caller_has(pair: Pair) {
    let server = pair.serve(shop()).await;
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "a", "version": "1" } });
    for (user, groups) in [("alice", "orders (3)."), ("root", "orders (3), vault (1).")] {
        let client = server.as_user(user);
        for answer in [
            client.legacy("initialize", hello.clone()).await,
            client.modern("server/discover", json!({})).await,
        ] {
            let instructions = answer.result()["instructions"].to_string();
            assert!(
                instructions.contains(groups) && instructions.contains("search_tools"),
                "{instructions}"
            );
        }
    }
    let own = pair.serve(shop().instructions("Be brief.")).await;
    assert_eq!(
        own.as_user("root")
            .legacy("initialize", hello)
            .await
            .result()["instructions"],
        "Be brief."
    );
}

#[tokio::test]
async fn hints_survive_the_limits_of_clients() {
    let app = shop().build().unwrap();
    let tool = |name| app.catalogue().tool(name).unwrap().to_json();
    let schema = tool("wide")["inputSchema"].to_string();
    assert!(schema.len() < 5_000 && schema.contains("use describe_tool"));
    let wordy = tool("wordy");
    let description = wordy["description"].as_str().unwrap();
    assert!(description.len() < 4_096 && description.ends_with("`#description`."));
}

#[tokio::test]
async fn a_description_has_the_fields_that_a_result_may_show() {
    let client = shop().build().unwrap().test_client().bearer("root");
    let described = client
        .call("describe_tool", json!({ "name": "orders" }))
        .await
        .unwrap();
    assert_eq!(
        described.structured().unwrap()["resultFields"],
        "id, buyer, reference, buyer.name"
    );
}

#[cfg(feature = "openapi")]
#[tokio::test]
async fn a_document_says_what_its_api_is_and_what_its_results_have() {
    let document = "
openapi: 3.0.3
info: {title: Library, description: \"# About\\n\\nLends books\\nto members.\\n\\nMore.\"}
paths:
  /books:
    get:
      operationId: books
      tags: [loans]
      responses:
        '200': {content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Book'}}}}}
components:
  schemas:
    Book:
      allOf: [{properties: {title: {type: string}, pin: {writeOnly: true}, sequel: {$ref: '#/components/schemas/Book'}}}]
";
    let mcp = Mcp::new(Router::new()).openapi(throughline::OpenApiTools::from_text(document).all());
    let client = mcp
        .compact()
        .allow_anonymous()
        .build()
        .unwrap()
        .test_client();
    let instructions =
        client.request("server/discover", json!({})).await.unwrap()["instructions"].to_string();
    assert!(
        instructions.contains("Library. Lends books to members.\\n")
            && instructions.contains("loans (1)")
    );

    let described = client
        .call("describe_tool", json!({ "name": "books" }))
        .await
        .unwrap();
    let fields = described.structured().unwrap()["resultFields"]
        .as_str()
        .unwrap();
    assert!(
        fields.starts_with("title, sequel, sequel.title, ") && fields.len() < 520,
        "{fields}"
    );
}

#[cfg(feature = "openapi")]
#[tokio::test]
async fn the_fields_of_a_result_get_only_the_room_that_their_tool_leaves() {
    let object = |count: usize| {
        let field = |number| (format!("field_{number}"), json!({ "type": "string" }));
        let properties: serde_json::Map<_, _> = (0..count).map(field).collect();
        let schema = json!({ "type": "object", "properties": properties });
        json!({ "content": { "application/json": { "schema": schema } } })
    };
    for arguments in (1..200).step_by(11) {
        let operation = json!({
            "operationId": "order",
            "description": "Some words. ".repeat(70),
            "requestBody": object(arguments),
            "responses": { "200": object(100) },
        });
        let document = json!({
            "openapi": "3.0.3",
            "paths": { "/orders": { "post": operation } },
        });
        let app = Mcp::new(Router::new())
            .openapi(throughline::OpenApiTools::from_value(&document).all())
            .compact()
            .search_mode()
            .limits(throughline::Limits::default().compact_tool_bytes(2_000))
            .allow_anonymous()
            .build()
            .unwrap();
        let client = app.test_client();
        let described = client.call("describe_tool", json!({ "name": "order" }));
        let text = described.await.unwrap().text().to_owned();
        assert!(text.len() <= 2_000, "{} bytes: {text}", text.len());
        assert!(arguments > 1 || text.contains("field_0, field_1"), "{text}");
    }
}
