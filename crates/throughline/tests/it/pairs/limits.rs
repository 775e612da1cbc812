use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use axum::{Extension, body::Body, extract::Path, response::IntoResponse};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde_json::json;
use throughline::{Limits, Mcp, Progress, Router, routing::get, tool};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    sync::Semaphore,
};

use crate::support::{Pair, Server, eventually, on_every_pair};

on_every_pair!(
    an_endless_response_is_cut_and_dropped,
    an_endless_stream_is_truncated_and_dropped,
    a_damaged_compressed_body_is_an_error,
    a_large_request_is_refused_unread,
    a_large_chunked_request_is_refused,
    a_stalled_request_body_is_dropped,
    deep_nesting_is_refused,
    a_stalled_handler_times_out,
    a_stalled_response_body_times_out,
    the_work_of_a_gone_caller_is_cancelled,
    calls_in_flight_are_capped,
    shutdown_lets_a_running_call_finish,
);

/// Counts the handlers and bodies that have begun, and those that are still alive.
struct Work {
    begun: AtomicUsize,
    alive: AtomicUsize,
    release: Semaphore,
}

struct Alive(Arc<Work>);

impl Alive {
    fn new(work: Arc<Work>) -> Self {
        work.begun.fetch_add(1, Ordering::Relaxed);
        work.alive.fetch_add(1, Ordering::Relaxed);
        Self(work)
    }
}

impl Drop for Alive {
    fn drop(&mut self) {
        self.0.alive.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Work {
    async fn has_begun(&self, count: usize) {
        eventually("the work began", || {
            self.begun.load(Ordering::Relaxed) == count
        })
        .await;
    }

    async fn is_dropped(&self) {
        assert_ne!(self.begun.load(Ordering::Relaxed), 0);
        eventually("the work was dropped", || {
            self.alive.load(Ordering::Relaxed) == 0
        })
        .await;
    }
}

async fn stall(progress: Progress, Extension(work): Extension<Arc<Work>>) -> &'static str {
    let alive = Alive::new(work);
    progress.report(1.0, None, None);
    alive.0.release.acquire().await.unwrap().forget();
    "released"
}

async fn endless(
    Path(kind): Path<String>,
    Extension(work): Extension<Arc<Work>>,
) -> impl IntoResponse {
    let (media_type, coding, chunk) = match &*kind {
        "json" => (
            "application/json",
            "identity",
            "[1,2,3,4,5,6,7,8,9],".repeat(1_000),
        ),
        "gzip" => ("application/json", "gzip", "\0".repeat(20_000)),
        "events" => ("text/event-stream", "identity", "data: 1\n\n".to_owned()),
        "event" => (
            "text/event-stream",
            "identity",
            "data: never finished ".repeat(1_000),
        ),
        "lines" => ("application/x-ndjson", "identity", "1\n".to_owned()),
        "line" => (
            "application/x-ndjson",
            "identity",
            "never finished ".repeat(1_000),
        ),
        _ => ("application/json", "identity", String::new()),
    };
    let (alive, chunk) = (Alive::new(work), Bytes::from(chunk));
    let chunks = stream::repeat(chunk).then(move |chunk| {
        let _ = &alive;
        async {
            if chunk.is_empty() {
                std::future::pending::<()>().await;
            }
            Ok::<_, Infallible>(chunk)
        }
    });
    (
        [("content-type", media_type), ("content-encoding", coding)],
        Body::from_stream(chunks),
    )
}

async fn start(pair: Pair, limits: Limits) -> (Server, Arc<Work>) {
    let work = Arc::new(Work {
        begun: 0.into(),
        alive: 0.into(),
        release: Semaphore::new(0),
    });
    let api = Router::new()
        .route("/stall", get(tool!("stall", "Waits.", stall)))
        .route(
            "/endless/{kind}",
            get(tool!("endless", "Never ends.", endless)),
        )
        .layer(Extension(work.clone()));
    (
        pair.serve(Mcp::new(api).limits(limits).allow_anonymous())
            .await,
        work,
    )
}

/// Writes the head of a POST and the start of its body, and leaves the connection open.
async fn begin_post(server: &Server, framing: &str, body: &str) -> TcpStream {
    let mut socket = TcpStream::connect(server.address).await.unwrap();
    let head = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream";
    socket
        .write_all(format!("{head}\r\n{framing}\r\n\r\n{body}").as_bytes())
        .await
        .unwrap();
    socket
}

/// All that the server sends before it closes the connection.
async fn last_words(mut socket: TcpStream) -> String {
    let mut words = String::new();
    socket.read_to_string(&mut words).await.unwrap();
    words
}

async fn an_endless_response_is_cut_and_dropped(pair: Pair) {
    let (server, work) = start(pair, Limits::default()).await;

    let answer = server
        .client()
        .call("endless", json!({ "kind": "json" }))
        .await;
    let text = answer.text();
    assert!(
        text.contains("1048576 bytes and was cut") && text.contains("Narrow the call"),
        "{text}"
    );
    assert!(text.len() < 10_000 && answer.structured().is_null());
    work.is_dropped().await;
}

async fn an_endless_stream_is_truncated_and_dropped(pair: Pair) {
    let (server, work) = start(pair, Limits::default()).await;

    for (kind, count) in [
        ("events", 1_000),
        ("lines", 1_000),
        ("event", 0),
        ("line", 0),
    ] {
        let answer = server
            .client()
            .call("endless", json!({ "kind": kind }))
            .await;
        assert_eq!(
            answer.structured(),
            json!({ "streamItems": vec![1; count], "truncated": true }),
            "{kind}"
        );
    }
    work.is_dropped().await;
}

async fn a_damaged_compressed_body_is_an_error(pair: Pair) {
    let (server, work) = start(pair, Limits::default()).await;

    assert!(
        server
            .client()
            .call("endless", json!({ "kind": "gzip" }))
            .await
            .error_text()
            .contains("compressed body is damaged")
    );
    work.is_dropped().await;
}

async fn a_large_request_is_refused_unread(pair: Pair) {
    let (server, _) = start(pair, Limits::default()).await;

    let answer = last_words(begin_post(&server, "Content-Length: 50000000", "").await).await;
    assert!(
        answer.starts_with("HTTP/1.1 413") && answer.contains("4194304 bytes"),
        "{answer}"
    );
}

async fn a_large_chunked_request_is_refused(pair: Pair) {
    let (server, _) = start(pair, Limits::default().request_bytes(1_000)).await;

    let chunks = format!("1f4\r\n{}\r\n", " ".repeat(500)).repeat(3);
    let answer = last_words(begin_post(&server, "Transfer-Encoding: chunked", &chunks).await).await;
    assert!(
        answer.starts_with("HTTP/1.1 413") && answer.contains("1000 bytes"),
        "{answer}"
    );
}

async fn a_stalled_request_body_is_dropped(pair: Pair) {
    let (server, _) = start(
        pair,
        Limits::default().request_time(Duration::from_millis(50)),
    )
    .await;

    let answer = last_words(begin_post(&server, "Content-Length: 100", "{").await).await;
    assert!(answer.starts_with("HTTP/1.1 408"), "{answer}");
}

async fn deep_nesting_is_refused(pair: Pair) {
    let (server, _) = start(pair, Limits::default()).await;

    let nest = "[".repeat(500_000) + &"]".repeat(500_000);
    let answer = server.client().post(format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"endless","arguments":{{"kind":{nest}}}}}}}"#)).await;
    assert_eq!(answer.fault(), (400, -32600));
    assert!(answer.body.contains("128 levels"));
}

async fn a_stalled_handler_times_out(pair: Pair) {
    let (server, work) = start(
        pair,
        Limits::default().call_time(Duration::from_millis(100)),
    )
    .await;

    let text = server.client().call("stall", json!({})).await.error_text();
    assert!(
        text.contains("100ms") && text.contains("outcome is unknown"),
        "{text}"
    );
    eventually("the handler was dropped", || {
        work.alive.load(Ordering::Relaxed) == 0
    })
    .await;
}

async fn a_stalled_response_body_times_out(pair: Pair) {
    let (server, work) = start(
        pair,
        Limits::default().call_time(Duration::from_millis(100)),
    )
    .await;

    assert!(
        server
            .client()
            .call("endless", json!({ "kind": "stalled" }))
            .await
            .error_text()
            .contains("outcome is unknown")
    );
    eventually("the body was dropped", || {
        work.alive.load(Ordering::Relaxed) == 0
    })
    .await;
}

async fn the_work_of_a_gone_caller_is_cancelled(pair: Pair) {
    let (server, work) = start(pair, Limits::default().call_time(Duration::MAX)).await;

    for (earlier, meta) in [json!({}), json!({ "progressToken": 1 })]
        .into_iter()
        .enumerate()
    {
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "stall", "_meta": meta } }).to_string();
        let socket = begin_post(&server, &format!("Content-Length: {}", call.len()), &call).await;
        work.has_begun(earlier + 1).await;
        drop(socket);
        work.is_dropped().await;
    }
}

async fn calls_in_flight_are_capped(pair: Pair) {
    let (server, work) = start(pair, Limits::default().calls_in_flight(2)).await;
    let client = server.client();
    let stall = || client.call("stall", json!({}));

    let past_the_cap = async {
        work.has_begun(2).await;
        let refusal = stall().await;
        work.release.add_permits(3);
        refusal
    };
    let (first, second, refusal) = tokio::join!(stall(), stall(), past_the_cap);
    assert!(refusal.error_text().contains("busy with 2 calls"));
    assert_eq!(
        [first.text(), second.text(), stall().await.text()],
        ["released"; 3]
    );
}

async fn shutdown_lets_a_running_call_finish(pair: Pair) {
    let (server, work) = start(pair, Limits::default()).await;
    let (client, address) = (server.client(), server.address);

    let shutting_down = async {
        work.has_begun(1).await;
        let stopped = server.shut_down();
        eventually("the listener closed", || {
            std::net::TcpStream::connect_timeout(&address, Duration::from_millis(50)).is_err()
        })
        .await;
        assert!(!stopped.is_finished());
        work.release.add_permits(1);
        stopped.await.unwrap();
    };
    let (answer, ()) = tokio::join!(client.call("stall", json!({})), shutting_down);
    assert_eq!(answer.text(), "released");
}
