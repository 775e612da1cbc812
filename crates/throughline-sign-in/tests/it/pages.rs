//! Pages that are sent twice, come back to, or open side by side. The end-to-end tests do the same in Chromium.

use axum::extract::Request;
use serde_json::json;
use throughline_sign_in::SignIn;

use crate::support::{
    Browser, Client, FakeProvider, REDIRECT, REFUSED, World, me, send, with_login, with_provider,
};

#[tokio::test]
async fn deny_after_allow_ends_the_access_for_good() {
    for is_loaded_again in [false, true] {
        let (world, app, client) = with_login().await;
        let (mut browser, address) = (Browser::of("alice"), client.address(&[]));
        let first = browser.get(&app, &address).await;
        let code = browser
            .press(&app, &first, "allow")
            .await
            .parameter("code")
            .unwrap();
        let token = client.redeem(&app, &code, &[]).await.tokens().access_token;

        // Someone who has only seen the address cannot end it.
        let mut stranger = Browser::of("mallory");
        let page = stranger.get(&app, &address).await;
        stranger.press(&app, &page, "deny").await;
        assert!(me(&app, &token).await.is_ok());

        let second = browser.get(&app, &address).await;
        assert!(second.text.contains("already allowed"));
        world.wait(900);
        let page = if is_loaded_again { &second } else { &first };
        browser
            .press(&app, page, "deny")
            .await
            .assert_shown(200, "has ended");
        assert_eq!(me(&app, &token).await, REFUSED);
    }
}

#[tokio::test]
async fn a_form_whose_grant_has_ended_does_not_revive_its_tokens() {
    let (_world, app, client) = with_login().await;
    let mut browser = Browser::of("alice");
    let page = browser.get(&app, &client.address(&[])).await;
    let code = browser
        .press(&app, &page, "allow")
        .await
        .parameter("code")
        .unwrap();
    let token = client.redeem(&app, &code, &[]).await.tokens().access_token;
    client.revoke(&app, &token).await;
    browser
        .press(&app, &page, "allow")
        .await
        .assert_shown(403, "Try again");
    assert_eq!(me(&app, &token).await, REFUSED);
}

#[tokio::test]
async fn a_form_that_is_sent_twice_gives_one_code_and_then_says_that_the_client_has_it() {
    let (_world, app, client) = with_login().await;
    let mut browser = Browser::of("alice");
    let page = browser.get(&app, &client.address(&[])).await;
    let mut twin = browser.clone();
    let (one, other) = tokio::join!(
        browser.press(&app, &page, "allow"),
        twin.press(&app, &page, "allow")
    );
    let code = one.parameter("code").unwrap();
    assert_eq!(other.parameter("code").unwrap(), code);
    let token = client.redeem(&app, &code, &[]).await.tokens().access_token;
    browser
        .press(&app, &page, "allow")
        .await
        .assert_shown(200, "is connected");
    assert!(me(&app, &token).await.is_ok());
}

#[tokio::test]
async fn two_pages_that_load_at_once_both_work() {
    let (_world, app, client) = with_login().await;
    let (mut browser, mut twin, address) = (
        Browser::of("alice"),
        Browser::of("alice"),
        client.address(&[]),
    );
    let pages = [
        browser.get(&app, &address).await,
        twin.get(&app, &address).await,
    ];
    browser.cookies.extend(twin.cookies);
    for page in pages {
        assert!(
            browser
                .press(&app, &page, "allow")
                .await
                .parameter("code")
                .is_some()
        );
    }
}

#[tokio::test]
async fn visits_to_a_provider_do_not_break_each_other_or_fill_the_cookie_header() {
    let (world, provider, app, client) = with_provider(FakeProvider::usual).await;
    let (mut browser, mut redirects) = (Browser::default(), Vec::new());
    for tab in 0..20 {
        world.wait(1);
        redirects.push(
            browser
                .allow(&app, &client.address(&[("state", &tab.to_string())]))
                .await,
        );
    }
    assert!(browser.cookies.values().map(String::len).sum::<usize>() < 6000);
    for tab in [16, 19, 17] {
        let page = browser.get(&app, &provider.visit(&redirects[tab])).await;
        assert_eq!(
            browser
                .press(&app, &page, "allow")
                .await
                .parameter("state")
                .unwrap(),
            tab.to_string()
        );
    }
}

#[tokio::test]
async fn every_page_that_fails_leads_to_a_new_attempt() {
    let (world, provider, app, client) = with_provider(FakeProvider::usual).await;
    let (mut browser, address) = (Browser::default(), client.address(&[]));
    let again = format!(r#"{}">Try again"#, address.replace('&', "&amp;"));
    let page = browser.get(&app, &address).await;
    let back = provider.visit(&browser.press(&app, &page, "allow").await);

    provider.behaviour().is_down = true;
    browser
        .press(&app, &page, "allow")
        .await
        .assert_shown(503, &again);
    browser.get(&app, &back).await.assert_shown(503, &again);
    provider.behaviour().is_down = false;
    let named = browser.get(&app, &back).await;
    assert_eq!(named.status, 200);

    world.wait(600);
    for late in [
        browser.press(&app, &page, "allow").await,
        browser.press(&app, &named, "allow").await,
        browser.get(&app, &back).await,
        Browser::default().press(&app, &page, "allow").await,
    ] {
        late.assert_shown(403, &again);
    }
}

#[tokio::test]
async fn another_name_for_loopback_leads_to_the_public_one_but_a_proxys_host_does_not() {
    let world = World::new();
    let app = world
        .start(world.here(SignIn::with_login("http://127.0.0.1:5085", "/login?next=")))
        .await;
    for (host, location) in [
        (
            "localhost:5085",
            Some("http://127.0.0.1:5085/oauth/authorize?a=1"),
        ),
        ("127.0.0.1:5085", None),
        ("localhost:8080", None),
        ("backend:5085", None),
    ] {
        let reply = send(
            &app,
            Request::get("/oauth/authorize?a=1").header("host", host),
            "",
        )
        .await;
        assert_eq!(
            reply
                .headers
                .get("location")
                .map(|value| value.to_str().unwrap()),
            location
        );
    }
}

#[tokio::test]
async fn a_clients_name_is_never_blank_and_never_part_of_a_sentence() {
    let (_world, app, _) = with_login().await;
    let unnamed = "An unnamed client";
    for (name, shown) in [
        ("\u{3164}\u{2800}", unnamed),
        ("\u{200d}\u{fe0f} \u{a0}", unnamed),
        ("...", unnamed),
        ("Mail”   is verified. “Go", "Mail&#39; is verified. &#39;Go"),
    ] {
        let client = Client::register_as(
            &app,
            json!({ "client_name": name, "redirect_uris": [REDIRECT] }),
        )
        .await;
        let page = Browser::of("alice").get(&app, &client.address(&[])).await;
        assert!(
            page.text.contains(&format!(
                r#"calls itself</dt><dd class="claimed"><bdi>{shown}</bdi></dd>"#
            )),
            "{page:?}"
        );
        assert_eq!(page.text.matches(shown).count(), 1);
    }
}
