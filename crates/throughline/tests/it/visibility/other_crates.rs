use std::{convert::Infallible, time::Duration};

use axum::{
    extract::{Path, Request},
    response::IntoResponse,
};
use axum_login::{
    AuthManagerLayerBuilder, AuthSession, AuthUser, AuthnBackend, AuthzBackend, login_required,
    permission_required,
    tower_sessions::{MemoryStore, SessionManagerLayer},
};
use http::{Method, StatusCode};
use serde_json::json;
use throughline::{
    Anonymous, Mcp, Router, Visibility,
    routing::{get, post},
    tool,
};
use tower_governor::{GovernorLayer, governor::GovernorConfigBuilder};
use tower_http::auth::AsyncRequireAuthorizationLayer;

use super::{guarded_in_every_style, lists, noop, per_caller};
use crate::support::{User, serve, user_of};

#[tokio::test]
async fn a_tower_http_authorization_layer_hides_its_tools() {
    let authorize = |request: Request| async {
        match user_of(request.headers()) {
            Some("root") => Ok(request),
            Some(_) => Err(StatusCode::FORBIDDEN.into_response()),
            None => Err(StatusCode::UNAUTHORIZED.into_response()),
        }
    };
    let api = Router::new()
        .route("/purge", post(noop!("purge")))
        .layer(AsyncRequireAuthorizationLayer::new(authorize))
        .route("/open", get(noop!("open")));

    assert_eq!(
        lists(&serve(per_caller(api)).await).await,
        ["open", "open", "open purge"]
    );
}

#[tokio::test]
async fn a_listing_spends_no_rate_limit_that_is_for_calls_only() {
    let two_an_hour = GovernorConfigBuilder::default()
        .period(Duration::from_secs(3_600))
        .burst_size(2)
        .finish()
        .unwrap();
    let api = guarded_in_every_style()
        .mcp_gate::<User>()
        .layer_calls_only(GovernorLayer::new(two_an_hour));
    let server = serve(Mcp::new(api).visibility(Visibility::Authorized)).await;
    let alice = server.as_user("alice");

    for _ in 0..5 {
        assert_eq!(alice.tool_names().await, ["layer", "open"]);
    }
    assert_eq!(alice.call("open", json!({})).await.text(), "HTTP 200 OK");
    assert_eq!(alice.at("/verbs").send(Method::GET, ()).await.status, 200);
    assert!(
        alice
            .call("open", json!({}))
            .await
            .error_text()
            .starts_with("HTTP 429")
    );
}

#[derive(Clone, Debug)]
struct Account(String);

impl AuthUser for Account {
    type Id = String;

    fn id(&self) -> String {
        self.0.clone()
    }

    fn session_auth_hash(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

#[derive(Clone)]
struct Accounts;

impl AuthnBackend for Accounts {
    type User = Account;
    type Credentials = String;
    type Error = Infallible;

    async fn authenticate(&self, name: String) -> Result<Option<Account>, Infallible> {
        Ok(Some(Account(name)))
    }

    async fn get_user(&self, name: &String) -> Result<Option<Account>, Infallible> {
        Ok(Some(Account(name.clone())))
    }
}

impl AuthzBackend for Accounts {
    type Permission = &'static str;

    async fn get_user_permissions(
        &self,
        account: &Account,
    ) -> Result<std::collections::HashSet<&'static str>, Infallible> {
        Ok((account.0 == "root")
            .then_some("purge")
            .into_iter()
            .collect())
    }
}

#[tokio::test]
async fn axum_login_sessions_decide_what_is_listed() {
    let sign_in = async |session: AuthSession<Accounts>, Path(name): Path<String>| {
        session.login(&Account(name)).await.unwrap()
    };
    let me = tool!(
        "me",
        "Who am I?",
        |session: AuthSession<Accounts>| async move { session.user().await.unwrap().0 }
    );
    let api = Router::new()
        .route("/purge", post(noop!("purge")))
        .route_layer(permission_required!(Accounts, "purge"))
        .route("/me", get(me))
        .mcp_gate::<()>()
        .route_layer(login_required!(Accounts, login_url = "/login"))
        .route("/open", get(noop!("open")))
        .route("/login/{name}", post(sign_in))
        .layer(
            AuthManagerLayerBuilder::new(
                Accounts,
                SessionManagerLayer::new(MemoryStore::default()),
            )
            .build(),
        );
    let server = serve(
        Mcp::new(api)
            .forward_header("cookie")
            .anonymous(Anonymous::Discovery)
            .visibility(Visibility::Authorized),
    )
    .await;

    assert_eq!(server.client().tool_names().await, ["open"]);
    for (name, tools) in [("alice", "me open"), ("root", "me open purge")] {
        let signed_in = server
            .client()
            .at(&format!("/login/{name}"))
            .send(Method::POST, ())
            .await;
        let client = server.client().header(
            "cookie",
            signed_in
                .header("set-cookie")
                .unwrap()
                .split(';')
                .next()
                .unwrap(),
        );
        assert_eq!(client.tool_names().await.join(" "), tools);
        assert_eq!(client.call("me", json!({})).await.text(), name);
    }
    assert_eq!(
        server
            .client()
            .header("cookie", "id=expired")
            .modern("tools/list", json!({}))
            .await
            .status,
        401
    );
}
