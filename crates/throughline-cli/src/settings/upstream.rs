//! `[upstream]`: how one API is called.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Default, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Upstream {
    /// The environment variable whose value every call sends as `Authorization: Bearer`.
    pub(crate) bearer_env: Option<String>,
    /// What stands before that value in place of `Bearer`, such as `Token` for Django. After `Basic`, the value may
    /// be `USER:PASSWORD`.
    pub(crate) bearer_prefix: Option<String>,
    /// Headers that every call sends, each with the environment variable that holds its value.
    pub(crate) header_env: BTreeMap<String, String>,
    /// Query parameters that every call sends, each with the environment variable that holds its value.
    pub(crate) query_env: BTreeMap<String, String>,
    /// Headers whose values are no secret, and which results may show. A name that looks like a credential's is
    /// refused.
    pub(crate) headers: BTreeMap<String, String>,
    /// Query parameters whose values are no secret.
    pub(crate) query: BTreeMap<String, String>,
    /// Gets an OAuth token for the API, and sends it with every call.
    pub(crate) oauth: Option<OAuth>,
    /// Passes the caller's own `Authorization` on. Set it only if callers' tokens are issued for the API itself.
    pub(crate) same_resource: bool,
    /// Headers of the MCP request that go to this API. A credential among them needs `same_resource`.
    pub(crate) forward_headers: Vec<String>,
    /// A header that tells the API each caller's subject, such as `X-User`. No argument or client can set it.
    pub(crate) subject_header: Option<String>,
    /// Whether every request but GET and HEAD carries a fresh `Idempotency-Key`. Default: true.
    pub(crate) idempotency_keys: Option<bool>,
    /// A PEM file of certificate authorities to trust, beside the system's.
    pub(crate) ca_file: Option<PathBuf>,
    /// A PEM file with a client certificate to show the API.
    pub(crate) client_cert_file: Option<PathBuf>,
    /// The PEM file with its private key, which may be the same file.
    pub(crate) client_key_file: Option<PathBuf>,
}

impl Upstream {
    pub(crate) fn has_credentials(&self) -> bool {
        self.bearer_env.is_some()
            || !self.header_env.is_empty()
            || !self.query_env.is_empty()
            || self.client_cert_file.is_some()
            || self.oauth.is_some()
    }

    /// Whether a credential of the server's goes into this header.
    pub(super) fn sets_header(&self, name: &str) -> bool {
        let has_bearer = self.bearer_env.is_some() || self.oauth.is_some();
        (has_bearer && name.eq_ignore_ascii_case("authorization"))
            || (self.header_env.keys().chain(self.headers.keys()))
                .any(|own| own.eq_ignore_ascii_case(name))
    }

    pub(crate) fn exchanges_tokens(&self) -> bool {
        (self.oauth.as_ref()).is_some_and(|oauth| oauth.grant == Grant::TokenExchange)
    }
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct OAuth {
    /// The token endpoint. It must be HTTPS, or on loopback.
    pub(crate) token_url: String,
    /// This server's OAuth client.
    pub(crate) client_id: String,
    /// The environment variable that holds that client's secret.
    pub(crate) client_secret_env: String,
    /// As whom the API is called. Default: `client_credentials`.
    #[serde(default)]
    pub(crate) grant: Grant,
    /// How the secret is sent. By default HTTP Basic is tried first, and then the form.
    #[serde(default)]
    pub(crate) client_auth: ClientAuth,
    /// The scopes to ask for. Entra ID takes one that ends in `/.default`.
    #[serde(default)]
    pub(crate) scopes: Vec<String>,
    /// Names the API in the token request, as Auth0 and Keycloak's token exchange expect.
    pub(crate) audience: Option<String>,
    /// Names the API in the token request as RFC 8707 does.
    pub(crate) resource: Option<String>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Grant {
    /// As this server, with one token for all callers.
    #[default]
    ClientCredentials,
    /// As the caller, whose token is exchanged (RFC 8693). It needs `[gate]`.
    TokenExchange,
}

/// The names are those of an issuer's `token_endpoint_auth_methods_supported`.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ClientAuth {
    #[default]
    ClientSecretBasic,
    ClientSecretPost,
}
