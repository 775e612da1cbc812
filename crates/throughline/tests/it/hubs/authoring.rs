//! `#[mcp_tool]` and its options on hub methods, and what start-up says about mistakes.

#![deny(warnings)]

use axum::{BoxError, extract::State};
use futures_util::{Stream, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use throughline::{App, Mcp, Router, ToolCall, mcp_ignore, mcp_input, mcp_tool, routing::get};
use throughline_signalr::{ClientStream, Context, Error, HubServer, hub};

#[mcp_input]
#[derive(Deserialize, Serialize, JsonSchema)]
struct Order {
    item: String,
    #[mcp_ignore]
    #[serde(default, alias = "gratis")]
    is_free: bool,
}

#[derive(Serialize, JsonSchema)]
struct Receipt {
    id: u8,
    cost: u8,
}

#[derive(Deserialize, Serialize)]
struct WithoutSchema(String);

fn doubled(value: Value) -> Result<Value, BoxError> {
    Ok(json!(value["id"].as_u64().ok_or("no id")? * 2))
}

struct ShopHub;

#[hub(state = &'static str)]
impl ShopHub {
    /// Finds goods.
    #[mcp_tool(title = "Find", read_only)]
    #[mcp_tool(
        name = "shop_find_cheap",
        constants(most = 5, trace = "pinned"),
        arg(text, name = "words")
    )]
    #[hub(name = "Search")]
    async fn find(
        &self,
        State(shop): State<&'static str>,
        call: Option<ToolCall>,
        /// What to look for.
        text: String,
        #[mcp(name = "max_price", example = 10)] most: Option<u8>,
        #[mcp_ignore] trace: Option<WithoutSchema>,
        #[mcp(like = Option<String>)] colour: Option<WithoutSchema>,
    ) -> Value {
        json!([
            shop,
            call.as_ref().map(ToolCall::name),
            text,
            most,
            trace,
            colour
        ])
    }

    /// Orders goods.
    #[mcp_tool]
    async fn order(&self, order: Order, extras: ClientStream<Order>) -> Order {
        drop(extras);
        order
    }

    /// Pays.
    #[mcp_tool(drop(cost))]
    #[mcp_tool(name = "shop_pay_typed", output = Receipt)]
    #[mcp_tool(name = "shop_pay_doubled", shape = doubled)]
    async fn pay(&self, context: Context, thanks: bool) -> Result<Receipt, Error> {
        if thanks {
            context.caller().send("thanks", ()).await?;
        }
        Ok(Receipt { id: 4, cost: 9 })
    }

    /// Lists receipts.
    #[cfg_attr(test, mcp_tool(keep(id)))]
    async fn receipts(&self) -> impl Stream<Item = Receipt> {
        stream::iter([1, 2].map(|id| Receipt { id, cost: 9 }))
    }

    async fn unmarked(&self, _: WithoutSchema) {}

    #[mcp_ignore]
    #[mcp_tool]
    async fn ignored(&self) {}
}

struct SweptHub;

#[mcp_tool(all)]
#[hub]
impl SweptHub {
    /// Is published by the block.
    async fn shown(&self) {}

    #[cfg_attr(test, mcp_ignore)]
    async fn hidden(&self) {}

    #[hub(on_connect)]
    async fn hook(&self) {}
}

/// Is an HTTP tool.
#[mcp_tool(name = "hours")]
async fn hours() {}

fn shop() -> Mcp {
    let swept = Router::new().hub("/swept", HubServer::new(SweptHub));
    let router = Router::new()
        .hub("/shop", HubServer::new(ShopHub))
        .route("/hours", get(hours))
        .merge(swept)
        .with_state("corner shop");
    Mcp::new(router).allow_anonymous()
}

async fn call(app: &App, tool: &str, arguments: Value) -> Value {
    let result = app.test_client().call(tool, arguments).await.unwrap();
    assert!(!result.is_error(), "{result:?}");
    result.text().parse().unwrap()
}

#[tokio::test]
async fn marked_methods_share_the_catalogue_and_the_naming_function() {
    let app = shop()
        .naming(|tool| format!("v1_{}", tool.name()))
        .build()
        .unwrap();
    assert_eq!(
        app.test_client().tool_names().await.unwrap().join(" "),
        "v1_hours v1_shop_find v1_shop_find_cheap v1_shop_order v1_shop_pay v1_shop_pay_doubled \
         v1_shop_pay_typed v1_shop_receipts v1_swept_shown"
    );
}

#[test]
fn the_clients_arguments_make_the_schema() {
    let app = shop().build().unwrap();
    let listed = |name| app.catalogue().tool(name).unwrap().to_json();
    let find = listed("shop_find");
    assert_eq!(
        (&find["title"], &find["description"]),
        (&json!("Find"), &json!("Finds goods."))
    );
    assert_eq!(find["annotations"]["readOnlyHint"], true);
    let (schema, properties) = (&find["inputSchema"], &find["inputSchema"]["properties"]);
    assert_eq!(schema["required"], json!(["text"]));
    assert_eq!(properties.as_object().unwrap().len(), 3);
    assert_eq!(
        properties["text"],
        json!({ "type": "string", "description": "What to look for." })
    );
    assert_eq!(properties["max_price"]["type"], "integer");
    assert_eq!(properties["colour"]["type"], "string");

    let order = listed("shop_order");
    assert_eq!(order["annotations"]["readOnlyHint"], false);
    let extras = &order["inputSchema"]["properties"]["extras"];
    assert_eq!(
        extras["items"]["properties"],
        json!({ "item": { "type": "string" } })
    );
}

#[tokio::test]
async fn overrides_and_constants_reach_the_right_parameters() {
    let app = shop().build().unwrap();
    assert_eq!(
        call(
            &app,
            "shop_find",
            json!({ "colour": "red", "max_price": 7, "text": "hat" })
        )
        .await,
        json!(["corner shop", "shop_find", "hat", 7, null, "red"])
    );
    assert_eq!(
        call(&app, "shop_find_cheap", json!({ "words": "hat" })).await,
        json!(["corner shop", "shop_find_cheap", "hat", 5, "pinned", null])
    );
}

#[tokio::test]
async fn no_call_can_set_what_is_hidden() {
    let app = shop().build().unwrap();
    let hat = json!({ "item": "hat" });
    for (tool, arguments) in [
        ("shop_find", json!({ "text": "hat", "trace": "x" })),
        ("shop_find_cheap", json!({ "words": "hat", "max_price": 9 })),
        (
            "shop_order",
            json!({ "order": { "item": "hat", "gratis": true }, "extras": [] }),
        ),
        (
            "shop_order",
            json!({ "order": ["hat", true], "extras": [] }),
        ),
        (
            "shop_order",
            json!({ "order": hat, "extras": [{ "item": "pin", "is_free": true }] }),
        ),
    ] {
        let result = app.test_client().call(tool, arguments).await.unwrap();
        assert!(result.text().contains("Nothing was sent"), "{result:?}");
    }
    let ordered = call(&app, "shop_order", json!({ "order": hat, "extras": [hat] })).await;
    assert_eq!(ordered, json!({ "item": "hat", "is_free": false }));
}

#[tokio::test]
async fn shaping_applies_to_the_return_value_and_to_each_item() {
    let app = shop().build().unwrap();
    let thanks = json!([{ "method": "thanks", "arguments": [] }]);
    assert_eq!(
        call(&app, "shop_pay", json!({ "thanks": false })).await,
        json!({ "id": 4 })
    );
    assert_eq!(
        call(&app, "shop_pay", json!({ "thanks": true })).await,
        json!({ "result": { "id": 4 }, "callerMessages": thanks })
    );
    assert_eq!(
        call(&app, "shop_pay_doubled", json!({ "thanks": false })).await,
        8
    );
    assert_eq!(
        call(&app, "shop_receipts", json!({})).await,
        json!({ "streamItems": [{ "id": 1 }, { "id": 2 }] })
    );
}

#[tokio::test]
async fn a_declared_output_stays_the_structured_result_beside_caller_messages() {
    let client = shop().build().unwrap().test_client();
    let result = client
        .call("shop_pay_typed", json!({ "thanks": true }))
        .await
        .unwrap();
    let messages = r#"{"callerMessages":[{"method":"thanks","arguments":[]}]}"#;
    let expected = json!({ "_notes": [messages], "id": 4, "cost": 9 });
    assert_eq!(result.structured(), Some(&expected));
    assert_eq!(result.content()[1]["text"], messages);
}

struct WrongHub;

#[hub]
impl WrongHub {
    #[mcp_tool]
    async fn needs_it(&self, #[mcp_ignore] _secret: String) {}

    #[mcp_tool]
    async fn describes_a_guard(&self, #[mcp(name = "who")] _: Context) {}

    #[mcp_tool(output = Receipt)]
    async fn streams(&self) -> impl Stream<Item = u8> {
        stream::empty()
    }
}

#[test]
fn mistakes_stop_the_build_and_name_their_place() {
    let router = Router::new().hub("/wrong", HubServer::new(WrongHub));
    let error = Mcp::new(router)
        .allow_anonymous()
        .build()
        .unwrap_err()
        .to_string();
    let expected = [
        "`secret` is ignored",
        "is not an input of the tool",
        "has no `output`",
    ];
    assert_eq!(error.lines().count(), expected.len(), "{error}");
    for (line, expected) in error.lines().zip(expected) {
        assert!(
            line.starts_with(file!()) && line.contains(expected),
            "{line}"
        );
    }
}

#[test]
fn a_marked_hub_that_is_not_mounted_is_a_warning() {
    let warnings: Vec<_> = shop().build().unwrap().catalogue().warnings().collect();
    let warns_of = |hub| warnings.iter().any(|warning| warning.contains(hub));
    assert!(warns_of("`WrongHub` is not mounted") && !warns_of("ShopHub"));
}

#[cfg(feature = "remote")]
#[test]
fn hub_tools_beside_execution_over_http_need_consent() {
    let over_http = || shop().execute_over_http(throughline::Upstream::url("http://127.0.0.1:1"));
    let error = over_http().build().unwrap_err().to_string();
    assert!(
        error.starts_with(file!()) && error.contains("run_hub_tools_in_process"),
        "{error}"
    );
    assert!(over_http().run_hub_tools_in_process().build().is_ok());
    assert!(
        over_http()
            .filter(|tool| tool.name() == "hours")
            .build()
            .is_ok()
    );
}
