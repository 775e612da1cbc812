//! Where tools come from. Each source runs once, at start-up, and gives plain operations.

mod handlers;
#[cfg(feature = "hub")]
mod hub;
mod naming;
#[cfg(feature = "openapi")]
pub(crate) mod openapi;
mod schemas;

use crate::{routing::Record, tool::Operation};

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) operations: Vec<Operation>,
    /// Mistakes that stop the server from starting.
    pub(crate) problems: Vec<String>,
    /// Oddities that belong to no tool.
    pub(crate) warnings: Vec<String>,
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
