//! The resolver and the connector are stand-ins, so no address in this file is ever contacted.

use std::{
    future::pending,
    net::{IpAddr, SocketAddr},
    sync::{Arc, Mutex},
};

use axum::{
    BoxError, Json,
    body::{Body, Bytes},
    extract::Request,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::get,
};
use futures_util::{FutureExt, stream};
use serde_json::{Value, json};
use throughline::App;
use throughline_base::{
    Network,
    client::{FixedClients, HttpClient},
};
use tower::ServiceExt;

use crate::support::{Browser, Client, Logs, REDIRECT, Reply, World, me, send};

const ID: &str = "https://app.example.com/client.json";
const PUBLIC: &str = "44.0.0.1";

fn document() -> Value {
    json!({ "client_id": ID, "client_name": "Described", "redirect_uris": [REDIRECT] })
}

struct Internet {
    world: World,
    app: App,
    addresses: Arc<Mutex<Vec<IpAddr>>>,
    connections: Arc<Mutex<Vec<SocketAddr>>>,
}

impl Internet {
    /// Every server gives `answer`, or never answers if that is `None`.
    async fn new(answer: impl Fn() -> Option<Response> + Clone + Send + Sync + 'static) -> Self {
        let addresses = Arc::new(Mutex::new(vec![PUBLIC.parse().unwrap()]));
        let connections = Arc::<Mutex<Vec<_>>>::default();
        let (known, made) = (addresses.clone(), connections.clone());
        let resolver = move |_| std::future::ready(Ok(known.lock().unwrap().clone())).boxed();
        let connector = move |address| {
            made.lock().unwrap().push(address);
            let answer = answer.clone();
            Ok(HttpClient::new(tower::service_fn(
                move |request: Request| {
                    assert_eq!(request.uri().scheme_str(), Some("https"));
                    let answer = answer();
                    async move {
                        match answer {
                            Some(response) => Ok::<_, BoxError>(response),
                            None => pending().await,
                        }
                    }
                },
            )))
        };
        let world = World::new();
        let app = world
            .start(
                world
                    .login()
                    .__documents(Arc::new(resolver), Arc::new(connector)),
            )
            .await;
        Self {
            world,
            app,
            addresses,
            connections,
        }
    }

    async fn serving(document: Value) -> Self {
        Self::new(move || Some(Json(document.clone()).into_response())).await
    }

    async fn ask(&self, id: &str) -> Reply {
        Browser::of("alice")
            .get(&self.app, &Client(id.into()).address(&[]))
            .await
    }

    fn resolve_to(&self, addresses: &[&str]) {
        *self.addresses.lock().unwrap() =
            addresses.iter().map(|text| text.parse().unwrap()).collect();
    }

    async fn advertises(&self) -> bool {
        let metadata = send(
            &self.app,
            Request::get("/.well-known/oauth-authorization-server"),
            "",
        )
        .await;
        metadata.json()["client_id_metadata_document_supported"] == true
    }

    fn connections(&self) -> Vec<String> {
        self.connections
            .lock()
            .unwrap()
            .iter()
            .map(ToString::to_string)
            .collect()
    }
}

#[tokio::test]
async fn a_client_with_a_document_signs_in_and_the_document_is_cached() {
    let internet = Internet::serving(document()).await;
    let page = internet.ask(ID).await;
    assert!(page.text.contains("Described") && page.text.contains("<dd>app.example.com</dd>"));
    let client = Client(ID.into());
    let tokens = client.sign_in(&internet.app, "alice").await;
    assert_eq!(
        me(&internet.app, &tokens.access_token).await.unwrap()["subject"],
        "alice"
    );
    let elsewhere = client.address(&[("redirect_uri", "https://app.example.com/back")]);
    Browser::of("alice")
        .get(&internet.app, &elsewhere)
        .await
        .assert_shown(400, "redirect_uri");
    assert_eq!(internet.connections(), ["44.0.0.1:443"]);

    internet.world.wait(300);
    assert_eq!(
        client
            .refresh(&internet.app, &tokens.refresh_token)
            .await
            .status,
        200
    );
    internet.ask(ID).await;
    assert_eq!(internet.connections().len(), 2);
}

#[tokio::test]
async fn no_connection_goes_to_an_address_that_is_not_public() {
    let internet = Internet::serving(document()).await;
    let special = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.0.9 172.31.0.1 192.0.0.8 192.168.1.1 198.18.0.1 \
        224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1 fd00::1 fe80::1 ff02::1";
    for address in special.split(' ') {
        internet.resolve_to(&[address]);
        internet.ask(ID).await.assert_shown(400, "public address");
    }
    internet.resolve_to(&[PUBLIC]);
    for id in ["https://10.0.0.1/client.json", "https://[::1]/client.json"] {
        internet.ask(id).await.assert_shown(400, "public address");
    }
    assert_eq!(internet.connections(), [""; 0]);
}

#[tokio::test]
async fn each_download_checks_the_address_that_it_connects_to() {
    let uncached = || Some(([("cache-control", "no-store")], Json(document())).into_response());
    let internet = Internet::new(uncached).await;
    internet.resolve_to(&["10.0.0.1", PUBLIC]);
    assert_eq!(internet.ask(ID).await.status, 200);
    internet.resolve_to(&["10.0.0.1"]);
    // The last good copy serves.
    assert_eq!(internet.ask(ID).await.status, 200);
    assert_eq!(internet.connections(), ["44.0.0.1:443"]);
}

#[tokio::test]
async fn only_a_plain_https_url_is_fetched() {
    let internet = Internet::serving(document()).await;
    for id in [
        "http://app.example.com/client.json",
        "http://localhost/client.json",
        "file:///client.json",
        "https://app.example.com",
        "https://app.example.com/",
        "https://app.example.com/a/../client.json",
        "https://app.example.com/client.json#a",
        "https://user@app.example.com/client.json",
        "https://0x0a.1/client.json",
    ] {
        internet.ask(id).await.assert_shown(400, "not known");
    }
    assert_eq!(internet.connections(), [""; 0]);
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let moved = || Some((StatusCode::FOUND, [("location", ID)], Json(document())).into_response());
    let internet = Internet::new(moved).await;
    internet.ask(ID).await.assert_shown(400, "answered 302");
    assert_eq!(internet.connections().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_download_is_limited_in_size_and_time() {
    let answers: [fn() -> Option<Response>; 4] = [
        || None,
        || Some(format!("{}{}", document(), " ".repeat(5 << 10)).into_response()),
        || {
            Some(
                Body::from_stream(stream::repeat_with(|| Ok::<_, BoxError>("    ")))
                    .into_response(),
            )
        },
        || Some(Body::from_stream(stream::pending::<Result<Bytes, BoxError>>()).into_response()),
    ];
    for answer in answers {
        Internet::new(answer)
            .await
            .ask(ID)
            .await
            .assert_shown(400, "within 5 KiB and 6 seconds");
    }
}

#[tokio::test]
async fn a_document_must_describe_a_public_client_at_its_own_address() {
    for (name, value, text) in [
        (
            "client_id",
            json!("https://other.example.com/client.json"),
            "its own address",
        ),
        ("client_name", Value::Null, "no client_name"),
        ("client_secret", json!("secret"), "cannot have a secret"),
        (
            "token_endpoint_auth_method",
            json!("client_secret_post"),
            "cannot have a secret",
        ),
        (
            "token_endpoint_auth_method",
            json!("private_key_jwt"),
            "must allow",
        ),
        (
            "redirect_uris",
            json!(["http://app.example.com/"]),
            "redirect_uris",
        ),
        ("redirect_uris", json!(7), "not a JSON object"),
    ] {
        let mut document = document();
        document[name] = value;
        Internet::serving(document)
            .await
            .ask(ID)
            .await
            .assert_shown(400, text);
    }
    let mut flexible = document();
    flexible["token_endpoint_auth_method"] = json!("private_key_jwt");
    flexible["token_endpoint_auth_methods_supported"] = json!(["private_key_jwt", "none"]);
    assert_eq!(Internet::serving(flexible).await.ask(ID).await.status, 200);
}

#[tokio::test]
async fn one_address_cannot_make_the_server_fetch_without_end() {
    let internet = Internet::serving(json!({})).await;
    for _ in 0..400 {
        internet.ask(ID).await;
    }
    assert!((120..300).contains(&internet.connections().len()));
}

/// A host that answers with the status that is set, and lets nothing be cached.
async fn with_status(first: StatusCode) -> (Internet, Arc<Mutex<StatusCode>>) {
    let status = Arc::new(Mutex::new(first));
    let set = status.clone();
    let answer = move || {
        Some(
            (
                *set.lock().unwrap(),
                [("cache-control", "no-store")],
                Json(document()),
            )
                .into_response(),
        )
    };
    (Internet::new(answer).await, status)
}

#[tokio::test]
async fn the_last_good_copy_serves_while_its_host_refuses_us_but_not_once_it_is_withdrawn() {
    let (internet, status) = with_status(StatusCode::OK).await;
    for _ in 0..150 {
        assert_eq!(internet.ask(ID).await.status, 200);
    }
    *status.lock().unwrap() = StatusCode::FORBIDDEN;
    internet.world.wait(29 * 86_400);
    Client(ID.into()).sign_in(&internet.app, "alice").await;
    assert!(internet.advertises().await);

    *status.lock().unwrap() = StatusCode::NOT_FOUND;
    internet.world.wait(60);
    internet.ask(ID).await.assert_shown(400, "answered 404");
    assert!(internet.advertises().await);
    *status.lock().unwrap() = StatusCode::FORBIDDEN;
    assert_eq!(internet.ask(ID).await.status, 400);
}

#[tokio::test(start_paused = true)]
async fn with_no_copy_clients_are_told_to_register_until_the_document_can_be_fetched() {
    let logs = Logs::capture();
    let (internet, status) = with_status(StatusCode::FORBIDDEN).await;
    internet
        .ask(ID)
        .await
        .assert_shown(400, "Connect again from your client");
    assert!(logs.text().contains("403 Forbidden"), "{}", logs.text());
    for answer in [StatusCode::FORBIDDEN, StatusCode::OK] {
        *status.lock().unwrap() = answer;
        internet.world.wait(60);
        assert!(!internet.advertises().await);
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    }
    assert!(internet.advertises().await);
}

#[tokio::test]
async fn documents_can_be_turned_off() {
    let world = World::new();
    let app = world
        .start(world.login().without_metadata_documents())
        .await;
    let metadata = send(
        &app,
        Request::get("/.well-known/oauth-authorization-server"),
        "",
    )
    .await;
    assert_eq!(
        metadata.json()["client_id_metadata_document_supported"],
        false
    );
    let reply = Browser::of("alice")
        .get(&app, &Client(ID.into()).address(&[]))
        .await;
    reply.assert_shown(400, "have registered");
}

/// This uses the real connector. Its server is on loopback.
#[tokio::test]
async fn the_real_connector_goes_to_the_given_address_and_looks_up_no_name() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let host = async |headers: HeaderMap| [("x-host", headers["host"].clone())];
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/", get(host))).into_future());

    let client = FixedClients::new(&Network::default()).unwrap().at(address);
    let request = |url| Request::get(url).body(Body::empty()).unwrap();
    let response = client
        .clone()
        .oneshot(request("http://client.invalid/"))
        .await;
    assert_eq!(response.unwrap().headers()["x-host"], "client.invalid");
    assert!(
        client
            .oneshot(request("https://client.invalid/"))
            .await
            .is_err()
    );
}
