//! Rules: who may use many tools at once, and which options those tools share. They are applied while
//! a catalogue is built, so they are part of its snapshot.

mod options;
mod ruling;

use std::sync::Arc;

use http::Method;
use serde_json::Value;

pub(super) use ruling::Ruling;

use crate::operation::{Criterion, Demands, PathPattern, Selector, ToolOptions};

/// Says who may use some tools, and gives them options, for [`Mcp::rule`](crate::Mcp::rule).
///
/// A new rule covers every tool, resource and prompt. [`tag`](Self::tag), [`operation`](Self::operation),
/// [`path`](Self::path) and [`marked`](Self::marked) narrow it to those that match any of them.
/// [`api`](Self::api), [`method`](Self::method), [`writes`](Self::writes), [`destroys`](Self::destroys) and
/// the exclusions narrow it further.
///
/// A rule reads only the [`Principal`](crate::Principal) that the gate found. A caller with none fails
/// every rule that asks for a scope or a claim.
///
/// ```
/// use throughline::{Rule, ToolOptions};
///
/// let rule = Rule::new("administration")
///     .path("/admin")
///     .claim("realm_access.roles", ["admin", "support"])
///     .options(ToolOptions::new().confirm(true).drop("owner.email"));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Rule {
    name: String,
    selector: Selector,
    demands: Demands,
    options: ToolOptions,
    is_optional: bool,
    /// Present while a document that it may cover is missing.
    advice_while_incomplete: Option<String>,
}

impl Rule {
    /// `name` stands for the rule in the errors of [`Mcp::build`](crate::Mcp::build).
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            selector: Selector::default(),
            demands: Demands::default(),
            options: ToolOptions::new(),
            is_optional: false,
            advice_while_incomplete: None,
        }
    }

    /// Covers the operations with this tag.
    pub fn tag(self, tag: impl Into<String>) -> Self {
        self.add(Criterion::Tag(tag.into()))
    }

    /// Covers an operation: by its id in a document, by the name of its tool, or as in `GET /pets/{id}`.
    /// A `*` stands for any text.
    pub fn operation(self, operation: impl Into<String>) -> Self {
        self.add(Criterion::Operation(operation.into()))
    }

    /// Covers the operations at this path of a document or the router, and below it. A `*` stands for any
    /// text in one segment. It also holds for a call whose path values lead there.
    pub fn path(self, path: impl Into<String>) -> Self {
        self.add(Criterion::Path(PathPattern::new(path)))
    }

    /// Covers the operations that a document marks with `x-mcp`.
    pub fn marked(self) -> Self {
        self.add(Criterion::Marked)
    }

    fn add(mut self, criterion: Criterion) -> Self {
        self.selector.added.push(criterion);
        self
    }

    /// Covers only the documents that are named here, by their `OpenApiTools::name`.
    pub fn api(mut self, name: impl Into<String>) -> Self {
        self.selector.apis.push(Criterion::Api(name.into()));
        self
    }

    /// Covers only the methods that are named here.
    pub fn method(mut self, method: Method) -> Self {
        self.selector.methods.push(Criterion::Method(method));
        self
    }

    /// Covers only the tools that are not read-only, or only those that are, once their options are merged.
    pub fn writes(mut self, writes: bool) -> Self {
        self.selector.effects.push(Criterion::Writes(writes));
        self
    }

    /// Covers only the destructive tools, or only the others, once their options are merged.
    pub fn destroys(mut self, destroys: bool) -> Self {
        self.selector.effects.push(Criterion::Destroys(destroys));
        self
    }

    /// Does not cover the operations with this tag.
    pub fn exclude_tag(self, tag: impl Into<String>) -> Self {
        self.remove(Criterion::Tag(tag.into()))
    }

    /// Does not cover this operation.
    pub fn exclude_operation(self, operation: impl Into<String>) -> Self {
        self.remove(Criterion::Operation(operation.into()))
    }

    /// Does not cover the operations at this path and below it.
    pub fn exclude_path(self, path: impl Into<String>) -> Self {
        self.remove(Criterion::Path(PathPattern::new(path)))
    }

    fn remove(mut self, criterion: Criterion) -> Self {
        self.selector.removed.push(criterion);
        self
    }

    /// Requires a scope. A caller who lacks it is not shown the tools, and a call gets 403 with an
    /// `insufficient_scope` challenge.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.demands.scopes.push(scope.into());
        self
    }

    /// Requires a claim that equals one of these values, or is a list that holds one. A dotted name
    /// goes into objects. To any other caller, the tools do not exist.
    pub fn claim(
        mut self,
        name: impl Into<String>,
        any_of: impl IntoIterator<Item = impl Into<Value>>,
    ) -> Self {
        let values = any_of.into_iter().map(Into::into).collect();
        self.demands.claims.push((name.into(), values));
        self
    }

    /// Gives the tools these options, which their own cannot undo. An option that describes one tool,
    /// such as `name`, is an error.
    pub fn options(mut self, options: ToolOptions) -> Self {
        self.options = options;
        self
    }

    /// Lets the rule match nothing, as when its document is absent for now. Otherwise that is an
    /// error, since a typing mistake would leave tools open. So narrow it to that document with
    /// [`api`](Self::api).
    pub fn optional(mut self) -> Self {
        self.is_optional = true;
        self
    }

    /// Says that a document which the rule may cover is missing for now, while others are served. The
    /// rule as a whole may then match nothing. If it restricts its tools, a part of it that matches
    /// nothing is still an error, which ends with `advice`.
    pub fn while_incomplete(mut self, advice: impl Into<String>) -> Self {
        self.advice_while_incomplete = Some(advice.into());
        self
    }

    /// What is wrong with the rule, whatever the tools are.
    pub(crate) fn problem(&self, has_gate: bool) -> Option<String> {
        let Demands { scopes, claims } = &self.demands;
        let problem = if !has_gate && !self.demands.is_empty() {
            "it asks for a scope or a claim, and there is no gate to tell who a caller is; add `mcp_gate`".into()
        } else if let Err(problem) = throughline_base::token::check_scopes(scopes) {
            problem
        } else if let Some((name, _)) = claims.iter().find(|(_, values)| values.is_empty()) {
            format!("the claim `{name}` has no value, so nobody would pass; give it one")
        } else if !self.selector.effects.is_empty()
            && self
                .options
                .read_only
                .or(self.options.destructive)
                .is_some()
        {
            "`writes` and `destroys` go by `read_only` and `destructive`, so one rule cannot have both; split it".into()
        } else {
            options::check(&self.options).err()?
        };
        Some(self.blame(&problem))
    }

    pub(super) fn first_claim(&self) -> Option<&(String, Arc<[Value]>)> {
        self.demands.claims.first()
    }

    /// Whether a tool that it fails to cover would do or show more than it should.
    fn restricts(&self) -> bool {
        !self.demands.is_empty() || options::restricts(&self.options)
    }

    fn blame(&self, problem: &str) -> String {
        format!("rule {}: {problem}", self.name)
    }
}
