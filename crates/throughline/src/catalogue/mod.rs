//! Operations become tools. Each has a unique name, a listing for clients, and a plan for calls.

mod address;
mod advice;
mod annex;
mod collisions;
mod compact;
mod extras;
mod files;
mod givers;
mod input_schema;
mod links;
mod listing;
mod making;
mod mirror;
mod notes;
mod offer;
mod ranking;
mod refresh;
mod resources;
mod rule;
mod search;
mod table;
mod tool;
mod traits;
mod unguarded;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use http::HeaderName;

pub(crate) use address::from_text;
pub(crate) use annex::Schemes;
pub(crate) use extras::{Completion, Task};
pub(crate) use givers::Givers;
pub(crate) use offer::Offer;
use ranking::Index;
pub(crate) use resources::VIEW_TYPE;
pub use rule::Rule;
pub(crate) use search::group_counts;
pub use tool::Tool;
use traits::Traits;

use crate::{
    limits::Budgets,
    operation::{Kind, Problem},
    schema::SchemaProfile,
    source::Findings,
};

pub(crate) type Naming = Box<dyn Fn(&Tool) -> String + Send + Sync>;
pub(crate) type Filter = Box<dyn Fn(&Tool) -> bool + Send + Sync>;

/// The options of `Mcp` that apply to all tools.
#[derive(Default)]
pub(crate) struct CatalogueOptions {
    pub(crate) profile: SchemaProfile,
    pub(crate) naming: Option<Naming>,
    pub(crate) filters: Vec<Filter>,
    pub(crate) rules: Vec<Rule>,
    /// The headers that are copied from the caller, which no argument may set.
    pub(crate) forwarded: Vec<HeaderName>,
    pub(crate) confirms_destructive: bool,
    pub(crate) is_already_confirmed: bool,
    pub(crate) is_search_mode: bool,
    /// Present under `Mcp::compact`.
    pub(crate) budgets: Option<Budgets>,
    /// The catalogue replaces one whose settings were the same, so only a document can have changed.
    pub(crate) is_refresh: bool,
    /// The names of tools that the server adds by itself.
    pub(crate) reserved_names: Vec<&'static str>,
    pub(crate) own_tools: OwnTools,
    /// Present if the server advertises OAuth.
    pub(crate) schemes: Option<Schemes>,
    /// The name of the operation that says whose a credential is.
    pub(crate) credential_check: Option<String>,
}

/// Which tools the server adds by itself.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OwnTools {
    pub(crate) stand_ins: bool,
    pub(crate) query_data: bool,
    pub(crate) call_for_each: bool,
}

impl OwnTools {
    /// Whether lists are read as tables, and files are taken `from` other tools.
    pub(crate) fn has_queries(self) -> bool {
        self.query_data || self.call_for_each
    }
}

/// Every published tool, in order of name. `Display` prints them as a table.
#[derive(Debug)]
pub struct Catalogue {
    tools: Vec<Tool>,
    positions: HashMap<String, usize>,
    resources: Vec<Tool>,
    prompts: Vec<Tool>,
    offer: Offer,
    traits: Traits,
    credential_check: Option<Tool>,
    annex_of_stand_ins: Option<Box<str>>,
    /// Present if tools can be searched for.
    index: Option<Index>,
    is_search_mode: bool,
    own_tools: OwnTools,
    budgets: Option<Budgets>,
    warnings: Vec<String>,
    history: refresh::History,
}

impl Catalogue {
    /// Mistakes are added to `problems`. At a reload, `previous` is the catalogue that it replaces.
    pub(crate) fn new(
        found: Findings,
        common: &CatalogueOptions,
        previous: Option<&Self>,
        problems: &mut Vec<Problem>,
    ) -> Self {
        let (mut tools, mut warnings) = (Vec::new(), found.warnings);
        problems.extend(found.problems);
        let mut maker = making::Maker::new(&found.operations, common);
        for operation in &found.operations {
            let origin = &operation.origin;
            for options in &operation.variants {
                match maker.tools(operation, options) {
                    Ok(made) => tools.extend(made),
                    Err(problem) if options.document.is_everything => {
                        warnings.push(format!("{origin}: skipped: {problem}"));
                    }
                    Err(problem) => problems.push(Problem::Other(format!("{origin}: {problem}"))),
                }
            }
        }
        // After another mistake operations may be missing, and a rule would be blamed for that.
        if problems.is_empty() {
            problems.extend(maker.ruling.problems(&found.unselected));
        }
        let credential_check = common.credential_check.as_ref().and_then(|name| {
            let made = maker.credential_check(name, &found.checks, &found.operations);
            made.map_err(|problem| {
                problems.push(Problem::Other(format!(
                    "the personal key's `check`: {problem}"
                )))
            })
            .ok()
        });
        if let Some(naming) = &common.naming {
            for tool in &mut tools {
                let name = naming(tool);
                Arc::make_mut(&mut tool.listing).is_name_chosen |= name != tool.name();
                Arc::make_mut(&mut tool.plan).name = name;
            }
        }
        let candidates = tools.len();
        let is_filtered_out = |tool: &mut Tool| !common.filters.iter().all(|filter| filter(tool));
        let filtered_out: Vec<_> = tools.extract_if(.., is_filtered_out).collect();
        links::withhold_deletes(&mut tools, &filtered_out);
        let doubted = filtered_out
            .iter()
            .filter(|tool| tool.listing.is_read_only && !tool.is_read_only());
        warnings.extend(doubted.map(|tool| {
            format!("{}: `{}` is left out, although the document says that it is read-only; if it is, give it `read_only = true` yourself", tool.listing.origin, tool.name())
        }));
        let mut history = refresh::History::new(&found.unselected, &filtered_out);
        if let Some(previous) = previous {
            problems.extend(refresh::moved_origin(previous, &tools).map(Problem::Other));
            if common.is_refresh {
                history.hold_back(&mut tools, previous);
            }
        }
        if tools.is_empty() && candidates > 0 {
            problems.push(Problem::FilterPassesNothing { tools: candidates });
        }

        let mut mistakes = Vec::new();
        let [mut resources, prompts, mut tools] =
            [Kind::Resource, Kind::Prompt, Kind::Tool].map(|kind| {
                let mut list: Vec<_> = tools.extract_if(.., |tool| tool.kind() == kind).collect();
                let reserved = if kind == Kind::Tool {
                    &common.reserved_names[..]
                } else {
                    &[]
                };
                mistakes.extend(collisions::make_unique(&mut list, reserved));
                list.iter_mut().for_each(Tool::name_links);
                list.sort_by(|a, b| a.name().cmp(b.name()));
                list
            });
        for tool in &mut tools {
            match resources::join_view(tool, &mut resources) {
                Ok(view) => tool.write_annex(view.as_deref(), common.schemes.as_ref()),
                Err(mistake) => mistakes.push(mistake),
            }
        }
        mistakes.extend(unused_paging(&tools));
        resources::check_addresses(&resources, &mut mistakes);
        problems.extend(mistakes.into_iter().map(Problem::Other));
        let names = tools.iter().map(|tool| tool.name().to_owned());
        Self {
            positions: names.zip(0..).collect(),
            index: common.own_tools.stand_ins.then(|| search::index(&tools)),
            is_search_mode: common.is_search_mode,
            own_tools: common.own_tools,
            budgets: common.budgets,
            offer: Offer::of(tools.iter().chain(&resources).chain(&prompts)),
            traits: Traits::of(
                tools
                    .iter()
                    .chain(&resources)
                    .chain(&prompts)
                    .chain(&credential_check),
            ),
            credential_check,
            annex_of_stand_ins: annex::for_stand_ins(common.schemes.as_ref()),
            tools,
            resources,
            prompts,
            warnings,
            history,
        }
    }

    /// All tools, including those that a caller's listing would hide.
    #[must_use]
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// The tools, the resources or the prompts, in order of name.
    pub(crate) fn of_kind(&self, kind: Kind) -> &[Tool] {
        match kind {
            Kind::Tool => &self.tools,
            Kind::Resource => &self.resources,
            Kind::Prompt => &self.prompts,
        }
    }

    /// Everything that is published: tools, resources and prompts.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Tool> + Clone {
        self.tools
            .iter()
            .chain(&self.resources)
            .chain(&self.prompts)
    }

    /// Every place that a request may be sent to.
    pub(crate) fn destinations(&self) -> impl Iterator<Item = &crate::operation::Destination> {
        let all = self.all().flat_map(|one| one.links().chain([one]));
        all.chain(&self.credential_check)
            .map(|one| &one.plan.request.delivery.destination)
    }

    pub(crate) fn offer(&self) -> Offer {
        self.offer
    }

    pub(crate) fn traits(&self) -> &Traits {
        &self.traits
    }

    /// The unlisted tool that says whose a credential is.
    pub(crate) fn credential_check(&self) -> Option<&Tool> {
        self.credential_check.as_ref()
    }

    /// A JSON object to merge into the listing of each stand-in.
    pub(crate) fn annex_of_stand_ins(&self) -> Option<&str> {
        self.annex_of_stand_ins.as_deref()
    }

    pub(crate) fn prompt(&self, name: &str) -> Option<&Tool> {
        self.prompts.iter().find(|prompt| prompt.name() == name)
    }

    /// The tool of that name.
    #[must_use]
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.position(name).map(|position| &self.tools[position])
    }

    /// The warnings from start-up, each with its place in the source code or the document.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let of_tools = self.all().flat_map(|tool| {
            let (origin, name) = (&tool.listing.origin, tool.name());
            let warnings = tool.listing.warnings.iter();
            warnings.map(move |warning| format!("{origin}: `{name}`: {warning}"))
        });
        self.warnings.iter().cloned().chain(of_tools)
    }

    pub(crate) fn add_warnings(&mut self, warnings: Vec<String>) {
        self.warnings.extend(warnings);
    }

    pub(crate) fn is_search_mode(&self) -> bool {
        self.is_search_mode
    }

    /// Whether its tools can be reached through the stand-ins.
    pub(crate) fn has_stand_ins(&self) -> bool {
        self.index.is_some()
    }

    pub(crate) fn own_tools(&self) -> OwnTools {
        self.own_tools
    }

    pub(crate) fn budgets(&self) -> Option<Budgets> {
        self.budgets
    }

    /// The bytes of all tools in `tools/list`.
    pub(crate) fn listed_bytes(&self) -> usize {
        self.tools.iter().map(Tool::listed_bytes).sum()
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }
}

/// A misspelt argument in `paging` would leave a list to be guessed at.
fn unused_paging(tools: &[Tool]) -> Option<String> {
    let used: HashSet<_> = tools
        .iter()
        .filter_map(|tool| tool.plan.request.described_paging())
        .collect();
    let tool = tools.iter().find(|tool| {
        tool.plan
            .request
            .paging
            .as_deref()
            .is_some_and(|paging| !used.contains(paging))
    })?;
    Some(format!(
        "{}: `paging` names an argument that `{}` does not have; correct it",
        tool.listing.origin,
        tool.name()
    ))
}
