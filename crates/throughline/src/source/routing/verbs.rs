use axum::routing::MethodFilter;
use http::Method;

use crate::source::annotation::{Annotation, InputKind};

const WITH_BODY: [(MethodFilter, Method); 3] = [
    (MethodFilter::POST, Method::POST),
    (MethodFilter::PUT, Method::PUT),
    (MethodFilter::PATCH, Method::PATCH),
];

const WITHOUT_BODY: [(MethodFilter, Method); 2] = [
    (MethodFilter::GET, Method::GET),
    (MethodFilter::DELETE, Method::DELETE),
];

const RARE: [(MethodFilter, Method); 4] = [
    (MethodFilter::HEAD, Method::HEAD),
    (MethodFilter::OPTIONS, Method::OPTIONS),
    (MethodFilter::TRACE, Method::TRACE),
    (MethodFilter::CONNECT, Method::CONNECT),
];

/// The HTTP method that a tool's calls use, when its handler is routed for every method in `filter`.
pub(super) fn choose(filter: MethodFilter, annotation: &Annotation) -> Option<Method> {
    let is_body = |kind| !matches!(kind, InputKind::Path | InputKind::Query { .. });
    let has_body = annotation
        .arguments
        .iter()
        .any(|argument| argument.kind.is_some_and(is_body));
    let preferred: [&[_]; 3] = if has_body {
        [&WITH_BODY, &WITHOUT_BODY, &RARE]
    } else {
        [&WITHOUT_BODY, &WITH_BODY, &RARE]
    };
    preferred
        .into_iter()
        .flatten()
        .find(|(verb, _)| filter.or(*verb) == filter)
        .map(|(_, method)| method.clone())
}

/// The methods in `filter`, which `MethodFilter` itself cannot list.
pub(super) fn each(filter: MethodFilter) -> impl Iterator<Item = Method> {
    let verbs = WITH_BODY.into_iter().chain(WITHOUT_BODY).chain(RARE);
    verbs.filter_map(move |(verb, method)| (filter.or(verb) == filter).then_some(method))
}
