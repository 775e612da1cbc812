//! What a call does. Hints, confirmations, rules, the audit trail and `read_only` all go by this.

use heck::ToSnakeCase;
use http::Method;

use super::{Operation, ToolOptions};

/// In order of the harm that it can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Effect {
    Reads,
    /// It adds something, and overwrites nothing.
    Writes,
    Destroys,
}

const DESTROYING_VERBS: [&str; 13] = [
    "cancel", "clear", "delete", "destroy", "disable", "erase", "logout", "purge", "remove",
    "reset", "revoke", "shutdown", "wipe",
];

impl Operation {
    /// The effect on which the operator's settings rely. A document's word cannot make it milder.
    pub(crate) fn effect(&self, options: &ToolOptions) -> Effect {
        let usual = self.usual_effect(options.name.as_deref());
        match (options.read_only, options.destructive) {
            (_, Some(true)) => Effect::Destroys,
            (Some(true), _) => Effect::Reads,
            (None, _) if usual == Effect::Reads => Effect::Reads,
            (_, Some(false)) => Effect::Writes,
            (_, None) => usual.max(Effect::Writes),
        }
    }

    /// The effect that clients are told of. It follows the document where a POST could be anything.
    pub(crate) fn advertised_effect(&self, options: &ToolOptions) -> Effect {
        let (effect, claims) = (self.effect(options), &options.document);
        let is_open = options.destructive.is_none() && self.method != Method::DELETE;
        if is_open
            && claims.says_read_only
            && options.read_only.is_none()
            && self.method == Method::POST
        {
            Effect::Reads
        } else if is_open && claims.says_harmless {
            effect.min(Effect::Writes)
        } else {
            effect
        }
    }

    fn usual_effect(&self, name: Option<&str>) -> Effect {
        let is_safe = self.method.is_safe() || self.method == "QUERY";
        if (!is_safe && self.method != Method::POST) || self.is_other_method_in_disguise() {
            return Effect::Destroys;
        }
        if is_safe {
            return Effect::Reads;
        }
        let names = name.into_iter().chain([&*self.default_name, self.action()]);
        let words = names.collect::<Vec<_>>().join(" ").to_snake_case();
        let has = |verbs: &[&str]| words.split('_').any(|word| verbs.contains(&word));
        match (self.responses.declares_creation || has(&["create", "add"]))
            && !has(&DESTROYING_VERBS)
        {
            true => Effect::Writes,
            false => Effect::Destroys,
        }
    }

    /// Whether it is like `GET /items/{id}/delete`, or takes `_method`, which frameworks route by.
    fn is_other_method_in_disguise(&self) -> bool {
        let is_verb =
            |word: Option<&str>| word.is_some_and(|word| DESTROYING_VERBS.contains(&word));
        let begins_with_verb = |text: &str| is_verb(text.to_snake_case().split('_').next());
        let fields = self
            .body
            .iter()
            .filter_map(|body| body.schema.get("properties"));
        self.parameters.iter().any(|one| one.name.eq_ignore_ascii_case("_method"))
            || fields.into_iter().any(|fields| fields.get("_method").is_some())
            || self.entry.id.as_deref().is_some_and(begins_with_verb)
            // The verb may follow a noun, as in `chat.delete`, `{id}:purge` and `?action=remove`.
            || self.action().split(['.', ':', '=', '?']).any(begins_with_verb)
    }

    /// The last segment of its path that is not just a value.
    fn action(&self) -> &str {
        let mut segments = self.entry.path.rsplit('/');
        let is_value = |segment: &&str| {
            segment.is_empty() || (segment.starts_with('{') && segment.ends_with('}'))
        };
        segments
            .find(|segment| !is_value(segment))
            .unwrap_or_default()
    }
}
