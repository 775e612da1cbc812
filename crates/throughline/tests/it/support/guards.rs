//! A token is its user's name. `root` is the administrator, and `wrong` is rejected.

use axum::{
    extract::{FromRequestParts, Request},
    middleware::Next,
    response::Response,
};
use http::{HeaderMap, StatusCode, request::Parts};

pub(crate) fn user_of(headers: &HeaderMap) -> Option<&str> {
    headers
        .get("authorization")?
        .to_str()
        .ok()?
        .strip_prefix("Bearer ")
        .filter(|name| *name != "wrong")
}

pub(crate) struct User(pub(crate) String);

impl<S: Sync> FromRequestParts<S> for User {
    type Rejection = (StatusCode, &'static str);

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        user_of(&parts.headers)
            .map(|name| Self(name.to_owned()))
            .ok_or((StatusCode::UNAUTHORIZED, "who are you?"))
    }
}

pub(crate) struct Admin;

impl<S: Sync> FromRequestParts<S> for Admin {
    type Rejection = (StatusCode, &'static str);

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Self::Rejection> {
        let User(name) = User::from_request_parts(parts, state).await?;
        (name == "root")
            .then_some(Self)
            .ok_or((StatusCode::FORBIDDEN, "administrators only"))
    }
}

pub(crate) async fn require_user(_: User, request: Request, next: Next) -> Response {
    next.run(request).await
}

pub(crate) async fn require_admin(_: Admin, request: Request, next: Next) -> Response {
    next.run(request).await
}
