//! Requests whose whole answer is read, within a size and a time.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use axum::{
    BoxError,
    body::{Body, Bytes},
};
use http::{
    HeaderMap, HeaderValue, Request, Response, StatusCode,
    header::{ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE, LOCATION, USER_AGENT},
};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::{sync::Semaphore, time::timeout};
use tower::ServiceExt;
use url::{Origin, Position, Url};

use super::{HttpClient, OWN_USER_AGENT, http_client};
use crate::{Network, unpacked, url::is_secure, with_causes};

const MOST_REDIRECTS: usize = 5;
const MOST_REQUESTS: usize = 256;
const MOST_CLIENTS: usize = 16;

/// The limits of one download, with all its redirects.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// The most bytes of the answer's body.
    pub bytes: usize,
    /// The longest wait for all of it.
    pub time: Duration,
}

/// Where a download may be sent on to. It never goes from a secure address to one that is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Redirects {
    /// To any origin.
    Anywhere,
    /// Only within the origin of its address.
    OnOrigin,
}

/// The last answer of a download.
#[derive(Debug)]
pub struct Fetched {
    /// Any status but that of a redirect that was followed.
    pub status: StatusCode,
    /// It is empty unless the status is a success.
    pub body: Bytes,
    /// The address that gave it.
    pub url: Url,
}

/// Downloads from a few servers. An error names the address without its query, which may hold a key.
#[derive(Debug)]
pub struct Fetcher {
    network: Network,
    /// The only origin that is shown the client certificate.
    certified: Option<Origin>,
    given: Option<HttpClient>,
    /// Making a client reads the system's certificates, which is slow.
    clients: Mutex<HashMap<Origin, HttpClient>>,
    requests: Semaphore,
}

impl Fetcher {
    /// It shows no server the network's client certificate, unless [one is named](Self::certified_to).
    #[must_use]
    pub fn new(network: Network) -> Self {
        Self {
            network,
            certified: None,
            given: None,
            clients: Mutex::default(),
            requests: Semaphore::new(MOST_REQUESTS),
        }
    }

    /// Sends every request with this client.
    #[must_use]
    pub fn through(client: HttpClient) -> Self {
        Self {
            given: Some(client),
            ..Self::new(Network::default())
        }
    }

    /// Shows the client certificate to this origin.
    #[must_use]
    pub fn certified_to(self, origin: Origin) -> Self {
        Self {
            certified: Some(origin),
            ..self
        }
    }

    /// Fails if a certificate file or the proxy cannot be used, which must not pass for an outage later.
    pub fn prepare(&self, url: &Url) -> Result<(), String> {
        self.client_for(url).map(drop)
    }

    fn client_for(&self, url: &Url) -> Result<HttpClient, String> {
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        let origin = url.origin();
        if let Some(client) = self.given.as_ref().or(clients.get(&origin)) {
            return Ok(client.clone());
        }
        let mut network = self.network.clone();
        network
            .client_cert
            .take_if(|_| self.certified.as_ref() != Some(&origin));
        let server = origin.ascii_serialization().parse();
        let client = http_client(&server.map_err(|_| "its host is not valid")?, &network)?;
        if clients.len() < MOST_CLIENTS {
            clients.insert(origin, client.clone());
        }
        Ok(client)
    }

    /// Sends one request to `url`, and gives its answer, whatever the status. No redirect is followed.
    pub async fn send(
        &self,
        url: &Url,
        request: Request<Bytes>,
        bounds: Bounds,
    ) -> Result<Response<Bytes>, String> {
        self.bounded(url, bounds, async {
            let (head, body) = self.open(url, request).await?.into_parts();
            let body = read(body, &head.headers, bounds.bytes).await?;
            Ok(Response::from_parts(head, body))
        })
        .await
    }

    /// Gives the body of a success, and the address that gave it. `credentials` go only to the origin of `url`.
    pub async fn download(
        &self,
        url: &Url,
        credentials: &HeaderMap,
        redirects: Redirects,
        bounds: Bounds,
    ) -> Result<(Bytes, Url), String> {
        let Fetched {
            status,
            body,
            url: served_from,
        } = self.get(url, credentials, redirects, bounds).await?;
        match status.is_success() {
            true => Ok((body, served_from)),
            false => Err(cannot_fetch(url, &format!("the server answered {status}"))),
        }
    }

    /// Like [`download`](Self::download), but no status is an error.
    pub async fn get(
        &self,
        url: &Url,
        credentials: &HeaderMap,
        redirects: Redirects,
        bounds: Bounds,
    ) -> Result<Fetched, String> {
        self.bounded(url, bounds, async {
            let mut place = url.clone();
            for _ in 0..=MOST_REDIRECTS {
                let mut request = Request::default();
                let accept =
                    HeaderValue::from_static("application/json, application/yaml, */*;q=0.5");
                request.headers_mut().insert(ACCEPT, accept);
                request
                    .headers_mut()
                    .insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
                if place.origin() == url.origin() {
                    request.headers_mut().extend(credentials.clone());
                } else if redirects == Redirects::OnOrigin {
                    return Err("it redirects to another origin".into());
                }
                let (head, body) = self.open(&place, request).await?.into_parts();
                let body = match head.headers.get(LOCATION) {
                    _ if head.status.is_success() => {
                        read(body, &head.headers, bounds.bytes).await?
                    }
                    Some(location) if head.status.is_redirection() => {
                        place = redirected(&place, location.to_str()?)?;
                        continue;
                    }
                    _ => Bytes::new(),
                };
                return Ok(Fetched {
                    status: head.status,
                    body,
                    url: place,
                });
            }
            Err(format!("it redirects more than {MOST_REDIRECTS} times").into())
        })
        .await
    }

    async fn bounded<T>(
        &self,
        url: &Url,
        bounds: Bounds,
        work: impl Future<Output = Result<T, BoxError>>,
    ) -> Result<T, String> {
        let in_turn = async {
            let _turn = self.requests.acquire().await;
            work.await
        };
        let late = |_| Err(format!("no complete answer within {} s", bounds.time.as_secs()).into());
        let outcome = timeout(bounds.time, in_turn).await.unwrap_or_else(late);
        outcome.map_err(|error| cannot_fetch(url, &with_causes(&*error)))
    }

    async fn open(
        &self,
        url: &Url,
        mut request: Request<Bytes>,
    ) -> Result<Response<Body>, BoxError> {
        *request.uri_mut() = url.as_str().parse()?;
        let headers = request.headers_mut();
        headers.entry(USER_AGENT).or_insert(OWN_USER_AGENT);
        headers
            .entry(ACCEPT)
            .or_insert(HeaderValue::from_static("application/json"));
        self.client_for(url)?.oneshot(request.map(Body::from)).await
    }
}

fn cannot_fetch(url: &Url, cause: &str) -> String {
    format!("cannot fetch {}: {cause}", &url[..Position::AfterPath])
}

async fn read(body: Body, headers: &HeaderMap, most_bytes: usize) -> Result<Bytes, BoxError> {
    // A file such as openapi.json.gz is served as its own type, and with no encoding.
    let mut headers = headers.clone();
    if headers
        .get(CONTENT_TYPE)
        .is_some_and(|name| name == "application/gzip" || name == "application/x-gzip")
    {
        headers
            .entry(CONTENT_ENCODING)
            .or_insert(HeaderValue::from_static("gzip"));
    }
    match Limited::new(unpacked(body, &headers)?, most_bytes)
        .collect()
        .await
    {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(match most_bytes >> 20 {
            0 => format!("it is larger than {} KiB", most_bytes >> 10).into(),
            mebibytes => format!("it is larger than {mebibytes} MiB").into(),
        }),
        Err(error) => Err(error),
    }
}

fn redirected(from: &Url, location: &str) -> Result<Url, BoxError> {
    let target = from.join(location)?;
    if !target.username().is_empty() || target.password().is_some() {
        Err("it redirects to an address that holds a password".into())
    } else if !matches!(target.scheme(), "http" | "https") {
        Err("the redirect is not an http:// or https:// address".into())
    } else if is_secure(from) && !is_secure(&target) {
        Err("it redirects to plain HTTP".into())
    } else {
        Ok(target)
    }
}
