//! A document at a URL. Its bytes are kept, to tell whether it has changed, and to build from again
//! while its server is down.

mod page;
mod search;
mod site;

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use bytes::Bytes;
use throughline::OpenApiDocument;
use url::{Position, Url};

pub(super) use self::{search::run as search, site::Site};
use crate::settings::{Api, Purpose};

/// For all the files that a downloaded document refers to, together.
const NEIGHBOURS_TIME: Duration = Duration::from_secs(120);

/// A body, and the address that gave it after any redirects.
type Answer = (Bytes, Url);

pub(crate) struct Download {
    root: Answer,
    /// The address that was asked for it.
    pub(crate) address: Url,
    /// A search found it, since the address in the settings is not its own.
    is_found: bool,
    /// The files that it refers to.
    neighbours: BTreeMap<Url, Result<Answer, String>>,
    /// The first build takes this. It is many times larger than the bytes, so it is not kept.
    parsed: Mutex<Option<OpenApiDocument>>,
}

impl Download {
    /// `last` is the API's last document. If there is one, only its address is asked, so that an outage
    /// cannot make a search settle on another.
    pub(crate) async fn fetch(
        api: &Api,
        purpose: Purpose,
        last: Option<&Url>,
    ) -> Result<Self, String> {
        search::run(&Site::new(api, purpose)?, last).await
    }

    /// Parses a document, and fetches the files that it refers to.
    async fn complete(address: &Url, root: Answer, site: &Site) -> Result<Self, String> {
        let mut neighbours = BTreeMap::new();
        let neighbour = async |url: &Url| {
            let answer = site.neighbour(url).await;
            neighbours.insert(url.clone(), answer.clone());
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
        Ok(Self {
            root,
            address: address.clone(),
            is_found: address != &site.given,
            neighbours,
            parsed: Mutex::new(Some(parsed?)),
        })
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

    /// Tells the user which document a search has found.
    pub(crate) fn finding(&self) -> Option<String> {
        self.is_found
            .then(|| format!("using the document at {}", shown(&self.address)))
    }
}

/// An address without its query, which may hold a key.
fn shown(url: &Url) -> &str {
    match url.query() {
        Some(query) if query.starts_with("format=") && !query.contains('&') => {
            &url[..Position::AfterQuery]
        }
        _ => &url[..Position::AfterPath],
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
