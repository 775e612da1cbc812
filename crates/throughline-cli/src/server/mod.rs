//! The third step of every command: the settings, and what was loaded for them, become an `Mcp`.

mod api;
mod errors;
mod rules;
mod select;
mod sign_in;

use axum::{
    BoxError, Extension,
    routing::{any, get},
};
use throughline::{App, Mcp, Principal, Router, SchemaProfile, Visibility, jwt::Verified};

pub(crate) use self::{
    errors::explain,
    sign_in::{build_with_bridge, check_with_bridge},
};
use crate::{
    loading::Loaded,
    settings::{Anonymous, Profile, Purpose, Settings},
};

pub(crate) async fn assemble(settings: &Settings, loaded: &Loaded) -> Result<Mcp, BoxError> {
    Ok(only_reads(assemble_all(settings, loaded).await?, settings))
}

/// Leaves out the tools that `read_only` forbids.
pub(crate) fn only_reads(mcp: Mcp, settings: &Settings) -> Mcp {
    let limited = settings
        .apis
        .iter()
        .filter(|api| api.read_only || settings.read_only);
    limited.map(|api| api.name.clone()).fold(mcp, |mcp, name| {
        mcp.filter(move |tool| tool.is_read_only() || tool.api() != name.as_deref())
    })
}

/// With every selected tool, whatever `read_only` says.
pub(crate) async fn assemble_all(settings: &Settings, loaded: &Loaded) -> Result<Mcp, BoxError> {
    let mut mcp = entrance(settings, loaded)
        .name(settings.name.as_deref().unwrap_or("throughline"))
        .version(env!("CARGO_PKG_VERSION"))
        .limits(settings.limits.of_library.clone())
        .schema_profile(match settings.schema_profile {
            Profile::Portable => SchemaProfile::Portable,
            Profile::Faithful => SchemaProfile::Faithful,
        });
    for api in settings.apis.iter() {
        let Some(loaded) = loaded.apis.get(&api.name) else {
            continue;
        };
        let tools = api::tools(api, loaded, settings.purpose).await;
        mcp = tools
            .map_err(|mistake| api.blame(mistake))?
            .into_iter()
            .fold(mcp, Mcp::openapi);
    }
    mcp = rules::add(mcp, settings, loaded)?;
    mcp = loaded.state_key.iter().fold(mcp, Mcp::state_key);
    mcp = settings.instructions.iter().fold(mcp, Mcp::instructions);
    mcp = settings.page_size.into_iter().fold(mcp, Mcp::page_size);
    mcp = settings
        .list_changed
        .into_iter()
        .fold(mcp, Mcp::list_changed);
    mcp = (settings.limits.calls_per_minute.iter())
        .fold(mcp, |mcp, calls| mcp.calls_per_minute(calls.get()));
    mcp = settings.allow_origins.iter().fold(mcp, Mcp::allow_origin);
    mcp = settings.allow_hosts.iter().fold(mcp, Mcp::allow_host);
    if settings.search {
        mcp = mcp.search_mode();
    }
    if settings.compact != Some(false) {
        mcp = mcp.compact();
    }
    if settings.query_data != Some(false) {
        mcp = mcp.query_data();
    }
    if settings.call_for_each != Some(false) {
        mcp = mcp.call_for_each();
    }
    if settings.confirm_destructive {
        mcp = mcp.confirm_destructive();
    }
    Ok(mcp)
}

/// An `Mcp` with no tools yet, which lets in the callers that the command has.
fn entrance(settings: &Settings, loaded: &Loaded) -> Mcp {
    let router = match settings.purpose {
        Purpose::Http => Router::new().route("/health", get(async || "ok")),
        // With no address for the API, its operations count as those of this router. It matches every
        // path, so that the library does not warn of operations that have no route.
        Purpose::Listing => {
            let everywhere = axum::Router::new().route("/", any(()));
            everywhere.route("/{*path}", any(())).into()
        }
        Purpose::Stdio | Purpose::Call | Purpose::Preview => Router::new(),
    };
    if let Some(viewer) = &settings.viewer {
        return Mcp::new(
            router
                .mcp_gate::<Extension<Principal>>()
                .layer(Extension(viewer.clone())),
        );
    }
    if settings.purpose == Purpose::Http && settings.sign_in.is_some() {
        // Signing in proves only who a caller is, so rules must guard the server's credentials.
        return Mcp::new(router.mcp_gate::<Extension<Principal>>()).require_claims();
    }
    let Some(verifier) = &loaded.verifier else {
        return Mcp::new(router).allow_anonymous();
    };
    let gated = Router::new()
        .mcp_gate::<Verified>()
        .with_state(verifier.clone());
    let mcp = Mcp::new(router.merge(gated)).oauth(verifier.oauth());
    let anonymous = match settings.gate.anonymous {
        Anonymous::None => return mcp,
        Anonymous::Discovery => throughline::Anonymous::Discovery,
        Anonymous::Tools => throughline::Anonymous::Tools,
    };
    mcp.anonymous(anonymous)
        .visibility(Visibility::Authenticated)
}

pub(crate) fn build(mcp: Mcp) -> Result<App, BoxError> {
    mcp.build().map_err(|error| explain(&error))
}
