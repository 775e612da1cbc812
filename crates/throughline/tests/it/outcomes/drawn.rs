//! Responses that are drawn from a fixed seed.

use axum::{body::Body, response::Response};
use proptest::{
    prelude::*,
    sample::{select, subsequence},
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use throughline::{Limits, Mcp, Router, routing::get, tool};

use super::{in_content, in_structure};
use crate::support::Pair;

/// Each has a value that nothing else in a result has.
const HEADERS: [(&str, &str); 7] = [
    ("LINK", "</rows?page=81>; rel=\"next\""),
    ("X-Next-Cursor", "cursor-82"),
    ("Content-Range", "0-1/8383"),
    ("Operation-Location", "/jobs/84"),
    ("Retry-After", "8585"),
    ("X-Total-Count", "8686"),
    ("Content-Disposition", "attachment; filename=rows-87.bin"),
];
const TYPES: [&str; 7] = [
    "object",
    "list",
    "pretty",
    "text/csv",
    "application/x-ndjson",
    "application/pdf",
    "none",
];
const LAST_ROW: &str = "the-last-row";

#[derive(Clone, Debug)]
struct Drawn {
    status: u16,
    headers: Vec<(&'static str, &'static str)>,
    kind: &'static str,
    rows: usize,
}

impl Drawn {
    fn response(&self) -> Response {
        let mut rows: Vec<_> = (0..self.rows)
            .map(|id| json!({ "id": id, "name": "a row" }))
            .collect();
        rows.push(json!({ "name": LAST_ROW }));
        let lines = || {
            rows.iter()
                .map(|row| format!("{row}\n"))
                .collect::<String>()
        };
        let (media_type, body) = match self.kind {
            "object" => ("application/json", json!({ "rows": rows }).to_string()),
            "list" => ("application/json", json!(rows).to_string()),
            "pretty" => (
                "application/vnd.api+json",
                format!("{:#}", json!({ "data": { "rows": rows } })),
            ),
            "none" => ("application/json", String::new()),
            other => (other, lines()),
        };
        let response = Response::builder()
            .status(self.status)
            .header("content-type", media_type);
        let headers = self.headers.iter();
        let response = headers.fold(response, |response, (name, value)| {
            response.header(*name, *value)
        });
        response.body(Body::from(body)).unwrap()
    }
}

#[tokio::main(flavor = "current_thread")]
async fn call(drawn: &Drawn, name: &str, is_compact: bool, is_rmcp: bool) -> Value {
    let (drawn, other) = (drawn.clone(), drawn.clone());
    let read = tool!("read", "Reads.", move || std::future::ready(
        drawn.response()
    ));
    let write = tool!("write", "Writes.", move || std::future::ready(
        other.response()
    ));
    let limits = Limits::default()
        .compact_result_bytes(3_000)
        .response_bytes(20_000)
        .shaping_bytes(60_000);
    let mcp = Mcp::new(Router::new().route("/", get(read).post(write)))
        .limits(limits)
        .allow_anonymous();
    let pair = Pair {
        is_rmcp,
        is_over_http: false,
    };
    let server = pair
        .serve(if is_compact { mcp.compact() } else { mcp })
        .await;
    server.client().call(name, json!({})).await.result()
}

proptest! {
    #![proptest_config(Config { cases: 600, rng_seed: RngSeed::Fixed(23), failure_persistence: None, ..Config::default() })]

    #[test]
    fn what_is_partial_unfinished_or_unknown_says_so_in_each_field_alone(
        status in select(&[200, 200, 201, 202, 202, 206, 302, 307, 429, 502, 504][..]),
        headers in subsequence(&HEADERS[..], 0..=3),
        kind in select(&TYPES[..]),
        rows in select(&[0, 3, 90, 110, 600, 1_500, 4_000][..]),
        is_write: bool, is_compact: bool, is_rmcp: bool,
    ) {
        let drawn = Drawn { status, headers, kind, rows };
        let result = call(&drawn, if is_write { "write" } else { "read" }, is_compact, is_rmcp);
        let is_success = status < 300;
        prop_assert!(result["isError"] == !is_success || (is_success && !is_write), "{result}");

        for shown in [in_content(&result), in_structure(&result)] {
            let has_file = result["content"][1]["type"] == "resource";
            let says_it_is_cut = ["was shortened", "was cut", "truncated", "not shown", "left out"];
            let is_whole = kind == "none" || has_file || shown.contains(LAST_ROW);
            prop_assert!(is_whole || says_it_is_cut.iter().any(|words| shown.contains(words)), "{shown}");
            prop_assert_eq!(shown.contains("has not finished"), status == 202);
            prop_assert_eq!(shown.contains("only a part"), status == 206);
            prop_assert_eq!(shown.contains("may have happened"), is_write && matches!(status, 302 | 307 | 502 | 504));
            for (_, value) in &drawn.headers {
                prop_assert!(shown.contains(value), "{value} is not in {shown}");
            }
        }
    }
}
