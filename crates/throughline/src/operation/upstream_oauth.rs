use std::fmt;

/// How this server gets its tokens for an API, for [`OpenApiTools::oauth`](crate::OpenApiTools::oauth).
///
/// The first call asks for a token, and later calls use it again. It is renewed shortly before it
/// expires. If the API answers 401, it is renewed and the request is sent once more. No result or
/// log shows it.
///
/// ```
/// # #[cfg(feature = "upstream-oauth")] {
/// use throughline::{OpenApiTools, UpstreamOAuth};
///
/// # let secret = String::new();
/// let oauth = UpstreamOAuth::client_credentials("https://id.example.com/token", "mcp", secret)
///     .scope("orders:read");
/// let shop = OpenApiTools::from_file("shop.yaml")
///     .all()
///     .base_url("https://shop.example.com/v1")
///     .oauth(oauth);
/// # }
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
#[must_use]
pub struct UpstreamOAuth {
    pub(crate) grant: Grant,
    token_url: String,
    pub(crate) client_id: String,
    pub(crate) client_secret: String,
    pub(crate) has_secret_in_body: bool,
    pub(crate) scopes: Vec<String>,
    /// Further fields of the token request.
    pub(crate) parameters: Vec<(&'static str, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Grant {
    ClientCredentials,
    TokenExchange,
}

impl UpstreamOAuth {
    /// Calls the API as this server, with one token for all callers.
    ///
    /// `token_url` must be HTTPS, unless it is on loopback.
    pub fn client_credentials(
        token_url: impl Into<String>,
        client_id: impl Into<String>,
        client_secret: impl Into<String>,
    ) -> Self {
        Self {
            grant: Grant::ClientCredentials,
            token_url: token_url.into(),
            client_id: client_id.into(),
            client_secret: client_secret.into(),
            has_secret_in_body: false,
            scopes: Vec::new(),
            parameters: Vec::new(),
        }
    }

    /// Calls the API as the caller, whose Bearer token is exchanged for one that the API accepts
    /// (RFC 8693). The caller's own token goes only to `token_url`.
    ///
    /// Use it behind a gate that verifies that token. What it was exchanged for is used until that
    /// expires, so only the gate notices when the caller's token expires first.
    pub fn token_exchange(
        token_url: impl Into<String>,
        client_id: impl Into<String>,
        client_secret: impl Into<String>,
    ) -> Self {
        Self {
            grant: Grant::TokenExchange,
            ..Self::client_credentials(token_url, client_id, client_secret)
        }
    }

    /// Adds a scope to ask for.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.scopes.push(scope.into());
        self
    }

    /// Names the API in the request's `audience`, as Auth0 and Keycloak's token exchange expect.
    pub fn audience(mut self, audience: impl Into<String>) -> Self {
        self.parameters.push(("audience", audience.into()));
        self
    }

    /// Names the API in the request's `resource` (RFC 8707).
    pub fn resource(mut self, resource: impl Into<String>) -> Self {
        self.parameters.push(("resource", resource.into()));
        self
    }

    /// Sends the client's id and secret in the form (`client_secret_post`) at once. By default that is tried
    /// after HTTP Basic has been refused.
    pub fn secret_in_body(mut self) -> Self {
        self.has_secret_in_body = true;
        self
    }

    /// The token endpoint, if the settings are sound.
    #[cfg(feature = "upstream-oauth")]
    pub(crate) fn endpoint(&self) -> Result<url::Url, String> {
        let url = throughline_base::url::secure("token_url", &self.token_url)?;
        if self.client_id.is_empty() || self.client_secret.is_empty() {
            return Err("the OAuth client needs both an id and a secret".into());
        }
        Ok(url)
    }
}

impl fmt::Debug for UpstreamOAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UpstreamOAuth")
            .field("grant", &self.grant)
            .field("client_id", &self.client_id)
            .finish_non_exhaustive()
    }
}
