//! Client ID metadata documents. A stranger chooses the URL, so the download is confined.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use axum::body::Bytes;
use futures_util::{FutureExt, future::BoxFuture};
use http::{
    HeaderMap, Request, Response, StatusCode,
    header::{AGE, CACHE_CONTROL},
};
use quick_cache::sync::Cache;
use serde::Deserialize;
use throughline_base::{
    Network,
    address::is_public,
    client::{Bounds, Fetcher, FixedClients, HttpClient},
    is_trouble,
};
use tokio::{net::lookup_host, sync::Semaphore, time::timeout};
use url::{Host, Url};

use super::{Client, Metadata};
use crate::base::web::secure_url;

const MOST_URL_BYTES: usize = 512;
/// The size that the draft recommends.
const MOST_BYTES: usize = 5 << 10;
const TIME: Duration = Duration::from_secs(6);
const MOST_ADDRESSES_TRIED: usize = 3;
const MOST_DOWNLOADS: usize = 32;
const MOST_CACHED: usize = 256;
const USUAL_CACHE_SECONDS: u64 = 300;
const MOST_CACHE_SECONDS: u64 = 3600;
/// How long the last good copy stands in for a document that cannot be fetched.
const LAST_COPY_SECONDS: u64 = 30 * 86_400;
/// How long documents stay unadvertised, unless the one that failed can be fetched sooner.
const OUTAGE_SECONDS: u64 = 86_400;
const RETRY_SECONDS: u64 = 60;

/// Gives the addresses of a host name.
pub(crate) type Resolver =
    Arc<dyn Fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> + Send + Sync>;

/// Gives a client that connects to this address and no other.
pub(crate) type Connector = Arc<dyn Fn(SocketAddr) -> Result<HttpClient, String> + Send + Sync>;

/// The URL that a client id is, if it is one. It must be in normal form, which rules out dot segments.
pub(crate) fn document_url(client_id: &str) -> Option<Url> {
    secure_url(client_id).filter(|url| {
        url.scheme() == "https"
            && url.path() != "/"
            && url.as_str() == client_id
            && client_id.len() <= MOST_URL_BYTES
    })
}

#[derive(Deserialize)]
struct Document {
    client_id: String,
    client_secret: Option<String>,
    client_secret_expires_at: Option<u64>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
    #[serde(flatten)]
    metadata: Metadata,
}

pub(crate) struct Documents {
    resolver: Resolver,
    connector: Connector,
    downloads: Arc<Semaphore>,
    cache: Cache<Url, Fetched>,
    outage: Mutex<Option<Outage>>,
}

#[derive(Clone)]
struct Fetched {
    client: Client,
    at: u64,
    /// Until this time it is used without asking again.
    fresh_until: u64,
}

/// A document that could not be fetched, and of which there is no copy. Clients that have a document
/// never register while documents are advertised, so that stops for as long as this lasts.
struct Outage {
    url: Url,
    ends_at: u64,
    retry_at: u64,
}

enum Unfetched {
    /// This server's network, or the client's host, is in the way.
    Blocked(String),
    /// The address leads to no usable document.
    Wrong(String),
}

impl Documents {
    pub(crate) fn new(resolver: Resolver, connector: Connector) -> Self {
        Self {
            resolver,
            connector,
            downloads: Arc::new(Semaphore::new(MOST_DOWNLOADS)),
            cache: Cache::new(MOST_CACHED),
            outage: Mutex::default(),
        }
    }

    pub(crate) fn on_the_internet() -> Self {
        let resolver = |host: String| {
            lookup_host((host, 0))
                .map(|found| Ok(found?.map(|address| address.ip()).collect()))
                .boxed()
        };
        // The authorities are read at the first download, so that a machine with none can still start.
        let clients = LazyLock::new(|| FixedClients::new(&Network::default()));
        let connector = move |address| Ok(Result::clone(&clients)?.at(address));
        Self::new(Arc::new(resolver), Arc::new(connector))
    }

    pub(crate) fn cached(&self, url: &Url, now: u64) -> Option<Client> {
        let copy = self.cache.get(url)?;
        (now < copy.fresh_until).then_some(copy.client)
    }

    fn outage(&self) -> MutexGuard<'_, Option<Outage>> {
        self.outage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether clients are told that they may use a document. During an outage, this also tries the one
    /// that failed again, once a minute.
    pub(crate) fn are_advertised(self: &Arc<Self>, now: u64) -> bool {
        let mut outage = self.outage();
        outage.take_if(|outage| outage.ends_at <= now);
        if let Some(outage) = outage.as_mut().filter(|outage| outage.retry_at <= now) {
            outage.retry_at = now + RETRY_SECONDS;
            let (documents, url) = (self.clone(), outage.url.clone());
            tokio::spawn(async move { documents.refresh(&url, now).await.ok() });
        }
        outage.is_none()
    }

    /// The error is shown to the person, so it tells nothing about this server's network.
    pub(crate) async fn fetch(&self, url: &Url, now: u64) -> Result<Client, String> {
        let cause = match self.refresh(url, now).await {
            Ok(client) => return Ok(client),
            Err(Unfetched::Wrong(cause)) => {
                tracing::info!("the client's document at {url} cannot be used: {cause}");
                return Err(format!(
                    "The client's metadata document cannot be used: {cause}."
                ));
            }
            Err(Unfetched::Blocked(cause)) => cause,
        };
        if let Some(copy) = self
            .cache
            .get(url)
            .filter(|copy| now < copy.at + LAST_COPY_SECONDS)
        {
            tracing::warn!(
                "the client's document at {url} was not fetched, so its last copy is used: {cause}"
            );
            let fresh_until = now + RETRY_SECONDS;
            self.cache.insert(
                url.clone(),
                Fetched {
                    fresh_until,
                    ..copy.clone()
                },
            );
            return Ok(copy.client);
        }
        tracing::warn!(
            "the client's document at {url} was not fetched, so clients are told to register instead: {cause}"
        );
        self.outage().get_or_insert_with(|| Outage {
            url: url.clone(),
            ends_at: now + OUTAGE_SECONDS,
            retry_at: now + RETRY_SECONDS,
        });
        Err("This server cannot fetch the client's metadata document from a public address, within 5 KiB and 6 seconds, so it now asks clients to register instead. Connect again from your client. If this page comes back, remove the server from the client, and add it again.".into())
    }

    async fn refresh(&self, url: &Url, now: u64) -> Result<Client, Unfetched> {
        let late = |_| Err(Unfetched::Blocked("no answer in time".into()));
        let response = timeout(TIME, self.download(url))
            .await
            .unwrap_or_else(late)?;
        let (status, headers) = (response.status(), response.headers());
        let answered = || format!("its server answered {status}");
        // Some hosts refuse the addresses of clouds.
        if status == StatusCode::FORBIDDEN || is_trouble(status, headers) {
            return Err(Unfetched::Blocked(answered()));
        }
        self.outage().take_if(|outage| outage.url == *url);
        self.cache.remove(url);
        if status != StatusCode::OK {
            return Err(Unfetched::Wrong(answered()));
        }
        let client = read(url, response.body()).map_err(|cause| Unfetched::Wrong(cause.into()))?;
        let copy = Fetched {
            client: client.clone(),
            at: now,
            fresh_until: now + cache_seconds(headers),
        };
        self.cache.insert(url.clone(), copy);
        Ok(client)
    }

    async fn download(&self, url: &Url) -> Result<Response<Bytes>, Unfetched> {
        let blocked = |error: &dyn ToString| Unfetched::Blocked(error.to_string());
        let turn = self
            .downloads
            .clone()
            .acquire_owned()
            .await
            .map_err(|error| blocked(&error))?;
        let (addresses, _turn) = match url.host() {
            Some(Host::Ipv4(address)) => (vec![address.into()], turn),
            Some(Host::Ipv6(address)) => (vec![address.into()], turn),
            name => {
                // A lookup holds a thread and cannot be cancelled, so it keeps its turn until it ends.
                let lookup = (self.resolver)(name.map(|name| name.to_string()).unwrap_or_default());
                let ended = tokio::spawn(lookup.map(|found| (found, turn))).await;
                let (found, turn) = ended.map_err(|error| blocked(&error))?;
                (found.map_err(|error| blocked(&error))?, turn)
            }
        };
        // The name is looked up once, and the connection goes to an address that was checked.
        let public = addresses.into_iter().filter(|address| is_public(*address));
        let public: Vec<_> = public.take(MOST_ADDRESSES_TRIED).collect();
        let bounds = Bounds {
            bytes: MOST_BYTES,
            time: TIME / public.len().max(1) as u32,
        };
        let port = url.port_or_known_default().unwrap_or_default();
        // A company's resolver may give a private address for every name outside. The person is then told the
        // same as for a name that does not exist.
        let mut outcome = Err(match url.domain() {
            Some(_) => blocked(&"its host has no public address"),
            None => Unfetched::Wrong("it is not at a public address".into()),
        });
        for address in public {
            let client =
                (self.connector)(SocketAddr::new(address, port)).map_err(Unfetched::Blocked)?;
            outcome = Fetcher::through(client)
                .send(url, Request::default(), bounds)
                .await
                .map_err(Unfetched::Blocked);
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }
}

fn read(url: &Url, body: &[u8]) -> Result<Client, &'static str> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let document: Document =
        serde_json::from_slice(body).map_err(|_| "it is not a JSON object of client metadata")?;
    if document.client_id != url.as_str() {
        return Err("its client_id is not its own address");
    }
    if document.metadata.client_name.is_none() {
        return Err("it has no client_name");
    }
    let method = document.metadata.token_endpoint_auth_method.as_deref();
    if document.client_secret.is_some()
        || document.client_secret_expires_at.is_some()
        || method.is_some_and(|method| method.starts_with("client_secret"))
    {
        return Err("a client with a public document cannot have a secret");
    }
    // A client that wants to prove itself with a key must not be served without, unless it offers that.
    let mut offered = document
        .token_endpoint_auth_methods_supported
        .iter()
        .flatten();
    if method.is_some_and(|method| method != "none") && !offered.any(|method| method == "none") {
        return Err("it must allow the token_endpoint_auth_method none");
    }
    document
        .metadata
        .to_client()
        .map_err(|(_, description)| description)
}

fn cache_seconds(headers: &HeaderMap) -> u64 {
    let values = headers.get_all(CACHE_CONTROL).iter();
    let directives = values
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split(','));
    let limits = directives.filter_map(|directive| match &*directive.trim().to_ascii_lowercase() {
        "no-store" | "no-cache" => Some(0),
        other => other.strip_prefix("max-age=")?.parse().ok(),
    });
    let age = headers
        .get(AGE)
        .and_then(|age| age.to_str().ok()?.parse().ok());
    let seconds: u64 = limits.min().unwrap_or(USUAL_CACHE_SECONDS);
    seconds
        .saturating_sub(age.unwrap_or(0))
        .min(MOST_CACHE_SECONDS)
}
