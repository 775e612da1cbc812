//! What a tool's declaration suggests that its operator should look into.

use heck::ToSnakeCase;
use http::Method;

use super::Tool;
use crate::operation::Access;

impl Tool {
    /// Whether it is a POST that counts as a write, but is named like a search or a listing.
    #[must_use]
    pub fn looks_read_only(&self) -> bool {
        self.method() == Method::POST
            && !self.is_read_only()
            && !self.plan.response.declared.declares_creation
            && self.listing.entry.is_named_like_a_read()
    }

    /// The fields of its declared result that are named like secrets, and that `keep` and `drop` leave in.
    #[must_use]
    pub fn secret_fields(&self) -> Vec<&str> {
        let (response, resource) = (
            &self.plan.response,
            self.listing.entry.action().to_snake_case(),
        );
        let is_about_keys = ["key", "token", "secret", "credential"]
            .iter()
            .any(|noun| resource.trim_end_matches('s').ends_with(noun));
        let outline = response.declared.outline.iter();
        let fields =
            outline.flat_map(|outline| outline.text_fields(|path| response.shaping.shows(path)));
        fields
            .filter(|name| {
                is_named_like_a_secret(name) || (is_about_keys && name.eq_ignore_ascii_case("key"))
            })
            .collect()
    }

    /// What [`Rule::operation`](crate::Rule::operation) knows it by. That is its name, unless the name was
    /// changed to tell it from another tool's.
    #[must_use]
    pub fn selector(&self) -> String {
        let entry = &self.listing.entry;
        match entry.names.iter().any(|name| name == self.name()) {
            true => self.name().to_owned(),
            false => format!("{} {}", self.method(), entry.path),
        }
    }

    /// Whether its document says that a call needs a credential.
    #[must_use]
    pub fn declares_security(&self) -> bool {
        self.listing.access == Access::SignedIn
    }
}

/// It errs towards silence, since advice that is mostly wrong is not read.
fn is_named_like_a_secret(name: &str) -> bool {
    const SECRETS: [&str; 8] = [
        "apikey",
        "credential",
        "credentials",
        "passphrase",
        "passwd",
        "password",
        "secret",
        "token",
    ];
    const KINDS_OF_KEY: [&str; 11] = [
        "access",
        "admin",
        "api",
        "auth",
        "encryption",
        "license",
        "master",
        "private",
        "secret",
        "shared",
        "signing",
    ];
    const HARMLESS: [&str; 13] = [
        "client",
        "continuation",
        "continue",
        "cursor",
        "idempotency",
        "next",
        "page",
        "pagination",
        "paging",
        "prev",
        "previous",
        "skip",
        "sync",
    ];
    let name = name.to_snake_case();
    let words: Vec<_> = name.split('_').collect();
    match words[..] {
        [.., kind, "token"] if HARMLESS.contains(&kind) => false,
        [.., kind, "key"] => KINDS_OF_KEY.contains(&kind),
        [.., "connection", "string"] => true,
        [.., last, "hash" | "digest"] | [.., last] => SECRETS.contains(&last),
        [] => false,
    }
}
