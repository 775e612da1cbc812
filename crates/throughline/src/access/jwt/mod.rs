//! A gate that lets in only callers with a JSON Web Token from one issuer, for this server.
//!
//! ```no_run
//! use throughline::{
//!     Mcp, Router,
//!     jwt::{Issuer, Verified},
//!     mcp_tool,
//!     routing::get,
//! };
//!
//! /// Says who you are.
//! #[mcp_tool]
//! async fn me(Verified(person): Verified) -> String {
//!     person.subject().to_owned()
//! }
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let verifier = Issuer::new("https://id.example.com")
//!     .audience("https://api.example.com/mcp")
//!     .scope("notes:read")
//!     .connect()
//!     .await?;
//! let api = Router::new().route("/me", get(me)).mcp_gate::<Verified>();
//! let app = Mcp::new(api.with_state(verifier.clone())).oauth(verifier.oauth()).build()?;
//! # Ok(()) }
//! ```
//!
//! A token must have an expiry, and be signed with RSA, P-256, P-384 or Ed25519. Clocks may differ by 30
//! seconds. Its signature is checked once, and the token is then remembered until it expires or its key is
//! withdrawn.

mod issuer;
mod keys;
mod policy;
mod refusal;
#[cfg(test)]
mod tests;
mod verifier;

pub use issuer::{Issuer, IssuerError};
pub use verifier::{Verified, Verifier};
