//! OAuth's errors, as JSON for a client.

use std::borrow::Cow;

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::{
    HeaderValue, StatusCode,
    header::{RETRY_AFTER, WWW_AUTHENTICATE},
};
use serde_json::json;

use crate::{identity::login::Answer, store::StoreError};

pub(super) const TOO_MANY: &str =
    "There were too many attempts from this address. Try again in a minute.";
pub(super) const KEY_UNCHECKED: &str = "The service did not say whose the key is. Nobody has been signed out. Try again in a moment. The server's log has the cause.";
pub(super) const PROVIDER_DOWN: &str = "The sign-in provider is not answering as it should. Nobody has been signed out. Try again in a moment.";

pub(super) struct Refusal {
    pub(super) status: StatusCode,
    pub(super) code: &'static str,
    /// It never repeats what the client sent.
    pub(super) description: Cow<'static, str>,
}

impl Refusal {
    pub(super) fn new(code: &'static str, description: impl Into<Cow<'static, str>>) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            code,
            description: description.into(),
        }
    }

    pub(super) fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub(super) fn unavailable(description: &'static str) -> Self {
        Self::new("temporarily_unavailable", description)
            .with_status(StatusCode::SERVICE_UNAVAILABLE)
    }

    pub(super) fn too_many() -> Self {
        Self::unavailable(TOO_MANY).with_status(StatusCode::TOO_MANY_REQUESTS)
    }

    /// For when the application did not say who someone is.
    pub(super) fn of_unclear(answer: &Answer) -> Self {
        match answer {
            Answer::Failed(cause) => {
                tracing::error!("the application did not say who is signed in: {cause}");
                Self::unavailable(
                    "The application could not say who you are. The server's log has the cause.",
                )
            }
            Answer::Busy => Self::too_many(),
            _ => Self::new(
                "access_denied",
                "The application does not let this account use a client.",
            )
            .with_status(StatusCode::FORBIDDEN),
        }
    }

    pub(super) fn parameters(&self) -> [(&str, &str); 2] {
        [
            ("error", self.code),
            ("error_description", &self.description),
        ]
    }
}

impl From<StoreError> for Refusal {
    fn from(StoreError(cause): StoreError) -> Self {
        tracing::error!("the store of sign-ins failed: {cause}");
        Self::unavailable(
            "The store of sign-ins cannot be used just now. The server's log has the cause.",
        )
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = json!({ "error": self.code, "error_description": self.description });
        let mut response = (self.status, Json(body)).into_response();
        let (name, value) = match self.status {
            StatusCode::UNAUTHORIZED => (WWW_AUTHENTICATE, r#"Basic realm="oauth""#),
            StatusCode::TOO_MANY_REQUESTS => (RETRY_AFTER, "60"),
            StatusCode::SERVICE_UNAVAILABLE => (RETRY_AFTER, "5"),
            _ => return response,
        };
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
        response
    }
}
