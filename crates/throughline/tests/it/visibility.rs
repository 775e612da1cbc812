use std::{
    convert::Infallible,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use axum::{
    extract::{FromRequestParts, Path, Request},
    middleware::{Next, from_fn},
    response::{IntoResponse, Redirect, Response},
};
use axum_login::{
    AuthManagerLayerBuilder, AuthSession, AuthUser, AuthnBackend, AuthzBackend, login_required,
    permission_required,
    tower_sessions::{MemoryStore, SessionManagerLayer},
};
use http::{Method, StatusCode, request::Parts};
use serde_json::json;
use throughline::{
    Anonymous, Limits, Mcp, Router, Visibility,
    routing::{get, post},
    tool,
};
use tower::util::MapRequestLayer;
use tower_governor::{GovernorLayer, governor::GovernorConfigBuilder};
use tower_http::auth::AsyncRequireAuthorizationLayer;

use crate::support::{Admin, Server, User, require_admin, require_user, serve, user_of};

macro_rules! noop {
    ($name:literal) => {
        tool!($name, "Does nothing.", || async {})
    };
}

async fn lists(server: &Server) -> [String; 3] {
    [
        server.client().tool_names().await,
        server.as_user("alice").tool_names().await,
        server.as_user("root").tool_names().await,
    ]
    .map(|names| names.join(" "))
}

fn per_caller(router: Router) -> Mcp {
    Mcp::new(router)
        .allow_anonymous()
        .visibility(Visibility::Authorized)
}

fn guarded_in_every_style() -> Router {
    let deep = Router::new()
        .route("/x", get(noop!("nested")))
        .route_layer(from_fn(require_admin));
    Router::new()
        .route("/layer", get(noop!("layer")))
        .nest("/a", Router::new().nest("/{b}", deep))
        .layer(from_fn(require_user))
        .route(
            "/extractor",
            get(tool!("extractor", "Guarded.", |_: Admin| async {})),
        )
        .route(
            "/verbs",
            post(noop!("verb"))
                .route_layer(from_fn(require_admin))
                .get(noop!("open")),
        )
}

#[tokio::test]
async fn every_style_of_guard_hides_its_tools() {
    let all = "extractor layer nested open verb";
    for (visibility, expected) in [
        (Visibility::All, [all, all, all]),
        (Visibility::Authenticated, ["open", all, all]),
        (Visibility::Authorized, ["open", "layer open", all]),
    ] {
        let server = serve(
            Mcp::new(guarded_in_every_style())
                .allow_anonymous()
                .visibility(visibility),
        )
        .await;
        assert_eq!(lists(&server).await, expected, "{visibility:?}");
        let scope = if visibility == Visibility::All {
            "public"
        } else {
            "private"
        };
        assert_eq!(
            server
                .client()
                .modern("tools/list", json!({}))
                .await
                .result()["cacheScope"],
            scope
        );
    }
}

#[tokio::test]
async fn a_layer_on_the_handler_itself_guards_calls_and_hides_nothing() {
    let server = serve(per_caller(
        Router::new().route("/x", get(noop!("x").layer(from_fn(require_admin)))),
    ))
    .await;

    assert_eq!(server.as_user("alice").tool_names().await, ["x"]);
    assert!(
        server
            .as_user("alice")
            .call("x", json!({}))
            .await
            .error_text()
            .starts_with("HTTP 403")
    );
}

#[tokio::test]
async fn a_guard_that_reads_the_path_leaves_its_tool_listed() {
    struct Member;

    impl<S: Send + Sync> FromRequestParts<S> for Member {
        type Rejection = Response;

        async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Response> {
            let Path(team) = Path::<String>::from_request_parts(parts, state)
                .await
                .map_err(IntoResponse::into_response)?;
            if team == "red" {
                Ok(Self)
            } else {
                Err(StatusCode::FORBIDDEN.into_response())
            }
        }
    }
    let roster = tool!(
        "roster",
        "For members.",
        |_: User, _: Member, Path(team): Path<String>| async { team }
    );
    let server = serve(per_caller(
        Router::new().route("/teams/{team}", get(roster)),
    ))
    .await;

    assert_eq!(lists(&server).await, ["", "roster", "roster"]);
    assert_eq!(
        server
            .as_user("alice")
            .call("roster", json!({ "team": "red" }))
            .await
            .text(),
        "red"
    );
}

#[tokio::test]
async fn no_handler_runs_for_a_listing_whatever_the_middleware_does() {
    fn counted(runs: &Arc<AtomicUsize>) -> Router {
        let runs = runs.clone();
        let count = move || async move { runs.fetch_add(1, Ordering::Relaxed).to_string() };
        let published = count.clone();
        Router::new()
            .route(
                "/tool",
                get(tool!("count", "Counts.", move || published())).post(count.clone()),
            )
            .route("/unpublished", get(count.clone()))
            .nest_service("/service", get(count.clone()))
            .method_not_allowed_fallback(count.clone())
            .fallback(count)
            .mcp_gate::<User>()
    }
    async fn rebuild(request: Request, next: Next) -> Response {
        let mut rebuilt = Request::builder()
            .method(request.method())
            .uri(request.uri());
        if let Some(name) = user_of(request.headers()) {
            rebuilt = rebuilt.header("authorization", format!("Bearer {name}"));
        }
        next.run(rebuilt.body(().into()).unwrap()).await
    }
    async fn hop(request: Request, next: Next) -> Response {
        tokio::spawn(next.run(request)).await.unwrap()
    }
    fn rewrite(
        method: Method,
        path: &'static str,
    ) -> MapRequestLayer<impl Fn(Request) -> Request + Clone> {
        MapRequestLayer::new(move |mut request: Request| {
            if request.uri() == "/tool" {
                (*request.method_mut(), *request.uri_mut()) =
                    (method.clone(), path.parse().unwrap());
            }
            request
        })
    }

    let runs = Arc::new(AtomicUsize::new(0));
    let mut hostile = vec![
        Mcp::new(counted(&runs).layer(from_fn(rebuild))),
        Mcp::new(counted(&runs).layer(from_fn(hop))),
        Mcp::new(counted(&runs)).wrap(axum::middleware::from_fn::<_, (Request,)>(rebuild)),
    ];
    for (method, path) in [
        (Method::GET, "/unpublished"),
        (Method::GET, "/service/x"),
        (Method::GET, "/nowhere"),
        (Method::POST, "/tool"),
        (Method::PUT, "/tool"),
    ] {
        hostile.push(Mcp::new(counted(&runs)).wrap(rewrite(method, path)));
    }
    for (earlier, mcp) in hostile.into_iter().enumerate() {
        let server = serve(
            mcp.anonymous(Anonymous::Tools)
                .visibility(Visibility::Authorized),
        )
        .await;
        assert_eq!(lists(&server).await, ["count"; 3]);
        // Each server's one ordinary request shows that a run would have been counted.
        assert_eq!(
            server.client().at("/tool").send(Method::GET, ()).await.body,
            earlier.to_string()
        );
    }
}

#[tokio::test]
async fn a_cache_neither_runs_a_handler_for_a_listing_nor_keeps_a_stub() {
    let runs = Arc::new(AtomicUsize::new(0));
    let counted = runs.clone();
    let count = tool!("count", "Counts.", move || async move {
        format!("run {}", counted.fetch_add(1, Ordering::Relaxed))
    });
    let kept = Arc::new(Mutex::new(None));
    let cache = move |request: Request, next: Next| {
        let kept = kept.clone();
        async move {
            if let Some(body) = kept.lock().unwrap().clone() {
                return axum::body::Bytes::into_response(body);
            }
            let (head, body) = next.run(request).await.into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
            if head.status.is_success()
                || head
                    .headers
                    .get("cache-control")
                    .is_none_or(|rule| rule != "no-store")
            {
                *kept.lock().unwrap() = Some(body.clone());
            }
            (head, body).into_response()
        }
    };
    let server = serve(per_caller(
        Router::new()
            .route("/count", get(count))
            .layer(from_fn(cache)),
    ))
    .await;

    assert_eq!(lists(&server).await, ["count"; 3]);
    assert_eq!(runs.load(Ordering::Relaxed), 0);
    assert_eq!(
        server
            .client()
            .at("/count")
            .send(Method::GET, ())
            .await
            .body,
        "run 0"
    );
    assert_eq!(lists(&server).await, ["count"; 3]);
    assert_eq!(runs.load(Ordering::Relaxed), 1);
}

#[tokio::test]
async fn an_unclear_answer_leaves_a_tool_listed() {
    let guard = |request: Request, _: Next| async move {
        match request.uri().path() {
            "/stalls" => std::future::pending().await,
            "/panics" => panic!("the guard is broken"),
            "/fails" => StatusCode::SERVICE_UNAVAILABLE.into_response(),
            _ => Redirect::to("/login").into_response(),
        }
    };
    let api = Router::new()
        .route("/stalls", get(noop!("a_stalls")))
        .route("/panics", get(noop!("b_panics")))
        .route("/fails", get(noop!("c_fails")))
        .route("/redirects", get(noop!("d_redirects")))
        .layer(from_fn(guard));
    let app = per_caller(api)
        .limits(Limits::default().dry_runs_at_once(2))
        .build()
        .unwrap();

    tokio::time::pause();
    assert_eq!(
        app.test_client().tool_names().await.unwrap(),
        ["a_stalls", "b_panics", "c_fails"]
    );
}

#[tokio::test(start_paused = true)]
async fn dry_runs_have_bounded_concurrency() {
    let counts = Arc::new(Mutex::new((0, 0)));
    let watched = counts.clone();
    let slow = move |request: Request, next: Next| {
        let counts = watched.clone();
        async move {
            let change = |by: i32| {
                let (now, most) = &mut *counts.lock().unwrap();
                *now += by;
                *most = (*most).max(*now);
            };
            change(1);
            tokio::time::sleep(Duration::from_millis(10)).await;
            change(-1);
            next.run(request).await
        }
    };
    let api = (0..20).fold(Router::new(), |api, number| {
        api.route(&format!("/{number}"), get(noop!("x")))
    });
    let mcp = per_caller(api.layer(from_fn(slow))).naming(|tool| tool.route().replace('/', "t"));
    let app = mcp
        .limits(Limits::default().dry_runs_at_once(3))
        .build()
        .unwrap();

    assert_eq!(app.test_client().tool_names().await.unwrap().len(), 20);
    assert_eq!(*counts.lock().unwrap(), (0, 3));
}

#[tokio::test]
async fn the_hiding_rule_can_be_replaced() {
    let refuse_with_400 = |_: Request, _: Next| async { StatusCode::BAD_REQUEST };
    let api = Router::new()
        .route("/odd", get(noop!("odd")))
        .layer(from_fn(refuse_with_400))
        .merge(guarded_in_every_style());
    let server = serve(
        Mcp::new(api)
            .allow_anonymous()
            .hide_when(|response| response.status == 400),
    )
    .await;

    assert_eq!(
        server.client().tool_names().await.join(" "),
        "extractor layer nested open verb"
    );
}

#[tokio::test]
async fn a_rule_that_panics_hides_nothing() {
    let rule = |_: &http::response::Parts| panic!("the rule is broken");
    let server = serve(
        Mcp::new(guarded_in_every_style())
            .allow_anonymous()
            .hide_when(rule),
    )
    .await;

    assert_eq!(server.client().tool_names().await.len(), 5);
}

#[tokio::test]
async fn the_whole_decision_can_be_replaced() {
    let mcp = Mcp::new(guarded_in_every_style()).allow_anonymous();
    let server = serve(mcp.visible_when(|tool, request| async move {
        user_of(&request.headers) == Some("alice") && !tool.is_read_only()
    }))
    .await;

    assert_eq!(lists(&server).await, ["", "verb", ""]);
}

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
