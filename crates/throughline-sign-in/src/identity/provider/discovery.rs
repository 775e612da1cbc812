//! The provider's addresses, from the settings or from its metadata.

use std::time::Duration;

use throughline_base::{
    client::{Bounds, Fetcher},
    oauth::{Metadata, TokenEndpoint},
    url::secure,
};
use url::Url;

use super::{Failure, Provider, options::Location};

pub(super) const BOUNDS: Bounds = Bounds {
    bytes: 128 << 10,
    time: Duration::from_secs(8),
};

pub(super) struct Endpoints {
    /// As the provider itself writes it. It is unknown without discovery.
    pub(super) issuer: Option<String>,
    pub(super) authorize: Url,
    pub(super) token: TokenEndpoint,
    pub(super) userinfo: Option<Url>,
    pub(super) is_openid: bool,
    /// It promises `iss` in every answer that the browser brings back (RFC 9207).
    pub(super) names_itself: bool,
    /// The `prompt` with which it lets a person use another account.
    pub(super) prompt_for_account: &'static str,
}

/// ID tokens are trusted because of where they come from, so every address must be secure.
pub(super) fn address(name: &str, text: &str) -> Result<Url, Failure> {
    secure(name, text).map_err(Failure::Faulty)
}

impl Endpoints {
    pub(super) async fn find(provider: &Provider, fetcher: &Fetcher) -> Result<Self, Failure> {
        let userinfo = (provider.userinfo_url.as_ref()).map(|url| address("userinfo_url", url));
        let token_at = |url, has_secret_in_body| {
            TokenEndpoint::new(
                url,
                provider.client_id.clone(),
                provider.client_secret.clone(),
                has_secret_in_body,
            )
        };
        let issuer = match &provider.location {
            Location::Issuer(issuer) => issuer,
            Location::Endpoints { authorize, token } => {
                return Ok(Self {
                    issuer: None,
                    authorize: address("authorize_url", authorize)?,
                    token: token_at(address("token_url", token)?, None),
                    userinfo: userinfo.transpose()?,
                    is_openid: false,
                    names_itself: false,
                    prompt_for_account: "select_account",
                });
            }
        };
        let advise = |cause| {
            Failure::Faulty(format!(
                "{cause}; correct `issuer`, or give `authorize_url` and `token_url` in its place"
            ))
        };
        let metadata = Metadata::discover(issuer, fetcher, BOUNDS)
            .await
            .map_err(|failure| match failure {
                Failure::Faulty(cause) => advise(cause),
                other => other,
            })?;
        let required = |name, url: &Option<String>| match url {
            Some(url) => address(name, url),
            None => Err(advise(format!("the metadata has no `{name}`"))),
        };
        let lists =
            |list: &Option<Vec<String>>, name: &str| list.iter().flatten().any(|item| item == name);
        let methods = &metadata.token_endpoint_auth_methods_supported;
        let has_secret_in_body = match (
            lists(methods, "client_secret_basic"),
            lists(methods, "client_secret_post"),
        ) {
            (basic, post) if basic != post => Some(post),
            _ => None,
        };
        // Every OpenID provider must know `login`. Google does not, and does not list what it knows.
        let selects = lists(&metadata.prompt_values_supported, "select_account")
            || metadata.issuer == "https://accounts.google.com";
        let discovered =
            (metadata.userinfo_endpoint.as_ref()).map(|url| address("userinfo_endpoint", url));
        Ok(Self {
            authorize: required("authorization_endpoint", &metadata.authorization_endpoint)?,
            token: token_at(
                required("token_endpoint", &metadata.token_endpoint)?,
                has_secret_in_body,
            ),
            userinfo: userinfo.or(discovered).transpose()?,
            is_openid: metadata.id_token_signing_alg_values_supported.is_some(),
            names_itself: metadata.authorization_response_iss_parameter_supported == Some(true),
            prompt_for_account: if selects { "select_account" } else { "login" },
            issuer: Some(metadata.issuer),
        })
    }
}
