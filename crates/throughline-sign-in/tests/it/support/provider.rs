//! A provider that answers in process, and misbehaves on request. The end-to-end tests use real ones.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use axum::{
    BoxError, Json,
    body::to_bytes,
    extract::Request,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use throughline::App;
use throughline_base::client::HttpClient;
use throughline_sign_in::Provider;

use super::{Browser, Client, Reply, Tokens, World, form};

pub(crate) const ISSUER: &str = "https://id.example.com";

pub(crate) type Quirk = fn(&HashMap<String, String>) -> Option<(StatusCode, Value)>;

#[derive(Default)]
pub(crate) struct Behaviour {
    pub(crate) is_down: bool,
    /// The status and the body with which the token endpoint refuses.
    pub(crate) token_error: Option<(StatusCode, Value)>,
    /// The same, for some requests only.
    pub(crate) quirk: Option<Quirk>,
    pub(crate) wants_secret_in_body: bool,
    pub(crate) userinfo_status: StatusCode,
    /// Each replaces members of the usual answer. A null removes one.
    pub(crate) id_token: Value,
    pub(crate) userinfo: Value,
    pub(crate) tokens: Value,
    /// How many access tokens it has issued. Only the last refresh token is valid.
    pub(crate) issued: usize,
    /// How many requests of any kind it has had.
    pub(crate) requests: usize,
    /// How long an answer is on its way, after the request has had its effect.
    pub(crate) next_delay: Duration,
    nonce: Option<String>,
    challenge: Option<String>,
}

#[derive(Clone)]
pub(crate) struct FakeProvider {
    behaviour: Arc<Mutex<Behaviour>>,
    world: World,
}

fn with(mut usual: Value, changes: &Value) -> Value {
    let members = usual.as_object_mut().unwrap();
    members.extend(changes.as_object().cloned().unwrap_or_default());
    members.retain(|_, value| !value.is_null());
    usual
}

impl FakeProvider {
    pub(crate) fn new(world: &World) -> Self {
        Self {
            behaviour: Arc::default(),
            world: world.clone(),
        }
    }

    pub(crate) fn behaviour(&self) -> MutexGuard<'_, Behaviour> {
        self.behaviour.lock().unwrap()
    }

    pub(crate) fn connect(&self, provider: Provider) -> Provider {
        let fake = self.clone();
        let client = tower::service_fn(move |request| fake.clone().answer(request));
        provider
            .client_secret("secret")
            .__client(HttpClient::new(client))
    }

    pub(crate) fn usual(&self) -> Provider {
        self.connect(Provider::discover(ISSUER, "mcp").scope("read").send_token())
    }

    async fn answer(self, request: Request) -> Result<Response, BoxError> {
        let answer = self.decide(request).await;
        let delay = std::mem::take(&mut self.behaviour().next_delay);
        tokio::time::sleep(delay).await;
        answer
    }

    async fn decide(&self, request: Request) -> Result<Response, BoxError> {
        let (head, body) = request.into_parts();
        let body = to_bytes(body, usize::MAX).await?;
        let fields: HashMap<_, _> = form_urlencoded::parse(&body).into_owned().collect();
        // Long enough for other requests to arrive in the middle of a renewal.
        tokio::time::sleep(Duration::from_millis(5)).await;
        let mut own = self.behaviour();
        own.requests += 1;
        if own.is_down {
            return Err("connection refused".into());
        }
        let (status, body) = match head.uri.path() {
            "/.well-known/openid-configuration" => (
                StatusCode::OK,
                json!({
                    "issuer": ISSUER,
                    "authorization_endpoint": format!("{ISSUER}/authorize"),
                    "token_endpoint": format!("{ISSUER}/token"),
                    "userinfo_endpoint": format!("{ISSUER}/user"),
                    "id_token_signing_alg_values_supported": ["RS256"],
                    "authorization_response_iss_parameter_supported": true,
                }),
            ),
            "/user" => (
                own.userinfo_status,
                with(json!({ "sub": "alice", "roles": ["admin"] }), &own.userinfo),
            ),
            "/token" => {
                let has_secret = match own.wants_secret_in_body {
                    true => fields
                        .get("client_secret")
                        .is_some_and(|secret| secret == "secret"),
                    false => head
                        .headers
                        .get("authorization")
                        .is_some_and(|basic| basic == "Basic bWNwOnNlY3JldA=="),
                };
                let quirk = own.quirk.and_then(|quirk| quirk(&fields));
                let refusal = (!has_secret).then(|| {
                    (
                        StatusCode::UNAUTHORIZED,
                        json!({ "error": "invalid_client" }),
                    )
                });
                let refusal = refusal.or(own.token_error.clone()).or(quirk);
                refusal.unwrap_or_else(|| self.issue(&mut own, &fields))
            }
            _ => (StatusCode::NOT_FOUND, Value::Null),
        };
        Ok((status, Json(body)).into_response())
    }

    fn issue(&self, own: &mut Behaviour, fields: &HashMap<String, String>) -> (StatusCode, Value) {
        let is_valid = match fields.get("code_verifier") {
            Some(verifier) => {
                own.challenge.take()
                    == Some(BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier)))
            }
            None => fields["refresh_token"] == format!("provider-refresh-{}", own.issued),
        };
        if !is_valid {
            return (StatusCode::BAD_REQUEST, json!({ "error": "invalid_grant" }));
        }
        own.issued += 1;
        let claims = json!({ "iss": ISSUER, "aud": "mcp", "sub": "alice", "exp": self.world.now() + 60, "nonce": own.nonce });
        let claims = BASE64_URL_SAFE_NO_PAD.encode(with(claims, &own.id_token).to_string());
        let tokens = json!({
            "access_token": format!("provider-access-{}", own.issued),
            "refresh_token": format!("provider-refresh-{}", own.issued),
            "token_type": "bearer",
            "expires_in": 600,
            "id_token": format!("e30.{claims}.c2lnbmF0dXJl"),
        });
        (StatusCode::OK, with(tokens, &own.tokens))
    }

    /// Takes the redirect to the provider, and gives the address at which the browser comes back.
    pub(crate) fn visit(&self, redirect: &Reply) -> String {
        assert!(
            redirect
                .header("location")
                .starts_with(&format!("{ISSUER}/authorize?"))
        );
        let mut own = self.behaviour();
        (own.nonce, own.challenge) = (
            redirect.parameter("nonce"),
            redirect.parameter("code_challenge"),
        );
        let state = redirect.parameter("state").unwrap();
        format!(
            "/oauth/callback?{}",
            form(&[("code", "granted"), ("state", &state), ("iss", ISSUER)])
        )
    }

    /// The answer after consent, a visit to the provider, and any second Allow.
    pub(crate) async fn come_back(&self, app: &App, client: &Client) -> Reply {
        let mut browser = Browser::default();
        let redirect = browser.allow(app, &client.address(&[])).await;
        let page = browser.get(app, &self.visit(&redirect)).await;
        match page.status {
            StatusCode::OK => browser.press(app, &page, "allow").await,
            _ => page,
        }
    }

    pub(crate) async fn sign_in(&self, app: &App, client: &Client) -> Tokens {
        let code = self.come_back(app, client).await.parameter("code").unwrap();
        client.redeem(app, &code, &[]).await.tokens()
    }
}

pub(crate) async fn with_provider(
    settings: impl Fn(&FakeProvider) -> Provider,
) -> (World, FakeProvider, App, Client) {
    let world = World::new();
    let provider = FakeProvider::new(&world);
    let app = world.try_provider(settings(&provider)).await.unwrap();
    let client = Client::register(&app).await;
    (world, provider, app, client)
}

pub(crate) fn without_discovery() -> Provider {
    Provider::new(
        format!("{ISSUER}/authorize"),
        format!("{ISSUER}/token"),
        "mcp",
    )
}
