//! One request to an authorization server's token endpoint.

use std::{io, pin::pin, sync::Arc, time::Duration};

use axum::{BoxError, body::Body};
use futures_util::{FutureExt, TryFutureExt, future::BoxFuture};
use http::{HeaderValue, header::USER_AGENT};
use oauth2::{
    AccessToken, AsyncHttpClient, AuthType, ClientId, ClientSecret, EndpointNotSet, EndpointSet,
    HttpRequest, HttpResponse, RefreshToken, RequestTokenError, Scope, StandardRevocableToken,
    TokenResponse, TokenUrl,
    basic::{
        BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse,
        BasicTokenType,
    },
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tower::ServiceExt;

use crate::{
    execute::{
        replay::{HttpClient, http_client, remote::OWN_USER_AGENT},
        result::redact,
    },
    json,
    limits::{Quota, deadline_after, read_up_to, within},
    operation::{Network, UpstreamOAuth},
    plan::Secret,
};

const REQUEST_TIME: Duration = Duration::from_secs(10);
const MOST_ANSWER_BYTES: usize = 64 << 10;
/// A request outlives a call that is cancelled, so the limit on calls does not bound them.
const MOST_REQUESTS: usize = 1_024;

/// For a token that comes with no `expires_in`. If it expires sooner, the API's 401 renews it.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(5 * 60);
const LONGEST_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

const EXCHANGE_GRANT: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const ACCESS_TOKEN_TYPE: &str = "urn:ietf:params:oauth:token-type:access_token";

type Client<HasTokenUrl> = oauth2::Client<
    BasicErrorResponse,
    Answer,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    HasTokenUrl,
>;

pub(super) struct Endpoint {
    pub(super) settings: Arc<UpstreamOAuth>,
    client: Client<EndpointSet>,
    http: HttpClient,
    requests: Quota,
}

pub(super) struct Issued {
    pub(super) text: String,
    pub(super) header: HeaderValue,
    pub(super) lifetime: Duration,
}

/// Why no token came.
struct Fault {
    /// OAuth's error code, if the server refused.
    code: Option<String>,
    cause: String,
}

impl From<&str> for Fault {
    fn from(cause: &str) -> Self {
        let (code, cause) = (None, cause.to_owned());
        Self { code, cause }
    }
}

impl Endpoint {
    pub(super) fn new(settings: Arc<UpstreamOAuth>, network: &Network) -> Result<Self, String> {
        let url = settings.endpoint()?;
        let token_url = TokenUrl::new(url.to_string());
        let client = Client::<EndpointNotSet>::new(ClientId::new(settings.client_id.clone()))
            .set_client_secret(ClientSecret::new(settings.client_secret.clone()))
            .set_auth_type(match settings.has_secret_in_body {
                true => AuthType::RequestBody,
                false => AuthType::BasicAuth,
            })
            .set_token_uri(token_url.map_err(|error| format!("`token_url`: {error}"))?);
        // The client certificate is a credential for the API alone.
        let network = Network {
            client_cert: None,
            ..network.clone()
        };
        Ok(Self {
            settings,
            client,
            http: http_client(&url, &network)?,
            requests: Quota::new(MOST_REQUESTS),
        })
    }

    /// Asks for a token, in exchange for `subject` if there is one. The error is for the model, and
    /// its cause is logged.
    pub(super) async fn request(&self, subject: Option<&str>) -> Result<Issued, String> {
        let outcome = within(deadline_after(REQUEST_TIME), pin!(self.ask(subject))).await;
        let outcome = outcome.unwrap_or_else(|| Err("it did not answer in time".into()));
        outcome.map_err(|Fault { code, cause }| {
            // A server may quote the request in its error.
            let secrets = subject.into_iter().chain([&*self.settings.client_secret]);
            let secrets: Vec<_> = secrets.flat_map(Secret::of_token).collect();
            let redacted = |mut text: String| {
                redact::text(&secrets, &mut text);
                text
            };
            let (url, cause) = (self.client.token_uri().as_str(), redacted(cause));
            tracing::error!(url, ?cause, "the token endpoint gave no token for the API");
            let whose = match subject {
                Some(_) => "to exchange the caller's token",
                None => "this server a token for the API",
            };
            match code.map(redacted) {
                Some(code) => format!(
                    "The authorization server refused {whose} ({})",
                    json::excerpt(&code)
                ),
                None => "No token for the API could be had; the server's log has the cause".into(),
            }
        })
    }

    async fn ask(&self, subject: Option<&str>) -> Result<Issued, Fault> {
        let permit = self.requests.take();
        let _permit = permit.ok_or("too many requests are waiting for it")?;
        let scopes = self.settings.scopes.iter().cloned().map(Scope::new);
        let mut request = self.client.exchange_client_credentials().add_scopes(scopes);
        for (name, value) in &self.settings.parameters {
            request = request.add_extra_param(*name, value.clone());
        }
        if let Some(subject) = subject {
            request = request
                .add_extra_param("subject_token", subject.to_owned())
                .add_extra_param("subject_token_type", ACCESS_TOKEN_TYPE)
                .add_extra_param("requested_token_type", ACCESS_TOKEN_TYPE);
        }
        let transport = Transport {
            http: self.http.clone(),
            is_exchange: subject.is_some(),
        };
        match request.request_async(&transport).await {
            Ok(answer) => answer.into_issued(),
            Err(RequestTokenError::ServerResponse(refusal)) => Err(Fault {
                code: Some(refusal.error().to_string()),
                cause: refusal.to_string(),
            }),
            Err(RequestTokenError::Request(error)) => Err(error.to_string().as_str().into()),
            // The parser's message may quote the answer, and so a token.
            Err(RequestTokenError::Parse(..)) => {
                Err("its answer is neither a token nor an OAuth error; check `token_url`".into())
            }
            Err(RequestTokenError::Other(cause)) => Err(cause.as_str().into()),
        }
    }
}

/// Gives the `oauth2` crate the library's HTTP client, which follows no redirect.
struct Transport {
    http: HttpClient,
    is_exchange: bool,
}

impl<'c> AsyncHttpClient<'c> for Transport {
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<HttpResponse>>;

    fn call(&'c self, mut request: HttpRequest) -> Self::Future {
        // The crate has no token exchange, which differs only in its grant and its further fields.
        if self.is_exchange {
            let fields = form_urlencoded::parse(request.body());
            let form = form_urlencoded::Serializer::new(String::new())
                .append_pair("grant_type", EXCHANGE_GRANT)
                .extend_pairs(fields.filter(|(name, _)| name != "grant_type"))
                .finish();
            *request.body_mut() = form.into_bytes();
        }
        request.headers_mut().insert(USER_AGENT, OWN_USER_AGENT);
        let sending = self.http.clone().oneshot(request.map(Body::from));
        let answer = sending.and_then(read).boxed();
        answer.map_err(describe).boxed()
    }
}

async fn read(response: axum::response::Response) -> Result<HttpResponse, BoxError> {
    let (head, body) = response.into_parts();
    if !head.status.is_success() && !matches!(head.status.as_u16(), 400 | 401 | 403) {
        return Err(format!("it answered {}", head.status).into());
    }
    let body = read_up_to(body, MOST_ANSWER_BYTES, None).await?;
    if body.is_cut {
        return Err(format!("its answer is larger than {MOST_ANSWER_BYTES} bytes").into());
    }
    Ok(HttpResponse::from_parts(head, body.bytes.into()))
}

fn describe(error: BoxError) -> io::Error {
    let first: &(dyn std::error::Error + 'static) = &*error;
    let causes = std::iter::successors(Some(first), |&error| error.source());
    let causes: Vec<_> = causes.map(ToString::to_string).collect();
    io::Error::other(causes.join(": "))
}

/// More lenient than the crate's own type, since servers leave out `token_type`, give `scope` as a
/// list, or give `expires_in` as a string.
#[derive(Debug, Deserialize, Serialize)]
struct Answer {
    access_token: AccessToken,
    token_type: Option<String>,
    #[serde(default)]
    expires_in: Value,
}

impl Answer {
    fn into_issued(self) -> Result<Issued, Fault> {
        if (self.token_type.as_ref()).is_some_and(|kind| !kind.eq_ignore_ascii_case("bearer")) {
            return Err("its token is not a Bearer token".into());
        }
        let lifetime = self.expires_in().unwrap_or(ASSUMED_LIFETIME);
        let text = self.access_token.into_secret();
        let header = HeaderValue::try_from(format!("Bearer {text}")).ok();
        let header = header.filter(|_| !text.is_empty());
        let mut header = header.ok_or("its token is empty, or cannot be put in a header")?;
        header.set_sensitive(true);
        Ok(Issued {
            text,
            header,
            lifetime: lifetime.min(LONGEST_LIFETIME),
        })
    }
}

impl TokenResponse for Answer {
    type TokenType = BasicTokenType;

    fn access_token(&self) -> &AccessToken {
        &self.access_token
    }

    fn token_type(&self) -> &BasicTokenType {
        &BasicTokenType::Bearer
    }

    /// Some servers write zero for a token that does not expire.
    fn expires_in(&self) -> Option<Duration> {
        let from_text = || self.expires_in.as_str()?.parse().ok();
        let seconds = self.expires_in.as_f64().or_else(from_text)?;
        let lifetime = Duration::try_from_secs_f64(seconds).ok();
        lifetime.filter(|lifetime| !lifetime.is_zero())
    }

    fn refresh_token(&self) -> Option<&RefreshToken> {
        None
    }

    fn scopes(&self) -> Option<&Vec<Scope>> {
        None
    }
}
