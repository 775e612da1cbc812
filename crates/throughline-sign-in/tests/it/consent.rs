use std::sync::atomic::Ordering::SeqCst;

use axum::extract::Request;
use serde_json::json;

use crate::support::{Browser, Client, ORIGIN, REDIRECT, World, form, with_login};

#[tokio::test]
async fn consent_is_asked_every_time_and_no_credential_is_made_before_it() {
    let (world, app, client) = with_login().await;
    let mut browser = Browser::of("alice");
    let allowed = browser.allow(&app, &client.address(&[])).await;
    assert_eq!(allowed.status, 303);
    assert!(
        allowed
            .header("location")
            .starts_with(&format!("{REDIRECT}?code="))
    );
    assert_eq!(allowed.parameter("state").unwrap(), "a b&c");
    assert_eq!(allowed.parameter("iss").unwrap(), ORIGIN);

    for client in [&client, &Client::register(&app).await] {
        let changes = [("state", "new"), ("prompt", "none"), ("decision", "allow")];
        let page = browser.get(&app, &client.address(&changes)).await;
        assert_eq!(page.status, 200);
        assert_eq!(page.text.matches("<form").count(), 1);
        assert!(page.text.contains("Helper") && page.text.contains("<dd>client.example.com</dd>"));

        assert!(page.text.contains(&format!(">{REDIRECT}</dd>")));

        // A person who denies a site is not taken there.
        let denied = browser.press(&app, &page, "deny").await;
        denied.assert_shown(
            403,
            &format!(r#"href="{REDIRECT}?error=access_denied&amp;"#),
        );
        assert!(!denied.text.contains("tl1_code_"));
    }
    assert_eq!(world.credentials_made.load(SeqCst), 1);
}

#[tokio::test]
async fn a_clients_text_stays_text() {
    let (_world, app, _) = with_login().await;
    let name = format!("<b id='x'>\"A&B\"\u{202e}\n{}", "n".repeat(500));
    let redirect = "https://xn--bcher-kva.example/\"><i>";
    let client = Client::register_as(
        &app,
        json!({ "client_name": name, "redirect_uris": [redirect] }),
    )
    .await;
    let hostile = [
        ("redirect_uri", redirect),
        ("state", "\"><u>"),
        ("scope", "<s>"),
    ];
    let page = Browser::of("alice")
        .get(&app, &client.address(&hostile))
        .await;
    assert!(
        page.text
            .contains("<bdi>&lt;b id=&#39;x&#39;&gt;&quot;A&amp;B&quot;nnn")
    );
    assert!(page.text.contains("xn--bcher-kva.example") && !page.text.contains(&"n".repeat(81)));

    let wrong = client.address(&[hostile[0], hostile[1], ("response_type", "<s>")]);
    let error = Browser::of("alice").get(&app, &wrong).await;
    assert!(error.text.contains("/&quot;&gt;&lt;i&gt;?error="));
    for markup in ["<b ", "<i>", "<u>", "<s>"] {
        assert!(
            !page.text.contains(markup) && !error.text.contains(markup),
            "{markup}"
        );
    }
}

#[tokio::test]
async fn a_page_can_be_replaced_and_no_page_can_be_framed() {
    let world = World::new();
    let sign_in = world.login().consent_page(|consent| {
        let (name, host) = (consent.client_name(), consent.redirect_host());
        format!(
            "Ours: {name} at {host}, {} {}",
            consent.is_loopback(),
            consent.form()
        )
    });
    let app = world.start(sign_in).await;
    let client = Client::register_as(
        &app,
        json!({ "client_name": "<b>", "redirect_uris": [REDIRECT] }),
    )
    .await;
    let mut browser = Browser::of("alice");
    let page = browser.get(&app, &client.address(&[])).await;
    assert!(
        page.text
            .starts_with("Ours: &lt;b&gt; at client.example.com, false <form")
    );
    let cookie = page.header("set-cookie");
    assert!(
        cookie.starts_with("__Host-")
            && cookie.contains("; HttpOnly; SameSite=Lax; Secure; Path=/")
    );

    for reply in [&page, &browser.get(&app, "/oauth/authorize").await] {
        assert_eq!(reply.header("x-frame-options"), "DENY");
        assert_eq!(reply.header("cache-control"), "no-store");
        let policy = reply.header("content-security-policy");
        assert!(policy.contains("frame-ancestors 'none'") && policy.contains("default-src 'none'"));
        assert!(!reply.headers.contains_key("access-control-allow-origin"));
    }
    assert!(
        browser
            .press(&app, &page, "allow")
            .await
            .parameter("code")
            .is_some()
    );
}

#[tokio::test]
async fn a_form_counts_only_from_our_page_in_its_own_browser_and_in_time() {
    let (world, app, client) = with_login().await;
    let mut victim = Browser::of("alice");
    let own = victim.get(&app, &client.address(&[])).await;
    let foreign = Browser::of("mallory").get(&app, &client.address(&[])).await;

    for (field, header) in [
        (foreign.field(), ("origin", ORIGIN)),
        ("", ("origin", ORIGIN)),
        (&own.field()[4..], ("origin", ORIGIN)),
        (own.field(), ("origin", "https://evil.example.com")),
        (own.field(), ("origin", "null")),
        (own.field(), ("sec-fetch-site", "same-site")),
    ] {
        let request = Request::post(client.address(&[])).header(header.0, header.1);
        let fields = form(&[("request", field), ("decision", "allow")]);
        victim
            .send(&app, request, fields)
            .await
            .assert_shown(403, "this browser");
    }
    let without_cookie = Browser::of("alice").press(&app, &own, "allow").await;
    without_cookie.assert_shown(403, "this browser");
    assert_eq!(world.credentials_made.load(SeqCst), 0);

    // A second tab does not spoil the first.
    victim.get(&app, &client.address(&[])).await;
    assert_eq!(victim.press(&app, &own, "allow").await.status, 303);
    world.wait(600);
    victim
        .press(&app, &own, "allow")
        .await
        .assert_shown(403, "expired");
}

#[tokio::test]
async fn a_denial_goes_straight_to_a_client_on_loopback() {
    let (_world, app, _) = with_login().await;
    let client =
        Client::register_as(&app, json!({ "redirect_uris": ["http://localhost/cb"] })).await;
    let mut browser = Browser::of("alice");
    let page = browser
        .get(&app, &client.address(&[("redirect_uri", "")]))
        .await;
    let denied = browser.press(&app, &page, "deny").await;
    assert_eq!(denied.parameter("error").unwrap(), "access_denied");
    assert_eq!(denied.parameter("iss").unwrap(), ORIGIN);
    assert_eq!(denied.parameter("code"), None);
}
