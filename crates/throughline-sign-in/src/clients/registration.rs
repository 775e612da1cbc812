//! Dynamic client registration (RFC 7591).

use serde_json::{Value, json};

use super::{Client, Metadata, MetadataError};
use crate::base::seal::{Key, Seal, decode, digest, encode, random_secret};

/// The id goes into URLs, and through the application's login page.
const MOST_ID_BYTES: usize = 2048;

const INVALID: &str = "invalid_client_metadata";

pub(crate) struct Registry(Seal);

impl Registry {
    pub(crate) const AUTH_METHODS: [&str; 3] =
        ["none", "client_secret_basic", "client_secret_post"];

    pub(crate) fn new(key: &Key) -> Self {
        Self(key.seal_for("client"))
    }

    /// Gives the answer to a registration, which says what was really registered.
    pub(crate) fn register(&self, request: &[u8], now: u64) -> Result<Value, MetadataError> {
        let metadata: Metadata = serde_json::from_slice(request)
            .map_err(|_| (INVALID, "the body is not a JSON object of client metadata"))?;
        let mut client = metadata.to_client()?;
        // A client that names no method gets the RFC's default, as Microsoft 365 Copilot needs. Many others that
        // name none are public and ignore the secret. PKCE protects their codes.
        let named = metadata.token_endpoint_auth_method.as_deref();
        let method = named.unwrap_or("client_secret_basic");
        client.is_secret_optional = named.is_none();
        if !Self::AUTH_METHODS.contains(&method) {
            return Err((
                INVALID,
                "token_endpoint_auth_method must be none, client_secret_basic or client_secret_post",
            ));
        }
        let secret = (method != "none").then(random_secret);
        client.secret = secret.as_deref().map(digest);
        let id = encode(self.0.seal_json(&client, ""));
        if id.len() > MOST_ID_BYTES {
            return Err((
                INVALID,
                "redirect_uris is too long; register fewer addresses",
            ));
        }
        let mut answer = json!({
            "client_id": id,
            "client_id_issued_at": now,
            "client_name": client.name,
            "redirect_uris": client.redirect_uris,
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": method,
        });
        if let Some(secret) = secret {
            answer["client_secret"] = secret.into();
            answer["client_secret_expires_at"] = 0.into();
        }
        Ok(answer)
    }

    pub(crate) fn find(&self, id: &str) -> Option<Client> {
        self.0.open_json(&decode(id)?, "")
    }
}
