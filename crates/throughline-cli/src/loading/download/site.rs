//! The server that has a document, and which requests to it carry the API's credentials.

use std::time::Duration;

use http::{HeaderMap, StatusCode};
use throughline_base::client::{Bounds, Fetched, Fetcher, Redirects};
use url::Url;

use super::Answer;
use crate::{
    loading::{credentials::Credentials, network::NetworkSettings},
    settings::{Api, Purpose},
};

const BOUNDS: Bounds = Bounds {
    bytes: 64 << 20,
    time: Duration::from_secs(30),
};

pub(in crate::loading) struct Site {
    /// The address in the settings. No other origin gets a credential.
    pub(super) given: Url,
    credentials: Credentials,
    sharing: Sharing,
    fetcher: Fetcher,
}

/// When the site gets the API's credentials.
#[derive(Clone, Copy, PartialEq)]
enum Sharing {
    /// It is the origin of `base_url`.
    Always,
    /// There is no `base_url`, so its document decides where the credentials go anyway.
    IfAsked,
    Never,
}

impl Site {
    /// An error is a mistake in the settings, and not the fault of the document's server.
    pub(in crate::loading) fn new(api: &Api, purpose: Purpose) -> Result<Self, String> {
        let credentials = Credentials::read(&api.upstream, purpose)?;
        let network = NetworkSettings::for_api(api)?;
        let mut given = throughline_base::url::web(
            "the document's address",
            api.openapi.as_deref().unwrap_or_default(),
        )?;
        given.set_fragment(None);
        let fetcher = network.fetcher_for(&given);
        fetcher.prepare(&given)?;
        let sharing = match api.base_url {
            None => Sharing::IfAsked,
            Some(_) if network.is_the_api(&given) => Sharing::Always,
            Some(_) => Sharing::Never,
        };
        Ok(Self {
            given,
            credentials,
            sharing,
            fetcher,
        })
    }

    pub(super) fn holds(&self, url: &Url) -> bool {
        url.origin() == self.given.origin() && url.username().is_empty() && url.password().is_none()
    }

    pub(super) async fn get(&self, url: &Url, redirects: Redirects) -> Result<Fetched, String> {
        let (none, own) = (HeaderMap::new(), &self.credentials.headers);
        let has_headers = self.sharing == Sharing::Always && self.holds(url);
        let first = self
            .fetcher
            .get(
                url,
                if has_headers { own } else { &none },
                redirects,
                BOUNDS,
            )
            .await?;
        let has_more =
            !self.credentials.secret_query.is_empty() || (!has_headers && self.has_credentials());
        let is_asked =
            first.status == StatusCode::UNAUTHORIZED && self.holds(url) && self.holds(&first.url);
        if !is_asked || !has_more || self.sharing == Sharing::Never {
            return Ok(first);
        }
        let mut with_keys = first.url.clone();
        for (name, value) in &self.credentials.secret_query {
            with_keys.query_pairs_mut().append_pair(name, value);
        }
        // A redirect could repeat a key of the query to another origin.
        let second = self
            .fetcher
            .get(&with_keys, own, Redirects::OnOrigin, BOUNDS)
            .await?;
        let url = if second.url == with_keys {
            first.url
        } else {
            second.url
        };
        Ok(Fetched { url, ..second })
    }

    pub(super) async fn neighbour(&self, url: &Url) -> Result<Answer, String> {
        let fetched = self.get(url, Redirects::OnOrigin).await?;
        match fetched.status.is_success() {
            true => Ok((fetched.body, fetched.url)),
            false => Err(self.refusal(url, fetched.status)),
        }
    }

    pub(super) fn refusal(&self, url: &Url, status: StatusCode) -> String {
        let advice = match (status.as_u16(), self.sharing) {
            (401 | 403, Sharing::Never) => {
                "; the API's credential goes only to the origin of `base_url`, so save the document to a file"
            }
            (401 | 403, _) if !self.has_credentials() => {
                "; give the API's credential, as with --bearer-env (`bearer_env`)"
            }
            (403, Sharing::IfAsked) => {
                "; give --base-url (`base_url`), and the API's credential is sent at once"
            }
            (401 | 403, _) => "; check the API's credential",
            _ => "",
        };
        format!(
            "cannot fetch {}: the server answered {status}{advice}",
            super::shown(url)
        )
    }

    fn has_credentials(&self) -> bool {
        !self.credentials.secret_query.is_empty()
            || self
                .credentials
                .headers
                .values()
                .any(|value| value.is_sensitive())
    }
}
