//! Downloads of a document, an issuer's metadata and its keys, bounded in size and time.

use std::{error::Error, iter, net::IpAddr, time::Duration};

use axum::BoxError;
use bytes::Bytes;
use http::{
    HeaderMap, HeaderValue, Request, Response, Uri,
    header::{ACCEPT, LOCATION, USER_AGENT},
};
use http_body_util::{BodyExt, Empty, LengthLimitError, Limited};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::{client::legacy::Client, rt::TokioExecutor};

const MOST_REDIRECTS: usize = 5;

pub(crate) fn is_url(place: &str) -> bool {
    let scheme = place
        .split_once("://")
        .map(|(scheme, _)| scheme.to_ascii_lowercase());
    matches!(scheme.as_deref(), Some("http" | "https"))
}

pub(crate) fn parse_url(text: &str, what: &str) -> Result<Uri, String> {
    let url = text.parse::<Uri>().ok().filter(|_| is_url(text));
    match url.as_ref().and_then(Uri::authority) {
        Some(authority) if authority.as_str().contains('@') => Err(format!(
            "{what} cannot hold a password; give credentials with --header-env"
        )),
        // A port that is out of range would be read as the default one.
        Some(authority) if authority.port().is_none() && authority != authority.host() => {
            Err(format!("{what} has an invalid port"))
        }
        _ => url.ok_or_else(|| format!("{what} is not an http:// or https:// address")),
    }
}

pub(crate) fn have_one_origin(a: &Uri, b: &Uri) -> bool {
    a.scheme() == b.scheme() && a.authority() == b.authority()
}

/// Whether nobody on the way can change what comes from this address.
pub(crate) fn is_trustworthy(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    url.scheme_str() == Some("https")
        || host == "localhost"
        || host
            .parse::<IpAddr>()
            .is_ok_and(|address| address.is_loopback())
}

pub(crate) struct Download<'a> {
    pub(crate) url: &'a Uri,
    /// Sent only to the origin of `url`.
    pub(crate) credentials: HeaderMap,
    pub(crate) most_bytes: usize,
    pub(crate) time: Duration,
}

impl Download<'_> {
    /// The body, and the address that gave it after any redirects.
    pub(crate) async fn run(&self) -> Result<(Bytes, Uri), String> {
        let outcome = tokio::time::timeout(self.time, self.follow()).await;
        let late = || Err(format!("no complete answer within {} s", self.time.as_secs()).into());
        outcome.unwrap_or_else(|_| late()).map_err(|error| {
            let first: &(dyn Error + 'static) = &*error;
            let causes = iter::successors(Some(first), |&error| error.source());
            let causes: Vec<_> = causes.map(ToString::to_string).collect();
            // Without the query, which may hold a key.
            let url = self.url.to_string();
            format!(
                "cannot fetch {}: {}",
                url.split('?').next().unwrap_or_default(),
                causes.join(": ")
            )
        })
    }

    async fn follow(&self) -> Result<(Bytes, Uri), BoxError> {
        let mut url = self.url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let response = self.get(&url).await?;
            let status = response.status();
            match response.headers().get(LOCATION) {
                _ if status.is_success() => return Ok((self.read(response).await?, url)),
                Some(location) if status.is_redirection() => url = redirected(&url, location)?,
                _ => return Err(format!("the server answered {status}").into()),
            }
        }
        Err(format!("it redirects more than {MOST_REDIRECTS} times").into())
    }

    async fn get(&self, url: &Uri) -> Result<Response<axum::body::Body>, BoxError> {
        let mut request = Request::get(url)
            .header(ACCEPT, "application/json, application/yaml, */*;q=0.5")
            .header(
                USER_AGENT,
                concat!("throughline/", env!("CARGO_PKG_VERSION")),
            )
            .body(Empty::<Bytes>::new())?;
        if have_one_origin(url, self.url) {
            request.headers_mut().extend(self.credentials.clone());
        }
        let client = Client::builder(TokioExecutor::new());
        // A machine with no certificates can still fetch over plain HTTP.
        let response = if url.scheme_str() == Some("https") {
            #[allow(
                deprecated,
                reason = "ring builds anywhere, and the library's client uses it too"
            )]
            let provider = rustls::crypto::ring::default_provider();
            let connector = HttpsConnectorBuilder::new()
                .with_provider_and_native_roots(provider)?
                .https_only()
                .enable_http1();
            client.build(connector.build()).request(request).await?
        } else {
            client.build_http().request(request).await?
        };
        Ok(response.map(axum::body::Body::new))
    }

    async fn read(&self, response: Response<axum::body::Body>) -> Result<Bytes, BoxError> {
        match Limited::new(response.into_body(), self.most_bytes)
            .collect()
            .await
        {
            Ok(body) => Ok(body.to_bytes()),
            Err(error) if error.is::<LengthLimitError>() => {
                Err(format!("it is larger than {} MiB", self.most_bytes >> 20).into())
            }
            Err(error) => Err(error),
        }
    }
}

fn redirected(from: &Uri, location: &HeaderValue) -> Result<Uri, BoxError> {
    let location = location.to_str()?;
    let scheme = from.scheme_str().unwrap_or_default();
    let authority = from
        .authority()
        .map(|authority| authority.as_str())
        .unwrap_or_default();
    let folder = from.path().rsplit_once('/').unwrap_or_default().0;
    let target = match location {
        _ if is_url(location) => location.to_owned(),
        _ if location.starts_with("//") => format!("{scheme}:{location}"),
        _ if location.starts_with('/') => format!("{scheme}://{authority}{location}"),
        _ => format!("{scheme}://{authority}{folder}/{location}"),
    };
    let target = parse_url(&target, "the redirect")?;
    if is_trustworthy(from) && !is_trustworthy(&target) {
        return Err("it redirects to plain HTTP".into());
    }
    Ok(target)
}
