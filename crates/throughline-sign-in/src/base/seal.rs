//! Authenticated encryption, with a key of its own for each purpose.
//!
//! Clients and stores hold what is sealed here, so a change to a label or a layout signs everybody out.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use throughline_base::seal::Cipher;
pub(crate) use throughline_base::seal::random;

/// A secret from which other keys are derived.
#[derive(Clone)]
pub(crate) struct Key([u8; 32]);

impl Key {
    pub(crate) const LEAST_BYTES: usize = 32;

    pub(crate) fn new(secret: &[u8]) -> Self {
        Self(hmac(secret, "throughline sign-in 1"))
    }

    pub(crate) fn derive(&self, label: &str) -> Self {
        Self(hmac(&self.0, label))
    }

    pub(crate) fn seal_for(&self, purpose: &str) -> Seal {
        let key = self.derive(purpose);
        Seal {
            cipher: Cipher::new(key.0),
            nonces: key.derive("nonce"),
        }
    }

    /// Stands for `text`, without telling it to someone who lacks the key.
    pub(crate) fn pseudonym(&self, text: &str) -> String {
        encode(hmac(&self.0, text))
    }
}

fn hmac(key: &[u8], text: impl AsRef<[u8]>) -> [u8; 32] {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.chain_update(text).finalize().into_bytes().into()
}

pub(crate) struct Seal {
    cipher: Cipher,
    nonces: Key,
}

impl Seal {
    /// The result opens only with the same `context`.
    pub(crate) fn seal(&self, plain: &[u8], context: &str) -> Vec<u8> {
        self.cipher.seal(plain, context.as_bytes())
    }

    /// [`seal`](Self::seal), but the same input always gives the same bytes.
    pub(crate) fn seal_repeatably(&self, plain: &[u8], context: &str) -> Vec<u8> {
        let digest = hmac(&self.nonces.derive(context).0, plain);
        self.cipher.seal_with(
            std::array::from_fn(|index| digest[index]),
            plain,
            context.as_bytes(),
        )
    }

    pub(crate) fn open(&self, sealed: &[u8], context: &str) -> Option<Vec<u8>> {
        self.cipher.open(sealed, context.as_bytes())
    }

    pub(crate) fn seal_json(&self, value: &impl Serialize, context: &str) -> Vec<u8> {
        let json = serde_json::to_vec(value).expect("our records are plain JSON");
        self.seal(&json, context)
    }

    pub(crate) fn open_json<T: DeserializeOwned>(&self, sealed: &[u8], context: &str) -> Option<T> {
        serde_json::from_slice(&self.open(sealed, context)?).ok()
    }
}

pub(crate) fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

pub(crate) fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64_URL_SAFE_NO_PAD.decode(text).ok()
}

/// SHA-256, written as PKCE writes it. Secrets are compared by their digests, so that the time of a
/// comparison tells nothing about them.
pub(crate) fn digest(text: &str) -> String {
    encode(Sha256::digest(text))
}

pub(crate) fn random_secret() -> String {
    encode(random::<32>())
}
