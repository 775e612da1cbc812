//! Applies the rules to the operations of one catalogue.

use std::{borrow::Cow, sync::Arc};

use super::{Rule, options};
use crate::{
    operation::{
        Criterion, Demands, Encoding, Fence, Imposed, Operation, Problem, Reading, Subject,
        ToolOptions, Unselected,
    },
    schema::Outline,
};

/// A rule takes in every spelling of what it names.
const READING: Reading = Reading::AnySpelling;

/// A rule, with its changes to arguments.
type Applied<'a> = (&'a Rule, Vec<Arc<Imposed>>);

pub(in crate::catalogue) struct Ruling<'a> {
    rules: Vec<Applied<'a>>,
    /// All that the rules have been asked about, each with the fields of its result.
    judged: Vec<(Subject<'a>, Option<&'a Outline>)>,
}

pub(in crate::catalogue) struct Ruled<'o> {
    pub(in crate::catalogue) options: Cow<'o, ToolOptions>,
    pub(in crate::catalogue) demands: Demands,
}

impl<'a> Ruling<'a> {
    pub(in crate::catalogue) fn new(rules: &'a [Rule]) -> Self {
        let rules = rules.iter().map(|rule| {
            let changes = rule.options.changes.iter().cloned();
            let imposed = changes.map(|(argument, change)| Imposed::new(argument, change).into());
            (rule, imposed.collect())
        });
        Self {
            rules: rules.collect(),
            judged: Vec::new(),
        }
    }

    /// Applies to one tool every rule that covers any of the operations that it is `known_as`.
    pub(in crate::catalogue) fn apply<'o>(
        &mut self,
        operation: &Operation,
        known_as: &[&'a Operation],
        own: &'o ToolOptions,
    ) -> Result<Ruled<'o>, String> {
        let mut demands = Demands::default();
        if self.rules.is_empty() {
            let options = Cow::Borrowed(own);
            return Ok(Ruled { options, demands });
        }
        // The rules that choose by effect come second, since the others may change the effect.
        let mut subjects: Vec<_> = known_as.iter().map(|one| one.subject()).collect();
        let effect = operation.effect(&self.merged(&subjects, own)?);
        subjects
            .iter_mut()
            .for_each(|subject| subject.effect = Some(effect));
        let outlines = known_as.iter().map(|one| {
            one.responses
                .outline
                .as_ref()
                .filter(|_| own.shape.is_none())
        });
        self.judged.extend(subjects.iter().copied().zip(outlines));

        let mut merged = self.merged(&subjects, own)?;
        let mut is_any_field_imposed = false;
        for (rule, imposed) in &self.rules {
            let selector = &rule.selector;
            if covers(rule, &subjects) {
                demands.add(&rule.demands);
                merged.imposed.extend(imposed.iter().cloned());
                is_any_field_imposed |= !imposed.is_empty();
            } else if rule.restricts()
                && subjects
                    .iter()
                    .any(|one| selector.leaves_room_for(*one, READING))
            {
                // This tool lacks the rule's options, so only a rule that has none can let a caller through.
                let demands =
                    (!options::restricts(&rule.options)).then(|| rule.demands.clone().into());
                let (route, path) = (&operation.route, &operation.entry.path);
                merged.fences.extend(Fence::around(
                    &selector.added,
                    route,
                    path,
                    demands.as_ref(),
                ));
            }
        }
        // A body that is sent as it is could hold the very field that a rule hides.
        let is_opaque = (operation.body.as_ref())
            .is_some_and(|body| matches!(body.encoding, Encoding::Text | Encoding::Binary));
        if is_opaque && own.document.chose_content_type && is_any_field_imposed {
            return Err("its `content_type` chooses a body in which a rule cannot hide or set a field; remove the option".into());
        }
        let options = Cow::Owned(merged);
        Ok(Ruled { options, demands })
    }

    fn merged(&self, subjects: &[Subject<'_>], own: &ToolOptions) -> Result<ToolOptions, String> {
        let rules = self.rules.iter().filter(|(rule, _)| covers(rule, subjects));
        let given: Vec<_> = rules.map(|(rule, _)| &rule.options).collect();
        Ok(own.clone().merge(&options::combined(&given, own)?))
    }

    /// What is wrong with the rules, once every tool has been made.
    pub(in crate::catalogue) fn problems(&self, unselected: &[Unselected]) -> Vec<Problem> {
        let is_required = |rule: &Rule| {
            !rule.is_optional && (rule.advice_while_incomplete.is_none() || rule.restricts())
        };
        let required = self.rules.iter().filter(|(rule, _)| is_required(rule));
        let problems = required.filter_map(|applied| {
            let problem = self.check(applied, unselected).err()?;
            Some(Problem::Other(applied.0.blame(&problem)))
        });
        problems.collect()
    }

    /// A part that matches nothing is most likely misspelt, and then leaves its tools open.
    fn check(
        &self,
        (rule, imposed): &Applied<'_>,
        unselected: &[Unselected],
    ) -> Result<(), String> {
        let selector = &rule.selector;
        let advice =
            (rule.advice_while_incomplete.as_deref()).unwrap_or("Correct it, or remove it");
        let with_advice = |problem: String| format!("{problem}. {advice}");
        let subjects = self.judged.iter().map(|(subject, _)| *subject);
        let mut subjects: Vec<_> = subjects
            .filter(|one| selector.is_about_api_of(*one))
            .collect();
        // A rule may name every method that writes, though the API has no use for some.
        let methods = selector
            .methods
            .iter()
            .filter(|method| !is_usual_method(method));
        for part in selector.apis.iter().chain(&selector.added).chain(methods) {
            (part.check(&subjects, READING, "selected operation")).map_err(with_advice)?;
        }
        let others = unselected.iter().map(Unselected::subject);
        subjects.extend(others.filter(|one| selector.is_about_api_of(*one)));
        for part in &selector.removed {
            (part.check(&subjects, Reading::AsWritten, "operation")).map_err(with_advice)?;
        }

        let covered = self
            .judged
            .iter()
            .filter(|(one, _)| selector.covers(*one, READING));
        let outlines: Vec<_> = covered.map(|(_, outline)| *outline).collect();
        // A rule for all writes is right for an API that has none yet.
        let may_be_idle = rule.advice_while_incomplete.is_some() || !selector.effects.is_empty();
        if outlines.is_empty() {
            let problem = "it matches no selected operation; widen it, or remove it";
            return may_be_idle.then_some(()).ok_or(problem.into());
        }
        if let Some(idle) = imposed.iter().find(|one| !one.was_applied()) {
            return Err(with_advice(format!(
                "none of its tools has the argument `{}`",
                idle.argument
            )));
        }
        let mut dropped = rule.options.drop.iter();
        dropped.try_for_each(|path| Outline::check_dropped(&outlines, path))
    }
}

fn covers(rule: &Rule, subjects: &[Subject<'_>]) -> bool {
    subjects
        .iter()
        .any(|one| rule.selector.covers(*one, READING))
}

fn is_usual_method(criterion: &Criterion) -> bool {
    const USUAL: [&str; 9] = [
        "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "QUERY",
    ];
    matches!(criterion, Criterion::Method(method) if USUAL.contains(&method.as_str()))
}
