use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use axum::{
    extract::Request,
    middleware::{Next, from_fn},
    response::{IntoResponse, Redirect, Response},
};
use http::{Method, StatusCode};
use throughline::{Anonymous, Limits, Mcp, Router, Visibility, routing::get, tool};
use tower::util::MapRequestLayer;

use super::{lists, noop, per_caller};
use crate::support::{User, serve, user_of};

#[tokio::test]
async fn no_handler_runs_for_a_listing_whatever_the_middleware_does() {
    fn counted(runs: &Arc<AtomicUsize>) -> Router {
        let runs = runs.clone();
        let count = move || async move { runs.fetch_add(1, Ordering::Relaxed).to_string() };
        let published = count.clone();
        Router::new()
            .route(
                "/tool",
                get(tool!("count", "Counts.", move || published())).post(count.clone()),
            )
            .route("/unpublished", get(count.clone()))
            .nest_service("/service", get(count.clone()))
            .method_not_allowed_fallback(count.clone())
            .fallback(count)
            .mcp_gate::<User>()
    }
    async fn rebuild(request: Request, next: Next) -> Response {
        let mut rebuilt = Request::builder()
            .method(request.method())
            .uri(request.uri());
        if let Some(name) = user_of(request.headers()) {
            rebuilt = rebuilt.header("authorization", format!("Bearer {name}"));
        }
        next.run(rebuilt.body(().into()).unwrap()).await
    }
    async fn hop(request: Request, next: Next) -> Response {
        tokio::spawn(next.run(request)).await.unwrap()
    }
    fn rewrite(
        method: Method,
        path: &'static str,
    ) -> MapRequestLayer<impl Fn(Request) -> Request + Clone> {
        MapRequestLayer::new(move |mut request: Request| {
            if request.uri() == "/tool" {
                (*request.method_mut(), *request.uri_mut()) =
                    (method.clone(), path.parse().unwrap());
            }
            request
        })
    }

    let runs = Arc::new(AtomicUsize::new(0));
    let mut hostile = vec![
        Mcp::new(counted(&runs).layer(from_fn(rebuild))),
        Mcp::new(counted(&runs).layer(from_fn(hop))),
        Mcp::new(counted(&runs)).wrap(axum::middleware::from_fn::<_, (Request,)>(rebuild)),
    ];
    for (method, path) in [
        (Method::GET, "/unpublished"),
        (Method::GET, "/service/x"),
        (Method::GET, "/nowhere"),
        (Method::POST, "/tool"),
        (Method::PUT, "/tool"),
    ] {
        hostile.push(Mcp::new(counted(&runs)).wrap(rewrite(method, path)));
    }
    for (earlier, mcp) in hostile.into_iter().enumerate() {
        let server = serve(
            mcp.anonymous(Anonymous::Tools)
                .visibility(Visibility::Authorized),
        )
        .await;
        assert_eq!(lists(&server).await, ["count"; 3]);
        // Each server's one ordinary request shows that a run would have been counted.
        assert_eq!(
            server.client().at("/tool").send(Method::GET, ()).await.body,
            earlier.to_string()
        );
    }
}

#[tokio::test]
async fn a_cache_neither_runs_a_handler_for_a_listing_nor_keeps_a_stub() {
    let runs = Arc::new(AtomicUsize::new(0));
    let counted = runs.clone();
    let count = tool!("count", "Counts.", move || async move {
        format!("run {}", counted.fetch_add(1, Ordering::Relaxed))
    });
    let kept = Arc::new(Mutex::new(None));
    let cache = move |request: Request, next: Next| {
        let kept = kept.clone();
        async move {
            if let Some(body) = kept.lock().unwrap().clone() {
                return axum::body::Bytes::into_response(body);
            }
            let (head, body) = next.run(request).await.into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
            if head.status.is_success()
                || head
                    .headers
                    .get("cache-control")
                    .is_none_or(|rule| rule != "no-store")
            {
                *kept.lock().unwrap() = Some(body.clone());
            }
            (head, body).into_response()
        }
    };
    let server = serve(per_caller(
        Router::new()
            .route("/count", get(count))
            .layer(from_fn(cache)),
    ))
    .await;

    assert_eq!(lists(&server).await, ["count"; 3]);
    assert_eq!(runs.load(Ordering::Relaxed), 0);
    assert_eq!(
        server
            .client()
            .at("/count")
            .send(Method::GET, ())
            .await
            .body,
        "run 0"
    );
    assert_eq!(lists(&server).await, ["count"; 3]);
    assert_eq!(runs.load(Ordering::Relaxed), 1);
}

#[tokio::test]
async fn an_unclear_answer_leaves_a_tool_listed() {
    let guard = |request: Request, _: Next| async move {
        match request.uri().path() {
            "/stalls" => std::future::pending().await,
            "/panics" => panic!("the guard is broken"),
            "/fails" => StatusCode::SERVICE_UNAVAILABLE.into_response(),
            _ => Redirect::to("/login").into_response(),
        }
    };
    let api = Router::new()
        .route("/stalls", get(noop!("a_stalls")))
        .route("/panics", get(noop!("b_panics")))
        .route("/fails", get(noop!("c_fails")))
        .route("/redirects", get(noop!("d_redirects")))
        .layer(from_fn(guard));
    let app = per_caller(api)
        .limits(Limits::default().dry_runs_at_once(2))
        .build()
        .unwrap();

    tokio::time::pause();
    assert_eq!(
        app.test_client().tool_names().await.unwrap(),
        ["a_stalls", "b_panics", "c_fails"]
    );
}

#[tokio::test(start_paused = true)]
async fn dry_runs_have_bounded_concurrency() {
    let counts = Arc::new(Mutex::new((0, 0)));
    let watched = counts.clone();
    let slow = move |request: Request, next: Next| {
        let counts = watched.clone();
        async move {
            let change = |by: i32| {
                let (now, most) = &mut *counts.lock().unwrap();
                *now += by;
                *most = (*most).max(*now);
            };
            change(1);
            tokio::time::sleep(Duration::from_millis(10)).await;
            change(-1);
            next.run(request).await
        }
    };
    let api = (0..20).fold(Router::new(), |api, number| {
        api.route(&format!("/{number}"), get(noop!("x")))
    });
    let mcp = per_caller(api.layer(from_fn(slow))).naming(|tool| tool.route().replace('/', "t"));
    let app = mcp
        .limits(Limits::default().dry_runs_at_once(3))
        .build()
        .unwrap();

    assert_eq!(app.test_client().tool_names().await.unwrap().len(), 20);
    assert_eq!(*counts.lock().unwrap(), (0, 3));
}
