//! Where tools come from. Each source runs once, at start-up, and gives plain operations.

pub(crate) mod annotation;
pub(crate) mod application;
mod handlers;
#[cfg(feature = "hub")]
mod hub;
pub(crate) mod input;
mod links;
mod naming;
#[cfg(feature = "openapi")]
pub(crate) mod openapi;
pub mod routing;
mod schemas;
pub(crate) mod shadow;

use std::collections::BTreeSet;

use http::HeaderName;

use crate::{
    lasting::Lasting,
    limits::{Limits, Quota},
    operation::{Operation, Problem, Unselected},
    source::{annotation::SourceLine, routing::Router},
};

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) operations: Vec<Operation>,
    pub(crate) unselected: Vec<Unselected>,
    /// The operations of documents that have the name of the credential check, selected or not.
    pub(crate) checks: Vec<Operation>,
    /// Mistakes that stop the server from starting.
    pub(crate) problems: Vec<Problem>,
    /// Warnings that are not about any published tool.
    pub(crate) warnings: Vec<String>,
    /// The handlers under `#[mcp_tool(openapi)]` that some document describes.
    pub(crate) documented: BTreeSet<SourceLine>,
}

impl Findings {
    fn add_problem(&mut self, place: impl std::fmt::Display, problem: &str) {
        self.problems
            .push(Problem::Other(format!("{place}: {problem}")));
    }
}

/// A source that is given to `Mcp` beside the router, as a document is.
pub(crate) trait Source: Send + Sync {
    /// The name of its API, if it has one.
    fn name(&self) -> Option<&str>;

    fn discover(
        self: Box<Self>,
        setting: &Setting<'_>,
        share_of_calls: Option<Quota>,
        findings: &mut Findings,
    );
}

/// What sources may know of the server.
pub(crate) struct Setting<'a> {
    pub(crate) router: &'a Router,
    pub(crate) has_wrappers: bool,
    pub(crate) limits: &'a Limits,
    /// The headers that come from the caller, and so are not arguments.
    pub(crate) forwarded: &'a [HeaderName],
    /// The operation that says whose a credential is.
    pub(crate) credential_check: Option<&'a str>,
}

pub(crate) fn discover(
    sources: Vec<Box<dyn Source>>,
    setting: &Setting<'_>,
    lasting: &mut Lasting,
) -> Findings {
    let (record, mut findings) = (&setting.router.record, Findings::default());
    handlers::discover(&record.handlers, &mut findings);
    #[cfg(feature = "hub")]
    hub::discover(&record.hubs, setting.limits, &mut findings);
    let share =
        share_of_calls(&sources, setting.limits.calls_in_flight).unwrap_or_else(|problem| {
            findings.problems.push(Problem::Other(problem));
            None
        });
    for source in sources {
        let name = format!("calls to the API {}", source.name().unwrap_or_default());
        let share = share.map(|calls| match source.name() {
            Some(_) => Quota::lasting(lasting, name, calls),
            None => Quota::new(calls),
        });
        source.discover(setting, share, &mut findings);
    }
    links::resolve_links(record, &mut findings.operations);
    handlers::warn_of_undocumented(&record.handlers, &mut findings);
    findings
}

/// Once any of several APIs has a name, they divide the calls in flight equally.
fn share_of_calls(sources: &[Box<dyn Source>], calls: usize) -> Result<Option<usize>, String> {
    let (count, mut names) = (sources.len(), BTreeSet::new());
    if let Some(name) = sources
        .iter()
        .find_map(|source| names.replace(source.name()?))
    {
        return Err(format!("two APIs are named `{name}`; rename one"));
    }
    if names.is_empty() || count == 1 {
        return Ok(None);
    }
    if calls < count {
        return Err(format!(
            "the limit `calls_in_flight` is divided among {count} APIs: raise it to {count} or more"
        ));
    }
    Ok(Some(calls / count))
}
