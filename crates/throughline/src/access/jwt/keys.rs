//! The issuer's public keys, kept up to date as it rotates them.

use std::{
    sync::{Arc, PoisonError, RwLock, Weak},
    time::Duration,
};

use http::HeaderMap;
use jsonwebtoken::{
    Algorithm, AlgorithmFamily, DecodingKey, Header,
    jwk::{Jwk, PublicKeyUse},
};
use serde::Deserialize;
use serde_json::Value;
use throughline_base::client::{Bounds, Fetcher, Redirects};
use tokio::{sync::Mutex, time::Instant};
use url::Url;

/// How often the keys are fetched. A key that the issuer withdraws is trusted for up to this long.
const REFRESH_PERIOD: Duration = Duration::from_secs(5 * 60);

/// How long the keys that were last fetched stay trusted while every refresh fails.
const LONGEST_USE: Duration = Duration::from_secs(60 * 60);

/// The least time between refreshes that unknown keys cause. Anyone can send a token with an unknown
/// key, and could otherwise make this server flood the issuer.
const SHORTEST_PAUSE: Duration = Duration::from_secs(10);

/// A request may wait for a download, so this is shorter than the time limit for the gate.
pub(super) const DOWNLOAD: Bounds = Bounds {
    bytes: 1 << 20,
    time: Duration::from_secs(4),
};

pub(super) struct Key {
    /// As the issuer gave it, by which a refresh recognises it.
    written: Value,
    id: Option<String>,
    /// The only algorithm that it may be used with, if the issuer names one.
    algorithm: Option<Algorithm>,
    pub(super) public: DecodingKey,
}

impl Key {
    /// A set may hold keys for encryption, or of kinds that are unknown here. They are passed over.
    fn read(written: &Value) -> Option<Self> {
        let jwk = Jwk::deserialize(written).ok()?;
        let public = DecodingKey::from_jwk(&jwk).ok()?;
        let algorithm = Option::deserialize(&written["alg"]).ok()?;
        let signs = matches!(
            jwk.common.public_key_use,
            None | Some(PublicKeyUse::Signature)
        );
        // An HMAC key is a shared secret. Once it is published, anyone can sign tokens with it.
        (signs && public.family() != AlgorithmFamily::Hmac).then_some(Self {
            written: written.clone(),
            id: jwk.common.key_id,
            algorithm,
            public,
        })
    }

    fn fits(&self, header: &Header) -> bool {
        (header.kid.is_none() || self.id.is_none() || header.kid == self.id)
            && self.public.family() == header.alg.family()
            && self
                .algorithm
                .is_none_or(|algorithm| algorithm == header.alg)
    }
}

struct KeySet {
    keys: Vec<Arc<Key>>,
    fetched: Instant,
}

impl KeySet {
    async fn fetch(url: &Url, fetcher: &Fetcher) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Written {
            keys: Vec<Value>,
        }
        let (body, _) = fetcher
            .download(url, &HeaderMap::new(), Redirects::Anywhere, DOWNLOAD)
            .await?;
        let written: Written = serde_json::from_slice(&body)
            .map_err(|error| format!("{url} is not what an issuer serves there: {error}"))?;
        let keys = written.keys.iter().filter_map(Key::read);
        let keys: Vec<_> = keys.map(Arc::new).collect();
        // A working issuer always has a key. An empty set therefore counts as a failed download, and
        // does not replace the keys that are held.
        if keys.is_empty() {
            return Err(format!(
                "{url} has no RSA, P-256, P-384 or Ed25519 key for signatures"
            ));
        }
        Ok(Self {
            keys,
            fetched: Instant::now(),
        })
    }
}

pub(super) struct Keys {
    url: Url,
    fetcher: Fetcher,
    current: RwLock<KeySet>,
    /// When an unknown key last caused a refresh. The lock is held for the whole refresh, so other
    /// callers wait for its result instead of starting their own.
    last_refresh: Arc<Mutex<Option<Instant>>>,
}

impl Keys {
    pub(super) async fn load(url: Url, fetcher: Fetcher) -> Result<Arc<Self>, String> {
        let set = KeySet::fetch(&url, &fetcher).await?;
        let keys = Arc::new(Self {
            url,
            fetcher,
            current: RwLock::new(set),
            last_refresh: Arc::default(),
        });
        tokio::spawn(Self::keep_fresh(Arc::downgrade(&keys)));
        Ok(keys)
    }

    /// The keys that could have signed a token, or `None` if those held are too old to trust.
    pub(super) async fn fitting(self: &Arc<Self>, header: &Header) -> Option<Vec<Arc<Key>>> {
        if let Some(keys) = self.held(header).filter(|keys| !keys.is_empty()) {
            return Some(keys);
        }
        self.refresh().await;
        self.held(header)
    }

    fn held(&self, header: &Header) -> Option<Vec<Arc<Key>>> {
        let set = self.current.read().unwrap_or_else(PoisonError::into_inner);
        let keys = set.keys.iter().filter(|key| key.fits(header));
        (set.fetched.elapsed() < LONGEST_USE).then(|| keys.cloned().collect())
    }

    /// Whether those that are held are trusted. If not, they are first fetched again.
    pub(super) async fn are_usable(self: &Arc<Self>) -> bool {
        let header = Header::default();
        if self.held(&header).is_none() {
            self.refresh().await;
        }
        self.held(&header).is_some()
    }

    /// Whether a key that `fitting` once gave is still trusted.
    pub(super) fn trusts(&self, key: &Arc<Key>) -> bool {
        let set = self.current.read().unwrap_or_else(PoisonError::into_inner);
        set.fetched.elapsed() < LONGEST_USE && set.keys.iter().any(|held| Arc::ptr_eq(held, key))
    }

    /// A key that is in both sets stays the same value, so the tokens that it verified stay verified.
    fn replace(&self, mut set: KeySet) {
        let mut current = self.current.write().unwrap_or_else(PoisonError::into_inner);
        for key in &mut set.keys {
            if let Some(held) = current.keys.iter().find(|held| held.written == key.written) {
                *key = held.clone();
            }
        }
        *current = set;
    }

    async fn refresh(self: &Arc<Self>) {
        let mut last = self.last_refresh.clone().lock_owned().await;
        if last.is_some_and(|last| last.elapsed() < SHORTEST_PAUSE) {
            return;
        }
        *last = Some(Instant::now());
        // This future is dropped if its caller hangs up, so the download runs in a task of its own.
        // Otherwise it would be lost, and nobody could fetch the new key until the pause was over.
        let keys = self.clone();
        let download = tokio::spawn(async move {
            keys.fetch_again().await;
            drop(last);
        });
        let _ = download.await;
    }

    pub(super) async fn fetch_again(&self) {
        match KeySet::fetch(&self.url, &self.fetcher).await {
            Ok(set) => self.replace(set),
            Err(error) => tracing::warn!("the issuer's keys were not refreshed: {error}"),
        }
    }

    async fn keep_fresh(keys: Weak<Self>) {
        loop {
            tokio::time::sleep(REFRESH_PERIOD).await;
            let Some(keys) = keys.upgrade() else { return };
            keys.fetch_again().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use axum::{Json, Router, routing::get};
    use serde_json::json;
    use tokio::net::TcpListener;

    use super::{Algorithm, Arc, Fetcher, Header, Keys, LONGEST_USE};

    #[tokio::test]
    async fn a_set_with_no_key_does_not_prolong_the_last_keys() {
        let key = json!({ "kty": "OKP", "crv": "Ed25519", "x": "A".repeat(43) });
        let served_once = Arc::new(Mutex::new(vec![key]));
        let answer =
            async move || Json(json!({ "keys": served_once.lock().unwrap().split_off(0) }));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().route("/", get(answer))).into_future());
        let keys = Keys::load(url.parse().unwrap(), Fetcher::new(Default::default()))
            .await
            .unwrap();

        // After half of the longest use the key still serves, and after all of it there is none.
        for expected in [Some(1), None] {
            tokio::time::pause();
            tokio::time::advance(LONGEST_USE / 2).await;
            tokio::time::resume();
            keys.fetch_again().await;
            let held = keys.held(&Header::new(Algorithm::EdDSA));
            assert_eq!(held.map(|keys| keys.len()), expected);
            assert_eq!(keys.are_usable().await, expected.is_some());
        }
    }
}
