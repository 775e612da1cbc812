use axum::{Json, extract::{Request, State}, middleware::Next};
use schemars::JsonSchema;
use serde::Deserialize;
use throughline::{mcp_ignore, mcp_input, mcp_tool};

#[mcp_tool]
fn not_async() {}

#[mcp_tool]
async fn generic<T>(_: Json<T>) {}

#[mcp_tool]
async fn anonymous_generic(_: impl Send) {}

#[mcp_tool]
async fn borrows(_: &str) {}

#[mcp_tool]
async fn middleware(_: Request, _: Next) {}

#[mcp_tool]
struct NotAHandler;

#[mcp_ignore]
struct NotIgnorable;

#[mcp_tool]
mod without_all {}

#[mcp_tool(all, read_only)]
mod with_options {}

struct Notes;

impl Notes {
    #[mcp_tool]
    async fn block_is_unmarked_and_named(_: State<Self>) {}
}

#[mcp_tool]
impl Notes {
    async fn nothing_is_marked() {}
}

#[mcp_tool]
impl Notes {
    #[mcp_tool]
    async fn takes_self(&self) {}
}

struct Shelf<T>(T);

#[mcp_tool(all)]
impl<T> Shelf<T> {
    async fn list() {}
}

#[mcp_input]
enum NotAStruct {}

#[mcp_input(strict)]
#[derive(JsonSchema)]
struct WithOptions {}

#[derive(JsonSchema)]
#[mcp_input]
struct BelowTheDerive {}

#[mcp_input]
#[derive(JsonSchema)]
struct Tuple(#[mcp_ignore] bool, u8);

#[mcp_input]
#[derive(Deserialize, JsonSchema)]
struct Flattened {
    #[mcp_ignore]
    #[serde(flatten)]
    rest: std::collections::HashMap<String, u8>,
}

#[mcp_input]
#[derive(JsonSchema)]
struct Skipped {
    #[mcp_ignore]
    #[schemars(skip)]
    is_admin: bool,
}

#[mcp_input]
#[derive(JsonSchema)]
struct Like {
    #[mcp(like = String)]
    id: u8,
}

#[mcp_input]
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
struct Transparent {
    #[mcp_ignore]
    is_admin: bool,
}

fn main() {}
