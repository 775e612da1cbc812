//! `[sign_in]`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::Deserialize;

use super::api::Apis;

#[derive(Clone, Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct SignIn {
    /// The origin at which clients and browsers reach this server, such as `https://mcp.example.com`.
    pub(crate) public_url: String,
    /// An OpenID Connect provider, whose endpoints are discovered.
    pub(crate) issuer: Option<String>,
    /// The authorization endpoint of a provider that has no discovery.
    pub(crate) authorize_url: Option<String>,
    /// The token endpoint of such a provider.
    pub(crate) token_url: Option<String>,
    /// Where the provider says whose a token is. Default: what discovery gives.
    pub(crate) userinfo_url: Option<String>,
    /// The id that the provider gave this server.
    pub(crate) client_id: Option<String>,
    /// The environment variable that holds the secret of that client.
    pub(crate) client_secret_env: Option<String>,
    /// The scopes to ask the provider for.
    #[serde(default)]
    pub(crate) scopes: Vec<String>,
    /// Further parameters of the request that sends a person to the provider.
    #[serde(default)]
    pub(crate) authorize_params: BTreeMap<String, String>,
    /// Which APIs get the person's token or key: true for the only one, or a list of names. Default: true with
    /// `personal_key`, and else false.
    send_token: Option<SendToken>,
    /// A PEM file of certificate authorities to trust for the provider.
    pub(crate) ca_file: Option<PathBuf>,
    /// Where grants are stored. Default: `throughline-sign-in`, beside this file.
    pub(crate) folder: Option<PathBuf>,
    /// The environment variable with the URL of a Redis that replicas share, in place of `folder`. It needs
    /// `state_key_env`.
    pub(crate) redis_url_env: Option<String>,
    /// Whether a client may be known by the URL of its metadata. Default: true.
    pub(crate) metadata_documents: Option<bool>,
    /// How long a refresh token still works after it was replaced. Default: 60.
    pub(crate) refresh_grace_seconds: Option<u64>,
    /// Asks each person for their own key for the API, in place of a provider.
    pub(crate) personal_key: Option<PersonalKey>,
}

#[derive(Clone, Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct PersonalKey {
    /// The header that carries the key. Default: `Authorization`.
    pub(crate) header: Option<String>,
    /// What stands before the key in it, such as `"token "`. Default: `"Bearer "` in `Authorization`, and else nothing.
    pub(crate) prefix: Option<String>,
    /// A read-only operation that says whose a key is.
    pub(crate) check: String,
    /// The field of that operation's answer that names the person, as a dotted path. The other fields are claims.
    pub(crate) subject: String,
    /// The page where people make a key. The consent page links to it.
    pub(crate) help_url: Option<String>,
}

#[derive(Clone, Deserialize, JsonSchema, PartialEq)]
#[serde(
    untagged,
    expecting = "`send_token` is true, false or a list of APIs' names"
)]
enum SendToken {
    ToTheApi(bool),
    To(Vec<String>),
}

impl SignIn {
    pub(crate) fn sends_token(&self) -> bool {
        !matches!(self.send_token, None | Some(SendToken::ToTheApi(false)))
    }

    /// Names one key that is given, and that only a provider has use for.
    pub(super) fn first_key_of_provider(&self) -> Option<&'static str> {
        let keys = [
            ("issuer", self.issuer.is_some()),
            ("authorize_url", self.authorize_url.is_some()),
            ("token_url", self.token_url.is_some()),
            ("userinfo_url", self.userinfo_url.is_some()),
            ("client_id", self.client_id.is_some()),
            ("client_secret_env", self.client_secret_env.is_some()),
            ("scopes", !self.scopes.is_empty()),
            ("authorize_params", !self.authorize_params.is_empty()),
            ("ca_file", self.ca_file.is_some()),
        ];
        keys.into_iter()
            .find_map(|(key, is_given)| is_given.then_some(key))
    }

    pub(super) fn resolve_paths(&mut self, folder: &Path) {
        if self.redis_url_env.is_none() {
            self.folder
                .get_or_insert_with(|| "throughline-sign-in".into());
        }
        for path in [&mut self.folder, &mut self.ca_file].into_iter().flatten() {
            *path = folder.join(&*path);
        }
    }

    /// Lets the APIs that `send_token` names receive the token or the key that the bridge puts on a request.
    pub(super) fn choose_recipients(&self, apis: &mut Apis) -> Result<(), String> {
        let key = self.personal_key.as_ref();
        let send_token = self
            .send_token
            .clone()
            .unwrap_or(SendToken::ToTheApi(key.is_some()));
        let header = key
            .and_then(|key| key.header.as_deref())
            .unwrap_or("authorization");
        let names = match &send_token {
            SendToken::ToTheApi(true) if apis.iter().len() > 1 => {
                return Err("the user's token must not reach every API; name those that get it, as in `send_token = [\"NAME\"]`".into());
            }
            SendToken::ToTheApi(false) if key.is_some() => {
                return Err("only the API can check a personal key, so it must get the key; remove `send_token = false`".into());
            }
            SendToken::To(names) => names.as_slice(),
            _ => &[],
        };
        if let Some(name) = names.iter().find(|name| !apis.has(name)) {
            return Err(format!("there is no `[apis.{name}]`; correct `send_token`"));
        }
        for api in apis.iter_mut() {
            let upstream = &api.upstream;
            let is_recipient = send_token == SendToken::ToTheApi(true)
                || api.name.as_ref().is_some_and(|name| names.contains(name));
            if upstream.same_resource {
                return Err(api.blame("clients' tokens are never passed on; replace `same_resource` with `send_token`"));
            }
            if is_recipient && upstream.sets_header(header) {
                return Err(api.blame("the API cannot receive both the user's token and the server's; remove the server's, or name another API in `send_token`"));
            }
            api.upstream.same_resource = is_recipient;
        }
        Ok(())
    }
}
