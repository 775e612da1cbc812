//! What a running server keeps when its file is read again, and the settings that need a restart.

use std::net::SocketAddr;

use crate::settings::Written;

/// Fails if serving the rest of the new file could let in a caller whom neither file lets in.
/// `address` is where the server listens, unless it serves standard input.
pub(super) fn carry_over(
    old: &Written,
    new: &mut Written,
    address: Option<SocketAddr>,
) -> Result<(), String> {
    // The rest of the file may count on calls being recorded as it says.
    if new.audit != old.audit {
        return Err("`[audit]` has changed, which takes a restart".into());
    }
    if new.sign_in != old.sign_in {
        return Err("`[sign_in]` has changed, which takes a restart".into());
    }
    // A file that was saved in part has lost its last sections.
    if old.gate.is_wanted() && !new.gate.is_wanted() {
        return Err("the file has no `[gate]`, and taking that away needs a restart".into());
    }
    if new.sign_in.is_some() && new.state_key_env != old.state_key_env {
        return Err("`state_key_env` has changed, which takes a restart with `[sign_in]`".into());
    }
    let Some(address) = address else {
        return Ok(());
    };
    if new.metrics_listen != old.metrics_listen {
        tracing::warn!("`metrics_listen` has changed, which takes a restart");
        new.metrics_listen.clone_from(&old.metrics_listen);
    }
    let is_exposed = !address.ip().is_loopback();
    if new.address() != old.address() {
        let news = "`listen` has changed, which takes a restart";
        // The new file may open more because it counts on an address that fewer can reach.
        if is_exposed {
            return Err(format!(
                "{news}, and the rest of the file may not be meant for {address}"
            ));
        }
        tracing::warn!("{news}; still listening on {address}");
        new.listen.clone_from(&old.listen);
    }
    // The name in `listen` may resolve to loopback now, though it did not when it was bound.
    if is_exposed && new.serves_only_owner() {
        return Err(format!(
            "{address} can be reached from other machines, and the file has no gate"
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(old: &str, new: &str, address: &str) -> Result<(), String> {
        let [old, mut new] = [old, new].map(|text| Written::parse(text).unwrap());
        carry_over(&old, &mut new, address.parse().ok())
    }

    #[test]
    fn what_was_opened_at_the_start_cannot_change() {
        let sign_in = "sign_in = { public_url = 'https://mcp.test', client_id = 'mcp' }";
        let with_key = format!("state_key_env = 'KEY'\n{sign_in}");
        for (old, new, name) in [
            ("", "audit.file = 'audit.jsonl'", "`[audit]`"),
            (sign_in, "", "`[sign_in]`"),
            (
                "gate.issuer = 'https://id.test'",
                "allow_anonymous = true",
                "the file has no `[gate]`",
            ),
            (sign_in, &*with_key, "`state_key_env`"),
        ] {
            let error = outcome(old, new, "127.0.0.1:1").unwrap_err();
            assert!(error.starts_with(name), "{error}");
        }
    }

    #[test]
    fn a_file_that_is_meant_for_loopback_is_not_served_to_other_machines() {
        let open = "listen = 'mcp:1'\nallow_anonymous = true";
        let private = "listen = 'localhost:1'\nallow_anonymous = true";
        let error = outcome(open, private, "0.0.0.0:1").unwrap_err();
        assert!(error.contains("`listen`"), "{error}");
        let error = outcome(open, "listen = 'mcp:1'", "0.0.0.0:1").unwrap_err();
        assert!(error.contains("no gate"), "{error}");
        assert_eq!(outcome(open, private, "127.0.0.1:1"), Ok(()));
        assert_eq!(outcome(open, open, "0.0.0.0:1"), Ok(()));
    }
}
