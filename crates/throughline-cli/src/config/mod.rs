//! The settings, as a TOML file gives them. Some sections are groups of flags too.

mod api;
mod gate;
mod list;
mod rule;
mod secret;
mod select;
mod sign_in;

use std::{
    collections::BTreeMap,
    fmt,
    fs::File,
    io::Read,
    mem::take,
    num::{NonZeroU32, NonZeroU64},
    path::{Path, PathBuf},
};

use serde::Deserialize;

use self::api::Variants;
pub(crate) use self::{
    api::{Api, ClientAuth, Grant, OAuth, Upstream},
    gate::{Anonymous, Gate},
    rule::Rule,
    secret::secret,
    select::Select,
    sign_in::{PersonalKey, SignIn},
};

const MOST_BYTES: u64 = 4 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) listen: Option<String>,
    pub(crate) metrics_listen: Option<String>,
    pub(crate) name: Option<String>,
    pub(crate) instructions: Option<String>,
    pub(crate) read_only: bool,
    pub(crate) search: bool,
    pub(crate) compact: Option<bool>,
    pub(crate) confirm_destructive: bool,
    pub(crate) state_key_env: Option<String>,
    /// For every API that has none of its own.
    pub(crate) refresh_seconds: Option<NonZeroU64>,
    list_changed: Option<bool>,
    pub(crate) page_size: Option<usize>,
    pub(crate) schema_profile: Profile,
    pub(crate) allow_anonymous: bool,
    pub(crate) allow_origins: Vec<String>,
    pub(crate) allow_hosts: Vec<String>,
    pub(crate) gate: Gate,
    pub(crate) sign_in: Option<SignIn>,
    pub(crate) audit: Option<Audit>,
    pub(crate) limits: Limits,
    pub(crate) rules: Vec<Rule>,
    pub(crate) apis: BTreeMap<String, Api>,
    /// The names of those that were taken out of `apis`, because the command has no use for them.
    #[serde(skip)]
    pub(crate) unused_apis: Vec<String>,
    /// The API that the flags and the top level of the file describe. It has no name.
    #[serde(skip)]
    pub(crate) top: Api,
    /// Made once for these settings, and handed on by a reload that leaves the gate as it is.
    #[serde(skip)]
    pub(crate) verifier: tokio::sync::OnceCell<throughline::jwt::Verifier>,

    // `read` moves these into `top`. With serde's `flatten`, an unknown key would not be an error.
    openapi: Option<String>,
    reference_root: Option<PathBuf>,
    base_url: Option<String>,
    select: Select,
    upstream: Upstream,
    tools: BTreeMap<String, Variants>,
}

impl Config {
    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        let blame = |reason: &dyn fmt::Display| format!("{}: {reason}", path.display());
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| blame(&format!("cannot read the file: {error}")))?;
        if bytes.len() as u64 > MOST_BYTES {
            return Err(blame(&"the file is larger than 4 MiB"));
        }
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            return Err(blame(&"the file is not UTF-8 text; save it as UTF-8"));
        }
        // Otherwise a multi-line string would keep the line ends of the editor that saved it.
        let text = text.replace("\r\n", "\n");
        let mut config: Self = toml::from_str(&text).map_err(|error| blame(&error))?;
        config.top = Api {
            name: None,
            openapi: take(&mut config.openapi),
            kept_file: None,
            reference_root: take(&mut config.reference_root),
            base_url: take(&mut config.base_url),
            read_only: false,
            refresh_seconds: None,
            select: take(&mut config.select),
            upstream: take(&mut config.upstream),
            tools: take(&mut config.tools),
        };

        // Paths are relative to the file, because MCP clients start the program in any folder.
        let folder = path.parent().unwrap_or(Path::new(""));
        config.top.resolve_paths(folder);
        for (name, api) in &mut config.apis {
            api.name = Some(name.clone());
            api.resolve_paths(folder);
        }
        if let Some(path) = &mut config.gate.ca_file {
            *path = folder.join(&*path);
        }
        if let Some(audit) = &mut config.audit {
            audit.file = folder.join(&audit.file);
        }
        if let Some(sign_in) = &mut config.sign_in {
            sign_in.resolve_paths(folder);
        }
        Ok(config)
    }

    /// Works out what follows from the settings. It runs once, after all flags have been applied.
    pub(crate) fn settle(mut self) -> Result<Self, String> {
        if let Some(sign_in) = &self.sign_in {
            let chosen = sign_in.choose_recipients(&mut self.top, &mut self.apis);
            chosen.map_err(|problem| format!("`[sign_in]`: {problem}"))?;
        }
        Ok(self)
    }

    /// Whether nothing says that anyone but the person who runs the program may call.
    pub(crate) fn serves_only_owner(&self) -> bool {
        !self.knows_callers() && !self.allow_anonymous
    }

    /// Whether callers over HTTP must prove who they are.
    pub(crate) fn knows_callers(&self) -> bool {
        self.gate.is_wanted() || self.sign_in.is_some()
    }

    /// Every API: that of the top level if there is one, and then those of `[apis]`.
    pub(crate) fn all_apis(&self) -> impl Iterator<Item = &Api> {
        let has_top = self.top.openapi.is_some() || self.apis.is_empty();
        let top = has_top.then_some(&self.top);
        top.into_iter().chain(self.apis.values())
    }

    /// Whether clients are told that the lists may change. A file with none of the newer keys must
    /// give them the capabilities that it always has.
    pub(crate) fn announces_changes(&self) -> bool {
        let has_newer_key =
            self.refresh_seconds.is_some() || !self.apis.is_empty() || !self.rules.is_empty();
        self.list_changed.unwrap_or(has_newer_key)
    }

    /// No API inherits from the top level, so a setting that is left there must not pass in silence.
    /// It might be an exclusion that the user relies on.
    pub(crate) fn refuse_stray_settings(&self) -> Result<(), String> {
        match self.top.first_setting() {
            Some(setting) if self.top.openapi.is_none() && !self.apis.is_empty() => Err(format!(
                "{setting} is for one API, and those in `[apis]` do not inherit it; put it under `[apis.NAME]`"
            )),
            _ => Ok(()),
        }
    }
}

#[derive(Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct Audit {
    pub(crate) file: PathBuf,
    #[serde(default)]
    pub(crate) arguments: bool,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Profile {
    #[default]
    Portable,
    Faithful,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    pub(crate) request_bytes: Option<usize>,
    pub(crate) request_seconds: Option<NonZeroU64>,
    pub(crate) listeners: Option<usize>,
    pub(crate) listen_seconds: Option<NonZeroU64>,
    pub(crate) json_depth: Option<usize>,
    pub(crate) batch_length: Option<usize>,
    pub(crate) response_bytes: Option<usize>,
    pub(crate) shaping_bytes: Option<usize>,
    pub(crate) stream_items: Option<usize>,
    pub(crate) call_seconds: Option<NonZeroU64>,
    pub(crate) answer_seconds: Option<NonZeroU64>,
    pub(crate) task_seconds: Option<NonZeroU64>,
    pub(crate) calls_per_minute: Option<NonZeroU32>,
    pub(crate) calls_in_flight: Option<usize>,
    pub(crate) body_bytes_in_flight: Option<usize>,
    pub(crate) unread_seconds: Option<NonZeroU64>,
    pub(crate) compact_list_bytes: Option<usize>,
    pub(crate) compact_tool_bytes: Option<usize>,
    pub(crate) compact_result_bytes: Option<usize>,
}
