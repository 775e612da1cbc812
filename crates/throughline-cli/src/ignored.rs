//! Warnings about settings that are valid, but have no effect beside the others.

use http::HeaderName;
use throughline::__private::is_credential;

use crate::{
    config::{Api, Config},
    fetch, rules,
};

const NO_REFRESH: &str =
    "`refresh_seconds` fetches only a document at a URL; send SIGHUP to have a file read again";

pub(crate) fn warnings(config: &Config, is_stdio: bool) -> Vec<String> {
    let mut warnings = Vec::new();
    if is_stdio {
        warnings.extend(for_http_only(config));
    } else {
        warnings.extend(rules::unadvertised_scopes(config));
    }
    if config.refresh_seconds.is_some() && !config.all_apis().any(Api::is_at_url) {
        warnings.push(NO_REFRESH.into());
    }
    for api in config.all_apis() {
        let mut own = match is_stdio {
            true => Vec::new(),
            false => never_forwarded(api),
        };
        let document = api.openapi.as_deref().unwrap_or_default();
        if api.reference_root.is_some() && fetch::is_url(document) {
            own.push("`reference_root` is ignored, because the document is not a file".into());
        }
        if api.refresh_seconds.is_some() && !api.is_at_url() {
            own.push(NO_REFRESH.into());
        }
        own.extend(unused_authority(config, api, document));
        warnings.extend(own.into_iter().map(|warning| api.blame(warning)));
    }
    warnings
}

fn for_http_only(config: &Config) -> Vec<String> {
    let limits = &config.limits;
    let forwards = (config.all_apis()).any(|api| !api.upstream.forward_headers.is_empty());
    let settings = [
        ("listen", config.listen.is_some()),
        ("metrics_listen", config.metrics_listen.is_some()),
        ("allow_anonymous", config.allow_anonymous),
        ("allow_origins", !config.allow_origins.is_empty()),
        ("allow_hosts", !config.allow_hosts.is_empty()),
        ("forward_headers", forwards),
        ("request_seconds", limits.request_seconds.is_some()),
        ("listen_seconds", limits.listen_seconds.is_some()),
        ("unread_seconds", limits.unread_seconds.is_some()),
    ];
    let given = settings.into_iter().filter(|(_, is_set)| *is_set);
    given
        .map(|(key, _)| {
            format!("`{key}` is ignored with --stdio, because it is about HTTP clients")
        })
        .collect()
}

fn never_forwarded(api: &Api) -> Vec<String> {
    let upstream = &api.upstream;
    let warning = |name: &String| {
        let is_named = |other: &String| other.eq_ignore_ascii_case(name);
        let reason = if upstream.header_env.keys().any(is_named) {
            "`header_env` replaces its value; remove one"
        } else if upstream.headers.keys().any(is_named) {
            "`headers` replaces its value; remove one"
        } else if !upstream.same_resource && is_credential(&HeaderName::try_from(name).ok()?) {
            "it is a credential; set `same_resource` if callers' credentials are issued for the API itself"
        } else {
            return None;
        };
        Some(format!(
            "`forward_headers`: `{name}` is not forwarded, because {reason}"
        ))
    };
    upstream
        .forward_headers
        .iter()
        .filter_map(warning)
        .collect()
}

/// Without `base_url` the document gives the API's address, and nothing is known about it here.
fn unused_authority(config: &Config, api: &Api, document: &str) -> Option<String> {
    api.upstream.ca_file.as_ref()?;
    let is_https = |place: &str| place.to_ascii_lowercase().starts_with("https://");
    let is_for_issuer =
        api.name.is_none() && config.gate.is_wanted() && config.gate.ca_file.is_none();
    let is_used = is_https(api.base_url.as_ref()?)
        || is_https(document)
        || (api.upstream.oauth.as_ref()).is_some_and(|oauth| is_https(&oauth.token_url))
        || is_for_issuer;
    (!is_used)
        .then(|| "`ca_file` is ignored for the API, because `base_url` is not https://".into())
}
