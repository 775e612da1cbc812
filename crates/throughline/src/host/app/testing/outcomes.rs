//! What a test is told about its request.

use std::fmt;

use axum::response::Response;
use http::StatusCode;
use serde_json::Value;

use crate::access::Verdict;

/// A response of the endpoint, read to its end.
pub(super) struct Answer {
    pub(super) status: StatusCode,
    text: String,
    /// The text as JSON, or null if it is none.
    pub(super) message: Value,
}

impl Answer {
    pub(super) async fn read(response: Response) -> Self {
        let status = response.status();
        let body = axum::body::to_bytes(response.into_body(), usize::MAX)
            .await
            .unwrap_or_default();
        let body = String::from_utf8_lossy(&body);
        // The rmcp layer can be configured to answer with an event stream, whose last event is the reply.
        let text = body
            .lines()
            .rev()
            .find_map(|line| line.strip_prefix("data:"))
            .unwrap_or(&body);
        Self {
            status,
            message: serde_json::from_str(text).unwrap_or_default(),
            text: text.to_owned(),
        }
    }

    pub(super) fn into_refusal(self) -> Refusal {
        let error = &self.message["error"];
        Refusal {
            status: self.status,
            code: error["code"].as_i64(),
            message: error["message"].as_str().map_or(self.text, str::to_owned),
        }
    }
}

/// Why a caller is shown a tool, or is not. `Display` gives the reason, in words that may change.
#[derive(Clone, Debug)]
pub struct Explanation {
    pub(super) tool: String,
    pub(super) verdict: Verdict,
}

impl Explanation {
    /// Whether the caller is shown the tool.
    #[must_use]
    pub fn is_listed(&self) -> bool {
        self.verdict.is_listed()
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outcome = if self.is_listed() { "listed" } else { "hidden" };
        write!(f, "`{}` is {outcome}: {}", self.tool, self.verdict)
    }
}

/// What a tool answered.
#[derive(Clone, Debug)]
pub struct CallResult(pub(super) Value);

impl CallResult {
    /// Whether the call failed, as the model is told.
    #[must_use]
    pub fn is_error(&self) -> bool {
        self.0["isError"] == true
    }

    /// The first text block, which holds the result or the error. Empty if there is none.
    #[must_use]
    pub fn text(&self) -> &str {
        self.content()
            .iter()
            .find_map(|block| block["text"].as_str())
            .unwrap_or_default()
    }

    /// `structuredContent`, which a successful JSON object has. Any notes are in its `_notes`.
    #[must_use]
    pub fn structured(&self) -> Option<&Value> {
        self.0.get("structuredContent")
    }

    /// Every content block.
    #[must_use]
    pub fn content(&self) -> &[Value] {
        self.0["content"].as_array().map_or(&[], Vec::as_slice)
    }
}

/// An HTTP refusal or a JSON-RPC error, which the endpoint sent instead of a result.
#[derive(Clone, Debug)]
pub struct Refusal {
    status: StatusCode,
    code: Option<i64>,
    message: String,
}

impl Refusal {
    pub(super) fn invalid_params(message: impl fmt::Display) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            code: Some(-32602),
            message: message.to_string(),
        }
    }

    /// The error's message, or the body of the HTTP refusal.
    #[must_use]
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The HTTP status, such as 401 for a challenge.
    #[must_use]
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// The JSON-RPC error code, such as -32602 for an unknown tool.
    #[must_use]
    pub fn code(&self) -> Option<i64> {
        self.code
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.code {
            Some(code) => write!(f, "JSON-RPC error {code}: {}", self.message),
            None => write!(f, "HTTP {}: {}", self.status, self.message),
        }
    }
}

impl std::error::Error for Refusal {}
