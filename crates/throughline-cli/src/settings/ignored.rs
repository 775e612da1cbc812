//! Warnings about settings that are valid, but have no effect beside the others.

use http::HeaderName;
use throughline_base::{header::is_credential, url::is_web};

use super::{api::Api, purpose::Purpose, written::Written};

const NO_REFRESH: &str =
    "`refresh_seconds` fetches only a document at a URL; send SIGHUP to have a file read again";

impl Written {
    pub(crate) fn warnings(&self, purpose: Purpose) -> Vec<String> {
        let is_stdio = purpose == Purpose::Stdio;
        let mut warnings = Vec::new();
        if is_stdio {
            warnings.extend(for_http_only(self));
        } else {
            warnings.extend(unadvertised_scopes(self));
        }
        if self.refresh_seconds.is_some() && !self.apis.iter().any(Api::is_at_url) {
            warnings.push(NO_REFRESH.into());
        }
        for api in self.apis.iter() {
            let mut own = match is_stdio {
                true => Vec::new(),
                false => never_forwarded(api),
            };
            let document = api.openapi.as_deref().unwrap_or_default();
            if api.reference_root.is_some() && is_web(document) {
                own.push("`reference_root` is ignored, because the document is not a file".into());
            }
            if api.refresh_seconds.is_some() && !api.is_at_url() {
                own.push(NO_REFRESH.into());
            }
            own.extend(unused_authority(self, api, document));
            warnings.extend(own.into_iter().map(|warning| api.blame(warning)));
        }
        warnings
    }
}

/// A warning for each scope that a rule needs and no client is told to ask for. It may be misspelt.
fn unadvertised_scopes(written: &Written) -> Vec<String> {
    let gate = &written.gate;
    let mut warnings = Vec::new();
    if !gate.is_wanted() {
        return warnings;
    }
    for (rule, number) in written.rules.iter().zip(1..) {
        for scope in &rule.scopes {
            let scope = gate.as_asked_for(scope);
            if !gate.scopes.contains(&scope) && !gate.optional_scopes.contains(&scope) {
                warnings.push(format!(
                    "rule {number}: the gate does not advertise the scope `{scope}`, so clients will not ask for it or be listed the rule's tools; correct it, or add it to `optional_scopes` in `[gate]`"
                ));
            }
        }
    }
    warnings
}

fn for_http_only(written: &Written) -> Vec<String> {
    let has_limit = |name: &str| written.limits.keys.iter().any(|key| key == name);
    let forwards = (written.apis.iter()).any(|api| !api.upstream.forward_headers.is_empty());
    let settings = [
        ("listen", written.listen.is_some()),
        ("metrics_listen", written.metrics_listen.is_some()),
        ("allow_anonymous", written.allow_anonymous),
        ("allow_origins", !written.allow_origins.is_empty()),
        ("allow_hosts", !written.allow_hosts.is_empty()),
        ("forward_headers", forwards),
        ("request_seconds", has_limit("request_seconds")),
        ("listen_seconds", has_limit("listen_seconds")),
        ("unread_seconds", has_limit("unread_seconds")),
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
fn unused_authority(written: &Written, api: &Api, document: &str) -> Option<String> {
    api.upstream.ca_file.as_ref()?;
    let is_https = |place: &str| place.to_ascii_lowercase().starts_with("https://");
    let is_for_issuer = api.name.is_none() && written.gate.ca_file == api.upstream.ca_file;
    let is_used = is_https(api.base_url.as_ref()?)
        || is_https(document)
        || (api.upstream.oauth.as_ref()).is_some_and(|oauth| is_https(&oauth.token_url))
        || is_for_issuer;
    (!is_used)
        .then(|| "`ca_file` is ignored for the API, because `base_url` is not https://".into())
}
