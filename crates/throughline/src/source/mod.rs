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

pub(crate) use handlers::warn_of_undocumented;
pub(crate) use links::resolve_links;

use crate::{
    operation::{Operation, Problem, Unselected},
    source::{annotation::SourceLine, routing::Record},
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

pub(crate) fn discover(
    record: &Record,
    #[cfg(feature = "hub")] limits: &crate::limits::Limits,
) -> Findings {
    let mut findings = Findings::default();
    handlers::discover(&record.handlers, &mut findings);
    #[cfg(feature = "hub")]
    hub::discover(&record.hubs, limits, &mut findings);
    findings
}
