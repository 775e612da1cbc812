//! Requests for tokens. The `oauth2` crate is not used, because it hides the status of a refusal, and
//! rejects answers that real providers give.

use std::{fmt, sync::OnceLock};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{
    Request, StatusCode,
    header::{AUTHORIZATION, CONTENT_TYPE},
};
use serde_json::Value;
use url::Url;

use super::{Failure, quoted};
use crate::{
    claims::scopes_in,
    client::{Bounds, Fetcher},
    is_trouble,
};

/// The fields of a request that the server may quote, and the log must not.
const SECRET_FIELDS: [&str; 4] = ["code", "code_verifier", "refresh_token", "subject_token"];

/// An authorization server's token endpoint, and the client that this server is there.
pub struct TokenEndpoint {
    url: Url,
    client_id: String,
    client_secret: Option<String>,
    /// Until this is known, HTTP Basic is tried first, and then the form.
    has_secret_in_body: OnceLock<bool>,
}

/// What a token endpoint gives. Real ones leave out `token_type`, give `scope` as a list, or give
/// `expires_in` as text.
#[expect(missing_debug_implementations, reason = "it holds secrets")]
pub struct Tokens {
    /// It is not empty, and fits in a header.
    pub access_token: String,
    /// In seconds. Some servers write zero for a token that does not expire, which is `None` here.
    pub expires_in: Option<f64>,
    /// Absent if the one that was sent stays valid, or there is none.
    pub refresh_token: Option<String>,
    /// Its signature has not been checked.
    pub id_token: Option<String>,
    /// Absent if they are those that were asked for.
    pub scopes: Option<Vec<String>>,
}

/// Why no tokens came.
#[derive(Debug)]
pub struct Refusal {
    /// OAuth's error code, if the server gave one.
    pub code: Option<String>,
    /// What that means.
    pub failure: Failure,
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self {
            code: None,
            failure,
        }
    }
}

impl Refusal {
    /// Whether the server's code is one of these.
    #[must_use]
    pub fn is(&self, codes: &[&str]) -> bool {
        self.code
            .as_deref()
            .is_some_and(|code| codes.contains(&code))
    }

    /// A server that looks for the secret elsewhere says that the client is wrong, or that a field is missing.
    fn may_be_for_the_secrets_place(&self) -> bool {
        matches!(self.failure, Failure::Faulty(_))
            || self.is(&["invalid_request", "unauthorized_client"])
    }
}

impl TokenEndpoint {
    /// `has_secret_in_body` is `None` if it is not known where the server wants the secret.
    #[must_use]
    pub fn new(
        url: Url,
        client_id: String,
        client_secret: Option<String>,
        has_secret_in_body: Option<bool>,
    ) -> Self {
        let has_secret_in_body = has_secret_in_body.or(client_secret.is_none().then_some(true));
        Self {
            url,
            client_id,
            client_secret,
            has_secret_in_body: has_secret_in_body.map(OnceLock::from).unwrap_or_default(),
        }
    }

    /// Where requests go.
    #[must_use]
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Posts these fields, as the client.
    pub async fn request(
        &self,
        fields: &[(&str, &str)],
        fetcher: &Fetcher,
        bounds: Bounds,
    ) -> Result<Tokens, Refusal> {
        let known = self.has_secret_in_body.get().copied();
        let first = self
            .post(fields, known.unwrap_or(false), fetcher, bounds)
            .await;
        let first = match first {
            Err(refusal) if known.is_none() && refusal.may_be_for_the_secrets_place() => refusal,
            outcome => return outcome,
        };
        let second = self.post(fields, true, fetcher, bounds).await;
        // A server that takes only HTTP Basic has just refused the client, so its first answer is the true one.
        second.map_err(|second| match second.failure {
            Failure::Faulty(_) if !first.is(&["invalid_request"]) => first,
            _ => second,
        })
    }

    async fn post(
        &self,
        fields: &[(&str, &str)],
        has_secret_in_body: bool,
        fetcher: &Fetcher,
        bounds: Bounds,
    ) -> Result<Tokens, Refusal> {
        let escape =
            |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        let secret = self.client_secret.as_deref().unwrap_or_default();
        let basic =
            BASE64_STANDARD.encode(format!("{}:{}", escape(&self.client_id), escape(secret)));
        let mut request =
            Request::post("/").header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let mut fields = fields.to_vec();
        if has_secret_in_body {
            fields.push(("client_id", &self.client_id));
            fields.extend(
                self.client_secret
                    .as_deref()
                    .map(|secret| ("client_secret", secret)),
            );
        } else {
            request = request.header(AUTHORIZATION, format!("Basic {basic}"));
        }
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&fields)
            .finish();
        let request = request.body(form.into()).expect("base64 fits in a header");
        let (head, body) = fetcher
            .send(&self.url, request, bounds)
            .await
            .map_err(Failure::Down)?
            .into_parts();
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();

        let hidden = fields
            .iter()
            .filter(|(name, _)| SECRET_FIELDS.contains(name));
        let hidden = hidden
            .map(|(_, value)| *value)
            .chain([secret, &basic])
            .filter(|value| !value.is_empty());
        let words = |name: &str| {
            let text = answer[name]
                .as_str()
                .filter(|text| !text.is_empty())?
                .to_owned();
            Some(hidden.clone().fold(text, |text, value| {
                text.replace(value, "(redacted)")
                    .replace(&escape(value), "(redacted)")
            }))
        };
        // GitHub gives its errors the status 200.
        let code = words("error");
        if head.status.is_success() && code.is_none() {
            let tokens = Tokens::read(&answer).map_err(|cause| Failure::Faulty(cause.into()))?;
            let _ = self.has_secret_in_body.set(has_secret_in_body);
            return Ok(tokens);
        }
        let said: Vec<_> = code
            .iter()
            .cloned()
            .chain(words("error_description"))
            .collect();
        let cause = match &said[..] {
            [] => format!("its token endpoint answered {}", head.status),
            said => format!(
                "its token endpoint answered {}, {}",
                head.status,
                quoted(&said.join(": "))
            ),
        };
        let failure = match code.as_deref() {
            _ if is_trouble(head.status, &head.headers) => Failure::Down(cause),
            Some("server_error" | "slow_down" | "temporarily_unavailable") => Failure::Down(cause),
            Some(code) if !is_oauth_code(code) || head.status == StatusCode::NOT_FOUND => {
                Failure::Faulty(format!("{cause}; check `token_url`"))
            }
            Some(code)
                if !is_about_the_client(
                    code,
                    answer["error_description"].as_str().unwrap_or_default(),
                    head.status,
                ) =>
            {
                Failure::Refused(cause)
            }
            Some(_) => Failure::Faulty(format!("{cause}; check the client's id and secret")),
            None if head.status == StatusCode::BAD_REQUEST
                && blames_refresh_token(&answer.to_string()) =>
            {
                Failure::Refused(cause)
            }
            None => Failure::Faulty(format!("{cause}; check `token_url`")),
        };
        Err(Refusal { code, failure })
    }
}

/// A proxy or a framework also writes `error`, with words such as `Forbidden`.
fn is_oauth_code(code: &str) -> bool {
    code.contains('_') || code.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// `unauthorized_client` means a wrong secret at Keycloak, with 401, and a used token at Gitea, with 400.
fn is_about_the_client(code: &str, said: &str, status: StatusCode) -> bool {
    let is_about_the_grant =
        matches!(code, "invalid_grant" | "invalid_token") || blames_refresh_token(said);
    let blames_secret = said
        .to_ascii_lowercase()
        .replace('_', " ")
        .contains("client secret");
    matches!(code, "invalid_client" | "incorrect_client_credentials")
        || (!is_about_the_grant && (status == StatusCode::UNAUTHORIZED || blames_secret))
}

fn blames_refresh_token(words: &str) -> bool {
    words
        .to_ascii_lowercase()
        .replace(['_', ' '], "")
        .contains("refreshtoken")
}

impl Tokens {
    fn read(answer: &Value) -> Result<Self, &'static str> {
        let text = |name: &str| {
            answer[name]
                .as_str()
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
        };
        let access_token = text("access_token")
            .ok_or("its answer is neither a token nor an OAuth error; check `token_url`")?;
        if !access_token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("its token cannot be put in a header");
        }
        // These kinds cannot be sent by themselves. Any other name is a provider's word for a Bearer token.
        let kind = text("token_type").unwrap_or_default().to_ascii_lowercase();
        if matches!(&*kind, "dpop" | "mac" | "n_a" | "pop") {
            return Err("its token is not a Bearer token");
        }
        let seconds = answer["expires_in"]
            .as_f64()
            .or_else(|| text("expires_in")?.trim().parse().ok());
        // GitHub separates scopes with commas.
        let scopes = (!answer["scope"].is_null()).then(|| {
            let scopes = scopes_in(&answer["scope"])
                .into_iter()
                .flat_map(|scope| scope.split(','));
            scopes
                .filter(|scope| !scope.is_empty())
                .map(str::to_owned)
                .collect()
        });
        Ok(Self {
            access_token,
            expires_in: seconds.filter(|seconds| seconds.is_finite() && *seconds > 0.0),
            refresh_token: text("refresh_token"),
            id_token: text("id_token"),
            scopes,
        })
    }
}

impl fmt::Debug for TokenEndpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TokenEndpoint")
            .field("client_id", &self.client_id)
            .finish_non_exhaustive()
    }
}
