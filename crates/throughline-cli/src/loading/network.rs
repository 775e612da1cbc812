//! How the program reaches other servers: the environment's proxy, and the certificates of `[upstream]`.

use throughline::OpenApiTools;
use throughline_base::{ClientCert, Network, client::Fetcher};
use url::{Origin, Url};

use crate::settings::{Api, Purpose};

pub(crate) struct NetworkSettings {
    network: Network,
    /// The origin of `base_url`. Only a download from there gets the client certificate.
    api: Option<Origin>,
}

impl NetworkSettings {
    pub(crate) fn for_api(api: &Api) -> Result<Self, &'static str> {
        let upstream = &api.upstream;
        let files = (&upstream.client_cert_file, &upstream.client_key_file);
        let client_cert = match files {
            (Some(cert_file), Some(key_file)) => Some(ClientCert {
                cert_file: cert_file.clone(),
                key_file: key_file.clone(),
            }),
            (None, None) => None,
            _ => {
                return Err(
                    "`[upstream]` needs both `client_cert_file` and `client_key_file`; they may name the same file",
                );
            }
        };
        let base_url = api.base_url.as_deref().map(Url::parse);
        Ok(Self {
            network: Network {
                uses_proxy: true,
                ca_file: upstream.ca_file.clone(),
                client_cert,
                api: None,
            },
            api: base_url.and_then(Result::ok).map(|url| url.origin()),
        })
    }

    /// Whether this address is on the origin of `base_url`.
    pub(crate) fn is_the_api(&self, url: &Url) -> bool {
        self.api == Some(url.origin())
    }

    /// For the document at this address, and the files that it refers to. Unless the API itself serves it, they
    /// get no client certificate. Another server could otherwise spend that by a redirect to the API.
    pub(crate) fn fetcher_for(&self, url: &Url) -> Fetcher {
        let fetcher = Fetcher::new(self.network.clone());
        match self.is_the_api(url) {
            true => fetcher.certified_to(url.origin()),
            false => fetcher,
        }
    }

    /// A command that calls nothing needs neither the proxy nor the private key.
    pub(crate) fn apply(self, mut api: OpenApiTools, purpose: Purpose) -> OpenApiTools {
        if let Some(path) = self.network.ca_file {
            api = api.ca_file(path);
        }
        if !purpose.makes_calls() {
            return api;
        }
        if let Some(files) = self.network.client_cert {
            api = api.client_cert_files(files.cert_file, files.key_file);
        }
        api.proxy_from_env()
    }
}
