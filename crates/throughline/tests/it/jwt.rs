//! The JWT gate before an axum application. The program's tests try it with real issuers and wrong tokens.

use axum::{Json, extract::FromRef};
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp, jwk::Jwk};
use serde_json::{Value, json};
use throughline::{
    Mcp, Router,
    jwt::{Issuer, Verified, Verifier},
    routing::get,
    tool,
};
use tokio::net::TcpListener;

use crate::support::{Logs, serve};

const RESOURCE: &str = "https://api.example.com/mcp";

#[derive(Clone, FromRef)]
struct State {
    verifier: Verifier,
}

/// An Ed25519 key in PKCS #8.
fn key() -> EncodingKey {
    let head = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
    EncodingKey::from_ed_der(&[&head[..], &[7; 32]].concat())
}

async fn start_issuer(pkce: Value) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let metadata = json!({
        "issuer": url,
        "jwks_uri": format!("{url}/keys"),
        "authorization_endpoint": format!("{url}/authorize"),
        "code_challenge_methods_supported": pkce,
    });
    let keys = json!({ "keys": [Jwk::from_encoding_key(&key(), Algorithm::EdDSA).unwrap()] });
    let issuer = axum::Router::new()
        .route(
            "/.well-known/openid-configuration",
            axum::routing::get(Json(metadata)),
        )
        .route("/keys", axum::routing::get(Json(keys)));
    tokio::spawn(axum::serve(listener, issuer).into_future());
    url
}

#[tokio::test]
async fn one_extractor_guards_the_endpoint_and_names_the_caller_in_handlers() {
    let url = start_issuer(json!(["S256"])).await;
    let issuer = Issuer::new(&url)
        .audience(RESOURCE)
        .scope("notes")
        .subject_claim("oid");
    let verifier = issuer.connect().await.unwrap();
    let me = tool!("me", "Who am I?", |Verified(person): Verified| async move {
        person.subject().to_owned()
    });
    let (oauth, api) = (
        verifier.oauth(),
        Router::new().route("/me", get(me)).mcp_gate::<Verified>(),
    );
    let server = serve(Mcp::new(api.with_state(State { verifier })).oauth(oauth)).await;

    let call = async |audience: &str, scope: &str| {
        let claims = json!({ "iss": url, "aud": audience, "sub": "x", "oid": "ann", "scp": scope, "exp": get_current_timestamp() + 60 });
        let token = jsonwebtoken::encode(&Header::new(Algorithm::EdDSA), &claims, &key());
        server.as_user(&token.unwrap()).call("me", json!({})).await
    };
    assert_eq!(call(RESOURCE, "notes more").await.text(), "ann");
    assert_eq!(call(RESOURCE, "more").await.status, 403);
    let refusal = call("https://other.example.com", "notes").await;
    assert_eq!(refusal.status, 401);
    assert!(
        refusal
            .header("www-authenticate")
            .unwrap()
            .contains("resource_metadata=\"https://api.example.com/")
    );
}

#[tokio::test]
async fn a_gate_with_no_audience_is_refused_and_an_issuer_that_hides_pkce_is_named() {
    for (pkce, warns) in [(json!(["S256"]), false), (Value::Null, true)] {
        let (logs, url) = (Logs::capture(), start_issuer(pkce).await);
        let error = Issuer::new(&url)
            .resource(RESOURCE)
            .connect()
            .await
            .unwrap_err();
        assert!(error.to_string().contains("give `audience`"), "{error}");
        Issuer::new(&url)
            .audience(RESOURCE)
            .connect()
            .await
            .unwrap();
        assert_eq!(logs.text().contains("does not advertise PKCE"), warns);
    }
}
