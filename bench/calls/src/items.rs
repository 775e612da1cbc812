//! The API: one item of 200 bytes, and a list of 500.

use std::sync::LazyLock;

use axum::{Json, extract::Path, http::StatusCode};
use schemars::JsonSchema;
use serde::Serialize;
use throughline::mcp_tool;

#[derive(JsonSchema, Serialize)]
pub(crate) struct Item {
    id: usize,
    name: String,
    description: &'static str,
    price: f64,
    in_stock: bool,
    tags: [&'static str; 3],
}

#[derive(JsonSchema, Serialize)]
pub(crate) struct Page {
    items: &'static [Item],
}

pub(crate) static ITEMS: LazyLock<Vec<Item>> = LazyLock::new(|| {
    let item = |id| Item {
        id,
        name: format!("Item number {id}"),
        description: "A sturdy thing of the usual size, which comes in a box with a short printed manual.",
        price: 19.99,
        in_stock: true,
        tags: ["home", "tools", "sale"],
    };
    (0..500).map(item).collect()
});

pub(crate) fn page() -> Page {
    Page { items: &ITEMS }
}

/// Gives one item.
#[mcp_tool(name = "get_item")]
pub(crate) async fn get_item(Path(id): Path<usize>) -> Result<Json<&'static Item>, StatusCode> {
    ITEMS.get(id).map(Json).ok_or(StatusCode::NOT_FOUND)
}

/// Lists all items.
#[mcp_tool(name = "list_items")]
pub(crate) async fn list_items() -> Json<Page> {
    Json(page())
}
