//! A grant stays its own person's, with an application whose sessions keep their id through a login.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, atomic::Ordering::SeqCst},
};

use axum::{
    Json,
    extract::{FromRequestParts, State},
    http::{StatusCode, request::Parts},
};
use serde_json::json;
use throughline::{App, Mcp, Principal, Router, routing::get, tool};
use throughline_sign_in::{Credential, SignIn, login_route};

use crate::support::{Browser, Client, FakeProvider, REFUSED, World, me, with_provider};

const SESSION: &str = "a-session-of-the-browser";

/// Whose each session is.
#[derive(Clone, Default)]
struct Sessions(Arc<Mutex<HashMap<String, String>>>);

impl Sessions {
    fn log_in(&self, session: &str, name: &str) {
        self.0.lock().unwrap().insert(session.into(), name.into());
    }

    fn create(&self, name: &str) -> String {
        let session = format!("made-{}", self.count());
        self.log_in(&session, name);
        session
    }

    fn count(&self) -> usize {
        self.0.lock().unwrap().len()
    }
}

struct User {
    name: String,
    session: String,
}

impl FromRequestParts<Sessions> for User {
    type Rejection = StatusCode;

    async fn from_request_parts(
        parts: &mut Parts,
        sessions: &Sessions,
    ) -> Result<Self, StatusCode> {
        let header = |name: &str| parts.headers.get(name)?.to_str().ok();
        let by_cookie = header("cookie").and_then(|jar| {
            jar.split("; ")
                .find_map(|cookie| cookie.strip_prefix("session="))
        });
        let session = by_cookie
            .or_else(|| header("authorization")?.strip_prefix("Bearer "))
            .unwrap_or_default()
            .to_owned();
        let name = sessions.0.lock().unwrap().get(&session).cloned();
        Ok(Self {
            name: name.ok_or(StatusCode::UNAUTHORIZED)?,
            session,
        })
    }
}

type Making = fn(Principal, User, Sessions) -> Credential;

const BROWSERS_OWN: Making = |person, user, _| Credential::cookie(person, "session", user.session);

async fn start(sign_in: SignIn, making: Making) -> (Sessions, App, Client, Browser) {
    let sessions = Sessions::default();
    sessions.log_in(SESSION, "alice");
    let credential = move |(user, State(sessions)): (User, State<Sessions>)| async move {
        let person = Principal::new(&user.name).with_claim("name", format!("<{}>", user.name));
        Ok::<_, StatusCode>(making(person, user, sessions))
    };
    let me = tool!("me", "Who am I?", |user: User| async move {
        Json(json!({ "name": user.name }))
    });
    let api = Router::new()
        .route("/me", get(me))
        .merge(login_route(credential))
        .mcp_gate::<User>();
    let app = sign_in
        .build(Mcp::new(api.with_state(sessions.clone())).name("Notes"))
        .await
        .unwrap();
    let client = Client::register(&app).await;
    (sessions, app, client, Browser::of(SESSION))
}

#[tokio::test]
async fn a_client_does_not_become_whoever_logs_in_next() {
    let as_bearer: Making = |person, user, _| Credential::bearer(person, user.session);
    for making in [BROWSERS_OWN, as_bearer] {
        let world = World::new();
        let (sessions, app, client, _) = start(world.login(), making).await;
        let tokens = client.sign_in(&app, SESSION).await;
        assert_eq!(
            me(&app, &tokens.access_token).await,
            Ok(json!({ "name": "alice" }))
        );
        sessions.log_in(SESSION, "root");
        assert_eq!(me(&app, &tokens.access_token).await, REFUSED);
        sessions.log_in(SESSION, "alice");
        assert_eq!(
            client.refresh(&app, &tokens.refresh_token).await.status,
            400
        );
    }
}

#[tokio::test]
async fn a_session_that_is_made_on_consent_is_made_once_and_outlives_the_browsers() {
    let making: Making = |person, user, sessions| {
        Credential::on_consent(person, async move |person| {
            Ok::<_, StatusCode>(Credential::cookie(
                person,
                "session",
                sessions.create(&user.name),
            ))
        })
    };
    let world = World::new();
    let (sessions, app, client, _) = start(world.login(), making).await;
    let token = client.sign_in(&app, SESSION).await.access_token;
    sessions.log_in(SESSION, "root");
    assert_eq!(me(&app, &token).await, Ok(json!({ "name": "alice" })));
    assert_eq!(sessions.count(), 2);
    sessions.log_in("made-1", "root");
    assert_eq!(me(&app, &token).await, REFUSED);
}

#[tokio::test]
async fn a_function_that_makes_a_session_each_time_is_asked_once_a_minute() {
    let making: Making =
        |person, user, sessions| Credential::cookie(person, "session", sessions.create(&user.name));
    let world = World::new();
    let (sessions, app, client, _) = start(world.login(), making).await;
    let token = client.sign_in(&app, SESSION).await.access_token;
    let before = sessions.count();
    for (seconds, made) in [(0, 1), (0, 1), (59, 1), (1, 2)] {
        world.wait(seconds);
        assert_eq!(me(&app, &token).await, Ok(json!({ "name": "alice" })));
        assert_eq!(sessions.count() - before, made);
    }
}

#[tokio::test]
async fn the_page_names_the_account_and_is_shown_again_if_that_has_changed() {
    let world = World::new();
    let (sessions, app, client, mut browser) = start(world.login(), BROWSERS_OWN).await;
    let page = browser.get(&app, &client.address(&[])).await;
    for words in [
        "&lt;alice&gt;",
        "use <strong>Notes</strong> at mcp.example.com",
        "whatever you can",
        r#"href="/login?next=%2Foauth%2Fauthorize"#,
    ] {
        assert!(page.text.contains(words), "{words} {page:?}");
    }
    sessions.log_in(SESSION, "root");
    let again = browser.press(&app, &page, "allow").await;
    assert!(
        again.status == 200
            && again.text.contains("&lt;root&gt;")
            && again.text.contains("has changed"),
        "{again:?}"
    );
    let code = browser
        .press(&app, &again, "allow")
        .await
        .parameter("code")
        .unwrap();
    let token = client.redeem(&app, &code, &[]).await.tokens().access_token;
    assert_eq!(me(&app, &token).await, Ok(json!({ "name": "root" })));
}

#[tokio::test]
async fn no_credential_is_made_for_someone_whom_the_page_did_not_name() {
    let (world, app, client) = crate::support::with_login().await;
    let mut browser = Browser::of("alice");
    let page = browser.get(&app, &client.address(&[])).await;
    browser.cookies.insert("session".into(), "root".into());
    assert_eq!(browser.press(&app, &page, "allow").await.status, 200);
    assert_eq!(world.credentials_made.load(SeqCst), 0);
}

#[tokio::test]
async fn a_replaced_page_can_name_the_account_and_the_service() {
    let world = World::new();
    let sign_in = world.login().consent_page(|consent| {
        [
            consent.service(),
            consent.account().unwrap(),
            consent.change_account().unwrap(),
        ]
        .join(" | ")
    });
    let (_, app, client, mut browser) = start(sign_in, BROWSERS_OWN).await;
    let page = browser.get(&app, &client.address(&[])).await;
    assert!(
        page.text
            .starts_with(r#"Notes | &lt;alice&gt; | <a href="/login?next="#),
        "{page:?}"
    );
}

#[tokio::test]
async fn the_account_of_a_provider_is_shown_before_there_is_a_code_and_can_be_changed() {
    let (_world, provider, app, client) = with_provider(FakeProvider::usual).await;
    provider.behaviour().userinfo = json!({ "preferred_username": "alice.a" });
    let mut browser = Browser::default();
    let back = provider.visit(&browser.allow(&app, &client.address(&[])).await);
    browser.get(&app, &back).await;
    // The page can be loaded again, although the provider's code is spent.
    let page = browser.get(&app, &back).await;
    assert!(
        page.text.contains(">alice.a</strong>") && !format!("{page:?}").contains("tl1_code_"),
        "{page:?}"
    );

    let redirect = browser.press(&app, &page, "change").await;
    assert_eq!(redirect.parameter("prompt").unwrap(), "login");
    provider.behaviour().id_token = json!({ "sub": "bob" });
    provider.behaviour().userinfo = json!({ "sub": "bob" });
    let page = browser.get(&app, &provider.visit(&redirect)).await;
    let code = browser
        .press(&app, &page, "allow")
        .await
        .parameter("code")
        .unwrap();
    let token = client.redeem(&app, &code, &[]).await.tokens().access_token;
    assert_eq!(me(&app, &token).await.unwrap()["subject"], "bob");
}
