//! Joins a document's operations to the handlers that serve them in this process.

use http::Method;

use super::{
    document::Document, inventory::OperationEntry, serving::Serving, template,
    upstream::UpstreamSettings,
};
use crate::{
    operation::{Route, and_others},
    source::{
        Findings,
        routing::{Found, RouteLookup},
    },
};

/// Looks up each operation, selected or not, since its handler's attribute may select it.
pub(super) fn join(
    entries: &mut [OperationEntry<'_>],
    document: &Document,
    upstream: &UpstreamSettings,
    router: &RouteLookup<'_>,
    findings: &mut Findings,
) {
    for entry in entries {
        let base = upstream.base(document, &entry.scopes());
        if let Ok(route) = base.and_then(|base| template::route(&base.prefix, &entry.path)) {
            entry.serving = Serving::of(&entry.method, &route, router);
            let annotation = entry.serving.annotation.as_ref();
            findings
                .documented
                .extend(annotation.map(|annotation| annotation.place));
        }
    }
}

/// A warning about the selected operations that match no route, with the likeliest cure.
pub(super) fn unrouted(
    selected: &[&OperationEntry<'_>],
    router: &RouteLookup<'_>,
) -> Option<String> {
    let unrouted = selected.iter().filter(|entry| entry.serving.is_unrouted);
    let unrouted: Vec<_> = unrouted.collect();
    let first = unrouted.first()?;
    let names = and_others(unrouted.iter().map(|entry| entry.method_and_path()));

    let serves_all = |prefix: &&str| {
        selected.iter().all(|entry| {
            let route = template::route(prefix, &entry.path);
            route.is_ok_and(|route| !matches!(router.find(&entry.method, &route), Found::Nothing))
        })
    };
    let mut prefixes: Vec<_> = router
        .stubs()
        .filter_map(|stub| stub.path.strip_suffix(&*first.path))
        .chain([""])
        .collect();
    prefixes.sort_unstable();
    let cure = match prefixes.into_iter().find(serves_all) {
        Some(prefix) => format!(
            "the router serves the document's paths under another prefix than its `servers` gives, so call `.base_path(\"/{}\")`",
            prefix.trim_start_matches('/')
        ),
        None if router.may_rewrite_paths => {
            return router.has_ignored_handler().then(|| format!(
                "no route matches {names}, and `#[mcp_ignore]` is not seen on a handler that is reached through a path that `Mcp::wrap` rewrites; give the document the routes' own paths, or use `exclude_operation` in place of the attribute"
            ));
        }
        None => "correct the path, give the router's prefix with `base_path`, or leave the operation out".into(),
    };
    Some(format!(
        "no route matches {names}, so a call gets 404 unless a fallback answers; {cure}"
    ))
}

/// The routes inside nested services. axum sets no `MatchedPath` there, so the pin needs this list
/// to keep a path argument from reaching one of them.
pub(super) fn routes_in_services(router: &RouteLookup<'_>) -> Vec<(Option<Method>, Route)> {
    let stubs = router.stubs().filter(|stub| stub.is_in_service);
    stubs
        .flat_map(|stub| {
            let route = Route::parse(&stub.path);
            stub.each_method()
                .map(move |method| (Some(method), route.clone()))
        })
        .collect()
}
