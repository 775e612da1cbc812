//! Bounds that hold for the whole server, so that no caller can use up what the others need.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use axum::{
    body::Body,
    extract::Request,
    middleware::{Next, from_fn},
};
use futures_util::{StreamExt, future::join_all};
use serde_json::json;
use throughline::{App, Limits, Mcp, Progress, Router, Visibility, routing::get, tool};
use tokio::time::sleep;
use tower::ServiceExt;

use crate::support::{Admin, Logs};

/// An application of administrators' tools whose guards take `time`. The second value holds the
/// most guards that ever ran at once.
fn slow_guards(tools: usize, time: Duration, limits: Limits) -> (App, Arc<AtomicUsize>) {
    let (running, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let watched = most.clone();
    let slow = move |request: Request, next: Next| {
        let (running, most) = (running.clone(), watched.clone());
        async move {
            most.fetch_max(
                running.fetch_add(1, Ordering::Relaxed) + 1,
                Ordering::Relaxed,
            );
            sleep(time).await;
            running.fetch_sub(1, Ordering::Relaxed);
            next.run(request).await
        }
    };
    let api = (0..tools).fold(Router::new(), |api, number| {
        let purge = tool!("purge", "For administrators.", |_: Admin| async {});
        api.route(&format!("/purge_{number}"), get(purge))
    });
    let mcp = Mcp::new(api.layer(from_fn(slow)))
        .naming(|tool| tool.route().replace('/', ""))
        .visibility(Visibility::Authorized)
        .limits(limits);
    (mcp.allow_anonymous().build().unwrap(), most)
}

#[tokio::test(start_paused = true)]
async fn all_listings_together_run_a_bounded_number_of_guards() {
    let (app, most) = slow_guards(200, Duration::from_millis(100), Limits::default());
    let alice = app.test_client().bearer("alice");

    for listing in join_all((0..20).map(|_| alice.tool_names())).await {
        assert_eq!(listing.unwrap(), [""; 0]);
    }
    assert_eq!(most.load(Ordering::Relaxed), 32);
}

#[tokio::test(start_paused = true)]
async fn a_listing_that_cannot_have_its_turn_is_refused_and_shows_nothing() {
    let logs = Logs::capture();
    let (app, _) = slow_guards(32, Duration::from_secs(2), Limits::default());
    let alice = app.test_client().bearer("alice");

    let listings = join_all((0..120).map(|_| alice.tool_names())).await;
    let (served, refused): (Vec<_>, Vec<_>) = listings.into_iter().partition(Result::is_ok);
    assert!(served.len() > 20 && !refused.is_empty(), "{}", served.len());
    assert!(served.into_iter().all(|names| names.unwrap().is_empty()));
    for refusal in refused.into_iter().map(Result::unwrap_err) {
        assert_eq!(refusal.code(), Some(-32603));
        assert!(refusal.to_string().contains("try again"), "{refusal}");
    }
    assert!(logs.text().contains("dry_runs_in_flight"));
}

#[tokio::test(start_paused = true)]
async fn a_stalled_guard_leaves_its_tool_listed_with_a_warning() {
    let logs = Logs::capture();
    let (app, _) = slow_guards(1, Duration::from_secs(600), Limits::default());

    assert_eq!(app.test_client().tool_names().await.unwrap(), ["purge_0"]);
    let logs = logs.text();
    assert!(logs.contains("WARN") && logs.contains("dry_run_time") && logs.contains("purge_0"));
}

/// The answer to a call whose result has a million bytes, for each form that an answer can take.
async fn large_answers() -> Vec<Body> {
    let large = |progress: Progress| async move {
        progress.report(1.0, None, None);
        "x".repeat(1_000_000)
    };
    let mcp = || {
        let api = Router::new().route("/large", get(tool!("large", "Gives much.", large)));
        Mcp::new(api).allow_anonymous()
    };
    let mut bodies = Vec::new();
    for mcp in [
        mcp(),
        #[cfg(feature = "rmcp")]
        mcp().rmcp(),
    ] {
        let app = mcp.build().unwrap();
        for meta in [json!({}), json!({ "progressToken": 1 })] {
            let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "large", "_meta": meta } });
            let request = Request::post("/mcp")
                .header("content-type", "application/json")
                .header("accept", "application/json, text/event-stream")
                .body(Body::from(call.to_string()));
            let response = app.clone().oneshot(request.unwrap()).await.unwrap();
            bodies.push(response.into_body());
        }
    }
    bodies
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_its_client_stops_reading_is_dropped() {
    let readers = large_answers().await.into_iter().map(async |body| {
        let mut chunks = body.into_data_stream();
        assert!(chunks.next().await.unwrap().unwrap().len() < 100_000);
        sleep(Duration::from_secs(59)).await;
        let error = chunks.next().await.unwrap().unwrap_err();
        assert!(error.to_string().contains("unread_time"), "{error}");
    });
    join_all(readers).await;
}

#[tokio::test(start_paused = true)]
async fn a_client_that_reads_slowly_gets_the_whole_answer() {
    let readers = large_answers().await.into_iter().map(async |body| {
        let mut chunks = body.into_data_stream();
        let mut text = Vec::new();
        while let Some(chunk) = chunks.next().await {
            text.extend(chunk.unwrap());
            sleep(Duration::from_secs(20)).await;
        }
        let text = String::from_utf8(text).unwrap();
        assert!(text.contains(&format!("\"{}\"", "x".repeat(1_000_000))));
    });
    join_all(readers).await;
}

#[tokio::test(start_paused = true)]
async fn stalled_uploads_and_readers_give_way_to_a_live_client() {
    let large = tool!("large", "Gives much.", async || "x".repeat(1_000_000));
    let limits = Limits::default().body_bytes_in_flight(1_500_000);
    let mcp = Mcp::new(Router::new().route("/large", get(large))).limits(limits);
    let app = mcp.allow_anonymous().build().unwrap();
    let post = |body| {
        let request = Request::post("/mcp").header("content-type", "application/json");
        app.clone().oneshot(request.body(body).unwrap())
    };
    let call =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "large" } });

    let start = futures_util::stream::iter([Ok::<_, axum::Error>(" ".repeat(1_000_000))]);
    let upload = tokio::spawn(post(Body::from_stream(
        start.chain(futures_util::stream::pending()),
    )));
    sleep(Duration::from_secs(1)).await;
    let mut unread = post(call.to_string().into())
        .await
        .unwrap()
        .into_body()
        .into_data_stream();
    assert!(unread.next().await.unwrap().is_ok());
    assert_eq!(upload.await.unwrap().unwrap().status(), 503);

    let live = post(call.to_string().into()).await.unwrap().into_body();
    assert!(axum::body::to_bytes(live, usize::MAX).await.unwrap().len() > 1_000_000);
    sleep(Duration::from_secs(1)).await;
    assert!(unread.next().await.unwrap().is_err());
}
