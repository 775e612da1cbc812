//! An application on `utoipa-axum`, published in process with no change to its router.

use std::sync::{Arc, Mutex};

use axum::{
    Json,
    extract::{Path, Query, Request},
    middleware::{Next, from_fn},
    response::IntoResponse,
};
use http::{HeaderMap, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use throughline::{Anonymous, App, Mcp, OpenApiTools, Visibility};
use utoipa::{
    IntoParams, ToSchema,
    openapi::security::{Http, HttpAuthScheme, SecurityScheme},
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::fixture::{assert_mentions, call, rpc, text};

#[derive(Deserialize, Serialize, ToSchema)]
struct Plant {
    /// What the label says.
    name: String,
    height: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filter {
    name: String,
}

/// Finds plants by name.
#[utoipa::path(get, path = "/plants", params(Filter))]
async fn find_plants(Query(filter): Query<Filter>) -> Json<Vec<Plant>> {
    Json(vec![Plant {
        name: filter.name,
        height: None,
    }])
}

/// Replaces a plant.
#[utoipa::path(put, path = "/plants/{id}", params(("id" = u32, Path)), request_body = Plant, security(("token" = [])))]
async fn put_plant(Path(id): Path<u32>, Json(plant): Json<Plant>) -> Json<Value> {
    Json(json!({ "id": id, "plant": plant }))
}

fn token(headers: &HeaderMap) -> Option<&str> {
    headers
        .get("authorization")?
        .to_str()
        .ok()?
        .strip_prefix("Bearer ")
}

struct SignedIn;

impl<S: Sync> axum::extract::FromRequestParts<S> for SignedIn {
    type Rejection = StatusCode;

    async fn from_request_parts(
        parts: &mut http::request::Parts,
        _: &S,
    ) -> Result<Self, StatusCode> {
        token(&parts.headers)
            .map(|_| Self)
            .ok_or(StatusCode::UNAUTHORIZED)
    }
}

/// The application, and what its middleware saw.
fn garden() -> (App, Arc<Mutex<Vec<String>>>) {
    let seen = Arc::<Mutex<Vec<String>>>::default();
    let log = seen.clone();
    let only_the_gardener_writes = from_fn(move |request: Request, next: Next| {
        log.lock()
            .unwrap()
            .push(format!("{} {}", request.method(), request.uri()));
        async move {
            if request.method().is_safe() || token(request.headers()) == Some("gardener") {
                next.run(request).await
            } else {
                (StatusCode::FORBIDDEN, "ask the gardener").into_response()
            }
        }
    });
    let plants = OpenApiRouter::new()
        .routes(routes!(find_plants))
        .routes(routes!(put_plant));
    let (router, mut document) = OpenApiRouter::new().nest("/api", plants).split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", bearer);

    let api = throughline::Router::new()
        .merge(router.layer(only_the_gardener_writes))
        .mcp_gate::<SignedIn>();
    let mcp = Mcp::new(api)
        .anonymous(Anonymous::Tools)
        .visibility(Visibility::Authenticated);
    (
        mcp.openapi(OpenApiTools::from_value(document).all())
            .build()
            .unwrap(),
        seen,
    )
}

#[tokio::test]
async fn calls_pass_through_the_applications_middleware() {
    let (app, seen) = garden();
    let fern = json!({ "id": 3, "name": "fern", "height": 40 });

    let found = call(&app, &[], "find_plants", json!({ "name": "ivy & oak" })).await;
    assert_eq!(text(&found), r#"[{"name":"ivy & oak","height":null}]"#);
    let stored = call(
        &app,
        &[("authorization", "Bearer gardener")],
        "put_plant",
        fern.clone(),
    )
    .await;
    assert_eq!(
        stored["structuredContent"],
        json!({ "id": 3, "plant": { "name": "fern", "height": 40 } })
    );
    let refused = call(
        &app,
        &[("authorization", "Bearer visitor")],
        "put_plant",
        fern,
    )
    .await;
    assert_eq!(refused["isError"], true);
    assert_mentions(text(&refused), &["403", "ask the gardener"]);

    let expected = [
        "GET /api/plants?name=ivy%20%26%20oak",
        "PUT /api/plants/3",
        "PUT /api/plants/3",
    ];
    assert_eq!(*seen.lock().unwrap(), expected);
}

#[tokio::test]
async fn listing_follows_the_documents_security() {
    let (app, _) = garden();
    let anonymous = rpc(&app, &[], "tools/list", json!({})).await;
    assert_eq!(anonymous["tools"].as_array().unwrap().len(), 1);
    assert_eq!(
        anonymous["tools"][0]["description"],
        "Finds plants by name."
    );

    let signed_in = rpc(
        &app,
        &[("authorization", "Bearer visitor")],
        "tools/list",
        json!({}),
    )
    .await;
    let name = &signed_in["tools"][1]["inputSchema"]["properties"]["name"];
    assert_eq!(name["description"], "What the label says.");
}
