//! Time limits, cancellation and shutdown, and what they leave behind.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde_json::json;
use throughline::{Limits, Mcp};
use tokio::{runtime::Handle, task::yield_now, time::Instant};

use super::fixture::{Live, Room};
use crate::support::{Pair, eventually, on_every_pair};

on_every_pair!(
    a_caller_that_leaves_cancels_the_method,
    a_shutdown_lets_calls_finish_and_closes_hub_connections,
);

async fn a_caller_that_leaves_cancels_the_method(pair: Pair) {
    let room = Room::new();
    let server = pair
        .serve(
            room.mcp()
                .limits(Limits::default().hub_call_time(Duration::MAX)),
        )
        .await;
    let client = server.client();
    tokio::select! {
        answer = client.call("room_hang", json!({})) => panic!("{answer:?}"),
        () = room.diary.until("hanging") => {}
    }
    room.diary.until("disconnected").await;
    assert_eq!(
        room.diary.take(),
        ["connected", "hanging", "dropped", "disconnected"]
    );
}

async fn a_shutdown_lets_calls_finish_and_closes_hub_connections(pair: Pair) {
    let room = Room::new();
    let server = pair.serve(room.mcp()).await;
    let mut live = Live::connect(&server, "room", "alice").await.unwrap();
    let client = server.client();

    let meanwhile = async {
        room.diary.until("waiting").await;
        let watching = async {
            let close = live.next_with("type", 7).await;
            assert_eq!(close["allowReconnect"], true);
            drop(live);
            let late = client.call("room_add", json!({ "a": 1 })).await;
            assert!(late.error_text().contains("shutting down"));
            room.release.add_permits(1);
        };
        tokio::join!(room.handle.shutdown(), watching);
    };
    let (running, ()) = tokio::join!(client.call("room_wait", json!({})), meanwhile);

    assert_eq!(running.text(), r#""released""#);
    assert_eq!(room.diary.count("disconnected"), 2);
    assert_eq!(room.handle.connection_count(), 0);
    server.shut_down().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_call_has_thirty_seconds_unless_it_is_given_another_time() {
    let longer = Limits::default().hub_call_time(Duration::from_secs(90));
    for (limits, tool, seconds) in [
        (Limits::default(), "room_hang", 30),
        (Limits::default(), "room_hang_briefly", 2),
        (longer, "room_hang", 90),
    ] {
        let room = Room::new();
        let client = room.mcp().limits(limits).build().unwrap().test_client();
        let start = Instant::now();
        let result = client.call(tool, json!({})).await.unwrap();
        assert_eq!(start.elapsed().as_secs(), seconds);
        assert!(result.is_error() && result.text().contains("outcome is unknown"));
        room.diary.until("disconnected").await;
        assert_eq!(room.diary.count("dropped"), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_outlasts_the_call_gives_its_items_so_far() {
    let client = Room::new().mcp().build().unwrap().test_client();
    let result = client.call("room_ticker", json!({})).await.unwrap();
    assert_eq!(result.text(), r#"{"streamItems":[1],"truncated":true}"#);
}

async fn ten_thousand_calls_leave_nothing_behind(layer: fn(Mcp) -> Mcp) {
    let room = Room::new();
    let client = layer(room.mcp())
        .build()
        .unwrap()
        .test_client()
        .bearer("alice");
    let tasks = || Handle::current().metrics().num_alive_tasks();
    let tasks_before = tasks();

    let call = async |number: usize| {
        let (tool, arguments) = match number % 10 {
            0 => {
                // Cancelled at every stage, from before the handshake to the running method.
                let turns = async {
                    for _ in 0..=number / 10 % 8 {
                        yield_now().await;
                    }
                };
                return tokio::select! {
                    biased;
                    result = client.call("room_hang", json!({})) => panic!("{result:?}"),
                    () = turns => {}
                };
            }
            1 => ("room_count", json!({ "up_to": 3 })),
            2 => ("room_say", json!({ "text": "hi" })),
            3 => ("room_sum", json!({ "start": 0, "numbers": [1, 2] })),
            4 => ("room_fail", json!({ "message": "No." })),
            _ => ("room_add", json!({ "a": number })),
        };
        let result = client.call(tool, arguments).await.unwrap();
        assert_eq!(result.is_error(), tool == "room_fail", "{result:?}");
        assert!(tool != "room_add" || result.text() == (number + 1).to_string());
    };
    stream::iter(0..10_000).for_each_concurrent(20, call).await;

    eventually("every task ended", || tasks() == tasks_before).await;
    assert_eq!(
        (room.handle.connection_count(), room.handle.group_count()),
        (0, 0)
    );
    let count = |event| room.diary.count(event);
    assert!(count("hanging") > 0 && count("connected") >= 9_000);
    assert_eq!(count("disconnected"), count("connected"));
    assert_eq!(count("dropped"), count("hanging") + 1_000);
}

#[tokio::test]
async fn ten_thousand_calls_a_tenth_cancelled_leave_nothing_behind() {
    ten_thousand_calls_leave_nothing_behind(|mcp| mcp).await;
}

#[cfg(feature = "rmcp")]
#[tokio::test]
async fn ten_thousand_calls_a_tenth_cancelled_leave_nothing_behind_on_rmcp() {
    ten_thousand_calls_leave_nothing_behind(Mcp::rmcp).await;
}
