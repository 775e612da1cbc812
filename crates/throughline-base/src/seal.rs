//! XChaCha20-Poly1305. Its nonces are long enough to be random, so replicas need no shared counter.
//!
//! Clients and stores hold what is sealed here, so the layout must not change: the nonce, and then the
//! ciphertext with its tag.

use std::fmt;

use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Generate, Payload},
};

/// The size of a nonce.
pub const NONCE_BYTES: usize = 24;

/// Bytes from the system's generator.
#[must_use]
pub fn random<const BYTES: usize>() -> [u8; BYTES] {
    Generate::generate()
}

/// Seals and opens with one key.
pub struct Cipher(XChaCha20Poly1305);

impl Cipher {
    /// The key must be random, or derived from a secret.
    #[must_use]
    pub fn new(key: [u8; 32]) -> Self {
        Self(XChaCha20Poly1305::new(&key.into()))
    }

    /// The result opens only with the same `context`.
    #[must_use]
    pub fn seal(&self, plain: &[u8], context: &[u8]) -> Vec<u8> {
        self.seal_with(random(), plain, context)
    }

    /// [`seal`](Self::seal), with a nonce that is never used for another text.
    #[must_use]
    pub fn seal_with(&self, nonce: [u8; NONCE_BYTES], plain: &[u8], context: &[u8]) -> Vec<u8> {
        let sealed = self.0.encrypt(
            &nonce.into(),
            Payload {
                msg: plain,
                aad: context,
            },
        );
        [&nonce[..], &sealed.expect("the cipher takes 256 GiB")].concat()
    }

    /// Gives nothing if the key or the context is another, or a byte has changed.
    #[must_use]
    pub fn open(&self, sealed: &[u8], context: &[u8]) -> Option<Vec<u8>> {
        let (nonce, msg) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        self.0
            .decrypt(&(*nonce).into(), Payload { msg, aad: context })
            .ok()
    }
}

impl fmt::Debug for Cipher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Cipher")
    }
}
