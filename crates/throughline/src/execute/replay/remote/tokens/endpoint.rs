//! One request for a token with which to call an API.

use std::{sync::Arc, time::Duration};

use http::HeaderValue;
use throughline_base::{
    Network,
    client::{Bounds, Fetcher},
    oauth::{Failure, Refusal, TokenEndpoint, Tokens},
};

use crate::{json, limits::Quota, operation::UpstreamOAuth};

const BOUNDS: Bounds = Bounds {
    bytes: 64 << 10,
    time: Duration::from_secs(10),
};
/// A request outlives a call that is cancelled, so the limit on calls does not bound them.
const MOST_REQUESTS: usize = 1_024;

/// For a token that comes with no `expires_in`. If it expires sooner, the API's 401 renews it.
const ASSUMED_SECONDS: f64 = 300.0;
const MOST_SECONDS: f64 = 86_400.0;

const ACCESS_TOKEN_TYPE: &str = "urn:ietf:params:oauth:token-type:access_token";

pub(super) struct Endpoint {
    settings: Arc<UpstreamOAuth>,
    tokens: TokenEndpoint,
    fetcher: Fetcher,
    requests: Quota,
}

pub(super) struct Issued {
    pub(super) text: String,
    pub(super) header: HeaderValue,
    pub(super) lifetime: Duration,
}

impl Endpoint {
    pub(super) fn new(settings: Arc<UpstreamOAuth>, network: &Network) -> Result<Self, String> {
        let (url, fetcher) = (settings.endpoint()?, Fetcher::new(network.clone()));
        fetcher.prepare(&url)?;
        let (id, secret) = (settings.client_id.clone(), settings.client_secret.clone());
        Ok(Self {
            tokens: TokenEndpoint::new(
                url,
                id,
                Some(secret),
                settings.has_secret_in_body.then_some(true),
            ),
            settings,
            fetcher,
            requests: Quota::new(MOST_REQUESTS),
        })
    }

    /// Asks for a token, in exchange for `subject` if there is one. The error is for the model, and
    /// its cause is logged.
    pub(super) async fn request(&self, subject: Option<&str>) -> Result<Issued, String> {
        let tokens =
            self.ask(subject)
                .await
                .map_err(|Refusal { code, failure }| {
                    let url = &self.tokens.url()[..url::Position::AfterPath];
                    tracing::error!(
                        url,
                        "the token endpoint gave no token for the API: {}",
                        failure.cause()
                    );
                    let whose = match subject {
                        Some(_) => "to exchange the caller's token",
                        None => "this server a token for the API",
                    };
                    match code.filter(|_| !matches!(failure, Failure::Down(_))) {
                        Some(code) => format!(
                            "The authorization server refused {whose} ({})",
                            json::excerpt(&code)
                        ),
                        None => "No token for the API could be had; the server's log has the cause"
                            .into(),
                    }
                })?;
        let header = HeaderValue::try_from(format!("Bearer {}", tokens.access_token));
        let mut header = header.map_err(|error| error.to_string())?;
        header.set_sensitive(true);
        let seconds = tokens.expires_in.unwrap_or(ASSUMED_SECONDS);
        Ok(Issued {
            text: tokens.access_token,
            header,
            lifetime: Duration::from_secs_f64(seconds.min(MOST_SECONDS)),
        })
    }

    async fn ask(&self, subject: Option<&str>) -> Result<Tokens, Refusal> {
        let permit = self.requests.take();
        let _permit =
            permit.ok_or_else(|| Failure::Down("too many requests are waiting for it".into()))?;
        let mut fields = match subject {
            None => vec![("grant_type", "client_credentials")],
            Some(token) => vec![
                (
                    "grant_type",
                    "urn:ietf:params:oauth:grant-type:token-exchange",
                ),
                ("subject_token", token),
                ("subject_token_type", ACCESS_TOKEN_TYPE),
                ("requested_token_type", ACCESS_TOKEN_TYPE),
            ],
        };
        let scopes = self.settings.scopes.join(" ");
        fields.extend((!scopes.is_empty()).then_some(("scope", &*scopes)));
        fields.extend((self.settings.parameters.iter()).map(|(name, value)| (*name, &**value)));
        self.tokens.request(&fields, &self.fetcher, BOUNDS).await
    }
}
