//! What the gate learns about a caller, which no client can see. Refusals are tested in `e2e/`.

use std::{
    ptr,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{Json, Router, extract::FromRequestParts, routing::get};
use http::{Request, header::AUTHORIZATION};
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp, jwk::Jwk};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::{Issuer, Verified, Verifier, policy::CLOCK_SKEW};
use crate::access::Principal;

/// An Ed25519 key in PKCS #8.
fn private_key(seed: u8) -> EncodingKey {
    let head = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
    EncodingKey::from_ed_der(&[&head[..], &[seed; 32]].concat())
}

fn sign(claims: &Value) -> String {
    jsonwebtoken::encode(&Header::new(Algorithm::EdDSA), claims, &private_key(0)).unwrap()
}

fn claims_until(expiry: u64) -> Value {
    json!({ "iss": "https://id.test", "aud": "https://mcp.test/mcp", "exp": expiry })
}

struct Fixture {
    verifier: Verifier,
    /// The seeds of the keys that the issuer publishes.
    published: Arc<Mutex<Vec<u8>>>,
}

impl Fixture {
    async fn new() -> Self {
        let published = Arc::new(Mutex::new(vec![0]));
        let seeds = published.clone();
        let answer = async move || {
            let public = |seed: &u8| Jwk::from_encoding_key(&private_key(*seed), Algorithm::EdDSA);
            let keys: Result<Vec<_>, _> = seeds.lock().unwrap().iter().map(public).collect();
            Json(json!({ "keys": keys.unwrap() }))
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().route("/", get(answer))).into_future());
        let issuer = Issuer::new("https://id.test").audience("https://mcp.test/mcp");
        let verifier = issuer.jwks_url(url).connect().await.unwrap();
        Self {
            verifier,
            published,
        }
    }

    async fn principal(&self, token: &str) -> Option<Principal> {
        let request = Request::builder().header(AUTHORIZATION, format!("Bearer {token}"));
        let (mut parts, ()) = request.body(()).unwrap().into_parts();
        let verified = Verified::from_request_parts(&mut parts, &self.verifier).await;
        verified.ok().map(|_| parts.extensions.remove().unwrap())
    }

    async fn publish(&self, seeds: &[u8]) {
        *self.published.lock().unwrap() = seeds.into();
        self.verifier.0.keys.fetch_again().await;
    }
}

#[tokio::test]
async fn tokens_that_name_nobody_are_different_callers() {
    let (gate, now) = (Fixture::new().await, get_current_timestamp());
    let first = gate.principal(&sign(&claims_until(now + 600))).await;
    let second = gate.principal(&sign(&claims_until(now + 601))).await;
    assert_ne!(first.unwrap().subject(), second.unwrap().subject());
}

#[tokio::test]
async fn a_token_is_checked_once_until_its_key_is_withdrawn() {
    let gate = Fixture::new().await;
    let token = sign(&claims_until(get_current_timestamp() + 600));
    let first = gate.principal(&token).await.unwrap();

    // A second check would have parsed the claims into a new place.
    gate.publish(&[1, 0]).await;
    let again = gate.principal(&token).await.unwrap();
    assert!(ptr::eq(first.claims(), again.claims()));

    gate.publish(&[1]).await;
    assert!(gate.principal(&token).await.is_none());
}

#[tokio::test]
async fn a_remembered_token_still_expires() {
    let gate = Fixture::new().await;
    let last_second = get_current_timestamp() + 3;
    let token = sign(&claims_until(last_second - CLOCK_SKEW));
    assert!(gate.principal(&token).await.is_some());
    while get_current_timestamp() <= last_second {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    assert!(gate.principal(&token).await.is_none());
}
