//! Publishes the web API that you already have as MCP tools.
//!
//! Each call becomes a real request through the application's own middleware, so no route, type or
//! access rule is declared twice.
//!
//! ```no_run
//! use axum::extract::Path;
//! use throughline::{Mcp, Router, mcp_tool, routing::get}; // was: axum::{Router, routing::get}
//!
//! /// Greets someone.
//! #[mcp_tool]
//! async fn greet(Path(name): Path<String>) -> String {
//!     format!("Hello, {name}")
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let api = Router::new().route("/greetings/{name}", get(greet));
//!     let app = Mcp::new(api).allow_anonymous().build()?; // the API as before, plus /mcp
//!
//!     let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
//!     Ok(axum::serve(listener, app).await?)
//! }
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | Publish a handler | [`mcp_tool`], or [`tool!`] for a closure |
//! | Publish a resource or a prompt | [`mcp_resource`], [`mcp_prompt`] |
//! | Ask the user | [`Mcp::confirm_destructive`], [`InputRequired`] |
//! | Publish from utoipa or aide | The crates `throughline-utoipa` and `throughline-aide` |
//! | Guard the endpoint | [`Router::mcp_gate`], [`Anonymous`], [`OAuth`] |
//! | Give tools to some callers only, by scope or claim | [`Rule`] |
//! | List per caller | [`Visibility`] |
//! | Record who called what | [`Mcp::audit`] |
//! | Change the tools while serving | [`Mcp::reloadable`], [`App::reload`] |
//! | Change anything else | [`Mcp`], [`Limits`] |
//! | Test your tools | [`testing`] |
//!
//! # Features
//!
//! Only `seal` is on by default.
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `hub` | The methods of a SignalR hub as tools: `Router::hub` |
//! | `jwt` | A gate that verifies an issuer's JSON Web Tokens: the module `jwt` |
//! | `metrics` | Counts of calls, through the `metrics` crate: `Mcp::metrics` |
//! | `openapi` | The operations of an OpenAPI document as tools: `Mcp::openapi` |
//! | `overlay` | Corrections to a document: `OpenApiTools::overlay` |
//! | `query` | SQL over the tools' lists, which compiles SQLite: `Mcp::query_data`, `Mcp::call_for_each` |
//! | `rate-limit` | A limit on each caller's calls: `Mcp::calls_per_minute` |
//! | `remote` | Calls as real HTTP requests: `Mcp::execute_over_http` |
//! | `rmcp` | The official SDK as the protocol layer: `Mcp::rmcp` |
//! | `seal` | The cipher that confirmations, questions and tasks need |
//! | `upstream-oauth` | OAuth tokens for a document's API: `OpenApiTools::oauth` |

// Some code serves only the optional modules. With every feature on, unused code is still reported.
#![cfg_attr(
    not(all(
        feature = "hub",
        feature = "opentelemetry",
        feature = "overlay",
        feature = "query",
        feature = "rate-limit",
        feature = "rmcp",
        feature = "upstream-oauth"
    )),
    allow(dead_code, unreachable_pub, unused_imports)
)]

// Lets unit tests use the macros, which name this crate.
#[cfg(test)]
extern crate self as throughline;

mod access;
mod catalogue;
mod execute;
mod host;
mod json;
mod lasting;
mod limits;
mod operation;
mod plan;
mod protocol;
mod schema;
mod server;
mod source;
#[cfg(feature = "query")]
mod tables;
mod transport;

#[cfg(feature = "jwt")]
pub use access::jwt;
pub use access::{Anonymous, OAuth, Principal, Visibility};
pub use catalogue::{Catalogue, Rule, Tool};
#[cfg(feature = "remote")]
pub use execute::replay::Upstream;
pub use execute::{
    Answers, InputRequired, Progress, ToolCall,
    result::{Content, Messages},
};
pub use host::{App, AppFuture, BuildError, Mcp, front, testing};
pub use limits::Limits;
#[cfg(feature = "upstream-oauth")]
pub use operation::UpstreamOAuth;
pub use operation::{ArgumentOptions, Paging, Problem, ToolOptions};
#[cfg(feature = "rmcp")]
pub use protocol::official::RmcpTools;
pub use schema::SchemaProfile;
pub use server::{CallOutcome, CallRecord};
#[cfg(feature = "overlay")]
pub use source::openapi::Overlay;
#[cfg(feature = "openapi")]
pub use source::openapi::{OpenApiDocument, OpenApiTools};
pub use source::{
    input::{MultipartForm, ToolInput, Upload},
    routing::{self, Router},
};
pub use throughline_macros::{mcp_ignore, mcp_input, mcp_prompt, mcp_resource, mcp_tool, tool};

/// What the macros expand to. Not a public API.
#[doc(hidden)]
pub mod __private {
    pub use linkme;
    pub use serde_json;

    #[cfg(feature = "hub")]
    pub use crate::source::annotation::hub;
    pub use crate::source::annotation::{
        Annotation, Described, Probe, Registration, Returned, SourceLine, THROUGHLINE_HANDLERS,
        THROUGHLINE_IGNORED, classes, doc_text, mark, probes, type_id_of,
    };
}
