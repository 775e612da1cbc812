//! What a search gives for several wishes, and for a tool that needs an id.

use serde_json::{Map, Value, json};
use throughline::{Mcp, OpenApiTools};

const OPERATIONS: [(&str, &str, &str); 13] = [
    ("get", "/films/{film_id}", "Get a film"),
    ("patch", "/films/{film_id}", "Edit a film"),
    (
        "get",
        "/films/{film_id}/reviews",
        "List the reviews of a film",
    ),
    ("delete", "/films/{film_id}/reviews/{id}", "Delete a review"),
    ("get", "/search/film", "Search by title"),
    ("get", "/studios", "List studios"),
    (
        "get",
        "/studios/{id}/cinemas",
        "List the cinemas of a studio",
    ),
    (
        "get",
        "/studios/{id}/cinemas/closed",
        "List the closed cinemas of a studio",
    ),
    (
        "get",
        "/studios/{id}/cinemas/planned",
        "List the planned cinemas of a studio",
    ),
    ("post", "/studios/{id}/cinemas", "Add a cinema to a studio"),
    ("get", "/cast_calls", "List the cast calls"),
    ("get", "/callsheet/curtain_calls", "List the curtain calls"),
    ("delete", "/bows/{curtain_call_id}", "Delete a bow"),
];

async fn hits(query: &str, limit: usize) -> Vec<Value> {
    let mut paths = Value::Object(Map::new());
    for (method, path, summary) in OPERATIONS {
        paths[path][method] =
            json!({ "operationId": summary.replace(' ', "_"), "summary": summary });
    }
    let api = OpenApiTools::from_value(json!({ "openapi": "3.1.0", "paths": paths })).all();
    let app = Mcp::new(axum::Router::new())
        .openapi(api)
        .search_mode()
        .allow_anonymous()
        .build()
        .unwrap();
    let found = app
        .test_client()
        .call("search_tools", json!({ "query": query, "limit": limit }))
        .await
        .unwrap();
    found.structured().unwrap()["tools"]
        .as_array()
        .unwrap()
        .clone()
}

#[tokio::test]
async fn each_wish_of_a_query_is_served() {
    for query in [
        "get film, edit film, list studio cinemas",
        "get a film and edit a film then list a studio's cinemas",
    ] {
        let summaries: Vec<_> = hits(query, 3)
            .await
            .into_iter()
            .map(|mut hit| hit["summary"].take())
            .collect();
        assert_eq!(
            summaries,
            ["Get a film", "Edit a film", "List the cinemas of a studio"],
            "{query}"
        );
    }
}

#[tokio::test]
async fn a_hit_names_the_tool_that_gives_each_id() {
    let hit = &hits("delete a review", 1).await[0];
    assert_eq!(
        hit["idsFrom"],
        json!({ "film_id": "Search_by_title", "id": "List_the_reviews_of_a_film" })
    );
}

#[tokio::test]
async fn a_tool_whose_noun_only_ends_alike_is_not_named_for_an_id() {
    let hit = &hits("delete a bow", 1).await[0];
    assert_eq!(
        hit["idsFrom"],
        json!({ "curtain_call_id": "List_the_curtain_calls" })
    );
}
