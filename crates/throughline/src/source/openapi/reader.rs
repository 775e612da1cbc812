//! The state that is shared while one operation after another is read.

use http::HeaderName;

use super::{
    document::Document, inventory::OperationEntry, schemas::Schemas, security::Security,
    upstream::UpstreamSettings,
};
use crate::schema::Outliner;

pub(super) struct Reader<'a> {
    pub(super) document: &'a Document,
    pub(super) schemas: Schemas<'a>,
    pub(super) outliner: Outliner,
    pub(super) security: Security,
    pub(super) upstream: &'a UpstreamSettings,
    pub(super) forwarded: &'a [HeaderName],
    /// The warnings about the operation that is being read.
    pub(super) warnings: Vec<String>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        document: &'a Document,
        entries: &[OperationEntry<'a>],
        upstream: &'a UpstreamSettings,
        forwarded: &'a [HeaderName],
    ) -> Self {
        Self {
            document,
            schemas: Schemas::new(document),
            outliner: Outliner::new(),
            security: Security::of(document, entries),
            upstream,
            forwarded,
            warnings: Vec::new(),
        }
    }
}
