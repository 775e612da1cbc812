//! Why the gate refuses a request, as the caller is told and as the operator is.

use axum::response::{IntoResponse, Response};
use http::{StatusCode, header::WWW_AUTHENTICATE};
use jsonwebtoken::errors::ErrorKind;

const LACKS_SCOPE: &str = "the token lacks a scope";

#[derive(Debug)]
pub(super) enum TokenFlaw {
    Missing,
    Invalid(Flaw),
    Scopes(String),
    NoKeys,
}

impl IntoResponse for TokenFlaw {
    fn into_response(self) -> Response {
        let (status, challenge, reason) = match self {
            Self::Missing => (
                StatusCode::UNAUTHORIZED,
                "Bearer".into(),
                "send a Bearer token",
            ),
            Self::Invalid(flaw) => (
                StatusCode::UNAUTHORIZED,
                format!(
                    r#"Bearer error="invalid_token", error_description="{}""#,
                    flaw.reason()
                ),
                flaw.reason(),
            ),
            Self::Scopes(scopes) => (
                StatusCode::FORBIDDEN,
                format!(r#"Bearer error="insufficient_scope", scope="{scopes}""#),
                LACKS_SCOPE,
            ),
            Self::NoKeys => return StatusCode::SERVICE_UNAVAILABLE.into_response(),
        };
        (status, [(WWW_AUTHENTICATE, challenge)], reason).into_response()
    }
}

/// What is wrong with a token.
#[derive(Clone, Copy, Debug)]
pub(super) enum Flaw {
    SeveralHeaders,
    Format,
    Signature,
    Expired,
    Early,
    Issuer,
    Audience,
    Client,
    MissingClaim,
    Unreadable,
}

impl Flaw {
    pub(super) fn of(kind: &ErrorKind) -> Self {
        match kind {
            ErrorKind::ExpiredSignature => Self::Expired,
            ErrorKind::ImmatureSignature => Self::Early,
            ErrorKind::InvalidIssuer => Self::Issuer,
            ErrorKind::InvalidAudience => Self::Audience,
            ErrorKind::MissingRequiredClaim(_) => Self::MissingClaim,
            _ => Self::Unreadable,
        }
    }

    fn reason(self) -> &'static str {
        match self {
            Self::SeveralHeaders => "send one Authorization header",
            Self::Format => "the token is not a signed JSON Web Token",
            Self::Signature => "no key of the issuer signed the token",
            Self::Expired => "the token has expired",
            Self::Early => "the token is not valid yet",
            Self::Issuer => "the token is from another issuer",
            Self::Audience => "the token is for another audience",
            Self::Client => "the token was issued to another client",
            Self::MissingClaim => "the token lacks one of exp, iss and aud",
            Self::Unreadable => "the token cannot be read",
        }
    }
}

impl TokenFlaw {
    /// What the operator is told. It has nothing that a caller sent.
    pub(super) fn reason(&self) -> Option<&'static str> {
        match self {
            Self::Invalid(flaw) => Some(flaw.reason()),
            Self::Scopes(_) => Some(LACKS_SCOPE),
            // Every client begins with no token, and a failed refresh of the keys has its own line.
            Self::Missing | Self::NoKeys => None,
        }
    }
}
