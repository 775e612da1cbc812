//! Handlers whose input schemas the suite inspects.

use axum::Json;
use axum::extract::Query;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use throughline::routing::{get, post};
use throughline::{Router, mcp_tool};

pub(crate) fn routes() -> Router {
    Router::new()
        .route("/deliveries", post(deliver))
        .route("/stock", get(stock))
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "address", extend("$anchor" = "postal"))]
struct Address {
    line: String,
    postcode: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend(
    "allOf" = [{ "anyOf": [{ "required": ["address"] }, { "required": ["locker"] }] }],
    "if" = { "properties": { "needs_signature": { "const": true } }, "required": ["needs_signature"] },
    "then" = { "required": ["address"] },
    "else" = { "required": ["locker"] },
))]
struct Delivery {
    #[serde(default)]
    needs_signature: bool,
    address: Option<Address>,
    locker: Option<u32>,
}

/// Repeats a delivery order.
#[mcp_tool(name = "json_schema_2020_12_tool")]
async fn deliver(Json(delivery): Json<Delivery>) -> Json<Delivery> {
    Json(delivery)
}

#[derive(Deserialize, JsonSchema)]
struct Warehouse {
    #[schemars(extend("x-mcp-header" = "Region"))]
    region: String,
}

/// Repeats a region, which clients also send as a header.
#[mcp_tool(name = "test_header_argument")]
async fn stock(Query(warehouse): Query<Warehouse>) -> String {
    warehouse.region
}
