use serde_json::{Value, json};
use throughline::Limits;
use throughline_signalr::{HubError, Reply};

use super::fixture::{Live, Room};
use crate::support::{Pair, on_every_pair};

on_every_pair!(
    a_call_gives_the_plain_value_and_runs_both_hooks,
    a_broadcast_reaches_live_clients_and_is_no_caller_message,
    caller_messages_come_beside_the_result_up_to_their_limits,
    other_traffic_during_a_call_is_no_caller_message,
    a_stream_is_collected_and_cancelled_at_the_limit,
    a_failure_says_what_a_live_client_is_told,
    a_client_stream_is_an_array,
    a_request_for_a_client_result_fails_at_once,
    filters_wrap_a_tool_call,
);

async fn a_call_gives_the_plain_value_and_runs_both_hooks(pair: Pair) {
    let room = Room::new();
    let server = pair.serve(room.mcp()).await;
    let client = server.client();
    let large = json!({ "a": "9007199254740993", "b": 2 });
    assert_eq!(
        client.call("room_add", large).await.text(),
        "9007199254740995"
    );
    assert_eq!(room.diary.take(), ["connected", "disconnected"]);
    assert_eq!(client.call("room_add", json!({ "a": 1 })).await.text(), "2");

    room.diary.take();
    let missing = client.call("room_add", json!({})).await;
    assert!(missing.error_text().contains("Missing required argument"));
    let unknown = client.call("room_add", json!({ "a": 1, "c": 1 })).await;
    assert!(unknown.error_text().contains("`c` is not an argument"));
    assert!(room.diary.take().is_empty());
}

async fn a_broadcast_reaches_live_clients_and_is_no_caller_message(pair: Pair) {
    let server = pair.serve(Room::new().mcp()).await;
    let mut live = Live::connect(&server, "room", "").await.unwrap();
    let text = "é \"quoted\" \x1e{\"type\":7}\x1e";
    let said = server
        .as_user("alice")
        .call("room_say", json!({ "text": text }))
        .await;
    assert_eq!(said.structured(), json!({ "user": "alice", "text": text }));
    for method in ["said", "saidInRoom"] {
        assert_eq!(
            live.next_with("target", method).await["arguments"],
            json!([text])
        );
    }
}

async fn caller_messages_come_beside_the_result_up_to_their_limits(pair: Pair) {
    let whispers = |times: usize| -> Vec<Value> {
        let whisper = |number| json!({ "method": "whisper", "arguments": [number, "psst"] });
        (1..=times).map(whisper).collect()
    };
    let server = pair.serve(Room::new().mcp()).await;
    let client = server.client();
    let whisper = |times| client.call("room_whisper", json!({ "times": times, "result_bytes": 1 }));
    assert_eq!(
        whisper(100).await.structured(),
        json!({ "result": "x", "callerMessages": whispers(100) })
    );
    for times in [101, 50_000] {
        assert_eq!(
            whisper(times).await.structured(),
            json!({ "result": "x", "callerMessages": whispers(100), "truncated": true })
        );
    }

    let limits = Limits::default().caller_messages(3).response_bytes(1_000);
    let server = pair.serve(Room::new().mcp().limits(limits)).await;
    for (result_bytes, kept) in [(0, 3), (800, 1)] {
        let arguments = json!({ "times": 5, "result_bytes": result_bytes });
        assert_eq!(
            server
                .client()
                .call("room_whisper", arguments)
                .await
                .structured(),
            json!({ "result": "x".repeat(result_bytes), "callerMessages": whispers(kept), "truncated": true })
        );
    }
}

async fn other_traffic_during_a_call_is_no_caller_message(pair: Pair) {
    let room = Room::new();
    let server = pair.serve(room.mcp()).await;
    let alice = server.as_user("alice");
    let meanwhile = async {
        room.diary.until("waiting").await;
        let mut bob = Live::connect(&server, "room", "bob").await.unwrap();
        for (method, argument) in [("Say", "hello"), ("Tell", "alice")] {
            assert!(bob.call(method, json!([argument])).await["error"].is_null());
        }
        room.handle.user("alice").send("notice", ()).await.unwrap();
        room.release.add_permits(1);
    };
    let (answer, ()) = tokio::join!(alice.call("room_wait", json!({})), meanwhile);
    assert_eq!(answer.text(), r#""released""#);

    assert_eq!(
        alice
            .call("room_tell", json!({ "user": "alice" }))
            .await
            .structured(),
        json!({ "result": null, "callerMessages": [{ "method": "told", "arguments": [] }] })
    );
    assert_eq!(
        alice
            .call("room_tell", json!({ "user": "bob" }))
            .await
            .text(),
        "null"
    );
}

async fn a_stream_is_collected_and_cancelled_at_the_limit(pair: Pair) {
    let room = Room::new();
    let server = pair
        .serve(room.mcp().limits(Limits::default().stream_items(3)))
        .await;
    for (up_to, expected) in [
        (0, json!({ "streamItems": [] })),
        (3, json!({ "streamItems": [1, 2, 3] })),
        (
            u64::MAX,
            json!({ "streamItems": [1, 2, 3], "truncated": true }),
        ),
    ] {
        let answer = server
            .client()
            .call("room_count", json!({ "up_to": up_to }))
            .await;
        assert_eq!(answer.structured(), expected);
        assert_eq!(room.diary.take(), ["connected", "dropped", "disconnected"]);
    }

    let server = pair
        .serve(room.mcp().limits(Limits::default().response_bytes(500)))
        .await;
    let cut = server
        .client()
        .call("room_count", json!({ "up_to": 900 }))
        .await;
    assert_eq!(cut.structured()["streamItems"][0], 1);
    assert_eq!(cut.structured()["truncated"], true);
}

async fn a_failure_says_what_a_live_client_is_told(pair: Pair) {
    let server = pair.serve(Room::new().mcp()).await;
    let mut live = Live::connect(&server, "room", "").await.unwrap();
    let client = server.client();
    for (method, named, positional) in [
        (
            "fail",
            json!({ "message": "Sold out." }),
            json!(["Sold out."]),
        ),
        ("fail", json!({}), json!([null])),
        ("panic", json!({}), json!([])),
        ("count", json!({ "up_to": -1 }), json!(null)),
    ] {
        let text = client
            .call(&format!("room_{method}"), named)
            .await
            .error_text();
        assert!(!text.contains("secret"), "{text}");
        if positional.is_null() {
            assert!(text.contains("up_to"), "{text}");
        } else {
            assert_eq!(live.call(method, positional).await["error"], text);
        }
    }

    let midway = client
        .call("room_count", json!({ "up_to": 5, "fails": true }))
        .await;
    assert_eq!(
        midway.error_text(),
        "Lost count.\nUntil then it gave:\n{\"streamItems\":[1,2]}"
    );
    let banned = server
        .as_user("banned")
        .call("room_add", json!({ "a": 1 }))
        .await;
    assert_eq!(banned.error_text(), "You are banned.");
    let oversize = client
        .call("room_fail", json!({ "message": "x".repeat(40_000) }))
        .await;
    assert!(oversize.error_text().contains("limit of 32768 bytes"));
}

async fn a_client_stream_is_an_array(pair: Pair) {
    let server = pair.serve(Room::new().mcp()).await;
    let client = server.client();
    for (last, sum) in [(0, "7"), (1_000, "500507")] {
        let arguments = json!({ "start": 7, "numbers": Vec::from_iter(1..=last) });
        assert_eq!(client.call("room_sum", arguments).await.text(), sum);
    }
    for numbers in [json!(1), json!([1, {}])] {
        let refused = client
            .call("room_sum", json!({ "start": 0, "numbers": numbers }))
            .await;
        let text = refused.error_text();
        assert!(text.contains("numbers") || text.contains("item"), "{text}");
    }
}

async fn a_request_for_a_client_result_fails_at_once(pair: Pair) {
    let server = pair.serve(Room::new().mcp()).await;
    let text = server
        .client()
        .call("room_ask", json!({}))
        .await
        .error_text();
    assert!(text.contains("asked its caller for a result"), "{text}");
}

async fn filters_wrap_a_tool_call(pair: Pair) {
    let room = Room::with(|hub| {
        hub.filter(async |call, next| match call.argument(0)? {
            13 => Err(HubError::new("Unlucky.")),
            _ => Reply::new(next.run().await?.parse::<i64>()? * 10),
        })
    });
    let server = pair.serve(room.mcp()).await;
    let client = server.client();
    assert_eq!(
        client.call("room_add", json!({ "a": 1 })).await.text(),
        "20"
    );
    assert_eq!(
        client
            .call("room_add", json!({ "a": 13 }))
            .await
            .error_text(),
        "Unlucky."
    );
}
