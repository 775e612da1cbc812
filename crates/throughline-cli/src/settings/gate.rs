//! `[gate]`, and its flags.

use std::path::PathBuf;

use clap::Args;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Args, Clone, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Gate {
    /// Require a JSON Web Token from this issuer, exactly as its `iss` claim has it
    #[arg(long, value_name = "URL")]
    pub(crate) issuer: Option<String>,

    /// What a token's `aud` claim must hold
    #[arg(long)]
    pub(crate) audience: Option<String>,

    /// The issuer's key set [default: the jwks_uri of the issuer's metadata]
    #[arg(long, value_name = "URL")]
    pub(crate) jwks_url: Option<String>,

    /// The address at which clients reach /mcp [default: the audience]
    #[arg(long, value_name = "URL")]
    pub(crate) resource: Option<String>,

    /// A scope that every token must have (repeatable)
    #[arg(long = "scope", value_name = "SCOPE")]
    pub(crate) scopes: Vec<String>,

    /// Accept only tokens that were issued to this OAuth client (repeatable)
    #[arg(long = "client-id", value_name = "ID")]
    pub(crate) client_ids: Vec<String>,

    /// Scopes that clients ask for too, and that a token need not have.
    #[arg(skip)]
    pub(crate) optional_scopes: Vec<String>,

    /// What clients put before a scope when they ask for it, and tokens leave out.
    #[arg(skip)]
    pub(crate) scope_prefix: Option<String>,

    /// The claims that hold scopes, in place of `scope` and `scp`.
    #[arg(skip)]
    pub(crate) scope_claims: Option<Vec<String>>,

    /// The claim that names the caller, where a token has it, in place of `sub`.
    #[arg(skip)]
    pub(crate) subject_claim: Option<String>,

    /// The authorities that are trusted for the issuer, in place of the top level's `ca_file`.
    #[arg(skip)]
    pub(crate) ca_file: Option<PathBuf>,

    /// What a caller with no token may do. Default: `none`.
    #[arg(skip)]
    pub(crate) anonymous: Anonymous,
}

impl Gate {
    pub(crate) fn is_wanted(&self) -> bool {
        *self != Self::default()
    }

    /// A challenge must name a scope as clients ask for it.
    pub(crate) fn as_asked_for(&self, scope: &str) -> String {
        let prefix = self.scope_prefix.as_deref().unwrap_or_default();
        format!("{prefix}{}", scope.strip_prefix(prefix).unwrap_or(scope))
    }

    pub(crate) fn override_with(&mut self, flags: Self) {
        self.issuer = flags.issuer.or(self.issuer.take());
        self.audience = flags.audience.or(self.audience.take());
        self.jwks_url = flags.jwks_url.or(self.jwks_url.take());
        self.resource = flags.resource.or(self.resource.take());
        self.scopes.extend(flags.scopes);
        self.client_ids.extend(flags.client_ids);
    }
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Anonymous {
    /// Nothing.
    #[default]
    None,
    /// List the operations that need no `security`.
    Discovery,
    /// List and call those. It is refused if the program sends credentials of its own.
    Tools,
}
