//! The same two tools, written by hand on the official SDK: stateless, with JSON answers.

use std::sync::{Arc, LazyLock};

use rmcp::{
    ErrorData, Json, ServerHandler,
    handler::server::{router::tool::ToolRouter, wrapper::Parameters},
    model::{ServerCapabilities, ServerConfig},
    tool, tool_handler, tool_router,
    transport::{
        StreamableHttpServerConfig, StreamableHttpService,
        streamable_http_server::session::never::NeverSessionManager,
    },
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::items::{ITEMS, Item, Page, page};

#[derive(Deserialize, JsonSchema)]
struct Id {
    id: usize,
}

struct Shop;

// Built once, although the SDK makes a handler for each request: the baseline gets its best case.
static TOOLS: LazyLock<ToolRouter<Shop>> = LazyLock::new(Shop::tool_router);

#[tool_router]
impl Shop {
    #[tool(description = "Gives one item.")]
    fn get_item(Parameters(Id { id }): Parameters<Id>) -> Result<Json<&'static Item>, ErrorData> {
        ITEMS
            .get(id)
            .map(Json)
            .ok_or_else(|| ErrorData::invalid_params("no such item", None))
    }

    #[tool(description = "Lists all items.")]
    fn list_items() -> Json<Page> {
        Json(page())
    }
}

#[tool_handler(router = TOOLS)]
impl ServerHandler for Shop {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }
}

pub(crate) fn router() -> axum::Router {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    axum::Router::new().route_service(
        "/mcp",
        StreamableHttpService::new(
            || Ok(Shop),
            Arc::new(NeverSessionManager::default()),
            config,
        ),
    )
}
