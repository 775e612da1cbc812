//! The settings of one API: `[apis.NAME]`, or the same keys at the top level.

use std::{
    collections::BTreeMap,
    fmt,
    num::NonZeroU64,
    path::{Path, PathBuf},
};

use serde::{
    Deserialize, Deserializer,
    de::{
        MapAccess, SeqAccess, Visitor,
        value::{MapAccessDeserializer, SeqAccessDeserializer},
    },
};
use throughline::{__private::KeptFile, ToolOptions};

use super::Select;
use crate::fetch;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Api {
    #[serde(skip)]
    pub(crate) name: Option<String>,
    pub(crate) openapi: Option<String>,
    /// The document on disk as it was when these settings were read, if they may be built again.
    #[serde(skip)]
    pub(crate) kept_file: Option<KeptFile>,
    pub(crate) reference_root: Option<PathBuf>,
    pub(crate) base_url: Option<String>,
    /// At the top level, this key is the server's and applies to every API.
    pub(crate) read_only: bool,
    pub(crate) refresh_seconds: Option<NonZeroU64>,
    pub(crate) select: Select,
    pub(crate) upstream: Upstream,
    pub(crate) tools: BTreeMap<String, Variants>,
}

impl Api {
    pub(crate) fn is_at_url(&self) -> bool {
        self.openapi.as_deref().is_some_and(fetch::is_url)
    }

    pub(super) fn resolve_paths(&mut self, folder: &Path) {
        if let Some(file) = self.openapi.as_mut().filter(|place| !fetch::is_url(place)) {
            *file = folder.join(&*file).to_string_lossy().into_owned();
        }
        let paths = [
            &mut self.reference_root,
            &mut self.upstream.ca_file,
            &mut self.upstream.client_cert_file,
            &mut self.upstream.client_key_file,
        ];
        for path in paths.into_iter().flatten() {
            *path = folder.join(&*path);
        }
    }

    /// Names one setting that is given, apart from the document.
    pub(super) fn first_setting(&self) -> Option<&'static str> {
        let has_selection = self.select != Select::default();
        let has_upstream = self.upstream != Upstream::default();
        let settings = [
            ("`base_url` or --base-url", self.base_url.is_some()),
            ("`reference_root`", self.reference_root.is_some()),
            ("`[select]` or a flag that selects", has_selection),
            ("`[upstream]` or a flag for credentials", has_upstream),
            ("`[tools]`", !self.tools.is_empty()),
        ];
        let mut given = settings.into_iter().filter(|(_, is_given)| *is_given);
        given.next().map(|(setting, _)| setting)
    }

    /// A message about this API, with its name if it has one.
    pub(crate) fn blame(&self, message: impl fmt::Display) -> String {
        match &self.name {
            Some(name) => format!("{name}: {message}"),
            None => message.to_string(),
        }
    }
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Upstream {
    pub(crate) bearer_env: Option<String>,
    pub(crate) header_env: BTreeMap<String, String>,
    pub(crate) query_env: BTreeMap<String, String>,
    /// Values that are no secret, and so are written in the file.
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) query: BTreeMap<String, String>,
    pub(crate) oauth: Option<OAuth>,
    pub(crate) same_resource: bool,
    pub(crate) forward_headers: Vec<String>,
    pub(crate) idempotency_keys: Option<bool>,
    pub(crate) ca_file: Option<PathBuf>,
    pub(crate) client_cert_file: Option<PathBuf>,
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

#[derive(Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct OAuth {
    pub(crate) token_url: String,
    pub(crate) client_id: String,
    pub(crate) client_secret_env: String,
    #[serde(default)]
    pub(crate) grant: Grant,
    #[serde(default)]
    pub(crate) client_auth: ClientAuth,
    #[serde(default)]
    pub(crate) scopes: Vec<String>,
    pub(crate) audience: Option<String>,
    pub(crate) resource: Option<String>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Grant {
    #[default]
    ClientCredentials,
    TokenExchange,
}

/// The names are those of an issuer's `token_endpoint_auth_methods_supported`.
#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ClientAuth {
    #[default]
    ClientSecretBasic,
    ClientSecretPost,
}

/// `[tools.ID]`, or several `[[tools.ID]]`.
pub(crate) struct Variants(pub(crate) Vec<ToolOptions>);

// This is written by hand because, with serde's untagged enums, the error for an unknown key would
// give neither its name nor its line.
impl<'de> Deserialize<'de> for Variants {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMany;

        impl<'de> Visitor<'de> for OneOrMany {
            type Value = Vec<ToolOptions>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a table of a tool's options, or an array of such tables")
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
                Ok(vec![ToolOptions::deserialize(MapAccessDeserializer::new(
                    table,
                ))?])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, tables: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(tables))
            }
        }

        deserializer.deserialize_any(OneOrMany).map(Self)
    }
}
