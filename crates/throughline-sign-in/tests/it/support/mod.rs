//! An application with the bridge before it, and a clock that the test turns.

mod agents;
#[path = "../../../../throughline/tests/it/support/logs.rs"]
mod logs;
mod provider;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
};

use axum::{
    Extension, Json,
    extract::{FromRequestParts, State},
    http::{HeaderMap, StatusCode, request::Parts},
};
use serde_json::{Value, json};
use throughline::{App, Mcp, Principal, Router, routing::get, tool};
use throughline_sign_in::{Credential, Provider, SignIn, login_route};

pub(crate) use agents::{Browser, Client, Reply, Tokens, form, send};
pub(crate) use logs::Logs;
pub(crate) use provider::{FakeProvider, ISSUER, Quirk, with_provider, without_discovery};

pub(crate) const ORIGIN: &str = "https://mcp.example.com";
pub(crate) const REDIRECT: &str = "https://client.example.com/back";
pub(crate) const VERIFIER: &str = "a-verifier-that-has-more-than-forty-three-characters";
pub(crate) const HOUR: u64 = 3600;

/// What outlives a restart.
#[derive(Clone)]
pub(crate) struct World(Arc<Facts>);

pub(crate) struct Facts {
    pub(crate) folder: PathBuf,
    now: AtomicU64,
    pub(crate) is_disabled: AtomicBool,
    pub(crate) credentials_made: AtomicUsize,
}

impl std::ops::Deref for World {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.0
    }
}

impl Drop for Facts {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// The application's user, who has a session cookie or an API key.
pub(crate) struct User(pub(crate) String);

impl FromRequestParts<World> for User {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, world: &World) -> Result<Self, StatusCode> {
        let header = |name: &str| {
            parts
                .headers
                .get(name)
                .and_then(|value| value.to_str().ok())
        };
        let mut cookies = header("cookie").unwrap_or_default().split("; ");
        let by_cookie = cookies.find_map(|cookie| cookie.strip_prefix("session="));
        let by_cookie = by_cookie.map(|value| value.trim_start_matches("key-of-"));
        let by_header = header("x-api-key").and_then(|value| value.strip_prefix("key-of-"));
        let by_key = header("authorization").and_then(|value| value.strip_prefix("Bearer key-of-"));
        match by_cookie.or(by_key).or(by_header) {
            Some("guest") => Err(StatusCode::FORBIDDEN),
            Some(name) if !world.is_disabled.load(SeqCst) => Ok(Self(name.to_owned())),
            _ => Err(StatusCode::UNAUTHORIZED),
        }
    }
}

async fn credential(
    (User(name), State(world)): (User, State<World>),
) -> Result<Credential, StatusCode> {
    let person = Principal::new(&name).with_scopes(["notes"]);
    Ok(Credential::on_consent(person, async move |person| {
        world.credentials_made.fetch_add(1, SeqCst);
        Ok::<_, StatusCode>(match &*name {
            "cookie-user" => Credential::cookie(person, "session", format!("key-of-{name}")),
            "header-user" => Credential::header(person, "X-Api-Key", format!("key-of-{name}")),
            _ => Credential::bearer(person, format!("key-of-{name}")),
        })
    }))
}

/// Has the tool `me`, which tells what reached it.
pub(crate) fn api() -> Router<World> {
    let me = tool!(
        "me",
        "Who am I?",
        |person: Option<Extension<Principal>>, headers: HeaderMap| async move {
            let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap());
            let person = person.map(|Extension(person)| person);
            let authorization = header("authorization");
            Json::<Value>(json!({
                "subject": person.as_ref().map(Principal::subject),
                "scopes": person.as_ref().map(|person| person.scopes().collect::<Vec<_>>()),
                "claims": person.as_ref().map(Principal::claims),
                // The last word alone, since a result never shows a whole credential.
                "token": authorization.and_then(|value| value.rsplit('-').next()),
                "authorization": authorization,
                "cookie": header("cookie"),
                "cookie_value": header("cookie").and_then(|cookie| cookie.rsplit('=').next()),
                "key": header("x-api-key"),
            }))
        }
    );
    Router::new().route("/me", get(me))
}

impl World {
    pub(crate) fn new() -> Self {
        static WORLDS: AtomicUsize = AtomicUsize::new(0);
        let name = format!(
            "sign-in-{}-{}",
            std::process::id(),
            WORLDS.fetch_add(1, SeqCst)
        );
        Self(Arc::new(Facts {
            folder: Path::new(env!("CARGO_TARGET_TMPDIR")).join(name),
            now: AtomicU64::new(1_800_000_000),
            is_disabled: false.into(),
            credentials_made: 0.into(),
        }))
    }

    pub(crate) fn now(&self) -> u64 {
        self.now.load(SeqCst)
    }

    pub(crate) fn wait(&self, seconds: u64) {
        self.now.fetch_add(seconds, SeqCst);
    }

    pub(crate) fn stored_bytes(&self) -> Vec<u8> {
        fs::read(self.folder.join("grants.redb")).unwrap()
    }

    pub(crate) fn here(&self, sign_in: SignIn) -> SignIn {
        let world = self.clone();
        sign_in
            .folder(&self.folder)
            .__clock(Arc::new(move || world.now()))
    }

    pub(crate) fn login(&self) -> SignIn {
        self.here(SignIn::with_login(ORIGIN, "/login?next="))
    }

    pub(crate) fn login_mcp(&self) -> Mcp {
        let guarded = axum::Router::new().route(
            "/private",
            axum::routing::get(async |User(name): User| name),
        );
        let api = api().merge(guarded).merge(login_route(credential));
        Mcp::new(api.mcp_gate::<User>().with_state(self.clone()))
    }

    pub(crate) async fn start(&self, sign_in: SignIn) -> App {
        sign_in.build(self.login_mcp()).await.unwrap()
    }

    pub(crate) async fn try_provider(
        &self,
        provider: Provider,
    ) -> Result<App, throughline_sign_in::Error> {
        self.try_gated(SignIn::with_provider(ORIGIN, provider))
            .await
    }

    pub(crate) async fn try_gated(
        &self,
        sign_in: SignIn,
    ) -> Result<App, throughline_sign_in::Error> {
        let api = api()
            .mcp_gate::<Extension<Principal>>()
            .with_state(self.clone());
        self.here(sign_in).build(Mcp::new(api)).await
    }
}

/// The application with its own login, and a client that has registered there.
pub(crate) async fn with_login() -> (World, App, Client) {
    let world = World::new();
    let app = world.start(world.login()).await;
    let client = Client::register(&app).await;
    (world, app, client)
}

/// What the tool `me` says to a caller with this token, or the status that refuses it.
pub(crate) async fn me(app: &App, token: &str) -> Result<Value, StatusCode> {
    match app.test_client().bearer(token).call("me", json!({})).await {
        Ok(result) => Ok(result.structured().unwrap().clone()),
        Err(refusal) => Err(refusal.status()),
    }
}

pub(crate) const UNAVAILABLE: Result<Value, StatusCode> = Err(StatusCode::SERVICE_UNAVAILABLE);
pub(crate) const REFUSED: Result<Value, StatusCode> = Err(StatusCode::UNAUTHORIZED);
