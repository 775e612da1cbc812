//! The table of definitions that all of a document's tools share.
//!
//! A definition is translated once, when an operation first leads to it.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    dialect::Translator,
    document::{Document, Node},
    text::{MOST_BYTES, weight},
};
use crate::schema::{Definitions, reachable};

/// About where the portable profile stops inlining one argument.
const MOST_INLINED_PARTS: usize = 2_000;
const DEEPEST_INLINING: usize = 8;

struct Entry<'a> {
    name: String,
    source: Node<'a>,
    /// The entries that it refers to, once for each reference.
    uses: Vec<usize>,
    /// Why it, or something that it leads to, cannot be read.
    fault: Option<String>,
    /// Its size with references written out, apart from those that lead into a cycle.
    weight: usize,
    /// How many schemas it holds itself.
    parts: usize,
    is_finite: bool,
}

pub(super) struct Schemas<'a> {
    document: &'a Document,
    pub(super) definitions: Definitions,
    entries: Vec<Entry<'a>>,
    by_address: HashMap<*const Value, usize>,
    /// The size, with references written out, of all that was handed out.
    expanded_bytes: usize,
}

impl<'a> Schemas<'a> {
    pub(super) fn new(document: &'a Document) -> Self {
        Self {
            document,
            definitions: Definitions::new(),
            entries: Vec::new(),
            by_address: HashMap::new(),
            expanded_bytes: 0,
        }
    }

    /// The schema in 2020-12. All that it leads to is in the table afterwards.
    pub(super) fn convert(&mut self, source: Node<'a>) -> Result<Value, String> {
        if self.has_exploded() {
            return Err("the document is too large".into());
        }
        self.charge(weight(source.value));
        let first_new = self.entries.len();
        let (schema, uses) = self.translate(source);
        let mut next = first_new;
        while let Some(entry) = self.entries.get(next) {
            let source = entry.source;
            // References into one another's insides could have the same text read many times.
            self.charge(weight(source.value));
            if self.has_exploded() {
                return Err("the document is too large".into());
            }
            let (definition, uses) = self.translate(source);
            let entry = &mut self.entries[next];
            entry.uses = uses;
            match definition {
                Ok(definition) => {
                    entry.weight = weight(&definition);
                    entry.parts = reachable(&definition, &Definitions::new()).len();
                    self.definitions.insert(entry.name.clone(), definition);
                }
                Err(fault) => entry.fault = Some(fault),
            }
            next += 1;
        }
        self.settle(first_new);

        let schema = schema?;
        if let Some(fault) = uses
            .iter()
            .find_map(|&index| self.entries[index].fault.clone())
        {
            return Err(fault);
        }
        for index in uses {
            self.charge(self.entries[index].weight);
            // Each field of a body is an argument, with an allowance of its own.
            for field in self.entries[index].uses.clone() {
                let mut allowance = MOST_INLINED_PARTS;
                self.charge_cycles(field, &mut vec![index], &mut allowance);
            }
        }
        Ok(schema)
    }

    /// Whether the tools would be too large to hold, once their schemas are written out.
    pub(super) fn has_exploded(&self) -> bool {
        self.expanded_bytes > MOST_BYTES
    }

    /// What leads into a cycle has no size of its own, so it is followed as far as inlining goes.
    fn charge_cycles(&mut self, index: usize, open: &mut Vec<usize>, allowance: &mut usize) {
        let entry = &self.entries[index];
        let is_cut = *allowance == 0 || open.len() > DEEPEST_INLINING || open.contains(&index);
        if entry.is_finite || is_cut || self.has_exploded() {
            return;
        }
        *allowance = allowance.saturating_sub(entry.parts);
        let uses = entry.uses.clone();
        self.charge(entry.weight);
        open.push(index);
        for used in uses {
            self.charge_cycles(used, open, allowance);
        }
        open.pop();
    }

    pub(super) fn charge(&mut self, bytes: usize) {
        self.expanded_bytes = self.expanded_bytes.saturating_add(bytes);
    }

    fn translate(&mut self, source: Node<'a>) -> (Result<Value, String>, Vec<usize>) {
        let document = self.document;
        let mut uses = Vec::new();
        let mut define = |reference: &str, target| {
            let index = self.entry_for(reference, target);
            uses.push(index);
            self.entries[index].name.clone()
        };
        let define = &mut define;
        let schema = Translator { document, define }.translate(source);
        (schema, uses)
    }

    fn entry_for(&mut self, reference: &str, source: Node<'a>) -> usize {
        let address = std::ptr::from_ref(source.value);
        *self.by_address.entry(address).or_insert_with(|| {
            let index = self.entries.len();
            let last = reference.rsplit(['/', '#']).find(|part| !part.is_empty());
            let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-');
            let mut name = last.unwrap_or("Root").replace(|c| !is_plain(c), "_");
            while self.definitions.contains_key(&name) {
                name = format!("{name}_{index}");
            }
            self.definitions.insert(name.clone(), true.into());
            self.entries.push(Entry {
                name,
                source,
                uses: Vec::new(),
                fault: None,
                weight: 0,
                parts: 1,
                is_finite: false,
            });
            index
        })
    }

    /// Carries faults and weights from each entry to the new ones that use it, without recursion.
    fn settle(&mut self, first_new: usize) {
        let mut users = HashMap::<usize, Vec<usize>>::new();
        let mut waiting = HashMap::new();
        for (user, entry) in self.entries.iter().enumerate().skip(first_new) {
            waiting.insert(user, entry.uses.len());
            for &used in &entry.uses {
                users.entry(used).or_default().push(user);
            }
        }
        let users_of = |index| users.get(&index).into_iter().flatten().copied();
        let mut used: Vec<_> = users.keys().copied().collect();
        used.sort_unstable();

        let mut broken = used.clone();
        broken.retain(|&index| self.entries[index].fault.is_some());
        while let Some(index) = broken.pop() {
            for user in users_of(index) {
                if self.entries[user].fault.is_none() {
                    self.entries[user].fault = self.entries[index].fault.clone();
                    broken.push(user);
                }
            }
        }

        let mut ready = used;
        ready.retain(|&index| self.entries[index].is_finite);
        ready.extend((first_new..self.entries.len()).filter(|index| waiting[index] == 0));
        while let Some(index) = ready.pop() {
            self.entries[index].is_finite = true;
            let weight = self.entries[index].weight;
            for user in users_of(index) {
                self.entries[user].weight = self.entries[user].weight.saturating_add(weight);
                waiting.entry(user).and_modify(|count| *count -= 1);
                ready.extend((waiting[&user] == 0).then_some(user));
            }
        }
    }
}
