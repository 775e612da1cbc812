//! What a call does. Hints, confirmations, rules, the audit trail and `read_only` all go by this.

use http::Method;

use super::{Entry, Operation, ToolOptions, names::words};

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

/// A POST that is named by one of these changes what exists, even if it declares 201.
const CHANGING_VERBS: [&str; 25] = [
    "archive",
    "ban",
    "close",
    "deactivate",
    "drop",
    "kill",
    "merge",
    "move",
    "overwrite",
    "refund",
    "rename",
    "replace",
    "restart",
    "restore",
    "revert",
    "rollback",
    "rotate",
    "set",
    "stop",
    "suspend",
    "terminate",
    "uninstall",
    "unpublish",
    "update",
    "upsert",
];

/// A POST whose id begins with one of these, or whose path ends in one, most likely changes nothing.
const QUERY_VERBS: [&str; 9] = [
    "count", "filter", "find", "history", "list", "lookup", "paginate", "query", "search",
];
/// These say so only in an id. In a path, `read` mostly means to mark as read.
const FETCHING_VERBS: [&str; 5] = ["describe", "fetch", "get", "read", "retrieve"];

/// After a verb, as in `purge-status`, these make a name that of a report on the action.
const REPORTS: [&str; 8] = [
    "history", "info", "logs", "options", "policy", "preview", "reasons", "status",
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
        let first_verbs: Vec<_> = self
            .names(name)
            .filter_map(|words| first_verb(&words))
            .collect();
        let creates = self.responses.declares_creation || first_verbs.contains(&Effect::Writes);
        match creates && !first_verbs.contains(&Effect::Destroys) && !self.removes(name) {
            true => Effect::Writes,
            false => Effect::Destroys,
        }
    }

    /// Whether it is a DELETE, or is named like one. Its body then says what to remove.
    pub(crate) fn removes(&self, name: Option<&str>) -> bool {
        let mut words = self.names(name).flatten();
        self.method == Method::DELETE
            || (self.method == Method::POST && words.any(|word| DESTROYING_VERBS.contains(&&*word)))
    }

    /// The words of each thing that it is called. `name` is that of its tool.
    fn names<'a>(&'a self, name: Option<&'a str>) -> impl Iterator<Item = Vec<String>> {
        name.into_iter()
            .chain([&*self.default_name, self.entry.action()])
            .map(words)
    }

    /// Whether it is like `GET /items/{id}/delete`, or takes `_method`, which frameworks route by.
    fn is_other_method_in_disguise(&self) -> bool {
        let is_verb = |word: &String| DESTROYING_VERBS.contains(&&**word);
        let is_command = |text: &str| {
            let words = words(text);
            words.first().is_some_and(is_verb)
                && !words.last().is_some_and(|word| REPORTS.contains(&&**word))
        };
        // Generators put the verb last, as in `ItemsController_remove`.
        let ends_with_command = |id: &str| {
            let words = words(id);
            words.last().is_some_and(is_verb)
                && !words
                    .iter()
                    .any(|word| matches!(&**word, "get" | "list" | "read"))
        };
        let fields = self
            .body
            .iter()
            .filter_map(|body| body.schema.get("properties"));
        self.parameters.iter().any(|one| one.name.eq_ignore_ascii_case("_method"))
            || fields.into_iter().any(|fields| fields.get("_method").is_some())
            || self.entry.id.as_deref().is_some_and(|id| is_command(id) || ends_with_command(id))
            // The verb may follow a noun, as in `chat.delete`, `{id}:purge` and `?action=remove`.
            || self.entry.action().split(['.', ':', '=', '?']).any(is_command)
    }
}

impl Entry {
    /// Whether it is named like a search or a listing, and by no verb that changes anything.
    pub(crate) fn is_named_like_a_read(&self) -> bool {
        let (id, action) = (
            self.id.as_deref().map(words).unwrap_or_default(),
            words(self.action()),
        );
        let is_query = |word: &String| QUERY_VERBS.contains(&&**word);
        // Such a query can hold any command, and such a request gives a credential, a lock or a job to do.
        let is_risky = |word: &String| {
            DESTROYING_VERBS.contains(&&**word)
                || matches!(
                    &**word,
                    "graphql"
                        | "sql"
                        | "execute"
                        | "token"
                        | "login"
                        | "lock"
                        | "or"
                        | "and"
                        | "save"
                        | "scheduled"
                        | "queue"
                        | "poll"
                )
        };
        // A noun such as `set` may follow a verb that reads.
        let reads_first = id
            .first()
            .is_some_and(|word| is_query(word) || FETCHING_VERBS.contains(&&**word));
        let is_plain_query = action
            .last()
            .is_some_and(|word| is_query(word) || matches!(&**word, "fetch" | "get"))
            && id.first().is_none_or(|first| {
                action.contains(first)
                    || first == "post"
                    || id.last() == action.last()
                    || id.iter().any(is_query)
            })
            && first_verb(&id).is_none();
        (reads_first || is_plain_query)
            && first_verb(&action).is_none()
            && !id.iter().chain(&action).any(is_risky)
    }

    /// The last segment of its path that is not just a value.
    pub(crate) fn action(&self) -> &str {
        let mut segments = self.path.rsplit('/');
        let is_value = |segment: &&str| {
            segment.is_empty() || (segment.starts_with('{') && segment.ends_with('}'))
        };
        segments
            .find(|segment| !is_value(segment))
            .unwrap_or_default()
    }
}

/// What the first verb that we know says. A later one may be a noun, as in `createReplicaSet`.
fn first_verb(words: &[String]) -> Option<Effect> {
    words.iter().enumerate().find_map(|(position, word)| {
        match (&**word, words.get(position + 1).map(String::as_str)) {
            ("add", Some("on" | "ons")) => None,
            ("create" | "add", Some("or")) => Some(Effect::Destroys),
            ("create" | "add", _) => Some(Effect::Writes),
            (word, _) => CHANGING_VERBS.contains(&word).then_some(Effect::Destroys),
        }
    })
}
