use std::sync::atomic::Ordering::SeqCst;

use axum::{
    extract::Request,
    http::StatusCode,
    middleware::{Next, from_fn},
    response::IntoResponse,
};
use serde_json::{Value, json};
use throughline::{Anonymous, Mcp, Router};
use throughline_sign_in::SignIn;

use crate::support::{Browser, Client, HOUR, ORIGIN, REFUSED, User, World, me, send, with_login};

#[tokio::test]
async fn a_browser_that_is_refused_goes_to_the_login_page_and_comes_back() {
    let (_world, app, client) = with_login().await;
    let reply = Browser::default().get(&app, &client.address(&[])).await;
    assert!(
        reply
            .header("location")
            .starts_with("/login?next=%2Foauth%2Fauthorize%3F")
    );
    let back = reply.parameter("next").unwrap();
    assert_eq!(back, client.address(&[]));

    // The session can also end between the page and the decision.
    let mut browser = Browser::of("alice");
    let page = browser.get(&app, &back).await;
    browser.cookies.remove("session");
    assert_eq!(
        browser
            .press(&app, &page, "allow")
            .await
            .parameter("next")
            .unwrap(),
        back
    );

    Browser::of("guest")
        .get(&app, &back)
        .await
        .assert_shown(403, "this account");
}

#[tokio::test]
async fn a_login_page_at_another_origin_gets_the_whole_address() {
    let world = World::new();
    let sign_in = SignIn::with_login(ORIGIN, "https://login.example.com/?app=1&to=");
    let app = world.start(world.here(sign_in)).await;
    let address = Client::register(&app).await.address(&[]);
    let reply = Browser::default().get(&app, &address).await;
    assert_eq!(reply.parameter("to").unwrap(), format!("{ORIGIN}{address}"));
}

#[tokio::test]
async fn calls_carry_the_persons_credential_and_nothing_of_the_clients() {
    let (_world, app, client) = with_login().await;
    for (user, authorization, cookie) in [
        ("alice", json!("Bearer (redacted)"), Value::Null),
        ("cookie-user", Value::Null, json!("(redacted)")),
    ] {
        let caller = app
            .test_client()
            .bearer(client.sign_in(&app, user).await.access_token);
        let result = caller
            .header("cookie", "session=root")
            .call("me", json!({}))
            .await
            .unwrap();
        let seen = result.structured().unwrap();
        assert_eq!(
            (&seen["authorization"], &seen["cookie"]),
            (&authorization, &cookie)
        );
        assert_eq!(
            (&seen["subject"], &seen["scopes"]),
            (&json!(user), &json!(["notes"]))
        );
    }
}

#[tokio::test]
async fn the_endpoint_takes_the_applications_own_credentials_as_before() {
    let (world, app, _) = with_login().await;
    assert_eq!(me(&app, "key-of-bob").await.unwrap()["token"], "bob");
    let with_cookie = |app: throughline::App| async move {
        let caller = app.test_client().header("cookie", "session=bob");
        caller
            .tool_names()
            .await
            .map_err(|refusal| refusal.status().as_u16())
    };
    assert_eq!(with_cookie(app).await, Err(401));
    let app = world
        .login()
        .build(world.login_mcp().forward_credential("cookie"))
        .await;
    assert_eq!(with_cookie(app.unwrap()).await.unwrap(), ["me"]);
}

#[tokio::test]
async fn a_disabled_user_loses_access_at_once_and_the_client_must_sign_in_again() {
    let (world, app, client) = with_login().await;
    let tokens = client.sign_in(&app, "alice").await;
    assert!(me(&app, &tokens.access_token).await.is_ok());
    world.is_disabled.store(true, SeqCst);
    assert_eq!(me(&app, &tokens.access_token).await, REFUSED);
    let refresh = client.refresh(&app, &tokens.refresh_token).await;
    assert_eq!(refresh.error(), (400, "invalid_grant".into()));
}

#[tokio::test]
async fn an_expired_token_is_refused_even_where_guests_are_served() {
    let world = World::new();
    let mcp = world.login_mcp().anonymous(Anonymous::Tools);
    let app = world.login().build(mcp).await.unwrap();
    let tokens = Client::register(&app).await.sign_in(&app, "alice").await;
    world.wait(HOUR);
    assert_eq!(me(&app, &tokens.access_token).await, REFUSED);
    assert_eq!(app.test_client().tool_names().await.unwrap(), ["me"]);
}

#[tokio::test]
async fn no_code_is_given_for_a_credential_that_calls_would_not_carry() {
    let (_world, app, client) = with_login().await;
    let reply = Browser::of("header-user")
        .allow(&app, &client.address(&[]))
        .await;
    reply.assert_shown(503, "could not say who you are");
}

#[tokio::test]
async fn a_page_that_answers_in_the_login_routes_place_signs_nobody_in() {
    let world = World::new();
    let api = Router::new()
        .fallback(async || "Welcome")
        .mcp_gate::<User>();
    let app = world
        .login()
        .build(Mcp::new(api.with_state(world.clone())))
        .await
        .unwrap();
    let address = Client::register(&app).await.address(&[]);
    Browser::of("alice")
        .get(&app, &address)
        .await
        .assert_shown(503, "could not say who you are");
}

#[tokio::test]
async fn a_reload_signs_nobody_out() {
    let world = World::new();
    let app = world
        .login()
        .build(world.login_mcp().reloadable())
        .await
        .unwrap();
    let tokens = Client::register(&app)
        .await
        .sign_in(&app, "cookie-user")
        .await;
    app.reload(world.login_mcp().reloadable()).unwrap();
    assert_eq!(
        me(&app, &tokens.access_token).await.unwrap()["subject"],
        "cookie-user"
    );
    let metadata = Request::get("/.well-known/oauth-protected-resource/mcp");
    assert_eq!(
        send(&app, metadata, "").await.json()["authorization_servers"],
        json!([ORIGIN])
    );
}

#[tokio::test]
async fn a_tool_that_repeats_its_request_does_not_give_the_credential_away() {
    let world = World::new();
    let mcp = world.login_mcp().forward_credential("x-api-key");
    let app = world.login().build(mcp).await.unwrap();
    let client = Client::register(&app).await;
    for (user, member) in [
        ("alice", "authorization"),
        ("cookie-user", "cookie_value"),
        ("header-user", "key"),
    ] {
        let seen = me(&app, &client.sign_in(&app, user).await.access_token)
            .await
            .unwrap();
        assert_eq!(seen["subject"], user);
        assert!(
            seen[member].as_str().unwrap().ends_with("(redacted)"),
            "{seen}"
        );
        assert!(!seen.to_string().contains("key-of-"), "{seen}");
    }
}

#[tokio::test]
async fn a_refusal_of_the_gate_does_not_give_the_credential_away() {
    let (world, app, client) = with_login().await;
    let token = client.sign_in(&app, "alice").await.access_token;
    drop(app);
    for status in [StatusCode::FORBIDDEN, StatusCode::TOO_MANY_REQUESTS] {
        let refuse = from_fn(move |request: Request, _: Next| async move {
            let key = request.headers()["authorization"].to_str().unwrap();
            let headers = [("set-cookie", "session=key-of-renewed"), ("x-seen", key)];
            (status, headers, format!("Not with {key}")).into_response()
        });
        let api = Router::new().mcp_gate::<User>().layer(refuse);
        let app = world
            .login()
            .build(Mcp::new(api.with_state(world.clone())))
            .await
            .unwrap();
        let request = Request::post("/mcp").header("authorization", format!("Bearer {token}"));
        let reply = send(&app, request, "").await;
        assert_eq!(
            (reply.status, &*reply.text),
            (status, "Not with Bearer (redacted)")
        );
        assert!(!format!("{reply:?}").contains("key-of-"), "{reply:?}");
    }
}
