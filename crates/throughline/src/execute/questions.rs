//! How a handler asks the client a question, and reads the answer when it is run again.
//!
//! Both travel as plain HTTP, so they survive any layer and reach any replica.

use std::convert::Infallible;

use axum::{
    Json,
    body::Body,
    extract::FromRequestParts,
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::{
    HeaderName, HeaderValue, StatusCode,
    header::{CACHE_CONTROL, CONTENT_TYPE},
    request::Parts,
};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::{json, limits::read_up_to, operation::media_type, schema::flat_form};

pub(super) const STATUS: StatusCode = StatusCode::PRECONDITION_REQUIRED;
const PROBLEM: &str = "application/problem+json";
const PROBLEM_TYPE: &str = "urn:throughline:input-required";
pub(super) const ANSWERS: HeaderName = HeaderName::from_static("throughline-answers");

/// A response that asks the MCP client for something. The handler is then run again, and finds it
/// in [`Answers`] under the same key. So a handler asks before it changes anything.
///
/// Any other HTTP client gets status 428 with a problem body.
///
/// ```
/// use throughline::{Answers, InputRequired};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Delivery {
///     /// Where the parcel goes.
///     address: String,
/// }
///
/// async fn ship(answers: Answers) -> Result<String, InputRequired> {
///     let Some(delivery) = answers.form::<Delivery>("delivery") else {
///         return Err(InputRequired::form::<Delivery>("delivery", "Where shall it go?"));
///     };
///     Ok(format!("On its way to {}", delivery.address))
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct InputRequired(Result<Map<String, Value>, String>);

impl InputRequired {
    /// Asks the user to fill in a form. Each field of `T` must be text, a number, a boolean, a plain
    /// enum or a list of one; otherwise the response is a 500, and the log names the field.
    ///
    /// MCP forbids asking for a password or a token in a form. Use [`url`](Self::url) for those.
    pub fn form<T: JsonSchema>(key: impl Into<String>, message: impl Into<String>) -> Self {
        let mut generator = SchemaSettings::draft2020_12().into_generator();
        let schema = generator.subschema_for::<T>().to_value();
        match flat_form(&schema, &generator.take_definitions(true)) {
            Ok(form) => {
                let params =
                    json!({ "mode": "form", "message": message.into(), "requestedSchema": form });
                Self::request(key, "elicitation/create", params)
            }
            Err(cause) => Self(Err(format!(
                "`{}` cannot be a form: {cause}",
                T::schema_name()
            ))),
        }
    }

    /// Asks the user to open a page. The answer says only that they agreed to, so check in your own
    /// records that they finished there, and ask again if not.
    pub fn url(key: impl Into<String>, message: impl Into<String>, url: impl Into<String>) -> Self {
        let params = json!({ "mode": "url", "message": message.into(), "url": url.into() });
        Self::request(key, "elicitation/create", params)
    }

    /// Makes any request that MCP allows: `elicitation/create`, `sampling/createMessage` or
    /// `roots/list`.
    pub fn request(key: impl Into<String>, method: &str, params: Value) -> Self {
        let request = json!({ "method": method, "params": params });
        Self(Ok(Map::from_iter([(key.into(), request)])))
    }

    /// Asks for both at once. A client is sent only the requests that it can answer.
    pub fn and(self, other: Self) -> Self {
        Self(self.0.and_then(|mut requests| {
            requests.extend(other.0?);
            Ok(requests)
        }))
    }
}

impl IntoResponse for InputRequired {
    fn into_response(self) -> Response {
        let requests = match self.0 {
            Ok(requests) => requests,
            Err(mistake) => {
                tracing::error!("{mistake}");
                return StatusCode::INTERNAL_SERVER_ERROR.into_response();
            }
        };
        let messages = requests.values();
        let messages = messages.filter_map(|request| request["params"]["message"].as_str());
        let problem = json!({
            "type": PROBLEM_TYPE,
            "title": "Input required",
            "status": STATUS.as_u16(),
            "detail": messages.collect::<Vec<_>>().join(" "),
            "inputRequests": requests,
        });
        let headers = [(CONTENT_TYPE, PROBLEM), (CACHE_CONTROL, "no-store")];
        (STATUS, headers, Json(problem)).into_response()
    }
}

/// The answers to what this handler has asked with [`InputRequired`], from every round so far.
///
/// They are the caller's input, like any argument, and prove nothing. To get a person's yes, use the
/// option `confirm`.
#[derive(Clone, Debug, Default)]
pub struct Answers(Map<String, Value>);

impl Answers {
    /// The form that the user accepted, if it is a valid `T`.
    ///
    /// If the user declined, and the handler asks for the same key again, the call ends with an
    /// error that says so.
    #[must_use]
    pub fn form<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let answer = self
            .get(key)
            .filter(|answer| answer["action"] == "accept")?;
        T::deserialize(answer.get("content").unwrap_or(&json!({}))).ok()
    }

    /// The client's whole result, such as `{"action": "decline"}`.
    #[must_use]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }
}

impl<S: Sync> FromRequestParts<S> for Answers {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let read = |header: &HeaderValue| {
            let text = BASE64_URL_SAFE_NO_PAD.decode(header).ok()?;
            serde_json::from_slice(&text).ok()
        };
        Ok(Self(
            parts
                .headers
                .get(ANSWERS)
                .and_then(read)
                .unwrap_or_default(),
        ))
    }
}

/// The value of the header from which [`Answers`] reads this JSON object.
pub(super) fn answers_header(object: &str) -> HeaderValue {
    let text = BASE64_URL_SAFE_NO_PAD.encode(object);
    let mut header = HeaderValue::try_from(text).expect("base64 is plain ASCII");
    header.set_sensitive(true);
    header
}

/// The JSON text of the `inputRequests` in a response. Any other response is left to be read as usual.
pub(super) async fn asked_by(
    response: &mut Response,
    most_bytes: usize,
) -> Result<Option<String>, axum::Error> {
    let content_type = response.headers().get(CONTENT_TYPE);
    let content_type = content_type.and_then(|value| value.to_str().ok());
    if content_type.map(media_type::without_parameters) != Some(PROBLEM) {
        return Ok(None);
    }
    // One byte more is read, so that the usual reader still sees that a long body goes past its limit.
    let body = std::mem::take(response.body_mut());
    let bytes = read_up_to(body, most_bytes.saturating_add(1), None)
        .await?
        .bytes;
    let requests = str::from_utf8(&bytes).ok().and_then(|text| {
        let problem = json::members(text)?;
        let is_ours = json::string(json::member(&problem, "type")?)? == PROBLEM_TYPE;
        json::member(&problem, "inputRequests")
            .filter(|_| is_ours)
            .map(str::to_owned)
    });
    *response.body_mut() = Body::from(bytes);
    Ok(requests)
}
