//! Whether a signal is exported, and over which connection. The OpenTelemetry crates read the other variables.

use std::{path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::tonic_types::transport::{Certificate, ClientTlsConfig, Identity};
use throughline_base::{
    ClientCert, Network,
    client::{Bounds, Fetcher},
};
use tokio::runtime::Handle;
use url::Url;

const MOST_ANSWER_BYTES: usize = 1 << 20;
const USUAL_TIMEOUT_MILLISECONDS: u64 = 10_000;

pub(super) enum Destination {
    Grpc(Option<ClientTlsConfig>),
    Http(Collector),
}

/// The specification treats an empty variable as one that is not set.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

impl Destination {
    /// `signal` is `TRACES` or `METRICS`.
    pub(super) fn of(signal: &str) -> Result<Option<Self>, String> {
        // A setting for one signal goes before that for all. Each comes with its variable's name.
        let setting = |key: &str| {
            let names = [
                format!("OTEL_EXPORTER_OTLP_{signal}_{key}"),
                format!("OTEL_EXPORTER_OTLP_{key}"),
            ];
            names
                .into_iter()
                .find_map(|name| Some((variable(&name)?, name)))
        };
        let endpoint = setting("ENDPOINT");
        let is_wanted =
            variable(&format!("OTEL_{signal}_EXPORTER")).map_or(endpoint.is_some(), |names| {
                names
                    .split(',')
                    .any(|name| name.trim().eq_ignore_ascii_case("otlp"))
            });
        if !is_wanted
            || variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"))
        {
            return Ok(None);
        }
        let file = |key| setting(key).map(|(path, _)| PathBuf::from(path));
        let network = Network {
            uses_proxy: true,
            ca_file: file("CERTIFICATE"),
            client_cert: file("CLIENT_CERTIFICATE").zip(file("CLIENT_KEY")).map(
                |(cert_file, key_file)| ClientCert {
                    cert_file,
                    key_file,
                },
            ),
            api: None,
        };
        match setting("PROTOCOL").map(|(protocol, name)| (protocol.to_ascii_lowercase(), name)) {
            Some((protocol, _)) if protocol == "grpc" => {
                let is_plain = endpoint.is_none_or(|(address, _)| address.starts_with("http://"))
                    || setting("INSECURE")
                        .is_some_and(|(value, _)| value.eq_ignore_ascii_case("true"));
                return Ok(Some(Self::Grpc(
                    (!is_plain).then(|| tls(network)).transpose()?,
                )));
            }
            // Every receiver takes protobuf where it takes JSON.
            Some((protocol, name)) if !protocol.starts_with("http/") => {
                return Err(format!(
                    "{name} is `{protocol}`; set it to `http/protobuf` or `grpc`"
                ));
            }
            _ => {}
        }
        let mut fetcher = Fetcher::new(network);
        if let Some((address, name)) = endpoint {
            let url = Url::parse(&address)
                .ok()
                .filter(|url| matches!(url.scheme(), "http" | "https"));
            let url = url
                .ok_or_else(|| format!("{name} is not an address such as http://collector:4318"))?;
            fetcher = fetcher.certified_to(url.origin());
            fetcher
                .prepare(&url)
                .map_err(|cause| format!("{name}: {cause}"))?;
        }
        let milliseconds = setting("TIMEOUT")
            .and_then(|(value, _)| value.parse().ok())
            .unwrap_or(USUAL_TIMEOUT_MILLISECONDS);
        let bounds = Bounds {
            bytes: MOST_ANSWER_BYTES,
            time: Duration::from_millis(milliseconds),
        };
        Ok(Some(Self::Http(Collector {
            fetcher: fetcher.into(),
            bounds,
            runtime: Handle::current(),
        })))
    }
}

fn tls(network: Network) -> Result<ClientTlsConfig, String> {
    let read = |path: PathBuf| {
        std::fs::read(&path).map_err(|error| {
            format!(
                "cannot read {}, which an OTEL_EXPORTER_OTLP_* variable names: {error}",
                path.display()
            )
        })
    };
    let mut tls = ClientTlsConfig::new().with_native_roots();
    if let Some(path) = network.ca_file {
        tls = tls.ca_certificate(Certificate::from_pem(read(path)?));
    }
    if let Some(ClientCert {
        cert_file,
        key_file,
    }) = network.client_cert
    {
        tls = tls.identity(Identity::from_pem(read(cert_file)?, read(key_file)?));
    }
    Ok(tls)
}

/// The program's one HTTP client, for an exporter whose thread has no runtime.
#[derive(Debug)]
pub(super) struct Collector {
    fetcher: Arc<Fetcher>,
    bounds: Bounds,
    runtime: Handle,
}

#[async_trait]
impl HttpClient for Collector {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let (fetcher, bounds, url) = (
            self.fetcher.clone(),
            self.bounds,
            Url::parse(&request.uri().to_string())?,
        );
        Ok(self
            .runtime
            .spawn(async move { fetcher.send(&url, request, bounds).await })
            .await??)
    }
}
