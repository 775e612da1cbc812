//! Applies an overlay's actions to a document, within limits on time, size and depth.

use std::time::{Duration, Instant};

use super::{
    actions::{Action, Change},
    draft::{Draft, Step},
    query::Match,
};
use crate::{
    schema::weight,
    source::openapi::{
        document::{Document, File},
        neighbours,
        text::MOST_BYTES,
    },
};

const LONGEST_TIME: Duration = Duration::from_secs(10);
const DEEPEST: usize = 128;

/// One query may look at this many values, and at one more for every few bytes of the document. That is
/// enough to go through all of it several times.
const LEAST_STEPS: usize = 200_000;
const BYTES_PER_STEP: usize = 4;

struct Editor {
    root: Draft,
    /// What is removed still counts, so that the work is bounded too.
    bytes: usize,
    most_steps: usize,
    deadline: Instant,
}

pub(super) fn all(actions: &[Action], document: &Document) -> Result<Document, String> {
    let mut editor = Editor {
        root: Draft::of(document.root(), false),
        bytes: document.bytes,
        most_steps: LEAST_STEPS + document.bytes / BYTES_PER_STEP,
        deadline: Instant::now() + LONGEST_TIME,
    };
    for (action, number) in actions.iter().zip(1..) {
        editor
            .apply(action)
            .map_err(|problem| format!("action {number}: {problem}"))?;
    }

    let (old, mut parsed) = (document.main(), editor.root.to_parsed());
    parsed.warnings.clone_from(&old.parsed.warnings);
    parsed.repeated_paths.clone_from(&old.parsed.repeated_paths);
    let mut links = old.links.clone();
    for address in neighbours::addresses(&parsed.value, &old.location) {
        links.entry(address).or_insert_with(|| {
            Err("an overlay cannot add a file; put the schema into the overlay".into())
        });
    }
    let bytes = document.bytes - weight(&old.parsed.value) + weight(&parsed.value);
    document.with_main(
        File {
            parsed,
            location: old.location.clone(),
            links,
        },
        bytes,
    )
}

impl Editor {
    fn apply(&mut self, action: &Action) -> Result<(), String> {
        let targets = action
            .target
            .run(&self.root, self.most_steps, self.deadline)?;
        let new = match &action.change {
            Change::Remove => return self.remove(targets),
            Change::Update(new) => new.clone(),
            Change::Copy(source) => {
                match &*source.run(&self.root, self.most_steps, self.deadline)? {
                    [one] => one.value.clone(),
                    many => {
                        return Err(format!(
                            "`copy` must match one value, and `{}` matches {}",
                            source.text,
                            many.len()
                        ));
                    }
                }
            }
        };
        self.update(targets, &new)
            .map_err(|problem| format!("at `{}`, {problem}", action.target.text))
    }

    fn remove(&mut self, targets: Vec<Match>) -> Result<(), String> {
        // From the last, so that the others keep their positions.
        for steps in places(targets).iter().rev() {
            let (last, to_parent) = steps
                .split_last()
                .ok_or("the whole document cannot be removed")?;
            self.root
                .at(to_parent)
                .into_iter()
                .for_each(|parent| parent.remove(last));
        }
        Ok(())
    }

    fn update(&mut self, targets: Vec<Match>, new: &Draft) -> Result<(), String> {
        let mut kinds = targets
            .iter()
            .map(|target| target.value.kind())
            .filter(|kind| *kind != "nothing");
        if let Some(first) = kinds.next()
            && let Some(other) = kinds.find(|kind| *kind != first)
        {
            return Err(format!(
                "one match is {first} and another is {other}; narrow the target"
            ));
        }
        let (bytes, depth) = new.size();
        self.bytes = self
            .bytes
            .saturating_add(bytes.saturating_mul(targets.len()));
        if self.bytes > MOST_BYTES {
            return Err(format!(
                "the document would grow larger than {} MiB",
                MOST_BYTES >> 20
            ));
        }
        for steps in places(targets).iter().rev() {
            if steps.len() + depth >= DEEPEST {
                return Err(format!(
                    "the document would nest deeper than {DEEPEST} levels"
                ));
            }
            self.root
                .at(steps)
                .map_or(Ok(()), |target| target.update(new))?;
        }
        Ok(())
    }
}

/// While a match holds its value, that is shared, and a change would have to copy it.
fn places(matches: Vec<Match>) -> Vec<Vec<Step>> {
    matches.into_iter().map(|one| one.steps).collect()
}
