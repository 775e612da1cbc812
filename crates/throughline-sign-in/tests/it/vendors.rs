//! Stand-ins for what real clients and providers do. docs/sign-in.md says where each behaviour was read.

use axum::{
    Extension,
    extract::Request,
    http::{HeaderMap, StatusCode},
};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use serde_json::{Value, json};
use throughline::{App, Mcp, OpenApiTools, Principal, Rule, routing::get, tool};
use throughline_sign_in::{Provider, SignIn};

use crate::support::{
    Client, FakeProvider, HOUR, ISSUER, Logs, ORIGIN, Quirk, REDIRECT, REFUSED, UNAVAILABLE,
    VERIFIER, World, api, form, me, send, with_login, with_provider, without_discovery,
};

type Settings = fn(&FakeProvider) -> Provider;
type Options = fn(Mcp) -> Mcp;

fn error(status: u16, code: &str, description: &str) -> Option<(StatusCode, Value)> {
    Some((
        status.try_into().unwrap(),
        json!({ "error": code, "error_description": description }),
    ))
}

fn like_github(fake: &FakeProvider) -> Provider {
    fake.behaviour().tokens =
        json!({ "id_token": null, "refresh_token": null, "expires_in": null });
    fake.connect(
        without_discovery()
            .userinfo_url(format!("{ISSUER}/user"))
            .send_token(),
    )
}

/// Besides `me`, it has the tool `repos`, which takes a token for as long as the user info does, and `keys`,
/// which takes none.
async fn start(settings: Settings, options: Options) -> (World, FakeProvider, App, Client) {
    let world = World::new();
    let provider = FakeProvider::new(&world);
    let fake = provider.clone();
    let repos = tool!("repos", "Lists repositories.", move |_: HeaderMap| {
        std::future::ready(fake.behaviour().userinfo_status)
    });
    let keys = tool!("keys", "Lists keys.", || async { StatusCode::UNAUTHORIZED });
    let api = api()
        .route("/repos", get(repos))
        .route("/keys", get(keys))
        .mcp_gate::<Extension<Principal>>();
    let sign_in = world.here(SignIn::with_provider(ORIGIN, settings(&provider)));
    let app = sign_in
        .build(options(Mcp::new(api.with_state(world.clone()))))
        .await
        .unwrap();
    let client = Client::register(&app).await;
    (world, provider, app, client)
}

#[tokio::test]
async fn a_client_that_names_no_method_gets_a_secret_which_it_may_use_or_ignore() {
    let (_world, app, _) = with_login().await;
    let answer = Client::try_register(&app, json!({ "redirect_uris": [REDIRECT] }))
        .await
        .json();
    assert_eq!(answer["token_endpoint_auth_method"], "client_secret_basic");
    let (client, secret) = (
        Client(answer["client_id"].as_str().unwrap().into()),
        answer["client_secret"].as_str().unwrap(),
    );
    for (secret, status) in [(secret, 200), ("wrong", 401), ("", 200)] {
        let basic = BASE64_STANDARD.encode(format!("{}:{secret}", client.0));
        let request =
            Request::post("/oauth/token").header("authorization", format!("Basic {basic}"));
        let code = client.code(&app, "alice").await;
        let fields = form(&[
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("code_verifier", VERIFIER),
        ]);
        assert_eq!(send(&app, request, fields).await.status, status);
    }
}

#[tokio::test]
async fn a_refresh_works_whether_the_provider_needs_its_scopes_or_refuses_them() {
    let entra: Quirk = |fields| {
        let lacks_scope = fields.contains_key("refresh_token")
            && fields
                .get("scope")
                .is_none_or(|scope| scope != "openid read");
        error(
            400,
            "invalid_request",
            "AADSTS90009: Application is requesting a token for itself.",
        )
        .filter(|_| lacks_scope)
    };
    let strict: Quirk = |fields| {
        error(400, "invalid_scope", "It was not granted.").filter(|_| fields.contains_key("scope"))
    };
    for quirk in [entra, strict] {
        let (world, provider, app, client) = with_provider(FakeProvider::usual).await;
        provider.behaviour().quirk = Some(quirk);
        let token = provider.sign_in(&app, &client).await.access_token;
        world.wait(600);
        assert_eq!(me(&app, &token).await.unwrap()["token"], "2");
    }
}

#[tokio::test]
async fn roles_that_are_only_in_the_persons_access_token_count() {
    let (world, provider, app, client) = start(FakeProvider::usual, |mcp| {
        mcp.rule(Rule::new("staff").claim("realm_access.roles", ["staff"]))
    })
    .await;
    let issue = |iss: &str, sub: &str, role: &str| {
        let claims =
            json!({ "iss": iss, "sub": sub, "typ": "Bearer", "realm_access": { "roles": [role] } });
        provider.behaviour().tokens = json!({ "access_token": format!("e30.{}.c2ln", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string())) });
    };
    let tools = async |token: &str| {
        app.test_client()
            .bearer(token)
            .tool_names()
            .await
            .unwrap()
            .len()
    };
    for (iss, sub) in [("https://other.example.com", "alice"), (ISSUER, "bob")] {
        issue(iss, sub, "staff");
        assert_eq!(
            tools(&provider.sign_in(&app, &client).await.access_token).await,
            0
        );
    }
    issue(ISSUER, "alice", "staff");
    let token = provider.sign_in(&app, &client).await.access_token;
    assert_eq!(tools(&token).await, 3);
    issue(ISSUER, "alice", "former");
    world.wait(600);
    assert_eq!(tools(&token).await, 0);
}

#[tokio::test]
async fn a_wrong_client_secret_signs_nobody_out_and_a_lasting_refusal_does() {
    for (refusal, meanwhile, is_kept) in [
        (
            error(
                401,
                "unauthorized_client",
                "Invalid client or Invalid client credentials",
            ),
            UNAVAILABLE,
            true,
        ),
        (
            error(200, "incorrect_client_credentials", "They are incorrect."),
            UNAVAILABLE,
            true,
        ),
        (
            error(400, "temporarily_unavailable", "Later"),
            UNAVAILABLE,
            true,
        ),
        (
            error(
                400,
                "admin_policy_enforced",
                "Blocked for provider-refresh-1",
            ),
            REFUSED,
            false,
        ),
        (
            error(403, "access_denied", "The user is blocked"),
            REFUSED,
            false,
        ),
    ] {
        let logs = Logs::capture();
        let (world, provider, app, client) = with_provider(FakeProvider::usual).await;
        let token = provider.sign_in(&app, &client).await.access_token;
        let description = refusal.as_ref().unwrap().1["error_description"]
            .as_str()
            .unwrap()
            .replace("provider-refresh-1", "(redacted)");
        provider.behaviour().token_error = refusal;
        world.wait(600);
        assert_eq!(me(&app, &token).await, meanwhile);
        assert!(logs.text().contains(&description), "{}", logs.text());
        provider.behaviour().token_error = None;
        world.wait(2);
        assert_eq!(me(&app, &token).await.is_ok(), is_kept);
    }
}

#[tokio::test]
async fn a_token_that_the_api_refuses_ends_its_grant_at_once_unless_the_provider_still_takes_it() {
    let (_world, provider, app, client) = start(like_github, |mcp| mcp).await;
    let (working, revoked) = (
        provider.sign_in(&app, &client).await,
        provider.sign_in(&app, &client).await,
    );
    let before = provider.behaviour().requests;
    for _ in 0..20 {
        assert!(
            app.test_client()
                .bearer(&working.access_token)
                .call("keys", json!({}))
                .await
                .unwrap()
                .is_error()
        );
    }
    assert!((1..10).contains(&(provider.behaviour().requests - before)));

    provider.behaviour().userinfo_status = StatusCode::UNAUTHORIZED;
    let refusal = app
        .test_client()
        .bearer(&revoked.access_token)
        .call("repos", json!({}))
        .await
        .unwrap_err();
    assert_eq!(refusal.status(), 401);
    assert_eq!(
        client.refresh(&app, &revoked.refresh_token).await.status,
        400
    );
}

#[tokio::test]
async fn a_suspended_user_must_sign_in_again() {
    let (world, provider, app, client) = with_provider(like_github).await;
    let token = provider.sign_in(&app, &client).await.access_token;
    provider.behaviour().userinfo_status = StatusCode::FORBIDDEN;
    world.wait(HOUR - 1);
    assert_eq!(me(&app, &token).await, REFUSED);
}

#[tokio::test]
async fn answers_that_bend_the_standard_are_read() {
    for token_type in [Value::Null, json!("user")] {
        let (world, provider, app, client) = with_provider(like_github).await;
        {
            let mut own = provider.behaviour();
            own.tokens = json!({ "id_token": null, "expires_in": "600", "scope": ["a", "b"], "token_type": token_type });
            own.userinfo = json!({ "sub": null, "account_id": "5b10ac" });
            own.wants_secret_in_body = true;
        }
        let token = provider.sign_in(&app, &client).await.access_token;
        let before = provider.behaviour().requests;
        world.wait(600);
        let seen = me(&app, &token).await.unwrap();
        assert_eq!(
            [&seen["subject"], &seen["scopes"], &seen["token"]],
            [&json!("5b10ac"), &json!(["a", "b"]), &json!("2")]
        );
        // Where the secret goes is known by now.
        assert_eq!(provider.behaviour().requests - before, 2);
    }
}

#[tokio::test]
async fn a_claim_that_a_rule_needs_and_nobody_vouches_for_leads_to_a_new_sign_in() {
    let hourly = |fake: &FakeProvider| fake.connect(Provider::discover(ISSUER, "mcp"));
    // The provider takes a claim away by leaving it out of a source that had it.
    for (in_userinfo, last) in [(Value::Null, Err(401)), (json!(["staff"]), Ok(0))] {
        let (world, provider, app, client) = start(hourly, |mcp| {
            mcp.rule(Rule::new("staff").claim("groups", ["staff"]))
        })
        .await;
        provider.behaviour().id_token = json!({ "groups": ["staff"] });
        provider.behaviour().userinfo = json!({ "groups": in_userinfo });
        provider.behaviour().tokens = json!({ "expires_in": HOUR });
        let caller = app
            .test_client()
            .bearer(provider.sign_in(&app, &client).await.access_token);
        let tools = async || {
            caller
                .tool_names()
                .await
                .map(|names| names.len())
                .map_err(|refusal| refusal.status().as_u16())
        };
        provider.behaviour().tokens = json!({ "id_token": null, "expires_in": HOUR });
        world.wait(300);
        assert_eq!(tools().await, Ok(3));
        provider.behaviour().userinfo = Value::Null;
        world.wait(HOUR - 301);
        assert_eq!(tools().await, last);
    }
}

#[tokio::test]
async fn a_disabled_user_is_out_in_five_minutes_unless_every_call_carries_their_token() {
    let no_token = |fake: &FakeProvider| fake.connect(Provider::discover(ISSUER, "mcp"));
    let with_own_key = |mcp: Mcp| {
        let other =
            OpenApiTools::from_text("openapi: 3.1.0\npaths: {/repos: {get: {operationId: other}}}")
                .all();
        mcp.openapi(other.send_header("x-key".parse().unwrap(), "the-servers-own".parse().unwrap()))
    };
    let cases: [(Settings, Options, bool); 3] = [
        (no_token, |mcp| mcp, false),
        (FakeProvider::usual, with_own_key, false),
        (FakeProvider::usual, |mcp| mcp, true),
    ];
    for (settings, options, stays) in cases {
        let (world, provider, app, client) = start(settings, options).await;
        provider.behaviour().tokens = json!({ "expires_in": HOUR });
        let token = provider.sign_in(&app, &client).await.access_token;
        provider.behaviour().token_error = error(400, "invalid_grant", "User disabled");
        world.wait(300);
        assert_eq!(me(&app, &token).await.is_ok(), stays);
    }

    // A provider that cannot be asked gets no more trust.
    let (world, provider, app, client) = with_provider(no_token).await;
    provider.behaviour().tokens = json!({ "refresh_token": null, "expires_in": HOUR });
    provider.behaviour().userinfo_status = StatusCode::UNAUTHORIZED;
    let tokens = provider.sign_in(&app, &client).await;
    world.wait(299);
    let token = client
        .refresh(&app, &tokens.refresh_token)
        .await
        .tokens()
        .access_token;
    assert!(me(&app, &token).await.is_ok());
    world.wait(1);
    assert_eq!(me(&app, &token).await, REFUSED);
}
