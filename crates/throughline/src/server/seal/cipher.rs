use sha2::{Digest, Sha256};
use throughline_base::seal;

pub(crate) struct Cipher(seal::Cipher);

impl Cipher {
    /// Without a secret the key is random, and only this process can open what it seals.
    pub(crate) fn new(secret: Option<&[u8]>) -> Self {
        // The label keeps this key apart from any other that is made from the same secret.
        let derive = |secret| {
            Sha256::new_with_prefix("throughline state 1\0")
                .chain_update(secret)
                .finalize()
                .into()
        };
        Self(seal::Cipher::new(secret.map_or_else(seal::random, derive)))
    }

    pub(super) fn seal(&self, plain: &[u8], context: &[u8]) -> Option<Vec<u8>> {
        Some(self.0.seal(plain, context))
    }

    pub(super) fn open(&self, sealed: &[u8], context: &[u8]) -> Option<Vec<u8>> {
        self.0.open(sealed, context)
    }
}
