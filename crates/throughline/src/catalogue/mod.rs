//! Operations become tools: named, with arguments, schemas and all that a call needs to know.

mod arguments;
mod collisions;
mod draft;
mod entry;
mod field;
mod input_schema;
mod mirror;
mod names;
mod shaping;
mod table;
mod tool;

use std::{collections::HashMap, sync::Arc};

use http::HeaderName;

pub(crate) use entry::Entry;
pub(crate) use field::{BodyPlan, Field, Role};
pub(crate) use shaping::{Paths, Shaping};
pub use tool::Tool;

use crate::{schema::SchemaProfile, tool::Operation};

pub(crate) type Naming = Box<dyn Fn(&Tool) -> String + Send + Sync>;
pub(crate) type Filter = Box<dyn Fn(&Tool) -> bool + Send + Sync>;

/// What the application says about all of its tools.
#[derive(Default)]
pub(crate) struct Rules {
    pub(crate) profile: SchemaProfile,
    pub(crate) naming: Option<Naming>,
    pub(crate) filters: Vec<Filter>,
    /// The headers that come from the caller, which no argument may set.
    pub(crate) forwarded: Vec<HeaderName>,
}

/// Every published tool, in order of name. `Display` prints them as a table.
#[derive(Debug)]
pub struct Catalogue {
    tools: Vec<Tool>,
    positions: HashMap<String, usize>,
    warnings: Vec<String>,
}

impl Catalogue {
    /// `warnings` are those that belong to no tool. Mistakes are added to `problems`.
    pub(crate) fn new(
        operations: Vec<Operation>,
        rules: &Rules,
        mut warnings: Vec<String>,
        problems: &mut Vec<String>,
    ) -> Self {
        let mut tools = Vec::new();
        for operation in &operations {
            for options in &operation.variants {
                match Entry::new(operation, options, rules) {
                    Ok(entry) => tools.push(Tool(Arc::new(entry))),
                    Err(problem) if options.is_from_document => {
                        warnings.push(format!("{}: skipped: {problem}", operation.origin));
                    }
                    Err(problem) => problems.push(format!("{}: {problem}", operation.origin)),
                }
            }
        }
        if let Some(naming) = &rules.naming {
            for tool in &mut tools {
                let name = naming(tool);
                let entry = Arc::make_mut(&mut tool.0);
                entry.is_name_chosen |= name != entry.name;
                entry.name = name;
            }
        }
        let candidates = tools.len();
        tools.retain(|tool| rules.filters.iter().all(|filter| filter(tool)));
        if tools.is_empty() && candidates > 0 {
            problems.push(format!(
                "`filter` passes none of the {candidates} tools: widen it"
            ));
        }

        let mut entries: Vec<_> = tools
            .into_iter()
            .map(|tool| Arc::unwrap_or_clone(tool.0))
            .collect();
        collisions::make_unique(&mut entries, problems);
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        let positions = entries
            .iter()
            .enumerate()
            .map(|(position, entry)| (entry.name.clone(), position))
            .collect();
        Self {
            tools: entries
                .into_iter()
                .map(|entry| Tool(Arc::new(entry)))
                .collect(),
            positions,
            warnings,
        }
    }

    /// The tools, whoever the caller is.
    #[must_use]
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// The tool of that name.
    #[must_use]
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.position(name).map(|position| &self.tools[position])
    }

    /// Everything that looked odd at start-up, each with its place.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let of_tools = self.tools.iter().flat_map(|Tool(entry)| {
            entry
                .warnings
                .iter()
                .map(move |warning| format!("{}: `{}`: {warning}", entry.origin, entry.name))
        });
        self.warnings.iter().cloned().chain(of_tools)
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }
}
