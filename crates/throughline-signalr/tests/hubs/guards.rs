//! A hub's guard is asked again while a connection is open. All options are the defaults.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{Request, StatusCode};
use axum::response::IntoResponse;
use axum::{Extension, Router};
use futures_util::{Stream, StreamExt, stream};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use throughline_signalr::embedding::{Call, Caps, InMemory};
use throughline_signalr::{ClientStream, HubServer, RouterExt, hub};
use tokio::time::{Instant, sleep};
use tower::ServiceExt;

use crate::support::{App, HANDSHAKE, Shared, Socket, User, assert_error, call, records};

const OVER_A_MINUTE: Duration = Duration::from_secs(61);

/// A guard that takes the token out of the request, and leaves its verdict there, as some do.
#[derive(Clone)]
struct Token;

impl FromRequestParts<Shared> for Token {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, shared: &Shared) -> Result<Self, StatusCode> {
        if parts.extensions.get::<Self>().is_some() {
            return Ok(Self);
        }
        shared.log("guard");
        let is_listed = |word: &str| shared.revoked.lock().unwrap().iter().any(|it| it == word);
        if is_listed("stall") {
            pending::<()>().await;
        }
        if is_listed("slow") {
            sleep(Duration::from_secs(5)).await;
        }
        assert!(!is_listed("panic"), "secret");
        let User(name) = User::from_request_parts(parts, shared).await?;
        let token = parts.headers.remove("authorization").unwrap();
        if is_listed(token.to_str().unwrap().trim_start_matches("Bearer ")) {
            return Err(StatusCode::UNAUTHORIZED);
        }
        parts.extensions.insert(name);
        parts.extensions.insert(Self);
        Ok(Self)
    }
}

struct GuardedHub(Shared);

#[hub(state = Shared, guard = Token)]
impl GuardedHub {
    async fn note(&self, text: String, delay_ms: u64) {
        sleep(Duration::from_millis(delay_ms)).await;
        self.0.log(text);
    }

    async fn watch(&self) -> impl Stream<Item = u8> {
        self.0.log("watch");
        stream::pending()
    }

    async fn upload(&self, _items: ClientStream<u8>) {
        self.0.log("upload");
    }
}

fn guarded() -> App {
    let shared = Shared::default();
    let hub = HubServer::new(GuardedHub(shared.clone()))
        .identify(|Extension(name): Extension<String>| Some(name));
    App {
        handle: hub.handle(),
        router: Router::new().hub("/hub", hub).with_state(shared.clone()),
        shared,
    }
}

async fn connect(app: &App) -> Socket {
    Socket::open(app.pipe(), "/hub?access_token=alice", HANDSHAKE).await
}

/// Lists a token or a user as revoked, or makes the guard `stall`, `panic` or be `slow`.
fn list(app: &App, word: &str) {
    app.shared.revoked.lock().unwrap().push(word.to_owned());
}

fn calls_run(app: &App) -> Vec<String> {
    let mut events = app.shared.events();
    events.retain(|event| event != "guard");
    events
}

/// Opens an event stream or a long-polling connection with `alice.old`, and sends the handshake.
async fn open_http(app: &App, accept: &str) -> (String, Body) {
    let uri = format!("/hub{}", app.negotiate("/hub", Some("alice.old")).await);
    let request = Request::get(format!("{uri}&access_token=alice.old")).header("accept", accept);
    let request = request.body(Body::empty()).unwrap();
    let response = app.router.clone().oneshot(request).await.unwrap();
    app.http("POST", &uri, Some("alice.old"), HANDSHAKE).await;
    (uri, response.into_body())
}

/// The next record that is neither a ping nor a completion must be the refusal.
async fn expect_refusal(socket: &mut Socket) {
    for _ in 0..10 {
        let record = socket.next().await;
        if record["type"] != 6 && record["type"] != 3 {
            return assert_refusal(&record);
        }
    }
    panic!("the connection is still open");
}

#[track_caller]
fn assert_refusal(close: &Value) {
    assert_error(close, "fresh credentials");
    assert_eq!(close["type"], 7);
    assert_eq!(close["allowReconnect"], true);
}

#[tokio::test(start_paused = true)]
async fn no_kind_of_call_runs_once_the_guard_refuses_panics_or_stalls() {
    for trouble in ["alice", "panic", "stall"] {
        for record in [
            call("Note", json!(["invoked", 0])),
            json!({ "type": 1, "target": "Note", "arguments": ["sent", 0] }),
            json!({ "type": 4, "invocationId": "1", "target": "Watch", "arguments": [] }),
            json!({ "type": 1, "target": "Upload", "arguments": [], "streamIds": ["1"] }),
        ] {
            let app = guarded();
            let mut socket = connect(&app).await;
            socket.call("Note", json!(["before", 0])).await;
            list(&app, trouble);
            socket.send([record]).await;
            expect_refusal(&mut socket).await;
            app.until_empty().await;
            assert_eq!(calls_run(&app), ["before"], "{trouble}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_queued_call_is_checked_when_its_turn_comes_even_if_the_client_has_left() {
    let app = guarded();
    let mut socket = connect(&app).await;
    let notes = ["running", "queued", "queued too"].map(|text| call("Note", json!([text, 2000])));
    socket.send(notes).await;
    sleep(Duration::from_secs(1)).await;
    socket.send([json!({ "type": 7 })]).await;
    list(&app, "alice");
    app.until_empty().await;
    assert_eq!(app.shared.events(), ["guard", "guard", "running", "guard"]);
}

#[tokio::test(start_paused = true)]
async fn a_client_that_only_listens_gets_no_broadcast_once_the_guard_refuses_panics_or_stalls() {
    for trouble in ["alice", "panic", "stall"] {
        let app = guarded();
        let mut socket = connect(&app).await;
        list(&app, trouble);
        tokio::join!(expect_refusal(&mut socket), async {
            sleep(OVER_A_MINUTE + Duration::from_secs(10)).await;
            app.handle.all().send("News", ()).await.unwrap();
        });
    }
}

#[tokio::test(start_paused = true)]
async fn a_guard_that_changes_the_request_passes_each_minute_and_on_each_call() {
    let app = guarded();
    let mut socket = connect(&app).await;
    sleep(3 * OVER_A_MINUTE).await;
    assert_eq!(app.shared.events(), ["guard"; 4]);
    socket.call("Note", json!(["called", 0])).await;
    assert_eq!(app.shared.events()[4..], ["guard", "called"]);
}

#[tokio::test(start_paused = true)]
async fn an_event_stream_lasts_as_long_as_its_owners_latest_token() {
    let app = guarded();
    let (uri, events) = open_http(&app, "text/event-stream").await;
    let events = tokio::spawn(events.into_data_stream().collect::<Vec<_>>());
    assert_eq!(app.http("POST", &uri, Some("alice.new"), "").await.0, 200);
    list(&app, "alice.old");
    assert_eq!(app.http("POST", &uri, Some("alice.old"), "").await.0, 401);
    sleep(OVER_A_MINUTE).await;
    assert_eq!(app.handle.connection_count(), 1);

    assert_eq!(app.http("POST", &uri, Some("bob"), "").await.0, 403);
    list(&app, "alice.new");
    sleep(OVER_A_MINUTE).await;
    assert_eq!(app.handle.connection_count(), 0);
    let last = events.await.unwrap().pop().unwrap().unwrap();
    let last = str::from_utf8(&last).unwrap().trim_end();
    let close = last.split_terminator('\x1e').next_back().unwrap();
    assert_refusal(&serde_json::from_str(close.trim_start_matches("data: ")).unwrap());
}

#[tokio::test(start_paused = true)]
async fn long_polling_lasts_as_long_as_its_latest_token() {
    let app = guarded();
    let (uri, _) = open_http(&app, "*/*").await;
    let poll = || app.http("GET", &uri, Some("alice.new"), "");
    assert_eq!(poll().await.1, "{}\x1e");
    list(&app, "alice.old");
    for _ in 0..2 {
        assert_eq!(poll().await, (200, String::new()));
    }
    let ((_, close), ()) = tokio::join!(poll(), async {
        sleep(Duration::from_secs(1)).await;
        list(&app, "alice.new");
    });
    assert_refusal(&serde_json::from_str(close.trim_end_matches('\x1e')).unwrap());
}

#[tokio::test(start_paused = true)]
async fn a_token_that_arrives_while_the_guard_is_deciding_counts() {
    let app = guarded();
    let (uri, _events) = open_http(&app, "text/event-stream").await;
    let notes = records([("first", 1000), ("second", 0)].map(|note| call("Note", json!(note))));
    app.http("POST", &uri, Some("alice.old"), &notes).await;
    sleep(Duration::from_millis(500)).await;
    list(&app, "slow");
    sleep(Duration::from_secs(1)).await;
    *app.shared.revoked.lock().unwrap() = vec!["alice.old".to_owned()];
    app.http("POST", &uri, Some("alice.new"), "").await;
    sleep(Duration::from_secs(6)).await;
    assert_eq!(calls_run(&app), ["first", "second"]);
}

#[tokio::test(start_paused = true)]
async fn the_guard_runs_once_for_an_in_memory_call() {
    let client = InMemory(Arc::new(|link, _| {
        Box::pin(async move {
            let (text, delay_ms) = (to_raw_value("called"), to_raw_value(&90_000));
            let (text, delay_ms) = (text.unwrap(), delay_ms.unwrap());
            let call = Call {
                method: "Note",
                returns_stream: false,
                arguments: vec![&text, &delay_ms],
                streams: Vec::new(),
            };
            let caps = Caps {
                stream_items: 1,
                stream_deadline: Instant::now(),
                caller_messages: 1,
                bytes: 1024,
            };
            link.call(call, caps).await;
            ().into_response()
        })
    }));
    let app = guarded();
    let request = Request::post("/hub?access_token=alice").extension(client);
    let request = request.body(Body::empty()).unwrap();
    app.router.clone().oneshot(request).await.unwrap();
    assert_eq!(app.shared.events(), ["guard", "called"]);
}
