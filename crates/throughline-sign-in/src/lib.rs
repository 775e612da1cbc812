//! Lets hosted MCP clients sign in with the login or the provider that a team already has.
//!
//! To the client, the bridge is an OAuth 2.1 authorization server. It has no users and no passwords.
//! It learns who the person is from [the application's own login](SignIn::with_login), from
//! [a provider](SignIn::with_provider), or from [their own key for the API](SignIn::with_personal_key).
//!
//! ```no_run
//! use axum::Extension;
//! use throughline::{Mcp, Principal, Router};
//! use throughline_sign_in::{Provider, SignIn};
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let provider = Provider::discover("https://id.example.com", "mcp")
//!         .client_secret(std::env::var("CLIENT_SECRET")?);
//!
//!     // This gate admits everyone who has an account at the provider.
//!     let api = Router::new().mcp_gate::<Extension<Principal>>();
//!     let sign_in = SignIn::with_provider("https://mcp.example.com", provider);
//!     let app = sign_in.build(Mcp::new(api)).await?;
//!
//!     let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
//!     Ok(axum::serve(listener, app).await?)
//! }
//! ```
//!
//! # Features
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `redis` | A store that replicas share: `SignIn::redis` |
//! | `redis-tls` | The same, and `rediss://` addresses |

// Each module imports only from those before it in this order: base, store, clients, identity,
// grants, endpoints, builder.
mod base;
mod builder;
mod clients;
mod endpoints;
mod grants;
mod identity;
mod store;

pub use base::Error;
pub use builder::SignIn;
pub use endpoints::Consent;
pub use identity::{Credential, PersonalKey, Provider, login_route};

#[cfg(all(doctest, feature = "redis"))]
#[doc = include_str!("../../../docs/sign-in.md")]
mod manual {}
