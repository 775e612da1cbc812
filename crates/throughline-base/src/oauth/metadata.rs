use http::HeaderMap;
use serde::Deserialize;

use super::Failure;
use crate::{
    client::{Bounds, Fetcher, Redirects},
    url::secure,
};

/// What an issuer publishes about itself (OpenID Connect Discovery, and RFC 8414).
#[derive(Debug, Deserialize)]
#[expect(missing_docs, reason = "the fields are those of the specifications")]
pub struct Metadata {
    pub issuer: String,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: Option<String>,
    pub userinfo_endpoint: Option<String>,
    pub jwks_uri: Option<String>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
    pub code_challenge_methods_supported: Option<Vec<String>>,
    pub id_token_signing_alg_values_supported: Option<Vec<String>>,
    pub prompt_values_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

impl Metadata {
    /// Looks where OpenID Connect puts the metadata, and then where RFC 8414 does. Its `issuer` may differ
    /// from the given one by a last slash.
    pub async fn discover(
        issuer: &str,
        fetcher: &Fetcher,
        bounds: Bounds,
    ) -> Result<Self, Failure> {
        let mut url = secure("issuer", issuer).map_err(Failure::Faulty)?;
        let path = url.path().trim_end_matches('/').to_owned();
        let mut causes = Vec::new();
        for place in [
            format!("{path}/.well-known/openid-configuration"),
            format!("/.well-known/oauth-authorization-server{path}"),
        ] {
            url.set_path(&place);
            let answer = fetcher.send(&url, Default::default(), bounds).await;
            let (head, body) = answer.map_err(Failure::Down)?.into_parts();
            let body = match head.status {
                status if status.is_success() => Ok(body),
                status if crate::is_trouble(status, &head.headers) => {
                    return Err(Failure::Down(format!("{url} answered {status}")));
                }
                status if status.is_redirection() => fetcher
                    .download(&url, &HeaderMap::new(), Redirects::Anywhere, bounds)
                    .await
                    .map(|(body, _)| body),
                status => Err(format!("{url} answered {status}")),
            };
            let read = |body: axum::body::Bytes| {
                serde_json::from_slice::<Self>(&body)
                    .map_err(|error| format!("{url} is not what an issuer serves there: {error}"))
            };
            match body.and_then(read) {
                Ok(found) if found.issuer.trim_end_matches('/') == issuer.trim_end_matches('/') => {
                    return Ok(found);
                }
                Ok(found) => return Err(Failure::Faulty(found.mismatch(issuer))),
                Err(cause) => causes.push(cause),
            }
        }
        Err(Failure::Faulty(format!(
            "`{issuer}` publishes no metadata ({})",
            causes.join("; ")
        )))
    }

    /// The message for settings that name the issuer otherwise than it does itself.
    #[must_use]
    pub fn mismatch(&self, issuer: &str) -> String {
        format!(
            "the issuer calls itself `{}`, not `{issuer}`, and `issuer` must be exactly that",
            self.issuer.escape_debug()
        )
    }
}
