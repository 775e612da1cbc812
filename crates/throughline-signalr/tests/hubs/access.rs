use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use axum::routing::get;
use serde_json::json;
use throughline_signalr::{AccessTokenLayer, Reply};

use crate::support::{App, HANDSHAKE, assert_error};

#[tokio::test]
async fn a_token_works_only_on_its_own_hub() {
    let app = App::new(|hub| hub);
    let id = app.negotiate("/hub", None).await;
    assert_eq!(
        app.http("GET", &format!("/other{id}"), None, "").await.0,
        404
    );
    assert_eq!(app.http("GET", &format!("/hub{id}"), None, "").await.0, 200);
}

#[tokio::test]
async fn a_token_works_only_for_its_own_user() {
    let app = App::new(|hub| hub);
    let uri = format!("/hub{}", app.negotiate("/hub", Some("alice")).await);
    for expected_of_alice in ["GET", "POST", "DELETE"] {
        for method in ["GET", "POST", "DELETE"] {
            for other in [Some("bob"), None] {
                assert_eq!(app.http(method, &uri, other, HANDSHAKE).await.0, 403);
            }
        }
        let (status, _) = app
            .http(expected_of_alice, &uri, Some("alice.renewed"), HANDSHAKE)
            .await;
        assert!(matches!(status, 200 | 202), "{expected_of_alice}: {status}");
    }
}

#[tokio::test]
async fn without_a_user_identifier_the_credential_owns_the_token() {
    let app = App::new(|hub| hub);
    let uri = format!("/other{}", app.negotiate("/other", Some("alice")).await);
    assert_eq!(app.http("GET", &uri, Some("bob"), "").await.0, 403);
    assert_eq!(app.http("GET", &uri, Some("alice"), "").await.0, 200);
}

#[tokio::test]
async fn a_client_cannot_supply_a_guard_as_an_argument() {
    let mut socket = App::new(|hub| hub).connect("").await;
    assert_error(
        &socket.call("MyName", json!(["root"])).await,
        "takes 0 argument(s)",
    );
    assert_error(&socket.call("MyName", json!([])).await, "unauthorized");
}

#[tokio::test]
async fn a_method_guard_runs_on_every_call() {
    let app = App::new(|hub| hub);
    let mut socket = app.connect("?access_token=alice").await;
    assert_eq!(socket.call("my_name", json!([])).await["result"], "alice");
    app.shared.revoked.lock().unwrap().push("alice".into());
    assert_error(&socket.call("my_name", json!([])).await, "401");
}

#[tokio::test]
async fn the_access_token_leaves_the_uri_and_other_parameters_stay() {
    let mut socket = App::new(|hub| hub)
        .connect("?room=a%20b&access%5Ftoken=al%69ce&access_token=bob&x")
        .await;
    assert_eq!(
        socket.call("Address", json!([])).await["result"],
        "/hub?room=a%20b&x"
    );
    assert_eq!(socket.call("MyName", json!([])).await["result"], "alice");
    assert_error(&socket.call("Uri", json!([])).await, "does not exist");
}

#[tokio::test]
async fn the_layer_takes_the_token_to_middleware_on_hub_paths_only() {
    async fn require_token(request: Request, next: Next) -> impl IntoResponse {
        if !request.headers().contains_key("authorization") {
            return Err(StatusCode::UNAUTHORIZED);
        }
        assert!(!format!("{:?}", request.uri()).contains("access_token"));
        Ok(next.run(request).await)
    }

    let mut app = App::new(|hub| hub);
    app.router = app
        .router
        .route("/api", get("ok"))
        .layer(from_fn(require_token))
        .layer(AccessTokenLayer::new(["/hub"]));
    assert_eq!(
        app.http("GET", "/api?access_token=alice", None, "").await.0,
        401
    );
    assert_eq!(
        app.http("POST", "/hub/negotiate?access_token=alice", None, "")
            .await
            .0,
        200
    );
    let mut socket = app.connect("?access_token=alice").await;
    assert_eq!(socket.call("MyName", json!([])).await["result"], "alice");
}

#[tokio::test]
async fn filters_nest_in_order_and_come_after_guards() {
    let wrap = |name: &'static str| {
        move |_, next: throughline_signalr::Next| async move {
            let inner = next
                .run()
                .await
                .map_or_else(|_| Ok("failed".to_owned()), |reply| reply.parse())?;
            Reply::new(format!("{name}({inner})"))
        }
    };
    let app = App::new(|hub| hub.filter(wrap("outer")).filter(wrap("inner")));
    let mut alice = app.connect("?access_token=alice").await;
    assert_eq!(
        alice.call("MyName", json!([])).await["result"],
        "outer(inner(alice))"
    );
    assert_error(
        &app.connect("").await.call("MyName", json!([])).await,
        "401",
    );
}
