//! The one place where the settings become an `Mcp`. Every command goes through it.

use std::{num::NonZeroU64, time::Duration};

use axum::{
    BoxError,
    routing::{any, get},
};
use throughline::{__private::Problem, App, BuildError, Limits, Mcp, Router, SchemaProfile};

use crate::{
    apis::{self, Downloads, Missing, Wait},
    config::{self, Config, Profile, secret},
    gate, listen, oversight, owner,
    purpose::Purpose,
    rules, sign_in,
};

pub(crate) struct Assembly {
    pub(crate) mcp: Mcp,
    /// The APIs that are left out, because their documents could not be fetched. At least one other
    /// API is there.
    pub(crate) missing: Vec<Missing>,
    pub(crate) downloads: Downloads,
}

/// Fetches the documents, and the issuer's keys if the purpose has a gate.
pub(crate) async fn assemble(
    config: &Config,
    purpose: Purpose,
    wait: Wait<'_>,
) -> Result<Assembly, BoxError> {
    config.refuse_stray_settings()?;
    sign_in::check(config, purpose)?;
    rules::check(config, purpose)?;
    let state_key = state_key(config, purpose)?;
    let mut mcp = entrance(config, purpose)
        .await?
        .name(config.name.as_deref().unwrap_or("throughline"))
        .version(env!("CARGO_PKG_VERSION"))
        .limits(limits(&config.limits))
        .schema_profile(match config.schema_profile {
            Profile::Portable => SchemaProfile::Portable,
            Profile::Faithful => SchemaProfile::Faithful,
        });
    mcp = state_key.into_iter().fold(mcp, Mcp::state_key);
    let (documents, missing, downloads) = apis::load(config, purpose, wait).await?;
    mcp = documents.into_iter().fold(mcp, Mcp::openapi);
    mcp = rules::add(mcp, config, purpose, &missing)?;
    if config.apis.is_empty() {
        // With one API these are the server's, so a forwarded credential takes its caller to the gate.
        mcp = (config.top.upstream.forward_headers.iter()).fold(mcp, Mcp::forward_header);
    }

    if let Some(instructions) = &config.instructions {
        mcp = mcp.instructions(instructions);
    }
    if let Some(size) = config.page_size {
        mcp = mcp.page_size(size);
    }
    if config.read_only {
        mcp = mcp.filter(|tool| tool.is_read_only());
    }
    for (name, _) in config.apis.iter().filter(|(_, api)| api.read_only) {
        let name = name.clone();
        mcp = mcp.filter(move |tool| tool.is_read_only() || tool.api() != Some(&name));
    }
    if config.search {
        mcp = mcp.search_mode();
    }
    if config.compact != Some(false) {
        mcp = mcp.compact();
    }
    mcp = oversight::attach(mcp, config);
    if config.confirm_destructive {
        mcp = mcp.confirm_destructive();
    }
    mcp = config.allow_origins.iter().fold(mcp, Mcp::allow_origin);
    mcp = config.allow_hosts.iter().fold(mcp, Mcp::allow_host);
    Ok(Assembly {
        mcp,
        missing,
        downloads,
    })
}

/// Without `state_key_env` the library makes a key up, and keeps it through reloads.
fn state_key(config: &Config, purpose: Purpose) -> Result<Option<String>, String> {
    const SHORTEST: usize = 32;

    let has_clients = matches!(purpose, Purpose::Http | Purpose::Stdio);
    let Some(variable) = config.state_key_env.as_ref().filter(|_| has_clients) else {
        return Ok(None);
    };
    let key = secret(variable, purpose).map_err(|cause| format!("`state_key_env`: {cause}"))?;
    if key.len() < SHORTEST {
        return Err(format!(
            "`state_key_env`: {variable} has {} bytes; give it {SHORTEST} or more, such as the output of `openssl rand -hex 32`",
            key.len()
        ));
    }
    Ok(Some(key))
}

/// An `Mcp` with no tools yet, which lets in the callers that this purpose has.
async fn entrance(config: &Config, purpose: Purpose) -> Result<Mcp, BoxError> {
    let has_gate = config.gate.is_wanted();
    if let Some(api) = config
        .all_apis()
        .find(|api| api.upstream.exchanges_tokens())
        && (purpose == Purpose::Stdio || (purpose == Purpose::Http && !has_gate))
    {
        return Err(api.blame("`token_exchange` needs callers' tokens, checked by the gate; serve over HTTP with --issuer and --audience (`issuer` and `audience` in `[gate]`), or use `client_credentials`").into());
    }
    let forwards_tokens = config.all_apis().any(|api| api.upstream.same_resource);
    let router = match purpose {
        Purpose::Http => {
            let is_loopback = listen::is_loopback(config).await?;
            let router = Router::new().route("/health", get(async || "ok"));
            if config.sign_in.is_some() {
                return Ok(sign_in::guard(router));
            }
            if has_gate {
                return gate::guard(router, config).await;
            }
            if !is_loopback && !config.allow_anonymous {
                let address = listen::address(config);
                return Err(format!("{address} can be reached from other machines; require tokens with --issuer and --audience (`issuer` and `audience` in `[gate]`), or open every tool to all with --allow-anonymous (`allow_anonymous`)").into());
            }
            let has_other_host = |host: &&String| !owner::is_loopback_host(host);
            if let Some(host) = config
                .allow_hosts
                .iter()
                .find(has_other_host)
                .filter(|_| config.serves_only_owner())
            {
                return Err(format!("`allow_hosts` has `{host}`, so callers come from other machines, and there is no gate; require tokens with `issuer` and `audience` in `[gate]`, or open every tool to all with:\n\nallow_anonymous = true\n").into());
            }
            router
        }
        Purpose::Stdio if has_gate || forwards_tokens => {
            return Err("a client on standard input has no token to check or forward; remove the gate and --same-resource (`[gate]` and `same_resource`), and give the API a credential with --bearer-env (`bearer_env`)".into());
        }
        // With no address for the API, its operations count as those of this router. It matches every
        // path, so that the library does not warn of operations that have no route.
        Purpose::Listing => {
            let everywhere = axum::Router::new().route("/", any(()));
            everywhere.route("/{*path}", any(())).into()
        }
        Purpose::Stdio | Purpose::Call | Purpose::Preview => Router::new(),
    };
    Ok(Mcp::new(router).allow_anonymous())
}

pub(crate) fn build(mcp: Mcp) -> Result<App, BoxError> {
    mcp.build().map_err(|error| explain(&error))
}

/// The library's mistakes in the program's words, one to a line.
pub(crate) fn explain(error: &BuildError) -> BoxError {
    let lines: Vec<_> = error.__problems().iter().map(in_terms_of_flags).collect();
    lines.join("\n").into()
}

/// The library's advice names its own methods, and the user of the program has flags instead.
fn in_terms_of_flags(problem: &Problem) -> String {
    match problem {
        Problem::NoBaseUrl { document, cause } => {
            format!("{document}: {cause}; give --base-url, or `base_url` in the file")
        }
        Problem::FilterPassesNothing { tools } => {
            format!("--read-only passes none of the {tools} tools: widen it")
        }
        Problem::UnguardedWrites {
            tools,
            claim,
            values,
        } => format!(
            "a rule asks for claims, but any token could write with the server's own credentials through {tools}. Say who may write, as with:\n\n[[rules]]\nwrites = true\nclaims = {{ {claim:?} = {values} }}\n"
        ),
        Problem::Other(message) => message.clone(),
    }
}

fn limits(written: &config::Limits) -> Limits {
    fn set<T>(limits: Limits, value: Option<T>, setter: fn(Limits, T) -> Limits) -> Limits {
        value.into_iter().fold(limits, setter)
    }
    let time =
        |seconds: Option<NonZeroU64>| seconds.map(|seconds| Duration::from_secs(seconds.get()));

    let mut limits = Limits::default();
    limits = set(limits, written.request_bytes, Limits::request_bytes);
    limits = set(limits, time(written.request_seconds), Limits::request_time);
    limits = set(limits, written.listeners, Limits::listeners);
    limits = set(limits, time(written.listen_seconds), Limits::listen_time);
    limits = set(limits, written.json_depth, Limits::json_depth);
    limits = set(limits, written.batch_length, Limits::batch_length);
    limits = set(limits, written.response_bytes, Limits::response_bytes);
    limits = set(limits, written.shaping_bytes, Limits::shaping_bytes);
    limits = set(limits, written.stream_items, Limits::stream_items);
    limits = set(limits, time(written.call_seconds), Limits::call_time);
    limits = set(limits, time(written.answer_seconds), Limits::answer_time);
    limits = set(limits, time(written.task_seconds), Limits::task_time);
    limits = set(limits, time(written.unread_seconds), Limits::unread_time);
    limits = set(
        limits,
        written.compact_list_bytes,
        Limits::compact_list_bytes,
    );
    limits = set(
        limits,
        written.compact_tool_bytes,
        Limits::compact_tool_bytes,
    );
    limits = set(
        limits,
        written.compact_result_bytes,
        Limits::compact_result_bytes,
    );
    limits = set(
        limits,
        written.body_bytes_in_flight,
        Limits::body_bytes_in_flight,
    );
    set(limits, written.calls_in_flight, Limits::calls_in_flight)
}
