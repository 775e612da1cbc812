//! `Mcp::compact`: budgets for the list, for each tool and for each result.

mod defaults;
mod drawn_results;
mod folding;
mod lists;
mod results;
#[cfg(feature = "openapi")]
mod searching;
mod skipping;

use axum::http::header::CONTENT_TYPE;
use serde_json::Value;
use throughline::{App, Limits, Mcp, Router, testing::CallResult};

fn compact(api: Router, limits: Limits) -> App {
    let mcp = Mcp::new(api).allow_anonymous().limits(limits);
    mcp.compact().build().unwrap()
}

fn as_json(text: String) -> impl axum::response::IntoResponse {
    ([(CONTENT_TYPE, "application/json")], text)
}

fn texts(result: &CallResult) -> Vec<&str> {
    let blocks = result.content().iter();
    blocks.filter_map(|block| block["text"].as_str()).collect()
}

fn value_of(result: &CallResult) -> Value {
    assert!(!result.is_error(), "{result:?}");
    serde_json::from_str(result.text()).unwrap()
}
