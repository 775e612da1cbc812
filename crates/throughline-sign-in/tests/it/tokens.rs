use axum::extract::Request;
use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::future::join_all;
use serde_json::json;
use throughline_sign_in::SignIn;

use crate::support::{
    Client, HOUR, ORIGIN, REDIRECT, REFUSED, Reply, VERIFIER, World, form, me, send, with_login,
};

#[track_caller]
fn assert_invalid(reply: &Reply) {
    assert_eq!(reply.error(), (400, "invalid_grant".into()));
}

#[tokio::test]
async fn a_challenge_leads_to_the_servers_metadata() {
    let (_world, app, _) = with_login().await;
    let path = "/.well-known/oauth-protected-resource/mcp";
    for request in [
        Request::post("/mcp"),
        Request::post("/mcp").header("authorization", "Bearer tl1_access_x"),
    ] {
        let refusal = send(&app, request, "").await;
        assert_eq!(refusal.status, 401);
        assert!(
            refusal
                .header("www-authenticate")
                .contains(&format!(r#"resource_metadata="{ORIGIN}{path}""#))
        );
    }
    let resource = send(&app, Request::get(path), "").await.json();
    assert_eq!(resource["authorization_servers"], json!([ORIGIN]));

    let reply = send(
        &app,
        Request::get("/.well-known/oauth-authorization-server"),
        "",
    )
    .await;
    assert_eq!(reply.header("access-control-allow-origin"), "*");
    let metadata = reply.json();
    assert_eq!(metadata["issuer"], ORIGIN);
    assert_eq!(
        metadata["code_challenge_methods_supported"],
        json!(["S256"])
    );
    assert_eq!(metadata["client_id_metadata_document_supported"], true);
    assert_eq!(
        metadata["authorization_response_iss_parameter_supported"],
        true
    );
}

#[tokio::test]
async fn a_code_works_once_and_its_reuse_ends_what_it_gave() {
    let (_world, app, client) = with_login().await;
    let code = client.code(&app, "alice").await;
    let reply = client.redeem(&app, &code, &[]).await;
    assert_eq!(reply.header("cache-control"), "no-store");
    let tokens = reply.tokens();

    // Someone who has only found the code cannot sign its owner out.
    assert_invalid(
        &client
            .redeem(&app, &code, &[("code_verifier", &"x".repeat(43))])
            .await,
    );
    assert!(me(&app, &tokens.access_token).await.is_ok());

    assert_invalid(&client.redeem(&app, &code, &[]).await);
    assert_eq!(me(&app, &tokens.access_token).await, REFUSED);
    assert_invalid(&client.refresh(&app, &tokens.refresh_token).await);
}

#[tokio::test]
async fn a_code_works_for_a_minute() {
    let (world, app, client) = with_login().await;
    let codes = [
        client.code(&app, "alice").await,
        client.code(&app, "alice").await,
    ];
    world.wait(59);
    assert_eq!(client.redeem(&app, &codes[0], &[]).await.status, 200);
    world.wait(1);
    assert_invalid(&client.redeem(&app, &codes[1], &[]).await);
}

#[tokio::test]
async fn a_code_is_bound_to_its_client_verifier_and_address_and_gets_one_attempt() {
    let (_world, app, client) = with_login().await;
    let other = Client::register(&app).await;
    for change in [
        ("client_id", &*other.0),
        ("code_verifier", &VERIFIER[1..]),
        ("redirect_uri", "https://client.example.com/other"),
    ] {
        let code = client.code(&app, "alice").await;
        assert_invalid(&client.redeem(&app, &code, &[change]).await);
        assert_invalid(&client.redeem(&app, &code, &[]).await);
    }
    let code = client.code(&app, "alice").await;
    for (changes, error) in [
        (&[("code_verifier", "")][..], "invalid_request"),
        (
            &[
                ("redirect_uri", REDIRECT),
                ("redirect_uri", "https://a.example"),
            ],
            "invalid_request",
        ),
        (
            &[("resource", "https://other.example.com/mcp")],
            "invalid_target",
        ),
        (&[("grant_type", "password")], "unsupported_grant_type"),
    ] {
        assert_eq!(
            client.redeem(&app, &code, changes).await.error(),
            (400, error.into())
        );
    }
}

#[tokio::test]
async fn refresh_tokens_rotate_and_reusing_one_ends_its_family_alone() {
    let (_world, app, client) = with_login().await;
    let (first, unrelated) = (
        client.sign_in(&app, "alice").await,
        client.sign_in(&app, "alice").await,
    );
    let second = client.refresh(&app, &first.refresh_token).await.tokens();
    assert_invalid(
        &Client::register(&app)
            .await
            .refresh(&app, &second.refresh_token)
            .await,
    );
    let third = client.refresh(&app, &second.refresh_token).await.tokens();
    assert_eq!(
        me(&app, &third.access_token).await.unwrap()["subject"],
        "alice"
    );

    assert_invalid(&client.refresh(&app, &first.refresh_token).await);
    assert_invalid(&client.refresh(&app, &third.refresh_token).await);
    for tokens in [first, second, third] {
        assert_eq!(me(&app, &tokens.access_token).await, REFUSED);
    }
    assert!(me(&app, &unrelated.access_token).await.is_ok());
}

#[tokio::test(flavor = "multi_thread")]
async fn with_no_grace_of_requests_that_race_with_one_code_or_token_at_most_one_wins() {
    let world = World::new();
    let app = world.start(world.login().refresh_grace_seconds(0)).await;
    let client = Client::register(&app).await;
    let code = client.code(&app, "alice").await;
    let redeemed = join_all((0..8).map(|_| client.redeem(&app, &code, &[]))).await;
    let tokens = client.sign_in(&app, "alice").await;
    let refreshed = join_all((0..8).map(|_| client.refresh(&app, &tokens.refresh_token))).await;
    for replies in [redeemed, refreshed] {
        let winners: Vec<_> = replies.iter().filter(|reply| reply.status == 200).collect();
        assert_eq!(winners.len(), 1, "{replies:?}");
        assert_eq!(me(&app, &winners[0].tokens().access_token).await, REFUSED);
    }
}

#[tokio::test]
async fn tokens_expire_and_none_stands_in_for_another() {
    let (world, app, client) = with_login().await;
    let tokens = client.sign_in(&app, "alice").await;
    let relabelled = tokens.refresh_token.replace("tl1_refresh_", "tl1_access_");
    for token in [
        &tokens.refresh_token,
        &relabelled,
        &client.code(&app, "alice").await,
    ] {
        assert_eq!(me(&app, token).await, REFUSED);
    }
    assert_invalid(&client.refresh(&app, &tokens.access_token).await);

    world.wait(HOUR - 1);
    assert!(me(&app, &tokens.access_token).await.is_ok());
    world.wait(1);
    assert_eq!(me(&app, &tokens.access_token).await, REFUSED);
    world.wait(29 * 24 * HOUR);
    let tokens = client.refresh(&app, &tokens.refresh_token).await.tokens();
    world.wait(30 * 24 * HOUR);
    assert_invalid(&client.refresh(&app, &tokens.refresh_token).await);
}

#[tokio::test]
async fn revoking_either_token_ends_both_at_once() {
    let (_world, app, client) = with_login().await;
    let other = Client::register(&app).await;
    for which in 0..2 {
        let tokens = client.sign_in(&app, "alice").await;
        let token = [&tokens.access_token, &tokens.refresh_token][which];
        assert_invalid(&other.revoke(&app, token).await);
        assert!(me(&app, &tokens.access_token).await.is_ok());

        assert_eq!(client.revoke(&app, token).await.status, 200);
        assert_eq!(me(&app, &tokens.access_token).await, REFUSED);
        assert_invalid(&client.refresh(&app, &tokens.refresh_token).await);
    }
    assert_eq!(client.revoke(&app, "unknown").await.status, 200);
}

#[tokio::test]
async fn a_token_works_only_for_this_resource() {
    let (world, app, client) = with_login().await;
    let tokens = client.sign_in(&app, "alice").await;
    let direct =
        Request::get("/private").header("authorization", format!("Bearer {}", tokens.access_token));
    assert_eq!(send(&app, direct, "").await.status, 401);
    drop(app);

    // These have the same store and the same key.
    let other_host = world.here(SignIn::with_login(
        "https://other.example.com",
        "/login?next=",
    ));
    assert_eq!(
        me(&world.start(other_host).await, &tokens.access_token).await,
        REFUSED
    );
    let other_path = world
        .login()
        .build(world.login_mcp().path("/other"))
        .await
        .unwrap();
    assert_eq!(me(&other_path, &tokens.access_token).await, REFUSED);
    drop(other_path);
    assert!(
        me(&world.start(world.login()).await, &tokens.access_token)
            .await
            .is_ok()
    );
}

#[tokio::test]
async fn a_client_that_asked_for_a_secret_must_show_it() {
    let (_world, app, _) = with_login().await;
    let metadata =
        json!({ "redirect_uris": [REDIRECT], "token_endpoint_auth_method": "client_secret_post" });
    let registered = Client::try_register(&app, metadata).await.json();
    let client = Client(registered["client_id"].as_str().unwrap().to_owned());
    let secret = registered["client_secret"].as_str().unwrap();

    let code = client.code(&app, "alice").await;
    for wrong in ["", "wrong"] {
        let reply = client
            .redeem(&app, &code, &[("client_secret", wrong)])
            .await;
        assert_eq!(reply.error(), (401, "invalid_client".into()));
    }
    let tokens = client
        .redeem(&app, &code, &[("client_secret", secret)])
        .await
        .tokens();
    assert_eq!(
        client.refresh(&app, &tokens.refresh_token).await.status,
        401
    );

    let basic = format!(
        "Basic {}",
        BASE64_STANDARD.encode(format!("{}:{secret}", client.0))
    );
    let fields = form(&[
        ("grant_type", "refresh_token"),
        ("refresh_token", &tokens.refresh_token),
    ]);
    let request = Request::post("/oauth/token").header("authorization", basic);
    assert_eq!(send(&app, request, fields).await.status, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn parallel_refreshes_all_succeed_and_each_answer_can_go_on() {
    let (world, app, client) = with_login().await;
    let mut tokens = client.sign_in(&app, "alice").await;
    for kept in [0, 7] {
        let replies = join_all((0..8).map(|_| client.refresh(&app, &tokens.refresh_token))).await;
        for reply in &replies {
            assert!(me(&app, &reply.tokens().access_token).await.is_ok());
        }
        tokens = replies[kept].tokens();
        world.wait(HOUR);
    }

    // A late call refreshes with the new token, and then the client saves an earlier answer over that.
    client.refresh(&app, &tokens.refresh_token).await.tokens();
    world.wait(59);
    let raced = client.refresh(&app, &tokens.refresh_token).await.tokens();
    client.refresh(&app, &raced.refresh_token).await.tokens();
    world.wait(HOUR);
    let next = client.refresh(&app, &raced.refresh_token).await.tokens();
    world.wait(60);
    assert_invalid(&client.refresh(&app, &raced.refresh_token).await);
    assert_eq!(me(&app, &next.access_token).await, REFUSED);
}

#[tokio::test]
async fn a_grace_covers_no_late_token_no_older_one_no_other_client_and_no_code() {
    let world = World::new();
    let app = world.start(world.login().refresh_grace_seconds(10)).await;
    let (client, other) = (Client::register(&app).await, Client::register(&app).await);

    let first = client.sign_in(&app, "alice").await;
    let second = client.refresh(&app, &first.refresh_token).await.tokens();
    assert_invalid(&other.refresh(&app, &first.refresh_token).await);
    world.wait(9);
    let repeated = client.refresh(&app, &first.refresh_token).await;
    assert_eq!(repeated.json()["expires_in"], HOUR - 9);
    world.wait(1);
    assert_invalid(&client.refresh(&app, &first.refresh_token).await);
    assert_eq!(me(&app, &second.access_token).await, REFUSED);

    let first = client.sign_in(&app, "alice").await;
    let second = client.refresh(&app, &first.refresh_token).await.tokens();
    let third = client.refresh(&app, &second.refresh_token).await.tokens();
    assert_invalid(&client.refresh(&app, &first.refresh_token).await);
    assert_eq!(me(&app, &third.access_token).await, REFUSED);

    let code = client.code(&app, "alice").await;
    let tokens = client.redeem(&app, &code, &[]).await.tokens();
    assert_invalid(&client.redeem(&app, &code, &[]).await);
    assert_eq!(me(&app, &tokens.access_token).await, REFUSED);
}

#[tokio::test]
async fn a_grant_is_refreshed_ten_times_a_minute_at_most_and_loses_nothing_by_more() {
    let (world, app, client) = with_login().await;
    let mut tokens = client.sign_in(&app, "alice").await;
    for _ in 0..10 {
        tokens = client.refresh(&app, &tokens.refresh_token).await.tokens();
    }
    world.wait(59);
    assert_eq!(
        client.refresh(&app, &tokens.refresh_token).await.status,
        429
    );
    let other = client.sign_in(&app, "alice").await;
    assert_eq!(client.refresh(&app, &other.refresh_token).await.status, 200);
    world.wait(1);
    assert_eq!(
        client.refresh(&app, &tokens.refresh_token).await.status,
        200
    );
}
