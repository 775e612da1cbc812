use std::net::SocketAddr;

use axum::{
    extract::{ConnectInfo, Request},
    http::StatusCode,
};
use futures_util::{StreamExt, stream};
use serde_json::json;
use throughline::App;

use crate::support::{
    Browser, Client, FakeProvider, REDIRECT, REFUSED, World, form, me, send, with_login,
    with_provider,
};

async fn guess_from(app: &App, peer: &str, forwarded: &str) -> u16 {
    let request = Request::post("/oauth/token")
        .extension(ConnectInfo(SocketAddr::new(peer.parse().unwrap(), 1)))
        .header("x-forwarded-for", forwarded);
    send(app, request, form(&[("grant_type", "guess")]))
        .await
        .status
        .as_u16()
}

#[tokio::test]
async fn nothing_that_a_stranger_does_reaches_the_store() {
    let world = World::new();
    let provider = FakeProvider::new(&world);
    let app = world.try_provider(provider.usual()).await.unwrap();
    #[cfg(unix)]
    let before = world.stored_bytes();
    for _ in 0..20 {
        let (client, mut browser) = (Client::register(&app).await, Browser::default());
        let redirect = browser.allow(&app, &client.address(&[])).await;
        let state = redirect.parameter("state").unwrap();
        let back = format!("/oauth/callback?code=guess&state={state}&iss=https://id.example.com");
        provider.behaviour().token_error =
            Some((StatusCode::BAD_REQUEST, json!({ "error": "invalid_grant" })));
        browser
            .get(&app, &back)
            .await
            .assert_shown(400, "already used");
        provider.behaviour().token_error = None;
        assert_eq!(client.redeem(&app, "guess", &[]).await.status, 400);
        assert_eq!(client.revoke(&app, "guess").await.status, 200);
    }
    // Windows lets nobody read the file while it is locked.
    #[cfg(unix)]
    {
        assert!(world.stored_bytes() == before);
        provider
            .come_back(&app, &Client::register(&app).await)
            .await;
        assert!(world.stored_bytes() != before);
    }
}

#[tokio::test]
async fn guesses_are_limited_for_each_address_also_behind_a_proxy() {
    let (_world, app, _) = with_login().await;
    // The sender writes the first entry, and the proxy at 10.0.0.1 adds the last.
    for (peer, suffix) in [("44.0.0.1", ""), ("10.0.0.1", ", 44.0.0.2")] {
        let mut refused = 0;
        for number in 0..250 {
            let status = guess_from(&app, peer, &format!("45.0.0.{number}{suffix}")).await;
            refused += usize::from(status == 429);
        }
        assert!(refused > 0);
    }
    assert_eq!(guess_from(&app, "10.0.0.1", "44.0.0.3").await, 400);
}

#[tokio::test]
async fn any_number_of_honest_people_can_share_an_address() {
    let (_world, provider, app, _) = with_provider(FakeProvider::usual).await;
    for _ in 0..150 {
        let tokens = provider.sign_in(&app, &Client::register(&app).await).await;
        assert!(me(&app, &tokens.access_token).await.is_ok());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn sign_ins_of_one_person_that_run_at_once_do_not_push_each_other_out() {
    let (_world, app, client) = with_login().await;
    let all = stream::iter(0..150).map(|_| client.sign_in(&app, "alice"));
    assert_eq!(all.buffered(10).count().await, 150);
}

#[tokio::test]
async fn failed_attempts_are_limited_and_valid_ones_still_pass() {
    let (_world, app, client) = with_login().await;
    let tokens = client.sign_in(&app, "alice").await;
    let revoked = client.sign_in(&app, "alice").await;
    client.revoke(&app, &revoked.access_token).await;
    let mut statuses = Vec::new();
    for _ in 0..250 {
        statuses.push(client.refresh(&app, "guess").await.status.as_u16());
    }
    assert!(statuses[0] == 400 && statuses.contains(&429));
    for _ in 0..20 {
        let reply = client.refresh(&app, &revoked.refresh_token).await;
        assert_eq!(reply.error(), (400, "invalid_grant".into()));
    }
    assert_eq!(
        client.refresh(&app, &tokens.refresh_token).await.status,
        200
    );
}

#[tokio::test]
async fn a_large_body_is_refused() {
    let (_world, app, _) = with_login().await;
    let metadata = json!({ "redirect_uris": [REDIRECT], "note": "n".repeat(40_000) });
    assert!(
        Client::try_register(&app, metadata)
            .await
            .text
            .contains("32 KiB")
    );
}

#[tokio::test]
async fn one_person_has_at_most_fifty_grants_and_loses_the_least_used() {
    let (world, app, client) = with_login().await;
    let neighbour = client.sign_in(&app, "bob").await;
    let (active, idle) = (
        client.sign_in(&app, "alice").await,
        client.sign_in(&app, "alice").await,
    );
    world.wait(1);
    let active = client.refresh(&app, &active.refresh_token).await.tokens();
    for _ in 0..48 {
        client.sign_in(&app, "alice").await;
    }
    assert!(me(&app, &idle.access_token).await.is_ok());
    client.sign_in(&app, "alice").await;
    assert_eq!(me(&app, &idle.access_token).await, REFUSED);
    for kept in [active, neighbour] {
        assert!(me(&app, &kept.access_token).await.is_ok());
    }
}

#[tokio::test(start_paused = true)]
async fn one_address_cannot_make_the_server_ask_the_provider_without_end() {
    let world = World::new();
    let provider = FakeProvider::new(&world);
    let app = world.try_provider(provider.usual()).await.unwrap();
    let (client, mut browser) = (Client::register(&app).await, Browser::default());
    let back = provider.visit(&browser.allow(&app, &client.address(&[])).await);
    provider.behaviour().token_error =
        Some((StatusCode::BAD_REQUEST, json!({ "error": "invalid_grant" })));
    let mut refused = 0;
    for _ in 0..400 {
        refused += usize::from(browser.clone().get(&app, &back).await.status == 429);
    }
    assert!(refused > 0);
    assert!((120..300).contains(&provider.behaviour().requests));
}
