//! A document that is read ahead of the build.

use std::{fmt, path::Path, sync::Arc};

use bytes::Bytes;
use url::Url;

use super::{
    document::{Document, FileLocation},
    neighbours,
};

/// A document together with the files that it refers to, as they were when they were read. Give it to
/// [`OpenApiTools::from_document`](crate::OpenApiTools::from_document). Clones are cheap.
#[derive(Clone)]
pub struct OpenApiDocument {
    pub(super) files: Arc<Document>,
    pub(super) label: String,
    pub(super) url: Option<Url>,
}

impl OpenApiDocument {
    /// Reads a file now, so that later builds do not see it change. Its references may not leave
    /// `reference_root`, or else its own folder.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or is no OpenAPI document. The text names the file and the cause.
    pub fn read(path: &Path, reference_root: Option<&Path>) -> Result<Self, String> {
        let files = neighbours::from_disk(path, reference_root);
        Self::new(files, path.display().to_string(), None)
    }

    /// Parses what `url` served, and has `fetch` download each file that it refers to on the same origin.
    ///
    /// `fetch` gives a body, and the address that served it after any redirects. It must refuse a
    /// redirect to another origin.
    ///
    /// # Errors
    ///
    /// If `body` is no OpenAPI document, as when a proxy serves a page in its place.
    pub async fn downloaded(
        body: &[u8],
        url: Url,
        fetch: impl AsyncFnMut(&Url) -> Result<(Bytes, Url), String>,
    ) -> Result<Self, String> {
        let label = FileLocation::Web(url.clone()).to_string();
        Self::new(
            neighbours::from_web(body, url.clone(), fetch).await,
            label,
            Some(url),
        )
    }

    fn new(
        files: Result<Document, String>,
        label: String,
        url: Option<Url>,
    ) -> Result<Self, String> {
        let files = files
            .map_err(|problem| format!("{label}: {problem}"))?
            .into();
        Ok(Self { files, label, url })
    }
}

impl fmt::Debug for OpenApiDocument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OpenApiDocument").field(&self.label).finish()
    }
}
