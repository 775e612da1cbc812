use axum::{
    Json,
    extract::{Multipart, Request},
    http::HeaderMap,
};
use throughline::{mcp_tool, tool};

#[derive(serde::Deserialize)]
struct NoSchema;

#[mcp_tool]
async fn without_schema(_: Json<NoSchema>) {}

#[mcp_tool]
async fn unknown_body(_: Multipart) {}

#[mcp_tool]
async fn like_no_input(#[mcp(like = HeaderMap)] _: Request) {}

async fn generic<T>(_: Json<T>) {}

fn main() {
    tool!("name", "Description.", generic::<NoSchema>);
    tool!("name", "Description.", |_: Request| async {});
    tool!("name", "Description.", "a constant");
}
