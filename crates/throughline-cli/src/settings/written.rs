//! The keys of the settings file.

use std::{
    num::{NonZeroU32, NonZeroU64},
    path::PathBuf,
};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    api::{Api, Apis},
    gate::Gate,
    rule::Rule,
    sign_in::SignIn,
};

/// The settings of the `throughline` program. Paths are relative to this file.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "Throughline settings")]
pub(crate) struct Written {
    /// The address to listen on, as HOST:PORT. Default: 127.0.0.1:8765.
    pub(crate) listen: Option<String>,
    /// Where `/metrics` is served, as HOST:PORT. Default: nowhere.
    pub(crate) metrics_listen: Option<String>,
    /// The server's name, as clients see it. Default: `throughline`.
    pub(crate) name: Option<String>,
    /// Advice for the model on using the tools together. By default it describes the APIs.
    pub(crate) instructions: Option<String>,
    /// Publishes only the tools that change nothing, of every API.
    pub(crate) read_only: bool,
    /// Always lists the four tools that search, describe and call the others, however few those are.
    pub(crate) search: bool,
    /// Keeps the list, each tool and each result small enough for a model. Default: true, but the commands
    /// `tools` and `call` print everything.
    pub(crate) compact: Option<bool>,
    /// Offers the tool `query_data`, which answers SQL over the other tools' lists. Default: true.
    pub(crate) query_data: Option<bool>,
    /// Offers the tool `call_for_each`, which makes one write for each row of a SELECT. Default: true.
    pub(crate) call_for_each: Option<bool>,
    /// Asks the user before each call of a destructive tool, unless it has `confirm = false`.
    pub(crate) confirm_destructive: bool,
    /// The environment variable that holds the key for confirmations, task ids and the sign-in store: 32 bytes
    /// or more. Replicas need the same one. By default each process makes up its own.
    pub(crate) state_key_env: Option<String>,
    /// How often a document at a URL is fetched again, for every API that has no value of its own. Default: never.
    pub(crate) refresh_seconds: Option<NonZeroU64>,
    /// Whether clients are told when a reload changes their lists. Each client that is told holds a stream
    /// open. Default: true.
    pub(crate) list_changed: Option<bool>,
    /// The most tools in one page of `tools/list`. Default: 1,000.
    pub(crate) page_size: Option<usize>,
    /// The dialect of the tools' input schemas. Default: `portable`.
    pub(crate) schema_profile: Profile,
    /// Serves other people with no gate: whoever can connect may call every tool.
    pub(crate) allow_anonymous: bool,
    /// The origins of web pages, extensions and desktop apps that may call, besides loopback.
    pub(crate) allow_origins: Vec<String>,
    /// The only `Host` values to accept. Default: any.
    pub(crate) allow_hosts: Vec<String>,
    /// Lets in only callers with a JSON Web Token from one issuer.
    pub(crate) gate: Gate,
    /// Lets people sign in from their client, at a provider or with their own key for the API.
    pub(crate) sign_in: Option<SignIn>,
    /// Writes a line of JSON for every call.
    pub(crate) audit: Option<Audit>,
    /// The bounds on what callers can make the server hold or wait for.
    pub(crate) limits: Limits,
    /// Who may use which tools, and options for many tools at once. Every rule that covers a tool applies.
    pub(crate) rules: Vec<Rule>,
    /// Several APIs, each under a name that begins the names of its tools. They inherit no key of the top level
    /// but `read_only` and `refresh_seconds`.
    pub(crate) apis: Apis,
    /// The API that the top level describes. [`Written::read`] moves it into `apis`.
    #[serde(rename = "..api")]
    pub(super) unnamed_api: Option<Api>,
    /// The made-up caller whose listing the command `tools` prints.
    #[serde(skip)]
    pub(crate) viewer: Option<throughline::Principal>,
}

impl Written {
    /// Works out what follows from the settings, after all flags have been applied.
    pub(super) fn settle(&mut self) -> Result<(), String> {
        self.apis.refuse_stray_settings()?;
        if self.gate.is_wanted() && self.gate.ca_file.is_none() {
            let unnamed = self.apis.iter().find(|api| api.name.is_none());
            self.gate.ca_file = unnamed.and_then(|api| api.upstream.ca_file.clone());
        }
        let chosen = (self.sign_in.as_ref())
            .map_or(Ok(()), |sign_in| sign_in.choose_recipients(&mut self.apis));
        chosen.map_err(|problem| format!("`[sign_in]`: {problem}"))
    }

    /// Whether nothing says that anyone but the person who runs the program may call.
    pub(crate) fn serves_only_owner(&self) -> bool {
        !self.knows_callers() && !self.allow_anonymous
    }

    /// Whether callers over HTTP must prove who they are.
    pub(crate) fn knows_callers(&self) -> bool {
        self.gate.is_wanted() || self.sign_in.is_some()
    }
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct Audit {
    /// The file that the lines are added to, or `-` for standard output. While it cannot be written, calls that write are refused.
    pub(crate) file: PathBuf,
    /// Whether a line has the call's arguments, with credentials masked. Default: false.
    #[serde(default)]
    pub(crate) arguments: bool,
    /// The caller's claims that a line has, such as `email` or `realm_access.roles`.
    #[serde(default)]
    pub(crate) claims: Vec<String>,
}

impl Audit {
    pub(crate) fn is_on_standard_output(&self) -> bool {
        self.file.as_os_str() == "-"
    }
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Profile {
    /// Only what every known client accepts.
    #[default]
    Portable,
    /// JSON Schema 2020-12, with references and unions as the document has them.
    Faithful,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    /// How many calls each caller may make at once, and how many more in each minute. Default: no limit.
    pub(crate) calls_per_minute: Option<NonZeroU32>,
    #[serde(rename = "..limits")]
    pub(crate) of_library: throughline::Limits,
    /// The keys that the file gives.
    #[serde(skip)]
    pub(super) keys: Vec<String>,
}
