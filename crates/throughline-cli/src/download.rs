//! A document at a URL. Its bytes are kept, to tell whether it has changed, and to build from again
//! while its server is down.

use std::{collections::BTreeMap, time::Duration};

use bytes::Bytes;
use http::HeaderMap;
use throughline::{
    __private::{download_problem, from_download},
    OpenApiTools,
};
use throughline_base::client::{Bounds, Fetcher, Redirects};
use url::Url;

const BOUNDS: Bounds = Bounds {
    bytes: 64 << 20,
    time: Duration::from_secs(30),
};
/// For all the files that a downloaded document refers to, together.
const NEIGHBOURS_TIME: Duration = Duration::from_secs(120);

/// Where a document that has a URL is taken from.
#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    Network,
    /// The copy of an earlier download, if there was one.
    Kept(Option<&'a Downloaded>),
}

/// A body, and the address that gave it after any redirects.
type Answer = (Bytes, Url);

pub(crate) struct Downloaded {
    root: Answer,
    /// The files that it refers to.
    neighbours: BTreeMap<Url, Result<Answer, String>>,
}

impl Downloaded {
    pub(crate) async fn read(&self) -> OpenApiTools {
        let neighbour = async |url: &Url| {
            let answer = self.neighbours.get(url).cloned();
            answer.unwrap_or_else(|| Err("it was not fetched".into()))
        };
        from_download(&self.root.0, self.root.1.clone(), neighbour).await
    }

    /// Refuses a download in which a file has failed that came last time. Its tools would vanish.
    pub(crate) fn unless_worse_than(self, last: Option<&Self>) -> Result<Self, String> {
        let came_before =
            |url| last.is_some_and(|last| matches!(last.neighbours.get(url), Some(Ok(_))));
        let mut neighbours = self.neighbours.iter();
        let lost =
            neighbours.find_map(|(url, answer)| answer.clone().err().filter(|_| came_before(url)));
        lost.map_or(Ok(self), Err)
    }
}

impl PartialEq for Downloaded {
    fn eq(&self, other: &Self) -> bool {
        // A file that fails again in other words is no change.
        fn files(copy: &Downloaded) -> impl Iterator<Item = (&Url, Option<&Answer>)> {
            (copy.neighbours.iter()).map(|(url, answer)| (url, answer.as_ref().ok()))
        }
        self.root == other.root && files(self).eq(files(other))
    }
}

/// `credentials` go only to the origin of `url`.
pub(crate) async fn download(
    url: Url,
    credentials: &HeaderMap,
    fetcher: &Fetcher,
) -> Result<(OpenApiTools, Downloaded), String> {
    let root = fetcher
        .download(&url, credentials, Redirects::Anywhere, BOUNDS)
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
    let api = tokio::time::timeout(
        NEIGHBOURS_TIME,
        from_download(&root.0, root.1.clone(), neighbour),
    );
    let api = api.await.map_err(|_| {
        let seconds = NEIGHBOURS_TIME.as_secs();
        format!("the files that the document refers to did not arrive within {seconds} s; save them in one folder, or bundle them into one file")
    })?;
    download_problem(&api).map_or(Ok((api, Downloaded { root, neighbours })), Err)
}
