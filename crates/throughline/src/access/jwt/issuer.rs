//! The gate's settings.

use std::{error, fmt, path::PathBuf};

use throughline_base::{Network, client::Fetcher, oauth::Metadata, url::secure};
use url::Url;

use super::{
    Verifier,
    keys::{DOWNLOAD, Keys},
    policy::Policy,
};
use crate::access::OAuth;

/// Whose tokens are accepted, and what they must say. Give it an [`audience`](Self::audience), or
/// [clients](Self::client_id) and a [`resource`](Self::resource).
#[derive(Clone, Debug)]
#[must_use]
pub struct Issuer {
    policy: Policy,
    optional_scopes: Vec<String>,
    jwks_url: Option<String>,
    network: Network,
}

impl Issuer {
    /// `url` is what a token's `iss` must be.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            policy: Policy {
                issuer: url.into(),
                scope_claims: vec!["scope".into(), "scp".into()],
                ..Policy::default()
            },
            optional_scopes: Vec::new(),
            jwks_url: None,
            network: Network::default(),
        }
    }

    /// What a token's `aud` must hold.
    pub fn audience(mut self, audience: impl Into<String>) -> Self {
        self.policy.audience = Some(audience.into());
        self
    }

    /// The address at which clients reach the MCP endpoint. Default: the audience.
    pub fn resource(mut self, url: impl Into<String>) -> Self {
        self.policy.resource = Some(url.into());
        self
    }

    /// Accepts only tokens that were issued to this client, or to another that is named. The first that
    /// a token has of `client_id`, `azp`, `cid` and `appid` is read.
    pub fn client_id(mut self, id: impl Into<String>) -> Self {
        self.policy.client_ids.push(id.into());
        self
    }

    /// Adds a scope that every token must have.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.policy.scopes.push(scope.into());
        self
    }

    /// Adds a scope that clients ask for too, and that only [rules](crate::Rule) require.
    pub fn optional_scope(mut self, scope: impl Into<String>) -> Self {
        self.optional_scopes.push(scope.into());
        self
    }

    /// What clients put before a scope when they ask for it, and tokens leave out.
    pub fn scope_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.policy.scope_prefix = Some(prefix.into());
        self
    }

    /// The claims that hold scopes, each a list or a text with spaces. Default: `scope` and `scp`.
    pub fn scope_claims(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.policy.scope_claims = names.into_iter().map(Into::into).collect();
        self
    }

    /// The claim that names the caller. Choose one that users cannot edit. A token that lacks it is known
    /// by `sub`, and one that lacks both is a caller of its own.
    pub fn subject_claim(mut self, name: impl Into<String>) -> Self {
        self.policy.subject_claim = Some(name.into());
        self
    }

    /// The issuer's key set. Default: the `jwks_uri` of its metadata.
    pub fn jwks_url(mut self, url: impl Into<String>) -> Self {
        self.jwks_url = Some(url.into());
        self
    }

    /// Trusts the certificate authorities in this PEM file, beside the system's.
    pub fn ca_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.network.ca_file = Some(path.into());
        self
    }

    /// Reaches the issuer through the proxy in `HTTPS_PROXY`, unless it is in `NO_PROXY`.
    pub fn proxy_from_env(mut self) -> Self {
        self.network.uses_proxy = true;
        self
    }

    /// Checks the settings, and fetches the issuer's keys. They are fetched again every five minutes, and
    /// at most every ten seconds for a token with an unknown key. After an hour with no good answer, every
    /// token gets 503.
    ///
    /// # Errors
    ///
    /// If a setting is wrong, or the keys cannot be fetched.
    pub async fn connect(self) -> Result<Verifier, IssuerError> {
        self.policy.check().map_err(IssuerError)?;
        let fetcher = Fetcher::new(self.network);
        let url = match &self.jwks_url {
            Some(url) => secure("jwks_url", url),
            None => discover(&self.policy.issuer, &fetcher).await,
        };
        let keys = Keys::load(url.map_err(IssuerError)?, fetcher).await;
        let scopes = self.policy.scopes.iter().chain(&self.optional_scopes);
        let oauth = scopes.fold(
            OAuth::new(self.policy.resource(), &self.policy.issuer),
            OAuth::scope,
        );
        Ok(Verifier::new(
            keys.map_err(IssuerError)?,
            self.policy,
            oauth,
        ))
    }
}

/// The address of the key set.
async fn discover(issuer: &str, fetcher: &Fetcher) -> Result<Url, String> {
    let lost = |cause: &str| {
        format!("cannot find the issuer's keys, so check `issuer`, or give `jwks_url`: {cause}")
    };
    let metadata = Metadata::discover(issuer, fetcher, DOWNLOAD).await;
    let metadata = metadata.map_err(|failure| lost(failure.cause()))?;
    if metadata.issuer != issuer {
        return Err(metadata.mismatch(issuer));
    }
    let mut methods = metadata.code_challenge_methods_supported.iter().flatten();
    if metadata.authorization_endpoint.is_some() && !methods.any(|method| method == "S256") {
        tracing::warn!(
            "the issuer does not advertise PKCE, so clients that keep to MCP's rules, such as Zed and ChatGPT, refuse to sign in there; to serve them, use the sign-in bridge in place of this gate"
        );
    }
    let url = metadata
        .jwks_uri
        .ok_or_else(|| lost("its metadata names none"))?;
    secure("jwks_uri", &url)
}

/// Why [`Issuer::connect`] failed. The message says what to change.
pub struct IssuerError(String);

impl fmt::Display for IssuerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

// `main` prints its error with `Debug`, so that is the message too.
impl fmt::Debug for IssuerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl error::Error for IssuerError {}
