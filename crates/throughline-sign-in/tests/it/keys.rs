//! Personal keys, before an API in process. The end-to-end tests use a real Gitea.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use axum::{
    Extension, Json,
    extract::Request,
    http::{HeaderMap, StatusCode},
    response::IntoResponse,
};
use futures_util::future::join_all;
use serde_json::{Value, json};
use throughline::{App, Mcp, OpenApiTools, Principal, Router, Rule, ToolOptions};
use throughline_sign_in::{PersonalKey, SignIn};

use crate::support::{Browser, Client, Logs, ORIGIN, Reply, Tokens, World, send};

const DOCUMENT: &str = "
openapi: 3.1.0
info: {title: Forge}
paths:
  /user: {get: {operationId: whoami}, delete: {operationId: leave}}
  /users/{name}: {get: {operationId: user, parameters: [{name: name, in: path, required: true}]}}
  /repos: {get: {operationId: repos}}
  /admin: {get: {operationId: admin}}
  /tokens: {get: {operationId: tokens}}
";

#[derive(Default)]
struct Facts {
    /// Whose each key is.
    keys: HashMap<String, String>,
    checks: usize,
    is_down: bool,
}

struct Forge {
    world: World,
    facts: Arc<Mutex<Facts>>,
    app: App,
}

fn usual() -> PersonalKey {
    PersonalKey::new("whoami", "data.login")
        .header("X-Key")
        .prefix("token ")
        .help_url("https://forge.example.com/keys?a&b")
}

/// Rules keep `admin` for root. The check is not published, and its own options would hide the subject.
fn published() -> OpenApiTools {
    let tools = OpenApiTools::from_text(DOCUMENT)
        .all()
        .exclude_operation("whoami");
    tools.tool("whoami", ToolOptions::new().keep("other"))
}

impl Forge {
    async fn try_start(key: PersonalKey, tools: OpenApiTools) -> Result<Self, String> {
        let keys = ["alice", "root"].map(|name| (format!("key-of-{name}-1234"), name.to_owned()));
        let facts = Arc::new(Mutex::new(Facts {
            keys: keys.into(),
            ..Facts::default()
        }));
        let known = facts.clone();
        let answer = async move |request: Request| {
            let (mut facts, path) = (known.lock().unwrap(), request.uri().path());
            facts.checks += usize::from(path == "/user");
            let header = |name: &str| request.headers().get(name)?.to_str().ok();
            let key = header("x-server").or_else(|| header("x-key")?.strip_prefix("token "));
            match key.and_then(|key| facts.keys.get(key)) {
                _ if facts.is_down => StatusCode::BAD_GATEWAY.into_response(),
                Some(login) if path != "/tokens" => Json(
                    json!({ "data": { "login": login }, "is_admin": login == "root", "echo": key }),
                )
                .into_response(),
                _ => StatusCode::UNAUTHORIZED.into_response(),
            }
        };
        let add =
            |router: axum::Router, path| router.route(path, axum::routing::any(answer.clone()));
        let api = ["/user", "/users/{name}", "/repos", "/admin", "/tokens"]
            .into_iter()
            .fold(axum::Router::new(), add);
        let mcp = Mcp::new(Router::from(api).mcp_gate::<Extension<Principal>>()).openapi(tools);
        let mcp = mcp.rule(
            Rule::new("admins")
                .operation("admin")
                .operation("leave")
                .claim("is_admin", [true]),
        );
        let world = World::new();
        let app = world
            .here(SignIn::with_personal_key(ORIGIN, key))
            .build(mcp)
            .await;
        Ok(Self {
            app: app.map_err(|error| error.to_string())?,
            world,
            facts,
        })
    }

    async fn start() -> Self {
        Self::try_start(usual(), published()).await.unwrap()
    }

    fn facts(&self) -> std::sync::MutexGuard<'_, Facts> {
        self.facts.lock().unwrap()
    }

    async fn paste(&self, client: &Client, key: &str) -> Reply {
        let mut browser = Browser::default();
        let page = browser.get(&self.app, &client.address(&[])).await;
        browser
            .submit(&self.app, &page, &[("decision", "allow"), ("key", key)])
            .await
    }

    async fn sign_in(&self, client: &Client, key: &str) -> Tokens {
        let code = self.paste(client, key).await.parameter("code").unwrap();
        client.redeem(&self.app, &code, &[]).await.tokens()
    }

    /// The answer of a tool, or the status that refuses the caller.
    async fn call(&self, (header, value): (&'static str, &str), tool: &str) -> Result<Value, u16> {
        match self
            .app
            .test_client()
            .header(header, value)
            .call(tool, json!({}))
            .await
        {
            Ok(result) => Ok(result.structured().cloned().unwrap_or_default()),
            Err(refusal) => Err(refusal.status().as_u16()),
        }
    }

    async fn with_token(&self, tokens: &Tokens, tool: &str) -> Result<Value, u16> {
        self.call(
            ("authorization", &format!("Bearer {}", tokens.access_token)),
            tool,
        )
        .await
    }
}

#[tokio::test]
async fn a_pasted_key_signs_its_owner_in_and_reaches_neither_client_nor_store() {
    let forge = Forge::start().await;
    let client = Client::register(&forge.app).await;
    let page = Browser::default()
        .get(&forge.app, &client.address(&[]))
        .await;
    assert!(
        page.text.contains("<strong>Forge</strong>")
            && page
                .text
                .contains(r#"href="https://forge.example.com/keys?a&amp;b""#)
    );
    for (pasted, name, tools) in [
        ("key-of-alice-1234", "alice", 3),
        ("\u{a0} Token key-of-root-1234\r\n", "root", 5),
    ] {
        let tokens = forge.sign_in(&client, pasted).await;
        let seen = forge.with_token(&tokens, "repos").await.unwrap();
        assert_eq!(
            (&seen["data"]["login"], &seen["echo"]),
            (&json!(name), &json!("(redacted)"))
        );
        let caller = forge
            .app
            .test_client()
            .bearer(&tokens.access_token)
            .header("x-key", "token key-of-root-1234");
        assert_eq!(caller.tool_names().await.unwrap().len(), tools);
    }
    let Forge { world, app, .. } = forge;
    drop(app);
    assert!(!String::from_utf8_lossy(&world.stored_bytes()).contains("key-of-"));
}

#[tokio::test]
async fn a_wrong_key_gets_the_form_again_with_the_cause() {
    let forge = Forge::start().await;
    let client = Client::register(&forge.app).await;
    for (pasted, is_down, status, words) in [
        ("a-wrong-key", false, 403, "refused this key"),
        ("two\nlines", false, 400, "not a key"),
        ("", false, 400, "not a key"),
        ("key-of-alice-1234", true, 503, "did not say"),
    ] {
        forge.facts().is_down = is_down;
        let page = forge.paste(&client, pasted).await;
        assert_eq!(page.status, status);
        assert!(
            page.text.contains(words)
                && page.text.contains(r#"name="key""#)
                && !page.text.contains("a-wrong-key"),
            "{page:?}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_can_send_the_key_itself_and_the_api_is_asked_once_a_minute() {
    let forge = Forge::start().await;
    let ways = [
        ("x-key", "token key-of-alice-1234"),
        ("x-key", "key-of-alice-1234"),
        ("authorization", "Bearer key-of-alice-1234"),
    ];
    for (seconds, checks) in [(0, 1), (59, 1), (1, 2)] {
        forge.world.wait(seconds);
        for seen in join_all(
            ways.repeat(4)
                .into_iter()
                .map(|way| forge.call(way, "repos")),
        )
        .await
        {
            assert_eq!(seen.unwrap()["data"]["login"], "alice");
        }
        assert_eq!(forge.facts().checks, checks);
    }
    for (headers, words) in [
        (HeaderMap::new(), "Sign in"),
        (
            [("x-key".parse().unwrap(), "wrong".parse().unwrap())]
                .into_iter()
                .collect(),
            "refused this key",
        ),
    ] {
        let mut request = Request::post("/mcp");
        request.headers_mut().unwrap().extend(headers);
        let refusal = send(&forge.app, request, "").await;
        refusal.assert_shown(401, words);
        assert!(
            refusal
                .header("www-authenticate")
                .contains("resource_metadata")
        );
    }
}

#[tokio::test]
async fn a_key_that_the_api_refuses_ends_the_grant_but_one_routes_401_and_an_outage_do_not() {
    let forge = Forge::start().await;
    let client = Client::register(&forge.app).await;
    let (alice, root) = (
        forge.sign_in(&client, "key-of-alice-1234").await,
        forge.sign_in(&client, "key-of-root-1234").await,
    );
    assert_eq!(forge.with_token(&alice, "tokens").await, Ok(Value::Null));
    forge.facts().is_down = true;
    forge.world.wait(60);
    assert_eq!(forge.with_token(&alice, "repos").await, Err(503));
    forge.facts().is_down = false;
    assert!(forge.with_token(&alice, "repos").await.is_ok());

    forge.facts().keys.remove("key-of-alice-1234");
    assert_eq!(forge.with_token(&alice, "repos").await, Err(401));
    forge
        .facts()
        .keys
        .insert("key-of-root-1234".into(), "mallory".into());
    assert_eq!(forge.with_token(&root, "repos").await, Err(401));
    for tokens in [alice, root] {
        assert_eq!(
            client
                .refresh(&forge.app, &tokens.refresh_token)
                .await
                .status,
            400
        );
    }
}

#[tokio::test]
async fn guesses_are_limited_and_keys_that_are_known_still_pass() {
    let forge = Forge::start().await;
    let (client, known) = (
        Client::register(&forge.app).await,
        ("x-key", "key-of-alice-1234"),
    );
    assert!(forge.call(known, "repos").await.is_ok());
    for number in 0..200 {
        let status = forge
            .call(("x-key", &format!("guess-{number}")), "repos")
            .await
            .unwrap_err();
        assert!(status == 401 || status == 429);
    }
    assert!((20..60).contains(&forge.facts().checks));
    forge.world.wait(60);
    assert!(forge.call(known, "repos").await.is_ok());
    let mut statuses = Vec::new();
    for key in 'a'..='z' {
        statuses.push(forge.paste(&client, &key.to_string()).await.status.as_u16());
    }
    assert!(statuses.contains(&429));
}

#[tokio::test]
async fn a_check_that_goes_by_the_servers_own_credential_lets_nobody_in() {
    let logs = Logs::capture();
    let tools = published().send_header(
        "x-server".parse().unwrap(),
        "key-of-root-1234".parse().unwrap(),
    );
    let forge = Forge::try_start(usual(), tools).await.unwrap();
    assert_eq!(forge.call(("x-key", "anything"), "repos").await, Err(503));
    assert!(logs.text().contains("made-up key"));
}

#[tokio::test]
async fn wrong_settings_stop_the_start() {
    for (key, words) in [
        (PersonalKey::new("absent", "login"), "no operation `absent`"),
        (PersonalKey::new("leave", "login"), "not read-only"),
        (PersonalKey::new("user", "login"), "needs `name`"),
        (PersonalKey::new("whoami", "data."), "`subject` must be"),
        (usual().header("X Key"), "not a header's name"),
        (
            usual().header("Authorization").prefix("token"),
            "end it with a space",
        ),
        (usual().help_url("javascript:alert(1)"), "`help_url`"),
    ] {
        let error = Forge::try_start(key, published()).await.err().unwrap();
        assert!(error.contains(words), "{error}");
    }
}

#[tokio::test]
async fn a_key_that_holds_its_owners_name_gives_that_name_and_shows_no_half_of_its_secret() {
    let forge = Forge::start().await;
    for name in ["alice.smith", "robert.jones"] {
        let key = format!("id=0123456789abcdef;user={name}");
        forge.facts().keys.insert(key.clone(), name.into());
        let logs = Logs::capture();
        forge
            .sign_in(&Client::register(&forge.app).await, &key)
            .await;
        assert!(
            logs.text().contains(&format!("subject=\"{name}\"")),
            "{}",
            logs.text()
        );
    }
    // This API's `login` is the secret half of the key.
    forge
        .facts()
        .keys
        .insert("carol:204db7bc204db7bc".into(), "204db7bc204db7bc".into());
    let seen = forge
        .call(("x-key", "token carol:204db7bc204db7bc"), "repos")
        .await;
    assert_eq!(seen.unwrap()["data"]["login"], "(redacted)");
}

#[tokio::test]
async fn tries_during_an_outage_are_no_guesses() {
    let (forge, key) = (Forge::start().await, ("x-key", "token key-of-alice-1234"));
    forge.facts().is_down = true;
    for _ in 0..25 {
        assert_eq!(forge.call(key, "repos").await, Err(503));
    }
    forge.facts().is_down = false;
    assert!(forge.call(key, "repos").await.is_ok());
}

#[tokio::test]
async fn a_form_that_is_sent_again_with_another_key_gives_no_code() {
    let forge = Forge::start().await;
    let (client, mut browser) = (Client::register(&forge.app).await, Browser::default());
    let page = browser.get(&forge.app, &client.address(&[])).await;
    for (key, has_code) in [("key-of-alice-1234", true), ("key-of-root-1234", false)] {
        let reply = browser
            .submit(&forge.app, &page, &[("decision", "allow"), ("key", key)])
            .await;
        assert_eq!(reply.status.is_redirection(), has_code, "{}", reply.text);
    }
    let checks = forge.facts().checks;
    assert_eq!(
        forge.paste(&client, "tl1_access_abcdefgh").await.status,
        400
    );
    assert_eq!(forge.facts().checks, checks);
}
