use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;

use crate::support::{App, assert_error, call};

#[tokio::test(start_paused = true)]
async fn unused_connections_are_capped_and_expire() {
    let app = App::new(|hub| hub.max_unused_connections(2));
    let first = app.negotiate("/hub", None).await;
    app.negotiate("/hub", None).await;
    assert_eq!(app.http("POST", "/hub/negotiate", None, "").await.0, 503);
    sleep(Duration::from_secs(16)).await;
    assert_eq!(
        app.http("GET", &format!("/hub{first}"), None, "").await.0,
        404
    );
    app.negotiate("/hub", None).await;
}

#[tokio::test]
async fn open_connections_are_capped() {
    let app = App::new(|hub| hub.max_connections(1));
    app.long_polling().await;
    let uri = format!("/hub{}", app.negotiate("/hub", None).await);
    assert_eq!(app.http("GET", &uri, None, "").await.0, 503);
}

#[tokio::test]
async fn a_slow_reader_is_disconnected_and_the_others_get_everything() {
    let app = App::new(|hub| hub.max_unsent_bytes(4096));
    let slow = app.long_polling().await;
    let mut quick = app.connect("").await;
    for n in 0..200 {
        app.handle
            .all()
            .send("Part", (n, "x".repeat(100)))
            .await
            .unwrap();
    }
    for n in 0..200 {
        assert_eq!(quick.next().await["arguments"][0], n);
    }
    let (_, last) = app.http("GET", &slow, None, "").await;
    assert_error(
        &serde_json::from_str(last.trim_end_matches('\x1e')).unwrap(),
        "too far behind",
    );
}

#[tokio::test]
async fn a_websocket_that_stops_reading_a_stream_is_disconnected() {
    let short = Duration::from_millis(100);
    let app = App::new(|hub| hub.send_timeout(short).close_timeout(short));
    let mut socket = app.connect("").await;
    socket
        .send([json!({ "type": 4, "invocationId": "1".repeat(20_000), "target": "Forever" })])
        .await;
    app.until_empty().await;
    assert_eq!(app.shared.events(), ["connected", "disconnected"]);
}

#[tokio::test]
async fn a_loop_of_sends_does_not_overflow_its_own_caller() {
    let mut socket = App::new(|hub| hub.max_unsent_bytes(1024)).connect("").await;
    socket.send([call("Flood", json!([300]))]).await;
    for _ in 0..300 {
        assert_eq!(socket.next().await["target"], "Part");
    }
    assert_eq!(socket.next().await["type"], 3);
}

#[tokio::test]
async fn a_broadcast_is_serialised_once() {
    struct Counted(AtomicUsize);

    impl serde::Serialize for Counted {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            self.0.fetch_add(1, Ordering::Relaxed).serialize(serializer)
        }
    }

    let app = App::new(|hub| hub);
    let sockets = [app.connect("").await, app.connect("").await];
    let counted = Counted(AtomicUsize::new(0));
    app.handle.all().send("Once", (&counted,)).await.unwrap();
    for mut socket in sockets {
        assert_eq!(socket.next().await["arguments"], json!([0]));
    }
    assert_eq!(counted.0.into_inner(), 1);
}

#[tokio::test]
async fn calls_past_the_queue_wait_and_none_is_lost() {
    let app = App::new(|hub| hub.max_queued_calls(2));
    let mut socket = app.connect("").await;
    socket
        .send((0..20).map(|n| call("Note", json!([n.to_string(), 1]))))
        .await;
    for _ in 0..20 {
        socket.next_of_type(3).await;
    }
    assert_eq!(
        app.shared.events()[1..],
        (0..20).map(|n| n.to_string()).collect::<Vec<_>>()
    );
}

#[tokio::test]
async fn open_streams_are_capped_and_their_ids_unique() {
    let open = |id: &str| json!({ "type": 4, "invocationId": id, "target": "Silent" });
    let mut socket = App::new(|hub| hub.max_streams(2)).connect("").await;
    socket
        .send([open("1"), open("1"), open("2"), open("3")])
        .await;
    assert_error(&socket.next().await, "cannot be used again");
    assert_error(&socket.next().await, "2 streams open");
}

fn upload(delay_ms: u64, items: u32) -> impl Iterator<Item = Value> {
    let start = json!({ "type": 1, "invocationId": "1", "target": "Drain", "arguments": [delay_ms], "streamIds": ["0"] });
    let items = (0..items).map(|n| json!({ "type": 2, "invocationId": "0", "item": n }));
    [start]
        .into_iter()
        .chain(items)
        .chain([json!({ "type": 3, "invocationId": "0" })])
}

#[tokio::test]
async fn a_full_client_stream_waits_for_its_method() {
    let mut socket = App::new(|hub| hub.max_unread_items(2)).connect("").await;
    socket.send(upload(20, 500)).await;
    assert_eq!(socket.next().await["result"], 500);
}

#[tokio::test(start_paused = true)]
async fn a_client_stream_that_is_never_read_frees_the_connection() {
    let app = App::new(|hub| hub.max_unread_items(2));
    let uri = app.long_polling().await;
    let body: String = upload(60_000, 5)
        .chain([call("Address", json!([]))])
        .map(|record| format!("{record}\x1e"))
        .collect();
    app.http("POST", &uri, None, &body).await;
    assert!(app.http("GET", &uri, None, "").await.1.contains("/hub?id="));
    assert!(app.http("GET", &uri, None, "").await.1.contains("cut off"));
}

#[tokio::test]
async fn a_client_result_is_not_awaited_for_ever() {
    let mut socket = App::new(|hub| hub.client_result_timeout(Duration::from_millis(20)))
        .connect("")
        .await;
    assert_error(
        &socket.call("Ask", json!([])).await,
        "did not answer in time",
    );
}

#[cfg(feature = "redis")]
#[tokio::test]
async fn a_backplane_that_cannot_start_says_why_without_the_password() {
    use crate::support::{Shared, test_hub};

    // Bound but not listening, so the port is ours and refuses.
    let reserved = tokio::net::TcpSocket::new_v4().unwrap();
    reserved.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = reserved.local_addr().unwrap();
    for (url, expected) in [
        (
            format!("redis://:hunter2@{address}"),
            format!("cannot use Redis at {address}"),
        ),
        (
            "hunter2".to_owned(),
            "the Redis URL is not valid".to_owned(),
        ),
    ] {
        let error = test_hub(&Shared::default())
            .redis(&url, "test")
            .await
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with(&expected) && !error.contains("hunter2"),
            "{error}"
        );
    }
}
