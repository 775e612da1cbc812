//! The command line, and how it overrides the file.

use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand, ValueHint};
use clap_complete::Shell;

use crate::{
    output::LogFormat,
    settings::{Api, Gate, Purpose, Select, Written},
};

const EXAMPLES: &str = "\
Examples:
  throughline tools --openapi openapi.yaml
  throughline check --openapi http://127.0.0.1:8000/docs --bearer-env API_TOKEN --probe
  throughline serve --openapi http://127.0.0.1:8000/openapi.json
  throughline serve --openapi openapi.yaml --base-url http://127.0.0.1:8000/v1 --tag billing --stdio
  throughline search --config throughline.toml close invoice
  throughline call --config throughline.toml getInvoice '{\"id\": 7}' --dry-run";

/// Serves any API that has an OpenAPI document as MCP tools.
#[derive(Parser)]
#[command(name = "throughline", version, after_help = EXAMPLES)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Serve the tools at /mcp, or over standard input and output
    Serve(Box<Serve>),
    /// Print the tools, with their sizes and warnings, and call nothing
    Tools(Box<Tools>),
    /// Call one tool and print its result; the exit code is 1 if it is an error
    Call(Box<Call>),
    /// Print the tools that a model would find with these words, best first
    Search(Box<Search>),
    /// Check all that `serve` would at start-up, and serve nothing; the exit code is 1 for a fault
    Check(Box<Check>),
    /// Print the JSON Schema of the settings file, which describes every key
    Schema,
    /// Print a script that completes commands and flags in a shell
    Completions { shell: Shell },
}

#[derive(Args)]
pub(crate) struct Call {
    /// The tool's name, as `throughline tools` prints it
    pub(crate) tool: String,

    /// Its arguments as a JSON object, or - to read them from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    pub(crate) arguments: String,

    /// Print the HTTP request, with secrets masked, and send nothing
    #[arg(long)]
    pub(crate) dry_run: bool,

    /// Print the whole result as tools/call gives it, or with --dry-run the request as JSON
    #[arg(long)]
    pub(crate) json: bool,

    /// Confirm the call, if the tool asks for that
    #[arg(long)]
    pub(crate) yes: bool,

    /// Call with the Bearer token in this variable, for token exchange or `same_resource`
    #[arg(long, value_name = "VARIABLE")]
    pub(crate) token_env: Option<String>,

    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args)]
pub(crate) struct Search {
    /// What to look for, such as: close invoice
    #[arg(required = true)]
    pub(crate) words: Vec<String>,

    /// The most tools to print, up to 50
    #[arg(long, value_name = "COUNT", default_value_t = 10)]
    pub(crate) limit: usize,

    /// Print the answer of search_tools as it is
    #[arg(long)]
    pub(crate) json: bool,

    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args)]
pub(crate) struct Check {
    /// Count every warning as a fault
    #[arg(long)]
    pub(crate) strict: bool,

    /// Call up to two read-only operations of each API, to try its address and credential
    #[arg(long)]
    pub(crate) probe: bool,

    /// Print {"ok", "tools", "probes", "advice", "warnings", "errors"} as JSON
    #[arg(long)]
    pub(crate) json: bool,

    #[command(flatten)]
    pub(crate) serve: Serve,
}

#[derive(Args)]
pub(crate) struct Tools {
    /// Print {"tools": [...]} as tools/list gives it; warnings go to standard error
    #[arg(long)]
    pub(crate) json: bool,

    /// Print only what a caller with these claims is listed, as in '{"groups": ["sales"]}'
    #[arg(long, value_name = "JSON")]
    pub(crate) claims: Option<String>,

    /// Print only what a caller with this scope is listed (repeatable)
    #[arg(long)]
    pub(crate) scope: Vec<String>,

    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args, Clone)]
pub(crate) struct Serve {
    /// The address to listen on, as HOST:PORT [default: 127.0.0.1:8765]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,

    /// Serve one client over standard input and output; logs go to standard error
    #[arg(long, conflicts_with = "listen")]
    stdio: bool,

    /// How the log on standard error is written
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    pub(crate) log_format: LogFormat,

    /// Listen beyond loopback with no gate: whoever can connect may call every tool
    #[arg(long)]
    allow_anonymous: bool,

    /// Accept requests from web pages, extensions or desktop apps of this origin (repeatable)
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,

    #[command(flatten)]
    common: Common,

    #[command(flatten, next_help_heading = "Gate")]
    gate: Gate,

    /// The API is the resource that callers' tokens are issued for, so forward them to it
    #[arg(long)]
    same_resource: bool,
}

#[derive(Args, Clone)]
pub(crate) struct Common {
    /// The document (OpenAPI 3 or Swagger 2.0), or the address of the API's site or documentation page
    #[arg(long, value_name = "FILE_OR_URL", value_hint = ValueHint::FilePath, required_unless_present = "config")]
    openapi: Option<String>,

    /// An OpenAPI Overlay that corrects the document (repeatable)
    #[arg(long, value_name = "FILE")]
    overlay: Vec<PathBuf>,

    /// Where the API is, in place of the document's server address, base path included
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,

    /// A TOML file with these settings, and with tools' options and limits; flags override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Publish only tools that change nothing
    #[arg(long)]
    read_only: bool,

    /// Always list the four tools that search, describe and call the others, however few those are
    #[arg(long)]
    search: bool,

    /// Keep the list, each tool and each result small enough for a model [default: true, but `tools` and
    /// `call` print everything]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    compact: Option<bool>,

    /// Ask the user before each call of a destructive tool, which is any write that does not plainly create
    #[arg(long)]
    confirm_destructive: bool,

    #[command(
        flatten,
        next_help_heading = "Selection (all operations by default; each flag is repeatable)"
    )]
    select: Select,

    /// Send `Authorization: Bearer` with the value of this environment variable
    #[arg(long, value_name = "VARIABLE", help_heading = CREDENTIALS)]
    bearer_env: Option<String>,

    /// Write this before that value in place of Bearer, such as Token, or Basic for USER:PASSWORD
    #[arg(long, value_name = "PREFIX", help_heading = CREDENTIALS)]
    bearer_prefix: Option<String>,

    /// Send a header with the value of an environment variable (repeatable)
    #[arg(long, value_name = "HEADER=VARIABLE", value_parser = pair, help_heading = CREDENTIALS)]
    header_env: Vec<(String, String)>,

    /// Send a query parameter with the value of an environment variable (repeatable)
    #[arg(long, value_name = "NAME=VARIABLE", value_parser = pair, help_heading = CREDENTIALS)]
    query_env: Vec<(String, String)>,
}

const CREDENTIALS: &str = "The API's credentials";

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, variable) = text
        .split_once('=')
        .ok_or("write a name, `=` and an environment variable, as in X-Api-Key=SHOP_KEY")?;
    Ok((name.into(), variable.into()))
}

impl Common {
    /// The file, with the flags over it.
    pub(crate) fn read(self) -> Result<Written, String> {
        let mut written = match &self.config {
            Some(path) => Written::read(path)?,
            None => Written::default(),
        };
        written.read_only |= self.read_only;
        written.search |= self.search;
        written.compact = self.compact.or(written.compact);
        written.confirm_destructive |= self.confirm_destructive;
        written.apis.change_unnamed(|api: &mut Api| {
            api.openapi = self.openapi.or(api.openapi.take());
            api.base_url = self.base_url.or(api.base_url.take());
            api.overlays.extend(self.overlay);
            api.upstream.bearer_prefix = self.bearer_prefix.or(api.upstream.bearer_prefix.take());
            api.select.override_with(self.select);
            api.upstream.bearer_env = self.bearer_env.or(api.upstream.bearer_env.take());
            api.upstream.header_env.extend(self.header_env);
            api.upstream.query_env.extend(self.query_env);
        });
        Ok(written)
    }
}

impl Serve {
    pub(crate) fn config_file(&self) -> Option<&Path> {
        self.common.config.as_deref()
    }

    pub(crate) fn purpose(&self) -> Purpose {
        match self.stdio {
            true => Purpose::Stdio,
            false => Purpose::Http,
        }
    }

    pub(crate) fn read(self) -> Result<Written, String> {
        let mut written = self.common.read()?;
        written.listen = self.listen.or(written.listen);
        written.allow_anonymous |= self.allow_anonymous;
        written.allow_origins.extend(self.allow_origin);
        written
            .apis
            .change_unnamed(|api| api.upstream.same_resource |= self.same_resource);
        written.gate.override_with(self.gate);
        Ok(written)
    }
}
