//! The builder, which checks a configuration and puts the other modules together.

mod access;
mod asking;
mod assemble;
mod calls;
mod checks;
mod compact;
#[cfg(feature = "openapi")]
mod documents;
mod entrance;
#[cfg(feature = "rmcp")]
mod official;
mod oversight;
#[cfg(feature = "query")]
mod queries;
mod reloading;
#[cfg(feature = "remote")]
mod remote;
mod tools;
#[cfg(feature = "opentelemetry")]
mod traces;
mod warnings;

use std::{fmt, panic::Location, time::Duration};

use crate::{
    access::{Anonymous, Forwarding, Hides, Hiding, OAuth, Visibility},
    catalogue::CatalogueOptions,
    execute::{Tracer, replay::Carriers},
    lasting::Lasting,
    limits::Limits,
    server::{Identity, Oversight, Querying},
    source::{Source, application::Wrapper, routing::Router},
    transport::LayerOptions,
};

type Connect = Box<dyn FnOnce(&mut Carriers, &mut Lasting) -> Result<(), String> + Send>;

type MakeQuerying = fn(&Limits, &mut Lasting) -> Box<dyn Querying>;

/// Publishes a router's tools at an MCP endpoint.
///
/// ```
/// use throughline::{Mcp, Router};
///
/// # fn main() -> Result<(), throughline::BuildError> {
/// let app = Mcp::new(Router::new()).name("notes").allow_anonymous().build()?;
/// # Ok(()) }
/// ```
#[must_use]
pub struct Mcp {
    router: Router,
    sources: Vec<Box<dyn Source>>,
    path: String,
    identity: Identity,
    other_layer: Option<Box<dyn LayerOptions>>,
    /// Where `allow_anonymous` was called.
    allows_anonymous: Option<&'static Location<'static>>,
    anonymous: Anonymous,
    visibility: Visibility,
    hiding_refusals: Vec<Box<Hides>>,
    further_rules: Vec<Hiding>,
    oauth: Option<OAuth>,
    origins: Vec<String>,
    hosts: Vec<String>,
    forwarding: Forwarding,
    wrappers: Vec<Wrapper>,
    /// Present under `execute_over_http`.
    reach_application: Option<Connect>,
    /// Present under `query_data` or `call_for_each`.
    querying: Option<MakeQuerying>,
    runs_hub_tools_in_process: bool,
    requires_claims: bool,
    limits: Limits,
    tools: CatalogueOptions,
    oversight: Option<Oversight>,
    tracer: Option<&'static dyn Tracer>,
    is_compact: bool,
    page_size: usize,
    is_strict: bool,
    state_key: Option<Vec<u8>>,
    is_reloadable: bool,
    announces_changes: bool,
    /// Mistakes in the options so far, which `build` reports together.
    problems: Vec<String>,
}

impl Mcp {
    /// Takes the finished router: all its routes, layers and state.
    pub fn new(router: impl Into<Router>) -> Self {
        Self {
            router: router.into(),
            sources: Vec::new(),
            path: "/mcp".into(),
            identity: Identity {
                name: env!("CARGO_PKG_NAME").into(),
                version: env!("CARGO_PKG_VERSION").into(),
                instructions: None,
                cache_ttl: Duration::from_secs(60),
            },
            other_layer: None,
            allows_anonymous: None,
            anonymous: Anonymous::default(),
            visibility: Visibility::All,
            hiding_refusals: Vec::new(),
            further_rules: Vec::new(),
            oauth: None,
            origins: Vec::new(),
            hosts: Vec::new(),
            forwarding: Forwarding::default(),
            wrappers: Vec::new(),
            reach_application: None,
            querying: None,
            runs_hub_tools_in_process: false,
            requires_claims: false,
            limits: Limits::default(),
            tools: CatalogueOptions::default(),
            oversight: None,
            tracer: None,
            is_compact: false,
            page_size: 1_000,
            is_strict: false,
            state_key: None,
            is_reloadable: false,
            announces_changes: true,
            problems: Vec::new(),
        }
    }

    /// Where the endpoint is served, with or without a trailing slash. Default: `/mcp`.
    pub fn path(mut self, path: impl Into<String>) -> Self {
        self.path = path.into();
        self
    }

    /// The server's name, as clients see it. Default: `throughline`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.identity.name = name.into();
        self
    }

    /// The server's version, as clients see it. Default: Throughline's.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.identity.version = version.into();
        self
    }

    /// Advice for the model on using the tools together. By default, a server that has a document or
    /// lists stand-ins says what the API is, and which groups of tools the caller has.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.identity.instructions = Some(instructions.into());
        self
    }

    /// How long clients may keep a listing. Default: 60 s.
    pub fn cache_ttl(mut self, ttl: Duration) -> Self {
        self.identity.cache_ttl = ttl;
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }
}

impl fmt::Debug for Mcp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mcp")
            .field("path", &self.path)
            .field("name", &self.identity.name)
            .finish_non_exhaustive()
    }
}
