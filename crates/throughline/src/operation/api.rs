use http::HeaderName;

use crate::limits::Quota;

/// What the operations of one document share, and no other operation has.
#[derive(Debug)]
pub(crate) struct Api {
    pub(crate) name: Option<String>,
    /// The document's title. It may be empty.
    pub(crate) title: String,
    /// What the document says that the API is. It may be empty.
    pub(crate) summary: String,
    /// The origin to which calls go, if it is the document that names it.
    pub(crate) origin_by_document: Option<String>,
    /// Headers of the MCP request that go to this API, beside those that go to all.
    pub(crate) forwarded: Vec<HeaderName>,
    /// The header that gets the caller's subject.
    pub(crate) subject_header: Option<HeaderName>,
    /// Replaces the server's choice.
    pub(crate) adds_idempotency_keys: Option<bool>,
    /// Its share of the calls in flight, so that a slow API leaves room for the others.
    pub(crate) calls_in_flight: Option<Quota>,
}
