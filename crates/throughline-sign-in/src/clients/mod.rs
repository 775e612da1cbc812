//! Who a client is. Nothing about one is stored: its id is either the address of a document that
//! describes it, or its sealed registration.

mod document;
pub(crate) mod redirect;
mod registration;

use serde::{Deserialize, Serialize};

pub(crate) use document::{Connector, Documents, Resolver, document_url};
pub(crate) use registration::Registry;

use crate::base::text::printable;

pub(crate) const UNNAMED: &str = "An unnamed client";

/// A registered client's id holds this, so its fields are part of the stored format.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Client {
    /// What it calls itself, which nobody has checked.
    #[serde(rename = "n")]
    pub(crate) name: String,
    #[serde(rename = "r")]
    pub(crate) redirect_uris: Vec<String>,
    /// The digest of its secret, if it has one.
    #[serde(rename = "s", default, skip_serializing_if = "Option::is_none")]
    pub(crate) secret: Option<String>,
    /// It was given a secret without asking for one, so it need not show it.
    #[serde(rename = "o", default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_secret_optional: bool,
}

/// What we read of a client's metadata (RFC 7591), in a registration or in a document.
#[derive(Deserialize)]
struct Metadata {
    client_name: Option<String>,
    redirect_uris: Option<Vec<String>>,
    grant_types: Option<Vec<String>>,
    response_types: Option<Vec<String>>,
    token_endpoint_auth_method: Option<String>,
}

/// An error code of RFC 7591, and its description.
pub(crate) type MetadataError = (&'static str, &'static str);

impl Metadata {
    /// Redirect addresses that are not safe are left out. Some clients list one beside those that they use.
    fn to_client(&self) -> Result<Client, MetadataError> {
        let lacks = |list: &Option<Vec<String>>, wanted: &str| {
            (list.as_ref()).is_some_and(|list| !list.iter().any(|item| item == wanted))
        };
        if lacks(&self.grant_types, "authorization_code") || lacks(&self.response_types, "code") {
            return Err((
                "invalid_client_metadata",
                "only the authorization code grant is supported",
            ));
        }
        let listed = self.redirect_uris.iter().flatten();
        let redirect_uris: Vec<_> = listed
            .filter(|uri| redirect::parse(uri).is_some())
            .cloned()
            .collect();
        if redirect_uris.is_empty() {
            return Err((
                "invalid_redirect_uri",
                "redirect_uris must have an https or loopback address of at most 512 characters, with no fragment; MCP allows no other kind, such as an application's own scheme",
            ));
        }
        Ok(Client {
            name: printable(self.client_name.as_deref().unwrap_or_default())
                .unwrap_or_else(|| UNNAMED.into()),
            redirect_uris,
            secret: None,
            is_secret_optional: false,
        })
    }
}
