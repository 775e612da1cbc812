//! `[sign_in]`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::Api;

#[derive(Clone, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct SignIn {
    pub(crate) public_url: String,
    pub(crate) issuer: Option<String>,
    pub(crate) authorize_url: Option<String>,
    pub(crate) token_url: Option<String>,
    pub(crate) userinfo_url: Option<String>,
    pub(crate) client_id: Option<String>,
    pub(crate) client_secret_env: Option<String>,
    #[serde(default)]
    pub(crate) scopes: Vec<String>,
    #[serde(default)]
    pub(crate) authorize_params: BTreeMap<String, String>,
    send_token: Option<SendToken>,
    pub(crate) ca_file: Option<PathBuf>,
    pub(crate) folder: Option<PathBuf>,
    pub(crate) redis_url_env: Option<String>,
    pub(crate) metadata_documents: Option<bool>,
    pub(crate) refresh_grace_seconds: Option<u64>,
    pub(crate) personal_key: Option<PersonalKey>,
}

#[derive(Clone, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct PersonalKey {
    pub(crate) header: Option<String>,
    pub(crate) prefix: Option<String>,
    pub(crate) check: String,
    pub(crate) subject: String,
    pub(crate) help_url: Option<String>,
}

#[derive(Clone, Deserialize, PartialEq)]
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
    pub(crate) fn first_key_of_provider(&self) -> Option<&'static str> {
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
    pub(super) fn choose_recipients(
        &self,
        top: &mut Api,
        named: &mut BTreeMap<String, Api>,
    ) -> Result<(), String> {
        let has_top = top.openapi.is_some() || named.is_empty();
        let key = self.personal_key.as_ref();
        let send_token = self
            .send_token
            .clone()
            .unwrap_or(SendToken::ToTheApi(key.is_some()));
        let header = key
            .and_then(|key| key.header.as_deref())
            .unwrap_or("authorization");
        let names = match &send_token {
            SendToken::ToTheApi(true) if usize::from(has_top) + named.len() > 1 => {
                return Err("the user's token must not reach every API; name those that get it, as in `send_token = [\"NAME\"]`".into());
            }
            SendToken::To(names) => names.as_slice(),
            _ => &[],
        };
        if let Some(name) = names.iter().find(|name| !named.contains_key(*name)) {
            return Err(format!("there is no `[apis.{name}]`; correct `send_token`"));
        }
        for api in has_top.then_some(top).into_iter().chain(named.values_mut()) {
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
