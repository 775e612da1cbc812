//! A page that ends a sign-in, or holds it up.

use axum::response::{Html, IntoResponse, Response};
use http::StatusCode;

use super::{
    html::{document, escape, link},
    refusal::Refusal,
};

pub(super) struct Notice {
    title: &'static str,
    pub(super) refusal: Refusal,
    /// The HTML of each way onward.
    links: Vec<String>,
}

impl Notice {
    pub(super) fn new(description: impl Into<String>) -> Self {
        Refusal::new("invalid_request", description.into()).into()
    }

    /// For what is no error, though there is nothing more to do here.
    pub(super) fn ending(title: &'static str, description: &'static str) -> Self {
        Self {
            title,
            ..Self::new(description).with_status(StatusCode::OK)
        }
    }

    pub(super) fn with_status(self, status: StatusCode) -> Self {
        Self {
            refusal: self.refusal.with_status(status),
            ..self
        }
    }

    pub(super) fn with_link(mut self, text: impl AsRef<str>, address: impl AsRef<str>) -> Self {
        self.links.push(link(text.as_ref(), address.as_ref()));
        self
    }

    pub(super) fn with_restart(self, address: Option<String>) -> Self {
        address.into_iter().fold(self, |notice, address| {
            notice.with_link("Try again", address)
        })
    }
}

impl From<Refusal> for Notice {
    fn from(refusal: Refusal) -> Self {
        let title = match refusal.code {
            "access_denied" => "You denied access",
            _ => "You cannot sign in",
        };
        Self {
            title,
            refusal,
            links: Vec::new(),
        }
    }
}

impl IntoResponse for Notice {
    fn into_response(self) -> Response {
        let (title, text) = (self.title, escape(&self.refusal.description));
        let paragraphs = [text]
            .into_iter()
            .chain(self.links)
            .map(|html| format!("\n<p>{html}</p>"));
        let body = format!("<h1>{title}</h1>{}", paragraphs.collect::<String>());
        (self.refusal.status, Html(document(title, &body))).into_response()
    }
}
