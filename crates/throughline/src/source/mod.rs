//! Where tools come from. Each source runs once, at start-up, and gives plain operations.

mod handlers;
mod naming;
#[cfg(feature = "openapi")]
pub(crate) mod openapi;

use crate::{routing::Record, tool::Operation};

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) operations: Vec<Operation>,
    /// Mistakes that stop the server from starting.
    pub(crate) problems: Vec<String>,
    /// Oddities that belong to no tool.
    pub(crate) warnings: Vec<String>,
}

pub(crate) fn discover(record: &Record) -> Findings {
    let mut findings = Findings::default();
    handlers::discover(&record.handlers, &mut findings);
    findings
}
