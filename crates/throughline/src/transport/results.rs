//! The `result` objects, which both protocol layers send.

use std::io::Write;

use serde_json::json;

use crate::{json, service::ToolService};

pub(crate) const MODERN: &str = "2026-07-28";
/// The revisions that begin with `initialize`, newest first.
pub(super) const LEGACY: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

pub(super) fn supported_versions() -> Vec<&'static str> {
    [MODERN].into_iter().chain(LEGACY).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Era {
    Legacy,
    Modern,
}

/// The parts of results that never change, written once.
pub(super) struct Results {
    /// The members that every modern result has, each followed by a comma.
    modern: String,
    /// Those that a cacheable one adds.
    cacheable: String,
    server_info: String,
    instructions: String,
}

impl Results {
    pub(super) fn new(service: &ToolService) -> Self {
        let identity = &service.identity;
        let server_info = json!({ "name": identity.name, "version": identity.version }).to_string();
        let ttl = identity.cache_ttl.as_millis().min((1 << 53) - 1);
        let scope = if service.is_private() {
            "private"
        } else {
            "public"
        };
        Self {
            modern: format!(
                r#""resultType":"complete","_meta":{{"io.modelcontextprotocol/serverInfo":{server_info}}},"#
            ),
            cacheable: format!(r#""ttlMs":{ttl},"cacheScope":"{scope}","#),
            server_info,
            instructions: identity
                .instructions
                .as_deref()
                .map(|text| format!(r#","instructions":{}"#, json::quote(text)))
                .unwrap_or_default(),
        }
    }

    /// `members` writes at least one member.
    pub(super) fn write(&self, out: &mut Vec<u8>, era: Era, members: impl FnOnce(&mut Vec<u8>)) {
        out.push(b'{');
        if era == Era::Modern {
            out.extend_from_slice(self.modern.as_bytes());
        }
        members(out);
        out.push(b'}');
    }

    pub(super) fn write_cacheable(
        &self,
        out: &mut Vec<u8>,
        era: Era,
        members: impl FnOnce(&mut Vec<u8>),
    ) {
        self.write(out, era, |out| {
            if era == Era::Modern {
                out.extend_from_slice(self.cacheable.as_bytes());
            }
            members(out);
        });
    }

    pub(super) fn write_discovery(&self, out: &mut Vec<u8>) {
        self.write_cacheable(out, Era::Modern, |out| {
            let versions = json!(supported_versions());
            let _ = write!(
                out,
                r#""supportedVersions":{versions},"capabilities":{{"tools":{{}}}}{}"#,
                self.instructions
            );
        });
    }

    pub(super) fn write_handshake(&self, out: &mut Vec<u8>, requested: &str) {
        let version = if LEGACY.contains(&requested) {
            requested
        } else {
            LEGACY[0]
        };
        let Self {
            server_info,
            instructions,
            ..
        } = self;
        let _ = write!(
            out,
            r#"{{"protocolVersion":"{version}","capabilities":{{"tools":{{}}}},"serverInfo":{server_info}{instructions}}}"#
        );
    }
}
