//! A document at a URL. Its bytes are kept, to tell whether it has changed, and to build from again
//! while its server is down.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use bytes::Bytes;
use http::HeaderMap;
use throughline::OpenApiDocument;
use throughline_base::client::{Bounds, Fetcher, Redirects};
use url::Url;

use super::{credentials::Credentials, network::NetworkSettings};
use crate::settings::{Api, Purpose};

const BOUNDS: Bounds = Bounds {
    bytes: 64 << 20,
    time: Duration::from_secs(30),
};
/// For all the files that a downloaded document refers to, together.
const NEIGHBOURS_TIME: Duration = Duration::from_secs(120);

/// A body, and the address that gave it after any redirects.
type Answer = (Bytes, Url);

pub(crate) struct Download {
    root: Answer,
    /// The files that it refers to.
    neighbours: BTreeMap<Url, Result<Answer, String>>,
    /// The first build takes this. It is many times larger than the bytes, so it is not kept.
    parsed: Mutex<Option<OpenApiDocument>>,
}

impl Download {
    pub(crate) async fn fetch(api: &Api, purpose: Purpose) -> Result<Self, String> {
        Request::new(api, purpose)?.send().await
    }

    pub(crate) async fn parse(&self) -> Result<OpenApiDocument, String> {
        if let Some(parsed) = self.parsed.lock().ok().and_then(|mut parsed| parsed.take()) {
            return Ok(parsed);
        }
        let neighbour = async |url: &Url| {
            let answer = self.neighbours.get(url).cloned();
            answer.unwrap_or_else(|| Err("it was not fetched".into()))
        };
        OpenApiDocument::downloaded(&self.root.0, self.root.1.clone(), neighbour).await
    }

    /// Why a referenced file that loaded last time no longer does. Without it, its tools would vanish.
    pub(crate) fn lost_file(&self, last: Option<&Self>) -> Option<String> {
        let came_before =
            |url| last.is_some_and(|last| matches!(last.neighbours.get(url), Some(Ok(_))));
        let mut neighbours = self.neighbours.iter();
        neighbours.find_map(|(url, answer)| answer.clone().err().filter(|_| came_before(url)))
    }
}

impl PartialEq for Download {
    fn eq(&self, other: &Self) -> bool {
        // A file that fails again in other words is no change.
        fn files(copy: &Download) -> impl Iterator<Item = (&Url, Option<&Answer>)> {
            (copy.neighbours.iter()).map(|(url, answer)| (url, answer.as_ref().ok()))
        }
        self.root == other.root && files(self).eq(files(other))
    }
}

pub(super) struct Request {
    url: Url,
    /// They go only to the origin of `url`.
    credentials: HeaderMap,
    fetcher: Fetcher,
}

impl Request {
    /// An error is a mistake in the settings, and not the fault of the document's server.
    pub(super) fn new(api: &Api, purpose: Purpose) -> Result<Self, String> {
        let credentials = Credentials::read(&api.upstream, purpose)?.headers;
        let network = NetworkSettings::for_api(api)?;
        let url = throughline_base::url::web(
            "the document's address",
            api.openapi.as_deref().unwrap_or_default(),
        )?;
        let fetcher = network.fetcher_for(&url);
        fetcher.prepare(&url)?;
        let credentials = if network.is_the_api(&url) {
            credentials
        } else {
            HeaderMap::new()
        };
        Ok(Self {
            url,
            credentials,
            fetcher,
        })
    }

    pub(super) async fn send(self) -> Result<Download, String> {
        let Self {
            url,
            credentials,
            fetcher,
        } = &self;
        let root = fetcher
            .download(url, credentials, Redirects::Anywhere, BOUNDS)
            .await?;
        let (mut neighbours, none) = (BTreeMap::new(), HeaderMap::new());
        let neighbour = async |other: &Url| {
            let credentials = if other.origin() == url.origin() {
                credentials
            } else {
                &none
            };
            let answer = fetcher
                .download(other, credentials, Redirects::OnOrigin, BOUNDS)
                .await;
            neighbours.insert(other.clone(), answer.clone());
            answer
        };
        let parsed = tokio::time::timeout(
            NEIGHBOURS_TIME,
            OpenApiDocument::downloaded(&root.0, root.1.clone(), neighbour),
        );
        let parsed = parsed.await.map_err(|_| {
            let seconds = NEIGHBOURS_TIME.as_secs();
            format!("the files that the document refers to did not arrive within {seconds} s; save them in one folder, or bundle them into one file")
        })?;
        Ok(Download {
            root,
            neighbours,
            parsed: Mutex::new(Some(parsed?)),
        })
    }
}
