//! The first step of every command: a file and flags become settings, which are checked once.
//!
//! The doc comment of each field is its description in `throughline schema`.

mod api;
mod checks;
mod file;
mod gate;
mod groups;
mod ignored;
mod list;
mod listen;
mod purpose;
mod rule;
mod secret;
mod select;
mod sign_in;
mod upstream;
mod written;

use std::ops::Deref;

pub(crate) use self::{
    api::{Api, Name},
    file::schema,
    gate::{Anonymous, Gate},
    listen::is_loopback_host,
    purpose::Purpose,
    rule::Rule,
    secret::secret,
    select::Select,
    sign_in::{PersonalKey, SignIn},
    upstream::{ClientAuth, Grant, OAuth, Upstream},
    written::{Audit, Profile, Written},
};

/// What was written, once it has been found sound for a purpose. It no longer changes.
pub(crate) struct Settings {
    written: Written,
    pub(crate) purpose: Purpose,
}

impl Settings {
    /// Finds every mistake that needs no document and no secret.
    pub(crate) async fn checked(mut written: Written, purpose: Purpose) -> Result<Self, String> {
        written.settle()?;
        checks::run(&written, purpose).await?;
        Ok(Self { written, purpose })
    }
}

impl Deref for Settings {
    type Target = Written;

    fn deref(&self) -> &Written {
        &self.written
    }
}
