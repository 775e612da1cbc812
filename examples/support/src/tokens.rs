//! Two fixed accounts and their tokens. A real application has an identity provider instead.

use std::env;
use std::sync::LazyLock;

use axum::Json;
use axum::http::StatusCode;
use jsonwebtoken::{DecodingKey, EncodingKey, Header, Validation, get_current_timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::problem::Problem;

const PASSWORD: &str = "password";
const LIFETIME_SECONDS: u64 = 24 * 60 * 60;

static SECRET: LazyLock<String> = LazyLock::new(|| {
    let chosen = env::var("JWT_SECRET")
        .ok()
        .filter(|secret| !secret.is_empty());
    chosen.unwrap_or_else(|| Uuid::new_v4().to_string())
});

#[derive(Serialize, Deserialize)]
pub(crate) struct Claims {
    pub(crate) sub: String,
    pub(crate) admin: bool,
    exp: u64,
}

#[derive(Deserialize)]
pub(crate) struct Credentials {
    username: String,
    password: String,
}

pub(crate) async fn sign_in(Json(credentials): Json<Credentials>) -> Result<Json<Value>, Problem> {
    match (credentials.username.as_str(), credentials.password.as_str()) {
        (name @ ("alice" | "root"), PASSWORD) => Ok(Json(json!({ "token": token_for(name) }))),
        _ => Err(Problem::new(
            StatusCode::UNAUTHORIZED,
            "Wrong user name or password.",
        )),
    }
}

/// Signs a token for this user. `root` is the administrator.
pub fn token_for(name: &str) -> String {
    let claims = Claims {
        sub: name.to_owned(),
        admin: name == "root",
        exp: get_current_timestamp() + LIFETIME_SECONDS,
    };
    EncodingKey::from_secret(SECRET.as_bytes())
        .and_then(|key| jsonwebtoken::encode(&Header::default(), &claims, &key))
        .expect("HS256 signs with any secret that is not empty")
}

pub(crate) fn verify(token: &str) -> Option<Claims> {
    let key = DecodingKey::from_secret(SECRET.as_bytes()).ok()?;
    let token = jsonwebtoken::decode(token, &key, &Validation::default()).ok()?;
    Some(token.claims)
}
