//! Ordinary bearer extractors. They read only the header.

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;

/// Anyone but the bearer of an unknown token.
pub(crate) struct Caller(Option<&'static str>);

pub(crate) struct User(pub(crate) &'static str);

pub(crate) struct Admin(pub(crate) &'static str);

impl Caller {
    pub(crate) fn name(self) -> Option<String> {
        self.0.map(str::to_owned)
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        match parts
            .headers
            .get(AUTHORIZATION)
            .map(|value| value.as_bytes())
        {
            None => Ok(Self(None)),
            Some(b"Bearer alice") => Ok(Self(Some("alice"))),
            Some(b"Bearer root") => Ok(Self(Some("root"))),
            Some(_) => Err(StatusCode::UNAUTHORIZED),
        }
    }
}

impl<S: Sync> FromRequestParts<S> for User {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, StatusCode> {
        let Caller(name) = Caller::from_request_parts(parts, state).await?;
        name.map(Self).ok_or(StatusCode::UNAUTHORIZED)
    }
}

impl<S: Sync> FromRequestParts<S> for Admin {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, StatusCode> {
        match User::from_request_parts(parts, state).await? {
            User(name @ "root") => Ok(Self(name)),
            User(_) => Err(StatusCode::FORBIDDEN),
        }
    }
}
