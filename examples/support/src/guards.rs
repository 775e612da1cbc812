//! Access rules in both of axum's styles: extractors, and middleware.

use axum::extract::{FromRequestParts, OptionalFromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;

use crate::problem::Problem;
use crate::tokens;

/// A signed-in caller. `Option<User>` also lets in callers with no token, but never a bad token.
#[derive(Debug, Clone)]
pub struct User {
    /// The account's name.
    pub name: String,
    is_admin: bool,
}

/// A signed-in administrator. `Option<Admin>` is `None` for other users, too.
#[derive(Debug, Clone)]
pub struct Admin(pub User);

/// Lets only users through: `.route_layer(axum::middleware::from_fn(require_user))`.
pub async fn require_user(_: User, request: Request, next: Next) -> Response {
    next.run(request).await
}

/// Lets only administrators through: `.route_layer(axum::middleware::from_fn(require_admin))`.
pub async fn require_admin(_: Admin, request: Request, next: Next) -> Response {
    next.run(request).await
}

fn caller(parts: &Parts) -> Result<Option<User>, Problem> {
    let Some(header) = parts.headers.get(AUTHORIZATION) else {
        return Ok(None);
    };
    let claims = header
        .to_str()
        .ok()
        .and_then(|header| header.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("Bearer"))
        .and_then(|(_, token)| tokens::verify(token))
        .ok_or_else(|| sign_in_first("The token is not valid, or has expired."))?;
    Ok(Some(User {
        name: claims.sub,
        is_admin: claims.admin,
    }))
}

fn signed_in(parts: &Parts) -> Result<User, Problem> {
    caller(parts)?.ok_or_else(|| sign_in_first("This needs a bearer token."))
}

fn sign_in_first(reason: &str) -> Problem {
    Problem::new(
        StatusCode::UNAUTHORIZED,
        format!("{reason} Get one from POST /api/auth/token."),
    )
}

impl<S: Sync> FromRequestParts<S> for User {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        signed_in(parts)
    }
}

impl<S: Sync> OptionalFromRequestParts<S> for User {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Option<Self>, Problem> {
        caller(parts)
    }
}

impl<S: Sync> FromRequestParts<S> for Admin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        match signed_in(parts)? {
            user if user.is_admin => Ok(Self(user)),
            _ => Err(Problem::new(
                StatusCode::FORBIDDEN,
                "Only an administrator may do this.",
            )),
        }
    }
}

impl<S: Sync> OptionalFromRequestParts<S> for Admin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Option<Self>, Problem> {
        Ok(caller(parts)?.filter(|user| user.is_admin).map(Self))
    }
}
