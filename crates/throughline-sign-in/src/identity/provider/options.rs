use std::fmt;

use throughline_base::{Network, client::HttpClient};

/// An OAuth or OpenID provider at which the bridge is registered as one client, with the redirect
/// address `/oauth/callback` under the public URL.
///
/// ```
/// use throughline_sign_in::Provider;
///
/// let gitea = Provider::discover("https://git.example.com", "mcp")
///     .client_secret("secret")
///     .scope("read:repository")
///     .send_token();
///
/// let github = Provider::new(
///     "https://github.com/login/oauth/authorize",
///     "https://github.com/login/oauth/access_token",
///     "client id",
/// )
/// .client_secret("secret")
/// .userinfo_url("https://api.github.com/user");
/// ```
#[derive(Clone)]
#[must_use]
pub struct Provider {
    pub(super) location: Location,
    pub(super) userinfo_url: Option<String>,
    pub(super) client_id: String,
    pub(super) client_secret: Option<String>,
    pub(super) scopes: Vec<String>,
    pub(super) authorize_params: Vec<(String, String)>,
    pub(super) sends_token: bool,
    pub(super) network: Network,
    pub(super) client: Option<HttpClient>,
}

#[derive(Clone, Debug)]
pub(super) enum Location {
    Issuer(String),
    Endpoints { authorize: String, token: String },
}

impl Provider {
    /// A provider that publishes its addresses, as every OpenID provider does.
    pub fn discover(issuer: impl Into<String>, client_id: impl Into<String>) -> Self {
        Self::at(Location::Issuer(issuer.into()), client_id.into())
    }

    /// A provider with no discovery. It usually needs a [`userinfo_url`](Self::userinfo_url) too.
    pub fn new(
        authorize_url: impl Into<String>,
        token_url: impl Into<String>,
        client_id: impl Into<String>,
    ) -> Self {
        let (authorize, token) = (authorize_url.into(), token_url.into());
        Self::at(Location::Endpoints { authorize, token }, client_id.into())
    }

    fn at(location: Location, client_id: String) -> Self {
        Self {
            location,
            userinfo_url: None,
            client_id,
            client_secret: None,
            scopes: Vec::new(),
            authorize_params: Vec::new(),
            sends_token: false,
            network: Network::default(),
            client: None,
        }
    }

    /// The secret that the provider gave the bridge. Without one, the bridge is a public client.
    pub fn client_secret(mut self, secret: impl Into<String>) -> Self {
        self.client_secret = Some(secret.into());
        self
    }

    /// Adds a scope to ask the provider for. `openid` is added for an OpenID provider that is discovered.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.scopes.push(scope.into());
        self
    }

    /// Where the provider describes a token's user as a JSON object. The first that it has of `sub`, `id`,
    /// `account_id` and `user_id` is the subject, and all its members are claims. Default: the discovered `userinfo_endpoint`.
    ///
    /// With neither this nor an ID token, each sign-in gets a random subject and no claims.
    pub fn userinfo_url(mut self, url: impl Into<String>) -> Self {
        self.userinfo_url = Some(url.into());
        self
    }

    /// Adds a parameter to the request that the browser takes to the provider, such as Google's
    /// `access_type=offline`.
    pub fn authorize_param(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.authorize_params.push((name.into(), value.into()));
        self
    }

    /// Lets the gate and calls carry the person's own token from the provider, as `Authorization: Bearer`.
    /// Another server gets it only if its document is declared to be the same resource.
    pub fn send_token(mut self) -> Self {
        self.sends_token = true;
        self
    }

    /// Trusts the certificate authorities in this PEM file, beside the system's.
    pub fn ca_file(mut self, path: impl Into<std::path::PathBuf>) -> Self {
        self.network.ca_file = Some(path.into());
        self
    }

    /// Reaches the provider through the proxy in `HTTPS_PROXY`, unless it is in `NO_PROXY`.
    pub fn proxy_from_env(mut self) -> Self {
        self.network.uses_proxy = true;
        self
    }

    /// For tests: sends every request for the provider to this client.
    #[doc(hidden)]
    pub fn __client(mut self, client: HttpClient) -> Self {
        self.client = Some(client);
        self
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider")
            .field("location", &self.location)
            .field("client_id", &self.client_id)
            .finish_non_exhaustive()
    }
}
