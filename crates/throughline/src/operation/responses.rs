use http::{HeaderName, HeaderValue, StatusCode};

use crate::schema::Outline;

/// What a source declares about an operation's responses.
#[derive(Clone, Debug, Default)]
pub(crate) struct Responses {
    /// The `Accept` header that asks for their media types.
    pub(crate) accept: Option<HeaderValue>,
    /// The headers that are part of the answer, each with the spelling to show.
    pub(crate) headers: Vec<(HeaderName, String)>,
    /// Every success is JSON, so a web page comes from something that stands before the operation.
    pub(crate) is_json_only: bool,
    /// The redirects that are answers of the operation itself.
    pub(crate) redirects: Vec<StatusCode>,
    /// One of them is 201.
    pub(crate) declares_creation: bool,
    /// The fields of a success.
    pub(crate) outline: Option<Outline>,
    /// A response may be a hub's transcript. From any other source, that media type is plain JSON.
    pub(crate) are_transcripts: bool,
}
