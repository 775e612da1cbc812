//! Makes the tools of each operation, under the rules.

use std::{collections::HashMap, sync::Arc};

use http::Method;

use super::{CatalogueOptions, Tool, input_schema::Allowance, rule::Ruling};
use crate::{
    operation::{Criterion, Demands, Kind, Operation, Reading, ToolOptions},
    schema::Outline,
};

pub(super) struct Maker<'a> {
    pub(super) common: &'a CatalogueOptions,
    pub(super) ruling: Ruling<'a>,
    pub(super) allowance: Allowance,
    /// The selected operations, by method and route.
    pub(super) selected: HashMap<(&'a Method, &'a str), Vec<&'a Operation>>,
}

impl<'a> Maker<'a> {
    pub(super) fn new(operations: &'a [Operation], common: &'a CatalogueOptions) -> Self {
        let mut selected = HashMap::<_, Vec<_>>::new();
        for operation in operations {
            let place = (&operation.method, &*operation.route.template);
            selected.entry(place).or_default().push(operation);
        }
        Self {
            common,
            ruling: Ruling::new(&common.rules),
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
                self.common,
                self.allowance,
                demands,
            )?;
            self.link(&mut tool, &own.publishing, options)?;
            tools.push(tool);
        }
        Ok(tools)
    }

    /// The unlisted tool that says whose a credential is. Its answer is whole, and no rule applies to it.
    pub(super) fn credential_check(
        &self,
        name: &str,
        of_documents: &[Operation],
        published: &[Operation],
    ) -> Result<Tool, String> {
        let key = Criterion::Operation(name.to_owned());
        let handlers = published.iter().filter(|one| {
            !one.entry.is_in_document && key.matches(one.subject(), Reading::AsWritten)
        });
        let named = of_documents.iter().chain(handlers);
        let named: Vec<_> = named
            .filter(|one| one.delivery.destination.sees_credentials())
            .collect();
        let operation = match named[..] {
            [one] => one,
            [] => {
                return Err(format!(
                    "the API that gets the key has no operation `{name}`; name one that says who its caller is"
                ));
            }
            _ => {
                return Err(format!(
                    "several operations are named `{name}`; name one by its tool's name, or by its method and path"
                ));
            }
        };
        let own = operation.variants.first().cloned().unwrap_or_default();
        let options = ToolOptions {
            read_only: own.read_only,
            ..ToolOptions::default()
        };
        let mut tool = Tool::new(
            Kind::Tool,
            operation,
            &options,
            self.common,
            self.allowance,
            Demands::default(),
        )?;
        Arc::make_mut(&mut tool.plan).response.budget = None;
        if !tool.is_read_only() {
            return Err(format!(
                "`{name}` is not read-only; name an operation that is"
            ));
        }
        match tool
            .plan
            .request
            .fields
            .iter()
            .find(|field| field.is_required())
        {
            Some(field) => Err(format!(
                "`{name}` needs `{}`; name an operation that needs no argument",
                field.wire
            )),
            None => Ok(tool),
        }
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
