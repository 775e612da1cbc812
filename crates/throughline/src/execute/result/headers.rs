//! The response headers that a result shows.

use http::{
    HeaderName, HeaderValue, StatusCode,
    header::{CONTENT_DISPOSITION, CONTENT_RANGE, ETAG, LINK, LOCATION, RETRY_AFTER},
    response::Parts,
};

use crate::operation::headers::looks_like_credential;

/// The headers that a model may need from any operation, whether or not it declares them.
static USUAL: [(HeaderName, &str); 7] = [
    (LOCATION, "Location"),
    (LINK, "Link"),
    (ETAG, "ETag"),
    (RETRY_AFTER, "Retry-After"),
    (CONTENT_RANGE, "Content-Range"),
    (CONTENT_DISPOSITION, "Content-Disposition"),
    (HeaderName::from_static("x-total-count"), "X-Total-Count"),
];

/// APIs give their own names to the headers that page or point at a job. This is how they end.
const PAGING_AND_JOBS: [&str; 24] = [
    "-page",
    "nextpage",
    "pages",
    "page-count",
    "page-size",
    "total",
    "total-count",
    "totalcount",
    "total-items",
    "total-records",
    "total-results",
    "cursor",
    "-next",
    "next-link",
    "next-offset",
    "next-token",
    "page-token",
    "pagetoken",
    "has-more",
    "operation-location",
    "asyncoperation",
    "job-id",
    "task-id",
    "status-url",
];

/// One line for each header that the model may need, or that the operation declares.
pub(super) fn shown(head: &Parts, declared: &[(HeaderName, String)]) -> Option<String> {
    let lines = head.headers.iter().filter_map(|(name, value)| {
        let usual = USUAL.iter().map(|(name, text)| (name, *text));
        let declared = declared.iter().map(|(name, text)| (name, &**text));
        let spelling = match usual.chain(declared).find(|(shown, _)| *shown == name) {
            Some(_) if name == CONTENT_DISPOSITION && !names_file(value) => return None,
            Some((_, spelling)) => spelling,
            None => Some(name.as_str()).filter(|name| is_needed(name, head.status))?,
        };
        let value = String::from_utf8_lossy(value.as_bytes());
        Some(format!("{spelling}: {value}"))
    });
    lines.reduce(|all, line| all + "\n" + &line)
}

fn names_file(disposition: &HeaderValue) -> bool {
    disposition.as_bytes().contains(&b'=')
}

/// `name` is in lower case, as the `http` crate keeps it.
fn is_needed(name: &str, status: StatusCode) -> bool {
    // These two are on nearly every response, so they are ruled out before any search.
    if name.starts_with("content-") || name == "date" {
        return name == "content-location" && status == StatusCode::ACCEPTED;
    }
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    // Many APIs send their rate limit with every answer. It matters once a call has been refused.
    let says_when_to_return =
        !status.is_success() && has(&["ratelimit", "rate-limit", "retry-after"]);
    let pages_or_points = PAGING_AND_JOBS.iter().any(|ending| name.ends_with(ending))
        || has(&["pagination", "paging", "continuation"]);
    (says_when_to_return || pages_or_points) && !looks_like_credential(name)
}
