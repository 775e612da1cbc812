//! The settings that contradict each other, or the command.

use super::{
    api::Api, gate::Anonymous, listen::is_loopback_host, purpose::Purpose, written::Written,
};

pub(super) async fn run(written: &Written, purpose: Purpose) -> Result<(), String> {
    sign_in(written, purpose).map_err(|problem| format!("`[sign_in]`: {problem}"))?;
    rules(written, purpose)?;
    let has_gate = written.gate.is_wanted();
    if let Some(api) = written
        .apis
        .iter()
        .find(|api| api.upstream.exchanges_tokens())
        && (purpose == Purpose::Stdio || (purpose == Purpose::Http && !has_gate))
    {
        return Err(api.blame("`token_exchange` needs callers' tokens, checked by the gate; serve over HTTP with --issuer and --audience (`issuer` and `audience` in `[gate]`), or use `client_credentials`"));
    }
    if let Some(api) = written
        .apis
        .iter()
        .find(|api| api.upstream.subject_header.is_some())
        && matches!(purpose, Purpose::Http | Purpose::Stdio)
        && !written.knows_callers()
    {
        return Err(api.blame("`subject_header` needs to know who calls; serve over HTTP with `[gate]` or `[sign_in]`, or remove it"));
    }
    if purpose == Purpose::Stdio
        && written
            .audit
            .as_ref()
            .is_some_and(|audit| audit.is_on_standard_output())
    {
        return Err(
            "`[audit]`: with --stdio, standard output belongs to the client; give `file` a path"
                .into(),
        );
    }
    match purpose {
        Purpose::Http => {
            let is_loopback = written.listens_on_loopback().await?;
            if has_gate {
                return gate(written);
            }
            only_owner(written, is_loopback)
        }
        Purpose::Stdio if has_gate || written.apis.iter().any(|api| api.upstream.same_resource) => {
            Err("a client on standard input has no token to check or forward; remove the gate and --same-resource (`[gate]` and `same_resource`), and give the API a credential with --bearer-env (`bearer_env`)".into())
        }
        _ => Ok(()),
    }
}

fn gate(written: &Written) -> Result<(), String> {
    let gate = &written.gate;
    if gate.issuer.is_none() || (gate.audience.is_none() && gate.client_ids.is_empty()) {
        return Err("the gate needs both --issuer and --audience (`issuer` and `audience` in `[gate]`); for tokens with no `aud`, give --client-id in place of --audience (`client_ids` in `[gate]`)".into());
    }
    if written.allow_anonymous {
        return Err(
            "--allow-anonymous (`allow_anonymous`) contradicts the gate; remove one".into(),
        );
    }
    match written.apis.iter().find(|api| api.upstream.has_credentials()) {
        Some(api) if gate.anonymous == Anonymous::Tools => Err(api.blame("with `anonymous = \"tools\"` in `[gate]`, callers with no token would use the server's credentials for the API; remove one")),
        _ => Ok(()),
    }
}

/// A server that cannot tell its callers apart must be out of other people's reach.
fn only_owner(written: &Written, is_loopback: bool) -> Result<(), String> {
    if !written.serves_only_owner() {
        return Ok(());
    }
    if !is_loopback {
        let address = written.address();
        return Err(format!(
            "{address} can be reached from other machines; require tokens with --issuer and --audience (`issuer` and `audience` in `[gate]`), or open every tool to all with --allow-anonymous (`allow_anonymous`)"
        ));
    }
    match written
        .allow_hosts
        .iter()
        .find(|host| !is_loopback_host(host))
    {
        Some(host) => Err(format!(
            "`allow_hosts` has `{host}`, so callers come from other machines, and there is no gate; require tokens with `issuer` and `audience` in `[gate]`, or open every tool to all with:\n\nallow_anonymous = true\n"
        )),
        None => Ok(()),
    }
}

/// Errors name a rule by its number in the file, from 1.
fn rules(written: &Written, purpose: Purpose) -> Result<(), String> {
    for (rule, number) in written.rules.iter().zip(1..) {
        let problem: &str = if let Some(name) =
            rule.apis.iter().find(|name| !written.apis.has(name))
        {
            &format!("there is no `[apis.{name}]`; correct `apis`")
        } else if !rule.needs_gate() && rule.options.is_none() {
            "it has no effect; give it `scopes`, `claims` or an option such as `confirm`"
        } else if rule.needs_gate() && purpose == Purpose::Stdio {
            "`scopes` and `claims` need a gate, and a client on standard input has no token; serve over HTTP, or remove them"
        } else if rule.needs_gate() && purpose == Purpose::Http && !written.knows_callers() {
            "`scopes` and `claims` need a gate; add `[gate]` with `issuer` and `audience`, or `[sign_in]`"
        } else {
            continue;
        };
        return Err(format!("rule {number}: {problem}"));
    }
    Ok(())
}

fn sign_in(written: &Written, purpose: Purpose) -> Result<(), String> {
    let Some(sign_in) = &written.sign_in else {
        return Ok(());
    };
    let problem = if purpose == Purpose::Stdio {
        "a client on standard input has no browser to sign in with; serve over HTTP, or remove the section"
    } else if written.gate.is_wanted() {
        "it takes the place of the gate; remove one"
    } else if written.allow_anonymous {
        "--allow-anonymous (`allow_anonymous`) contradicts it; remove one"
    } else if written
        .apis
        .iter()
        .any(|api| api.upstream.exchanges_tokens())
    {
        "`token_exchange` needs the tokens of `[gate]`; use `send_token` or `client_credentials`"
    } else if let Some(key) = sign_in
        .first_key_of_provider()
        .filter(|_| sign_in.personal_key.is_some())
    {
        &format!(
            "`{key}` is for a provider, and `[sign_in.personal_key]` takes the place of one; remove one"
        )
    } else if sign_in.redis_url_env.is_some() && sign_in.folder.is_some() {
        "give `folder` or `redis_url_env`, and not both"
    } else if sign_in.redis_url_env.is_some() && written.state_key_env.is_none() {
        "replicas that share Redis must share a key too; give `state_key_env` at the top of the file"
    } else if let Some(api) = unguarded_api(written).filter(|_| purpose == Purpose::Http) {
        &api.blame("anyone with an account could call the API with the server's own credentials; say who may, with `claims` in a `[[rules]]`")
    } else {
        return Ok(());
    };
    Err(problem.into())
}

/// The build checks each tool, but it sees none of an API whose document is late.
fn unguarded_api(written: &Written) -> Option<&Api> {
    written.apis.iter().find(|api| {
        let mut rules = written.rules.iter();
        api.upstream.has_credentials()
            && !rules.any(|rule| !rule.claims.is_empty() && rule.may_cover(&api.name))
    })
}
