//! A route that `task`, `view` or `complete` names is a tool that no client is listed. It is made at
//! start-up under the same rules as any other, so no rule has to be remembered when it is called.

use std::{collections::HashMap, sync::Arc};

use http::Method;
use serde_json::json;

use super::{
    Tool,
    extras::{Completion, Extras, Task},
    making::Maker,
};
use crate::{
    operation::{
        Kind, Location, Operation, Parameter, Publishing, Style, ToolOptions, kept_by_both,
    },
    plan::Field,
    schema::marks,
};

impl<'a> Maker<'a> {
    /// Gives the owner a tool for each route that its options name. `options` are the owner's.
    pub(super) fn link(
        &mut self,
        owner: &mut Tool,
        publishing: &'a Publishing,
        options: &ToolOptions,
    ) -> Result<(), String> {
        let Some(mut extras) = owner.listing.extras.clone() else {
            return Ok(());
        };
        if owner.kind() == Kind::Tool {
            if let Some(link) = &publishing.task {
                let target = link.target("task")?;
                let cancel = target
                    .delete
                    .as_ref()
                    .map(|delete| self.cancel(delete, options));
                extras.task = Some(Task {
                    poll: self.poll(&target.get, owner, options)?,
                    cancel: cancel.transpose()?,
                    is_cancel_named: publishing.names_cancelling == Some(true),
                });
            }
            if let Some(link) = &publishing.view {
                extras.view = Some(self.unlisted(&link.target("view")?.get, &[], Ok)?);
            }
        } else {
            // These come first, so that a handler that the author named is found before an enum.
            for (name, link) in publishing.completers.iter().rev() {
                let mut fields = owner.plan.request.fields.iter();
                let argument =
                    fields.find_map(|field| field.argument().filter(|_| field.wire == *name));
                let argument = argument.ok_or(format!(
                    "`complete` names `{name}`, which is none of its arguments"
                ))?;
                let completer = self.completer(&link.target("complete")?.get, owner)?;
                (extras.completions).insert(0, (argument.to_owned(), Completion::Asked(completer)));
            }
        }
        let links = publishing
            .task
            .iter()
            .chain(&publishing.view)
            .chain(publishing.completers.iter().map(|(_, link)| link));
        for target in links
            .filter(|link| link.is_from_document)
            .filter_map(|link| link.target.as_ref())
        {
            let is_it = |link: &&Tool| {
                link.method() == Method::GET && *link.route() == *target.get.route.template
            };
            if extras
                .links()
                .filter(is_it)
                .any(|link| !link.is_read_only())
            {
                return Err(format!(
                    "its `x-mcp` names GET {}, which does not only read; if it does, give it `read_only = true` in a rule",
                    target.get.route.template
                ));
            }
        }
        // A caller who could start a task and not poll it would lose its result.
        let listing = Arc::make_mut(&mut owner.listing);
        let reads = extras.links().filter(|link| link.method() == Method::GET);
        for demands in reads.filter_map(|link| link.listing.demands.as_ref()) {
            Arc::make_mut(listing.demands.get_or_insert_default()).add(demands);
        }
        listing.extras = Some(extras);
        Ok(())
    }

    /// A poll gives the owner's result, so it is shaped as that is, besides as its own route's is.
    fn poll(
        &mut self,
        target: &'a Operation,
        owner: &Tool,
        options: &ToolOptions,
    ) -> Result<Tool, String> {
        let mut poll = self.unlisted(target, &[], |own| {
            Ok(ToolOptions {
                keep: kept_by_both(&options.keep, &own.keep)?,
                drop: [&options.drop[..], &own.drop].concat(),
                shape: options.shape.clone(),
                timeout: options.timeout,
                ..own
            })
        })?;
        Arc::make_mut(&mut poll.plan).answer_for(&owner.plan);
        Ok(poll)
    }

    fn cancel(&mut self, target: &'a Operation, options: &ToolOptions) -> Result<Tool, String> {
        self.unlisted(target, &[], |own| {
            let drop = [&options.drop[..], &own.drop].concat();
            Ok(ToolOptions { drop, ..own })
        })
    }

    fn completer(&mut self, target: &'a Operation, owner: &Tool) -> Result<Tool, String> {
        if target.route.parameters().next().is_some() {
            return Err(format!(
                "`complete` names `{}`, which has a path parameter; a completer reads only its query",
                target.route.template
            ));
        }
        let mut completer = self.unlisted(target, &owner.plan.request.fields, Ok)?;
        // Its answer is a list of strings, which has no fields to keep.
        Arc::make_mut(&mut completer.plan).response.shaping = Default::default();
        Ok(completer)
    }

    /// `passed` are the owner's values that go into its query, declared there or not.
    fn unlisted(
        &mut self,
        target: &'a Operation,
        passed: &[Field],
        adjust: impl FnOnce(ToolOptions) -> Result<ToolOptions, String>,
    ) -> Result<Tool, String> {
        // The route may be published too, perhaps by another source. The care of those tools holds here.
        let published = self
            .selected
            .get(&(&target.method, &*target.route.template));
        let published = published.into_iter().flatten().copied();
        let mut known_as: Vec<_> = published
            .filter(|one| one.delivery.is_at(&target.delivery))
            .collect();
        // A handler has a name only as a tool, and a rule may exclude it by that.
        if known_as.is_empty() || target.entry.is_in_document {
            known_as.push(target);
        }
        let variants: Vec<_> = known_as.iter().flat_map(|one| &one.variants).collect();
        let own = adjust(ToolOptions::care_of(&variants))?;
        let operation = Operation {
            parameters: untyped_parameters(target, &known_as, passed),
            body: None,
            ..target.clone()
        };
        let ruled = self.ruling.apply(&operation, &known_as, &own)?;
        Tool::new(
            Kind::Tool,
            &operation,
            &ruled.options,
            self.common,
            self.allowance,
            ruled.demands,
        )
        .map(|mut tool| {
            Arc::make_mut(&mut tool.plan).response.budget = None;
            tool
        })
        .map_err(|problem| {
            format!(
                "{} {}, which it names: {problem}",
                target.method, target.route.template
            )
        })
    }
}

impl Tool {
    /// Gives its unlisted tools its own final name, which is what handlers and logs are told.
    pub(super) fn name_links(&mut self) {
        if self.links().next().is_none() {
            return;
        }
        let name = self.name().to_owned();
        let extras = Arc::make_mut(&mut self.listing).extras.iter_mut();
        for link in extras.flat_map(|extras| extras.links_mut()) {
            Arc::make_mut(&mut link.plan).name.clone_from(&name);
        }
    }
}

/// The values of a linked route come as text, from a `Location` or from what a user has typed. So its
/// parameters lose their types, and only those in the path stay required.
fn untyped_parameters(
    target: &Operation,
    known_as: &[&Operation],
    passed: &[Field],
) -> Vec<Parameter> {
    let in_path = target.route.parameters().map(|name| Parameter {
        allows_reserved: true,
        ..Parameter::in_path(name)
    });
    let mut parameters: Vec<_> = in_path.collect();
    let declared = known_as.iter().flat_map(|one| &one.parameters);
    let declared = declared
        .filter(|one| one.location != Location::Path)
        .map(|one| Parameter {
            schema: marks::alone(&one.schema),
            required: false,
            ..one.clone()
        });
    let passed = passed.iter().filter(|field| field.goes_to_completer());
    let passed = passed.map(|field| Parameter {
        name: field.wire.clone(),
        location: Location::Query,
        style: Style::Exploded,
        allows_reserved: false,
        schema: json!({}),
        required: false,
    });
    for new in declared.chain(passed) {
        if !(parameters.iter()).any(|one| one.location == new.location && one.name == new.name) {
            parameters.push(new);
        }
    }
    parameters
}

/// Cancelling a task sends a DELETE only if that is published or the author has named it. It cannot
/// ask the user, so it sends none that needs a confirmation.
pub(super) fn withhold_deletes(tools: &mut [Tool], filtered_out: &[Tool]) {
    let mut deletes = HashMap::<_, Vec<_>>::new();
    let published = tools
        .iter()
        .map(|tool| (tool, !tool.listing.needs_confirmation));
    for (tool, is_free) in published.chain(filtered_out.iter().map(|tool| (tool, false))) {
        if tool.method() == Method::DELETE {
            let route = tool.plan.request.route.template.clone();
            deletes
                .entry(route)
                .or_default()
                .push((tool.clone(), is_free));
        }
    }
    for tool in tools {
        let Some(Task {
            cancel: Some(cancel),
            is_cancel_named,
            ..
        }) = tool.task()
        else {
            continue;
        };
        let others = deletes.get(cancel.route()).into_iter().flatten();
        let others: Vec<_> = others
            .filter(|(other, _)| other.is_at(&cancel.plan.request.delivery))
            .collect();
        let is_allowed = (*is_cancel_named || !others.is_empty())
            && !cancel.listing.needs_confirmation
            && others.iter().all(|(_, is_free)| *is_free);
        if !is_allowed
            && let Some(Extras {
                task: Some(task), ..
            }) = Arc::make_mut(&mut tool.listing).extras.as_deref_mut()
        {
            task.cancel = None;
        }
    }
}
