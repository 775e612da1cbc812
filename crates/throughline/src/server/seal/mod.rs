//! State that travels with the client. It is encrypted, expires, and opens only for the caller and
//! the request that it was made for, so any replica that has the key can go on from it.

#[cfg_attr(not(feature = "seal"), path = "no_cipher.rs")]
mod cipher;

use std::time::{Duration, SystemTime};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Serialize, de::DeserializeOwned};

pub(crate) use cipher::Cipher;

use super::{Context, Fault, Server};
use crate::plan::RequestPlan;

/// The request that a state allows, and what else it is for.
pub(super) type Purpose<'a> = (&'a RequestPlan, &'a [&'a str]);

pub(super) const NOT_ISSUED: &str =
    "was not issued for this caller and this request, or not with this server's key";

pub(crate) const NO_CIPHER: &str =
    "it needs the feature `seal` of `throughline`; turn the default features back on";

impl Server {
    /// The state is bound to the caller, to its forwarded headers and to `purpose`. An error
    /// is a message for the caller.
    pub(super) fn seal(
        &self,
        state: &impl Serialize,
        purpose: Purpose<'_>,
        lifetime: Duration,
        context: &Context,
    ) -> Result<String, String> {
        let expiry = now().saturating_add(milliseconds(lifetime));
        let plain =
            serde_json::to_vec(&(expiry, state)).expect("state holds only strings and numbers");
        let sealed = self.cipher.seal(&plain, &self.binding(purpose, context)?);
        let sealed =
            sealed.ok_or_else(|| format!("This server cannot keep state, since {NO_CIPHER}."))?;
        Ok(BASE64_URL_SAFE_NO_PAD.encode(sealed))
    }

    /// `what` names the parameter that held the text, for the message.
    pub(super) fn open<T: DeserializeOwned>(
        &self,
        text: &str,
        what: &str,
        purpose: Purpose<'_>,
        context: &Context,
    ) -> Result<T, Fault> {
        let opened = || {
            let sealed = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?;
            let plain = self
                .cipher
                .open(&sealed, &self.binding(purpose, context).ok()?)?;
            serde_json::from_slice::<(u64, T)>(&plain).ok()
        };
        let cause = match opened() {
            Some((expiry, state)) if now() <= expiry => return Ok(state),
            Some(_) => "has expired",
            None => NOT_ISSUED,
        };
        Err(Fault::invalid_params(format!(
            "`{what}` {cause}. Nothing was sent."
        )))
    }

    /// Each part comes with its length, so that no two lists of parts give the same bytes.
    fn binding(&self, (request, words): Purpose<'_>, context: &Context) -> Result<Vec<u8>, String> {
        let identity = self.admission.forwarding.identity(&context.caller).ok_or(
            "This server cannot tell this caller from others. Its gate must name each caller with a `Principal`, because it forwards an extension.",
        )?;
        let mut binding = Vec::new();
        let mut add = |part: &[u8]| {
            binding.extend((part.len() as u64).to_be_bytes());
            binding.extend_from_slice(part);
        };
        let delivery = &request.delivery;
        let base = delivery
            .destination
            .base()
            .map(ToString::to_string)
            .unwrap_or_default();
        let place = [
            request.method.as_str(),
            &request.route.template,
            &base,
            delivery.api_name().unwrap_or_default(),
        ];
        words
            .iter()
            .chain(&place)
            .for_each(|word| add(word.as_bytes()));
        add(&identity);
        add(&self.admission.forwarding.setting(&context.caller, delivery));
        // A value that the server adds may name a tenant. A secret is left out, so that it can be renewed.
        for (name, value) in delivery
            .headers
            .iter()
            .filter(|(_, value)| !value.is_sensitive())
        {
            add(&[name.as_str().as_bytes(), b":", value.as_bytes()].concat());
        }
        for (name, value) in delivery.query.iter().filter(|(_, value)| !value.is_secret) {
            add(format!("{name}={}", value.text).as_bytes());
        }
        for field in &request.fields {
            field
                .constant()
                .inspect(|value| add(format!("{}={value}", field.wire).as_bytes()));
        }
        Ok(binding)
    }
}

/// Milliseconds since 1970, which unlike an `Instant` mean the same on every replica.
pub(super) fn now() -> u64 {
    milliseconds(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

/// JavaScript cannot read a larger integer exactly.
pub(super) fn milliseconds(time: Duration) -> u64 {
    time.as_millis().min((1 << 53) - 1) as u64
}
