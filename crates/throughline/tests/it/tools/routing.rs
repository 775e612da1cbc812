//! `throughline::Router` routes as axum's does, and knows where each tool ended up.

use std::convert::Infallible;

use axum::{
    Extension, Json,
    body::{Body, to_bytes},
    extract::{OriginalUri, Path, Request, State},
    handler::Handler,
    http::{Method, StatusCode},
    middleware::map_response,
    response::Response,
};
use serde_json::{Value, json};
use throughline::{
    Router, mcp_tool,
    routing::{MethodFilter, any, get, on, post},
    tool,
};
use tower::{Service, ServiceExt, service_fn};

use super::fixture::Server;

/// Says how it was reached.
#[mcp_tool(name = "whence")]
async fn whence(method: Method, OriginalUri(uri): OriginalUri) -> String {
    format!("{method} {}", uri.path())
}

/// Says how it was reached, and with what state.
#[mcp_tool]
async fn marked(State(state): State<u8>, method: Method, uri: OriginalUri) -> String {
    format!("{state} {method} {}", uri.0)
}

/// The same application, written once for both sets of names.
macro_rules! application {
    ($library:ident) => {{
        use $library::{Router, routing::*};

        let service = |text: &'static str| {
            service_fn(move |_: Request| async move { Ok::<_, Infallible>(text) })
        };
        let failing = service_fn(|_: Request| async { Err::<(), _>("broken") });
        let stamp = |name: &'static str| {
            map_response(move |mut response: Response| async move {
                response
                    .headers_mut()
                    .append("x-stamp", name.parse().unwrap());
                response
            })
        };
        let nested = Router::new()
            .route("/", get(marked))
            .route("/{id}", put(marked).layer(stamp("method")))
            .route_layer(stamp("nested"))
            .fallback(|| async { "nested fallback" });
        let merged = Router::new()
            .route("/merged", patch(marked).with_state(2))
            .fallback_service(service("dropped"))
            .reset_fallback();
        Router::new()
            .route(
                "/verbs",
                get(marked).post(marked).put(marked).delete(marked),
            )
            .route("/verbs", options(marked).merge(trace(marked)).head(marked))
            .route(
                "/on",
                on(MethodFilter::PUT.or(MethodFilter::DELETE), marked),
            )
            .route("/any", any(marked))
            .route(
                "/constant",
                get("constant").post((StatusCode::CREATED, "made")),
            )
            .route(
                "/guarded",
                delete(marked).route_layer(stamp("route")).fallback("other"),
            )
            .route("/layered", post(marked.layer(stamp("handler"))))
            .route(
                "/service",
                get_service(service("get")).post_service(service("post")),
            )
            .route(
                "/on-service",
                on_service(MethodFilter::PUT, service("on")).fallback_service(service("rest")),
            )
            .route("/any-service", any_service(service("any")))
            .route(
                "/failing",
                get_service(failing).handle_error(|error| async move { error }),
            )
            .route("/plain", axum::routing::get("plain"))
            .route("/empty", MethodRouter::new())
            .route_service("/routed", service("routed"))
            .nest("/nested", nested)
            .nest(
                "/axum",
                axum::Router::new().route("/", axum::routing::get("axum")),
            )
            .nest_service("/files", service("files"))
            .merge(merged)
            .merge(axum::Router::new().route("/foreign", axum::routing::get("foreign")))
            .method_not_allowed_fallback((StatusCode::METHOD_NOT_ALLOWED, "not so"))
            .fallback((StatusCode::NOT_FOUND, "nowhere"))
            .without_v07_checks()
            .route("/:old", get(marked))
            .layer(stamp("router"))
            .with_state::<()>(1)
    }};
}

async fn outcome(
    service: impl Service<Request, Response = Response, Error = Infallible>,
    method: &str,
    path: &str,
) -> String {
    let request = Request::builder().method(method).uri(path);
    let response = service.oneshot(request.body(Body::empty()).unwrap()).await;
    let (parts, body) = response.unwrap().into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap();
    format!("{} {:?} {body:?}", parts.status, parts.headers)
}

#[tokio::test]
async fn changing_the_import_changes_no_response() {
    let (theirs, ours) = (application!(axum), application!(throughline));
    let app = throughline::Mcp::new(ours.clone())
        .allow_anonymous()
        .build()
        .unwrap();
    let paths = "/ /verbs /on /any /constant /guarded /layered /service /on-service /any-service \
        /failing /plain /empty /routed /nested /nested/ /nested/1 /nested/1/2 /axum /files/a \
        /merged /foreign /:old";
    for path in paths.split(' ') {
        for method in [
            "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE",
        ] {
            let expected = outcome(theirs.clone(), method, path).await;
            assert_eq!(
                outcome(ours.clone(), method, path).await,
                expected,
                "{method} {path}"
            );
            assert_eq!(
                outcome(app.clone(), method, path).await,
                expected,
                "{method} {path}"
            );
        }
    }
}

#[tokio::test]
async fn every_routed_handler_is_a_tool_that_reaches_its_route() {
    let server = Server::new(application!(throughline));
    let mut reached = Vec::new();
    for tool in server.app.catalogue().tools() {
        let arguments = if tool.route().contains('{') {
            json!({ "id": "7" })
        } else {
            json!({})
        };
        reached.push(server.sent(tool.name(), arguments).await.line);
    }
    reached.sort();
    let expected = [
        "DELETE /guarded",
        "DELETE /on",
        "DELETE /verbs",
        "GET /:old",
        "GET /nested",
        "GET /verbs",
        "HEAD /verbs",
        "OPTIONS /verbs",
        "PATCH /merged",
        "POST /any",
        "POST /layered",
        "POST /verbs",
        "PUT /nested/7",
        "PUT /verbs",
        "TRACE /verbs",
    ];
    assert_eq!(reached, expected);
}

#[tokio::test]
async fn prefixes_join_as_axum_joins_them() {
    for (outer, inner, route, expected) in [
        ("/a", "/b", "/c", "/a/b/c"),
        ("/a", "/b", "/", "/a/b"),
        ("/a/", "/b/", "/", "/a/b/"),
        ("/a", "/b/", "/c/", "/a/b/c/"),
        ("/a", "/b", "/{{c}}", "/a/b/{c}"),
        ("/a", "/b", "/café", "/a/b/café"),
    ] {
        let innermost = Router::new().route(route, get(whence));
        let server = Server::new(Router::new().nest(outer, Router::new().nest(inner, innermost)));
        assert_eq!(server.text("whence", "{}").await, format!("GET {expected}"));
    }
}

#[tokio::test]
async fn a_handler_for_several_methods_is_called_with_one_that_suits_it() {
    let both = MethodFilter::GET.or(MethodFilter::PUT);
    let server = Server::new(
        Router::new()
            .route("/a", on(both, whence))
            .route(
                "/b",
                on(both, tool!("with_body", "D.", |_: Json<Value>| async {})),
            )
            .route(
                "/c",
                any(tool!("any", "D.", || async {})).get("another handler"),
            ),
    );
    assert_eq!(server.sent("whence", "{}").await.line, "GET /a");
    assert_eq!(
        server.sent("with_body", json!({ "body": 1 })).await.line,
        "PUT /b"
    );
    assert_eq!(server.sent("any", "{}").await.line, "POST /c");
}

#[tokio::test]
async fn a_layer_on_a_handler_keeps_it_a_tool_and_runs_on_calls() {
    let read = tool!(
        "read",
        "D.",
        |Extension(word): Extension<&'static str>| async move { word }
    );
    let server = Server::new(Router::new().route("/", post(read.layer(Extension("layered")))));
    assert_eq!(server.text("read", "{}").await, "layered");
}

#[tokio::test]
async fn parameters_of_one_name_are_filled_in_order() {
    let both = |Path(ids): Path<(u32, String)>| async move { Json(ids) };
    let inner = Router::new().route("/items/{id}", get(tool!("item", "D.", both)));
    let server = Server::new(Router::new().nest("/lists/{id}", inner));
    assert_eq!(server.arguments("item"), "id id_path");
    let text = server
        .text("item", json!({ "id": 1, "id_path": "b" }))
        .await;
    assert_eq!(text, r#"[1,"b"]"#);
}

#[tokio::test]
async fn a_converted_router_keeps_its_leave_to_use_old_paths() {
    let router = Router::from(axum::Router::new().without_v07_checks());
    let server = Server::new(router.route("/:a", get(whence)));
    assert_eq!(server.text("whence", "{}").await, "GET /:a");
}
