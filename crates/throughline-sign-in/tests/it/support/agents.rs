//! A client and a browser.

use std::collections::BTreeMap;

use axum::{
    body::{Body, to_bytes},
    extract::Request,
    http::{HeaderMap, StatusCode, request::Builder},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use throughline::App;
use tower::ServiceExt;

use super::{ORIGIN, REDIRECT, VERIFIER};

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
}

impl Reply {
    pub(crate) fn header(&self, name: &str) -> &str {
        let value = self.headers.get(name);
        value
            .unwrap_or_else(|| panic!("no {name}: {self:?}"))
            .to_str()
            .unwrap()
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{self:?}"))
    }

    pub(crate) fn error(&self) -> (u16, String) {
        let code = self.json()["error"].as_str().unwrap_or_default().to_owned();
        (self.status.as_u16(), code)
    }

    pub(crate) fn tokens(&self) -> Tokens {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// A parameter of the address that this redirects to.
    pub(crate) fn parameter(&self, name: &str) -> Option<String> {
        let (_, query) = self.header("location").split_once('?')?;
        let mut pairs = form_urlencoded::parse(query.as_bytes());
        pairs
            .find(|(own, _)| own == name)
            .map(|(_, value)| value.into_owned())
    }

    /// The sealed field of a consent page.
    pub(crate) fn field(&self) -> &str {
        self.hidden("request")
    }

    fn hidden(&self, name: &str) -> &str {
        let field = self.text.split_once(&format!(r#"name="{name}" value=""#));
        let (_, rest) = field.unwrap_or_else(|| panic!("no form: {self:?}"));
        rest.split('"').next().unwrap()
    }

    #[track_caller]
    pub(crate) fn assert_shown(&self, status: u16, text: &str) {
        assert_eq!(self.status, status, "{self:?}");
        assert!(!self.headers.contains_key("location"), "{self:?}");
        assert!(
            self.text.contains(text) && !self.text.contains("<form"),
            "{self:?}"
        );
    }
}

pub(crate) async fn send(app: &App, request: Builder, body: impl Into<Body>) -> Reply {
    let response = app
        .clone()
        .oneshot(request.body(body.into()).unwrap())
        .await;
    let (head, body) = response.unwrap().into_parts();
    let text = to_bytes(body, usize::MAX).await.unwrap().to_vec();
    Reply {
        status: head.status,
        headers: head.headers,
        text: String::from_utf8(text).unwrap(),
    }
}

pub(crate) fn form(pairs: &[(&str, &str)]) -> String {
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs)
        .finish()
}

#[derive(Clone, Default)]
pub(crate) struct Browser {
    pub(crate) cookies: BTreeMap<String, String>,
}

impl Browser {
    pub(crate) fn of(user: &str) -> Self {
        Self {
            cookies: [("session".to_owned(), user.to_owned())].into(),
        }
    }

    pub(crate) async fn send(&mut self, app: &App, request: Builder, body: String) -> Reply {
        let cookies = self
            .cookies
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        let request = request.header("cookie", cookies.collect::<Vec<_>>().join("; "));
        let reply = send(app, request, body).await;
        for line in reply.headers.get_all("set-cookie") {
            let cookie = line.to_str().unwrap().split(';').next().unwrap();
            let (name, value) = cookie.split_once('=').unwrap();
            self.cookies.insert(name.to_owned(), value.to_owned());
            self.cookies.retain(|_, value| !value.is_empty());
        }
        reply
    }

    pub(crate) async fn get(&mut self, app: &App, address: &str) -> Reply {
        self.send(app, Request::get(address), String::new()).await
    }

    pub(crate) async fn press(&mut self, app: &App, page: &Reply, button: &str) -> Reply {
        self.submit(app, page, &[("decision", button)]).await
    }

    pub(crate) async fn submit(
        &mut self,
        app: &App,
        page: &Reply,
        entered: &[(&str, &str)],
    ) -> Reply {
        let request = Request::post("/oauth/authorize").header("origin", ORIGIN);
        let restart = page.hidden("restart").replace("&amp;", "&");
        let fields = form(&[&[("request", page.field()), ("restart", &restart)], entered].concat());
        self.send(app, request, fields).await
    }

    pub(crate) async fn allow(&mut self, app: &App, address: &str) -> Reply {
        let page = self.get(app, address).await;
        self.press(app, &page, "allow").await
    }
}

#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Tokens {
    pub(crate) access_token: String,
    pub(crate) refresh_token: String,
}

pub(crate) struct Client(pub(crate) String);

impl Client {
    pub(crate) async fn try_register(app: &App, metadata: Value) -> Reply {
        send(app, Request::post("/oauth/register"), metadata.to_string()).await
    }

    pub(crate) async fn register_as(app: &App, metadata: Value) -> Self {
        let reply = Self::try_register(app, metadata).await;
        assert_eq!(reply.status, 201, "{reply:?}");
        Self(reply.json()["client_id"].as_str().unwrap().to_owned())
    }

    pub(crate) async fn register(app: &App) -> Self {
        Self::register_as(
            app,
            json!({ "client_name": "Helper", "redirect_uris": [REDIRECT] }),
        )
        .await
    }

    /// A valid authorization request, but for `changes`. An empty value leaves a parameter out.
    pub(crate) fn address(&self, changes: &[(&str, &str)]) -> String {
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(VERIFIER));
        let resource = format!("{ORIGIN}/mcp");
        let usual = [
            ("response_type", "code"),
            ("client_id", &*self.0),
            ("redirect_uri", REDIRECT),
            ("state", "a b&c"),
            ("code_challenge", &*challenge),
            ("code_challenge_method", "S256"),
            ("resource", &*resource),
        ];
        format!("/oauth/authorize?{}", changed(&usual, changes))
    }

    pub(crate) async fn code(&self, app: &App, user: &str) -> String {
        let reply = Browser::of(user).allow(app, &self.address(&[])).await;
        reply.parameter("code").unwrap()
    }

    pub(crate) async fn redeem(&self, app: &App, code: &str, changes: &[(&str, &str)]) -> Reply {
        let usual = [
            ("grant_type", "authorization_code"),
            ("client_id", &*self.0),
            ("code", code),
            ("code_verifier", VERIFIER),
            ("redirect_uri", REDIRECT),
        ];
        send(app, Request::post("/oauth/token"), changed(&usual, changes)).await
    }

    pub(crate) async fn sign_in(&self, app: &App, user: &str) -> Tokens {
        self.redeem(app, &self.code(app, user).await, &[])
            .await
            .tokens()
    }

    pub(crate) async fn refresh(&self, app: &App, token: &str) -> Reply {
        let fields = [
            ("grant_type", "refresh_token"),
            ("client_id", &self.0),
            ("refresh_token", token),
        ];
        send(app, Request::post("/oauth/token"), form(&fields)).await
    }

    pub(crate) async fn revoke(&self, app: &App, token: &str) -> Reply {
        let fields = [("client_id", &*self.0), ("token", token)];
        send(app, Request::post("/oauth/revoke"), form(&fields)).await
    }
}

fn changed(usual: &[(&str, &str)], changes: &[(&str, &str)]) -> String {
    let kept = usual
        .iter()
        .filter(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
    let pairs = kept.chain(changes).filter(|(_, value)| !value.is_empty());
    form(&pairs.copied().collect::<Vec<_>>())
}
