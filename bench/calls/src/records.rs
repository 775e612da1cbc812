//! An issue tracker whose records take 1 KB each, for `features.py`. That script has its document.

use std::sync::LazyLock;

use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Path, Query},
    http::{
        StatusCode,
        header::{CONTENT_TYPE, LOCATION},
    },
    response::IntoResponse,
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::json;

/// The text of some records, each without its opening brace and its id.
static RECORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let person = |number: usize| json!({ "id": number, "login": format!("user{number}"), "email": format!("user{number}@example.com"), "admin": false, "url": format!("https://example.com/users/{number}") });
    let record = |number: usize| {
        json!({
            "title": format!("The export of “Q{}” stops at row {number}", number % 4 + 1),
            "state": if number.is_multiple_of(3) { "closed" } else { "open" },
            "body": "Open the report, and choose \"Export\".\n\nThe next step should save a file, but it shows an empty page.\n".repeat(4),
            "author": person(number % 37),
            "assignee": number.is_multiple_of(2).then(|| person(number % 11)),
            "labels": [{ "name": "bug", "color": "d73a4a" }, { "name": format!("area {}", number % 7), "color": "0075ca" }],
            "comments": number % 23,
            "created_at": "2026-03-02T09:14:07Z",
            "updated_at": "2026-03-09T16:40:51Z",
            "url": format!("https://example.com/records/{number}"),
        })
    };
    (0..1_000)
        .map(|number| record(number).to_string().split_off(1))
        .collect()
});

#[derive(Deserialize)]
struct Paging {
    total: usize,
    page: Option<usize>,
    per_page: Option<usize>,
}

fn page(
    Paging {
        total,
        page,
        per_page,
    }: Paging,
) -> impl IntoResponse {
    let size = per_page.unwrap_or(total);
    let ids = (0..total)
        .skip(page.unwrap_or(1).saturating_sub(1) * size)
        .take(size);
    let items: Vec<_> = ids
        .map(|id| format!(r#"{{"id":{id},{}"#, RECORDS[id % RECORDS.len()]))
        .collect();
    as_json(format!(
        r#"{{"total_count":{total},"items":[{}]}}"#,
        items.join(",")
    ))
}

fn as_json(text: String) -> impl IntoResponse {
    ([(CONTENT_TYPE, "application/json")], text)
}

pub(crate) fn router() -> Router {
    let first = async |Path(total)| {
        page(Paging {
            total,
            page: None,
            per_page: None,
        })
    };
    let take = async |body: Bytes| as_json(format!(r#"{{"received":{}}}"#, body.len()));
    let start = async |Path(total): Path<usize>| {
        (
            StatusCode::ACCEPTED,
            [(LOCATION, format!("/first/{total}"))],
        )
    };
    Router::new()
        .route(
            "/records",
            get(async |Query(paging)| page(paging)).post(take),
        )
        .route("/records/{id}", post(take))
        .route("/first/{total}", get(first).post(start))
        .route(
            "/files/{size}",
            get(async |Path(size): Path<usize>| vec![0xfe_u8; size]),
        )
        .route("/files", post(take))
        // It also stands in for a collector of traces.
        .route("/v1/{signal}", post(async |_: Bytes| ()))
        .layer(DefaultBodyLimit::disable())
}
