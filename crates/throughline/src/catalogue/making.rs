//! Makes the tools of each operation, under the rules.

use std::collections::HashMap;

use http::Method;

use super::{Rules, Tool, input_schema::Allowance, rule::Application};
use crate::{
    operation::{Operation, ToolOptions},
    schema::Outline,
};

pub(super) struct Maker<'a> {
    pub(super) rules: &'a Rules,
    pub(super) ruling: Application<'a>,
    pub(super) allowance: Allowance,
    /// The selected operations, by method and route.
    pub(super) selected: HashMap<(&'a Method, &'a str), Vec<&'a Operation>>,
}

impl<'a> Maker<'a> {
    pub(super) fn new(operations: &'a [Operation], rules: &'a Rules) -> Self {
        let mut selected = HashMap::<_, Vec<_>>::new();
        for operation in operations {
            let place = (&operation.method, &*operation.route.template);
            selected.entry(place).or_default().push(operation);
        }
        Self {
            rules,
            ruling: Application::new(&rules.for_some_tools),
            allowance: Allowance::among(operations),
            selected,
        }
    }

    /// The tool, the resource and the prompt that one variant publishes.
    pub(super) fn tools(
        &mut self,
        operation: &'a Operation,
        own: &'a ToolOptions,
    ) -> Result<Vec<Tool>, String> {
        let ruled = self.ruling.apply(operation, &[operation], own)?;
        own.publishing.check()?;
        check_dropped(operation, own)?;
        let mut tools = Vec::new();
        for kind in own.publishing.kinds() {
            let (options, demands) = (&*ruled.options, ruled.demands.clone());
            let mut tool = Tool::new(
                kind,
                operation,
                options,
                self.rules,
                self.allowance,
                demands,
            )?;
            self.link(&mut tool, &own.publishing, options)?;
            tools.push(tool);
        }
        Ok(tools)
    }
}

/// A misspelt `drop` would hide nothing.
fn check_dropped(operation: &Operation, own: &ToolOptions) -> Result<(), String> {
    if own.drop.is_empty() {
        return Ok(());
    }
    let output =
        (own.output.as_ref()).map(|(schema, definitions)| Outline::of(schema, definitions));
    let mut outlines = vec![output.as_ref()];
    if output.is_none() && own.shape.is_none() {
        let polled = own.publishing.task.iter().flat_map(|link| &link.target);
        let answering = polled.map(|target| &target.get).chain([operation]);
        outlines = answering
            .map(|one| one.responses.outline.as_ref())
            .collect();
    }
    (own.drop.iter()).try_for_each(|path| Outline::check_dropped(&outlines, path))
}
