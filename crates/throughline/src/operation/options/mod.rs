//! `ToolOptions`. A new option is one row of the table below.

mod argument;
mod change;
mod merge;
mod paging;
mod publishing;
mod setters;
mod table;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde_json::Value;

pub use argument::ArgumentOptions;
pub(crate) use change::{Change, Imposed};
pub(crate) use merge::{FromDocument, kept_by_both};
pub use paging::Paging;
pub(crate) use publishing::{Kind, Publishing, Target};
pub(crate) use setters::ShapeFn;
use table::{Narrowing, all_of, false_wins, options, shortest, true_wins};

use super::{Fence, Location};
use crate::{json, schema::Definitions};

options! {
    // Each row gives a field, its setter, its key in `x-mcp` and in settings files, and its word in
    // `#[mcp_tool]`. Rules can give the option if `in_rules` says how their values combine. `restricts`
    // says which values are safeguards, so that a rule with one must not miss its tools.
    plain {
        /// The tool's name: a letter, then up to 63 letters, digits, `_` or `-`.
        name(name: impl Into<String>): Option<String>;
        /// The name that clients show to people.
        title(title: impl Into<String>): Option<String>;
        /// What the model reads about the tool.
        description(description: impl Into<String>): Option<String>;
        /// Hints that the tool changes nothing. By default, true for the safe methods such as GET,
        /// unless the route ends in a verb such as `delete`.
        read_only(hint: bool): Option<bool>, in_rules: false_wins, restricts: |hint| *hint == Some(false);
        /// Hints that the tool may overwrite or delete. By default, true for every tool that writes, but for
        /// a POST that declares 201 or has `create` or `add` in its name.
        destructive(hint: bool): Option<bool>, in_rules: true_wins, restricts: |hint| *hint == Some(true);
        /// Hints that repeating a call changes nothing more. By default, true for PUT, DELETE and read-only
        /// tools.
        idempotent(hint: bool): Option<bool>, in_rules: false_wins;
        /// Hints that the tool reaches beyond the application. By default, false.
        open_world(hint: bool): Option<bool>, in_rules: true_wins;
        /// Whether the user is asked before each call. By default, false, unless the tool is destructive
        /// and [`Mcp::confirm_destructive`](crate::Mcp::confirm_destructive) was called.
        confirm(asks_first: bool): Option<bool>, in_rules: |rules, own| true_wins(rules, own).max(*own), restricts: |asks| *asks == Some(true);
        /// Lists the tool beside `search_tools` when the other tools have to be searched for. See
        /// [`Mcp::compact`](crate::Mcp::compact).
        always_list(is_always_listed: bool): Option<bool>, in_rules: |rules, own| true_wins(rules, own).filter(|is| *is);
        /// Adds words by which `search_tools` finds the tool. They count as much as its name.
        keywords(words: impl Into<String>): Vec<String>, in_rules: all_of;
        /// How long a call may run, in place of [`Limits::call_time`](crate::Limits::call_time).
        timeout as "timeout_seconds" (timeout: Duration): Option<Duration>, in_rules: shortest;
        /// Whether the fields of an object body are arguments of their own, which is the default.
        /// Otherwise the body is the one argument `body`.
        flatten(flatten: bool): Option<bool>;
        /// The request body's media type, such as `application/merge-patch+json`.
        content_type(content_type: impl Into<String>): Option<String>;
        /// How the tool's list is paged, where `query_data` does not recognise that. In a rule, it holds for the tools
        /// that have its arguments.
        paging(paging: Paging): Option<Paging>, in_rules: |rules, own| own.clone().or_else(|| rules.iter().rev().find_map(|one| (*one).clone()));
        /// Drops a field of the result at any depth and in any letter case, by its name or a dotted path. A
        /// path that begins with `$.` counts only from the root.
        drop(path: impl Into<String>): Vec<String>, in_rules: all_of, restricts: |paths| !paths.is_empty();
    }

    // Each of these keys calls a setter that is written by hand, once for each of its items.
    further_keys {
        /// The arguments to keep. All others are hidden.
        include: Narrowing => Self::include;
        /// The arguments to hide, so that no caller can set them.
        #[schemars(extend("x-in-rules" = true))]
        exclude: Vec<String> => Self::exclude;
        /// Arguments that are hidden, and always have these values.
        #[schemars(extend("x-in-rules" = true))]
        constants: BTreeMap<String, Constant> => |options: Self, (name, Constant(value))| options.constant(name, value);
        /// Renames, describes, requires or relaxes each argument that it names.
        arguments: BTreeMap<String, ArgumentOptions> => |options: Self, (name, changed)| options.argument(name, changed);
        /// The fields of the result to keep, as dotted paths that pass through lists. All others are dropped.
        #[schemars(extend("x-in-rules" = true))]
        keep: Narrowing => Self::keep;
        /// Whether the operation is a tool. Default: true.
        tool: Option<bool> => Self::tool;
        /// Whether the operation, which must be a GET, is a resource too. Default: false.
        resource: Option<bool> => Self::resource;
        /// Whether the operation is a prompt too. Default: false.
        prompt: Option<bool> => Self::prompt;
        /// A resource's URI, with arguments in braces. Default: `api://` and the route.
        uri: Option<String> => Self::uri;
        /// The media type that a resource is listed with.
        mime_type: Option<String> => Self::mime_type;
        /// The GET operation, by id or path, on which the task of a 202 is polled.
        task: Option<String> => Self::task;
        /// Whether a client that cannot follow a task is refused. Default: false.
        task_required: Option<bool> => Self::task_required;
        /// Whether a DELETE of the task's route cancels it, although that is not published. Default: false.
        task_cancel: Option<bool> => Self::task_cancel;
        /// The GET operation whose HTML shows the tool's result (MCP Apps).
        view: Option<String> => Self::view;
        /// For each argument of a prompt or resource, the GET operation that completes it.
        complete: BTreeMap<String, String> => |options: Self, (name, route)| options.complete(name, route);
    }

    further_fields {
        added: Vec<(Location, String, ArgumentOptions)>,
        changes: Vec<(String, Change)>,
        /// The changes of rules, which come after its own.
        imposed: Vec<Arc<Imposed>>,
        fences: Vec<Fence>,
        /// Some paths in `keep` are a rule's, and may be meant for other tools.
        is_kept_by_rule: bool,
        keep: Vec<String>,
        shape: Option<ShapeFn>,
        output: Option<(Value, Definitions)>,
        publishing: Publishing,
        document: FromDocument,
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(try_from = "Value")]
struct Constant(Value);

impl TryFrom<Value> for Constant {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match json::may_be_rounded(&value) {
            true => Err(
                "a constant has more digits than can be read exactly; write it as a string, if the API takes one",
            ),
            false => Ok(Self(value)),
        }
    }
}
