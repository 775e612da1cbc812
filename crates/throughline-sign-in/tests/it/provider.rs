use std::time::Duration;

use axum::http::StatusCode;
use futures_util::future::join_all;
use serde_json::{Value, json};
use throughline_sign_in::{Provider, SignIn};

use crate::support::{
    Browser, Client, FakeProvider, HOUR, ISSUER, ORIGIN, REFUSED, UNAVAILABLE, World, me,
    with_provider, without_discovery,
};

#[tokio::test]
async fn the_gate_sees_the_person_and_only_the_api_sees_the_providers_token() {
    let (_world, provider, app, client) = with_provider(FakeProvider::usual).await;
    provider.behaviour().userinfo = json!({ "email": "ceo@example.com", "email_verified": false });
    let back = provider.come_back(&app, &client).await;
    let answer = client
        .redeem(&app, &back.parameter("code").unwrap(), &[])
        .await;
    assert!(!format!("{back:?}{answer:?}").contains("provider-"));

    let seen = me(&app, &answer.tokens().access_token).await.unwrap();
    assert_eq!(
        (&seen["subject"], &seen["scopes"]),
        (&json!("alice"), &json!(["read"]))
    );
    let claims =
        json!({ "iss": ISSUER, "sub": "alice", "roles": ["admin"], "email_verified": false });
    assert_eq!(seen["claims"], claims);
    assert_eq!(seen["token"], "1");
    assert_eq!(seen["authorization"], "Bearer (redacted)");
    assert_eq!(me(&app, "provider-access-1").await, REFUSED);
}

#[tokio::test]
async fn without_send_token_a_call_carries_no_token() {
    let (_world, provider, app, client) =
        with_provider(|fake| fake.connect(Provider::discover(ISSUER, "mcp"))).await;
    let seen = me(&app, &provider.sign_in(&app, &client).await.access_token)
        .await
        .unwrap();
    assert_eq!(
        (&seen["subject"], &seen["token"]),
        (&json!("alice"), &Value::Null)
    );
}

#[tokio::test]
async fn consent_comes_before_the_provider_and_only_the_consenting_browser_may_come_back() {
    let (world, provider, app, client) = with_provider(FakeProvider::usual).await;
    let (mut browser, mut victim) = (Browser::default(), Browser::default());
    let page = browser.get(&app, &client.address(&[])).await;
    assert!(
        page.text.contains("<dd>id.example.com</dd>")
            && page.text.contains("<dd>openid, read</dd>")
    );
    let redirect = browser.press(&app, &page, "allow").await;
    assert_eq!(
        redirect.parameter("redirect_uri").unwrap(),
        format!("{ORIGIN}/oauth/callback")
    );
    assert_eq!(redirect.parameter("scope").unwrap(), "openid read");
    let back = provider.visit(&redirect);

    victim
        .get(&app, &back)
        .await
        .assert_shown(400, "this browser");
    victim.allow(&app, &client.address(&[])).await;
    victim
        .get(&app, &back)
        .await
        .assert_shown(400, "this browser");
    for other in [
        back.replace("id.example", "evil.example"),
        back.replace("&iss=", "&other="),
    ] {
        browser
            .clone()
            .get(&app, &other)
            .await
            .assert_shown(502, "cannot be used");
    }
    assert_eq!(provider.behaviour().issued, 0);

    let mut late = browser.clone();
    let page = browser.get(&app, &back).await;
    victim
        .press(&app, &page, "allow")
        .await
        .assert_shown(403, "this browser");
    assert!(
        browser
            .press(&app, &page, "allow")
            .await
            .parameter("code")
            .is_some()
    );
    world.wait(600);
    late.get(&app, &back).await.assert_shown(403, "expired");
}

#[tokio::test]
async fn a_cancel_at_the_provider_reaches_the_client_as_one() {
    let (_world, provider, app, client) = with_provider(FakeProvider::usual).await;
    let mut browser = Browser::default();
    let back = provider.visit(&browser.allow(&app, &client.address(&[])).await);
    for error in ["error=access_denied", "error=user_cancelled_login"] {
        let reply = browser
            .get(&app, &back.replace("code=granted", error))
            .await;
        assert_eq!(reply.parameter("error").unwrap(), "access_denied");
        assert_eq!(reply.parameter("state").unwrap(), "a b&c");
        assert!(
            reply
                .parameter("error_description")
                .unwrap()
                .starts_with("The sign-in was cancelled")
        );
    }
}

#[tokio::test]
async fn an_id_token_must_be_from_the_issuer_for_this_client_and_this_sign_in() {
    let (world, provider, app, client) = with_provider(FakeProvider::usual).await;
    for change in [
        json!({ "iss": "https://evil.example.com" }),
        json!({ "aud": "other" }),
        json!({ "aud": ["mcp", "other"] }),
        json!({ "azp": "other" }),
        json!({ "exp": world.now() - 60 }),
        json!({ "exp": null }),
        json!({ "nonce": "other" }),
        json!({ "nonce": null }),
        json!({ "sub": null }),
    ] {
        provider.behaviour().id_token = change;
        provider
            .come_back(&app, &client)
            .await
            .assert_shown(502, "cannot be used");
    }
    provider.behaviour().id_token = json!({ "sub": "not the one in the user info" });
    provider
        .come_back(&app, &client)
        .await
        .assert_shown(502, "cannot be used");
    provider.behaviour().tokens = json!({ "id_token": null });
    provider
        .come_back(&app, &client)
        .await
        .assert_shown(502, "cannot be used");
}

#[tokio::test]
async fn an_id_token_is_enough_where_the_user_info_refuses_the_token() {
    let (world, provider, app, client) = with_provider(FakeProvider::usual).await;
    provider.behaviour().userinfo_status = StatusCode::UNAUTHORIZED;
    let tokens = provider.sign_in(&app, &client).await;
    world.wait(600);
    let seen = me(&app, &tokens.access_token).await.unwrap();
    assert_eq!(seen["claims"], json!({ "iss": ISSUER, "sub": "alice" }));
}

#[tokio::test(flavor = "multi_thread")]
async fn many_calls_share_one_renewal_which_brings_new_claims() {
    let (world, provider, app, client) = with_provider(FakeProvider::usual).await;
    let tokens = provider.sign_in(&app, &client).await;
    provider.behaviour().userinfo = json!({ "roles": [] });
    world.wait(600);
    for seen in join_all((0..16).map(|_| me(&app, &tokens.access_token))).await {
        let seen = seen.unwrap();
        assert_eq!(
            (&seen["token"], &seen["claims"]["roles"]),
            (&json!("2"), &json!([]))
        );
    }
    assert_eq!(provider.behaviour().issued, 2);
}

#[tokio::test]
async fn a_provider_that_is_down_gives_a_clear_error_and_signs_nobody_out() {
    let (world, provider, app, client) = with_provider(FakeProvider::usual).await;
    let mut tokens = provider.sign_in(&app, &client).await;
    provider.behaviour().is_down = true;
    let consent = Browser::default().allow(&app, &client.address(&[])).await;
    consent.assert_shown(503, "provider is not answering");
    world.wait(590);
    assert_eq!(me(&app, &tokens.access_token).await.unwrap()["token"], "1");

    drop(app);
    let app = world.try_provider(provider.usual()).await.unwrap();
    let consent = Browser::default().allow(&app, &client.address(&[])).await;
    consent.assert_shown(503, "provider is not answering");
    for (is_down, token_error, userinfo_status) in [
        (true, None, StatusCode::OK),
        (
            false,
            Some((StatusCode::BAD_GATEWAY, json!({ "error": "invalid_grant" }))),
            StatusCode::OK,
        ),
        (
            false,
            Some((
                StatusCode::UNAUTHORIZED,
                json!({ "error": "invalid_client" }),
            )),
            StatusCode::OK,
        ),
        (
            false,
            Some((StatusCode::OK, json!("Under maintenance"))),
            StatusCode::OK,
        ),
        (
            false,
            Some((
                StatusCode::NOT_FOUND,
                json!({ "error": "Realm does not exist" }),
            )),
            StatusCode::OK,
        ),
        (
            false,
            Some((StatusCode::FORBIDDEN, json!({ "error": "Forbidden" }))),
            StatusCode::OK,
        ),
        (
            false,
            Some((
                StatusCode::BAD_REQUEST,
                json!({ "error": "unauthorized_client", "error_description": "invalid client secret" }),
            )),
            StatusCode::OK,
        ),
        // Here the provider has already replaced its refresh token.
        (false, None, StatusCode::SERVICE_UNAVAILABLE),
    ] {
        {
            let mut own = provider.behaviour();
            (own.is_down, own.token_error, own.userinfo_status) =
                (is_down, token_error, userinfo_status);
        }
        world.wait(HOUR);
        tokens = client.refresh(&app, &tokens.refresh_token).await.tokens();
        assert_eq!(me(&app, &tokens.access_token).await, UNAVAILABLE);
    }
    provider.behaviour().userinfo_status = StatusCode::OK;
    world.wait(2);
    assert_eq!(me(&app, &tokens.access_token).await.unwrap()["token"], "3");
}

#[tokio::test]
async fn a_person_whom_the_provider_refuses_is_signed_out() {
    let (world, provider, app, client) = with_provider(FakeProvider::usual).await;
    let (calling, refreshing) = (
        provider.sign_in(&app, &client).await,
        provider.sign_in(&app, &client).await,
    );
    provider.behaviour().token_error =
        Some((StatusCode::BAD_REQUEST, json!({ "error": "invalid_grant" })));
    world.wait(60);
    let refresh = client.refresh(&app, &refreshing.refresh_token).await;
    assert_eq!(refresh.error(), (400, "invalid_grant".into()));
    world.wait(480);
    assert_eq!(me(&app, &calling.access_token).await, REFUSED);
}

#[tokio::test]
async fn a_sign_in_with_no_refresh_token_ends_with_the_providers_token() {
    let (world, provider, app, client) = with_provider(FakeProvider::usual).await;
    provider.behaviour().tokens = json!({ "refresh_token": null });
    let tokens = provider.sign_in(&app, &client).await;
    world.wait(590);
    assert!(me(&app, &tokens.access_token).await.is_ok());
    world.wait(10);
    assert_eq!(me(&app, &tokens.access_token).await, REFUSED);
}

#[tokio::test]
async fn a_plain_oauth_provider_names_its_user_by_id_and_is_asked_again_at_a_refresh() {
    let settings = |fake: &FakeProvider| {
        fake.connect(without_discovery().userinfo_url(format!("{ISSUER}/user")))
    };
    let (world, provider, app, client) = with_provider(settings).await;
    provider.behaviour().tokens = json!({ "id_token": null, "refresh_token": null, "expires_in": null, "scope": "repo,gist" });
    provider.behaviour().userinfo = json!({ "sub": null, "id": 583_231, "login": "alice" });
    let tokens = provider.sign_in(&app, &client).await;
    let seen = me(&app, &tokens.access_token).await.unwrap();
    assert_eq!(
        (&seen["subject"], &seen["claims"]["login"]),
        (&json!("583231"), &json!("alice"))
    );
    assert_eq!(seen["scopes"], json!(["repo", "gist"]));

    world.wait(60);
    let tokens = client.refresh(&app, &tokens.refresh_token).await.tokens();
    world.wait(60);
    provider.behaviour().userinfo_status = StatusCode::UNAUTHORIZED;
    assert_eq!(
        client.refresh(&app, &tokens.refresh_token).await.status,
        400
    );
}

#[tokio::test]
async fn where_the_provider_names_nobody_two_sign_ins_are_two_people() {
    let (_world, provider, app, client) =
        with_provider(|fake| fake.connect(without_discovery())).await;
    provider.behaviour().tokens = json!({ "id_token": null });
    let first = me(&app, &provider.sign_in(&app, &client).await.access_token).await;
    let second = me(&app, &provider.sign_in(&app, &client).await.access_token).await;
    assert_ne!(first.unwrap()["subject"], second.unwrap()["subject"]);
}

#[tokio::test]
async fn another_provider_inherits_no_sign_in() {
    let (world, provider, app, client) = with_provider(FakeProvider::usual).await;
    let tokens = provider.sign_in(&app, &client).await;
    drop(app);
    let app = world
        .try_provider(provider.connect(without_discovery()))
        .await
        .unwrap();
    assert_eq!(me(&app, &tokens.access_token).await, REFUSED);
}

#[tokio::test]
async fn a_claim_that_the_provider_does_not_repeat_is_dropped() {
    let no_id_token = json!({ "id_token": null });
    let one_long_token = json!({ "refresh_token": null, "expires_in": null });
    for (has_userinfo, status, first, later) in [
        (true, StatusCode::OK, &Value::Null, &no_id_token),
        (true, StatusCode::FORBIDDEN, &Value::Null, &no_id_token),
        (false, StatusCode::OK, &Value::Null, &no_id_token),
        (true, StatusCode::OK, &one_long_token, &Value::Null),
    ] {
        let (world, provider, app, client) = with_provider(|fake| match has_userinfo {
            true => fake.usual(),
            false => fake.connect(without_discovery().scope("openid")),
        })
        .await;
        provider.behaviour().id_token = json!({ "groups": ["staff"], "email_verified": false });
        provider.behaviour().userinfo = json!({ "email": "ceo@example.com" });
        provider.behaviour().tokens = first.clone();
        let token = provider.sign_in(&app, &client).await.access_token;
        assert_eq!(
            me(&app, &token).await.unwrap()["claims"]["groups"],
            json!(["staff"])
        );

        provider.behaviour().tokens = later.clone();
        provider.behaviour().userinfo_status = status;
        world.wait(HOUR - 1);
        let claims = &me(&app, &token).await.unwrap()["claims"];
        assert_eq!((claims.get("groups"), claims.get("email")), (None, None));
        assert_eq!(claims["sub"], "alice");
    }
}

#[tokio::test]
async fn roles_that_only_id_tokens_have_stay_with_a_new_one_or_for_a_short_sign_in() {
    for tokens in [
        Value::Null,
        json!({ "refresh_token": null, "expires_in": 5400 }),
    ] {
        let (world, provider, app, client) = with_provider(FakeProvider::usual).await;
        provider.behaviour().id_token = json!({ "roles": ["staff"] });
        provider.behaviour().userinfo = json!({ "roles": null });
        provider.behaviour().tokens = tokens;
        let token = provider.sign_in(&app, &client).await.access_token;
        world.wait(HOUR - 1);
        assert_eq!(
            me(&app, &token).await.unwrap()["claims"]["roles"],
            json!(["staff"])
        );
    }
}

#[tokio::test]
async fn a_session_that_is_dead_at_the_provider_leads_to_a_new_sign_in() {
    let (world, provider, app, client) = with_provider(FakeProvider::usual).await;
    for error in [
        "unauthorized_client",
        "interaction_required",
        "login_required",
        "consent_required",
    ] {
        provider.behaviour().token_error = None;
        let tokens = provider.sign_in(&app, &client).await;
        provider.behaviour().token_error =
            Some((StatusCode::BAD_REQUEST, json!({ "error": error })));
        world.wait(600);
        assert_eq!(me(&app, &tokens.access_token).await, REFUSED, "{error}");
        // For a code, the same error says that the settings are wrong.
        provider
            .come_back(&app, &client)
            .await
            .assert_shown(502, "cannot be used");
    }
}

#[tokio::test]
async fn a_dead_refresh_token_is_known_by_the_providers_own_words_too() {
    let (world, provider, app, client) = with_provider(FakeProvider::usual).await;
    for error in [
        (
            StatusCode::UNAUTHORIZED,
            json!({ "error": "invalid_token" }),
        ),
        (
            StatusCode::UNAUTHORIZED,
            json!({ "error": "invalid_request", "error_description": "The refresh token is invalid." }),
        ),
        (
            StatusCode::BAD_REQUEST,
            json!({ "errors": [{ "field": "refresh_token", "code": "invalid" }] }),
        ),
    ] {
        provider.behaviour().token_error = None;
        let tokens = provider.sign_in(&app, &client).await;
        provider.behaviour().token_error = Some(error.clone());
        world.wait(600);
        assert_eq!(me(&app, &tokens.access_token).await, REFUSED, "{error:?}");
    }
}

#[tokio::test]
async fn refreshes_reach_the_provider_once_a_minute_at_most() {
    let (world, provider, app, client) = with_provider(FakeProvider::usual).await;
    let mut tokens = provider.sign_in(&app, &client).await;
    let before = provider.behaviour().requests;
    for (seconds, requests) in [(0, 0), (59, 0), (1, 2), (0, 2), (59, 2), (1, 4)] {
        world.wait(seconds);
        tokens = client.refresh(&app, &tokens.refresh_token).await.tokens();
        assert_eq!(provider.behaviour().requests - before, requests);
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_answer_to_a_refresh_is_not_lost() {
    let (world, provider, app, client) = with_provider(FakeProvider::usual).await;
    let tokens = provider.sign_in(&app, &client).await;
    provider.behaviour().next_delay = Duration::from_secs(24);
    world.wait(600);
    assert_eq!(me(&app, &tokens.access_token).await, UNAVAILABLE);
    world.wait(20);
    assert_eq!(me(&app, &tokens.access_token).await.unwrap()["token"], "2");
}

#[tokio::test]
async fn sign_ins_with_no_name_cannot_fill_the_store_or_push_out_named_ones() {
    let world = World::new();
    let provider = FakeProvider::new(&world);
    let sign_in = SignIn::with_provider(ORIGIN, provider.connect(without_discovery()));
    let app = world.try_gated(sign_in.__most_records(60)).await.unwrap();
    let client = Client::register(&app).await;
    let named = provider.sign_in(&app, &client).await;
    provider.behaviour().tokens = json!({ "id_token": null });
    let mut unnamed = Vec::new();
    for _ in 0..70 {
        unnamed.push(provider.sign_in(&app, &client).await.access_token);
    }
    assert_eq!(me(&app, &unnamed[19]).await, REFUSED);
    assert!(me(&app, &unnamed[20]).await.is_ok());
    assert_eq!(
        me(&app, &named.access_token).await.unwrap()["subject"],
        "alice"
    );
}

#[tokio::test]
async fn a_replaced_page_can_show_the_address_and_the_providers_scopes() {
    let world = World::new();
    let provider = FakeProvider::new(&world).usual().scope("<all>");
    let sign_in = SignIn::with_provider(ORIGIN, provider).consent_page(|consent| {
        let (host, scopes) = (consent.provider_host(), consent.provider_scopes());
        [consent.redirect_uri(), host.unwrap(), scopes.unwrap()].join(" | ")
    });
    let app = world.try_gated(sign_in).await.unwrap();
    let address = Client::register(&app).await.address(&[]);
    assert_eq!(
        Browser::default().get(&app, &address).await.text,
        "https://client.example.com/back | id.example.com | openid, read, &lt;all&gt;"
    );
}
