use std::collections::{HashMap, HashSet};

use super::{
    entry::Entry,
    names::{free_after, is_tool_name},
};

/// Numbers generated names that collide. A chosen name that collides or is unsafe is a mistake.
pub(super) fn make_unique(entries: &mut [Entry], problems: &mut Vec<String>) {
    // By route, so that the order of declaration renames nothing.
    entries.sort_by(|a, b| {
        let key = |entry: &Entry| (!entry.is_name_chosen, entry.route.template.clone());
        key(a)
            .cmp(&key(b))
            .then_with(|| a.method.as_str().cmp(b.method.as_str()))
    });
    let mut wanted: HashSet<_> = entries.iter().map(|entry| entry.name.clone()).collect();
    let mut owners = HashMap::<String, String>::new();
    let mut numbers = HashMap::new();
    for entry in entries {
        let Entry { name, origin, .. } = &*entry;
        let place = format!("{} {} at {origin}", entry.method, entry.route.template);
        if !is_tool_name(name) {
            problems.push(format!(
                "{origin}: `{name}` cannot name a tool; use a letter, then up to 63 letters, digits, `_` or `-`"
            ));
        }
        match owners.get(name) {
            Some(owner) if entry.is_name_chosen => {
                problems.push(format!(
                    "two tools are named `{name}`: {owner}, and {place}; rename one"
                ));
            }
            Some(owner) => {
                let warning =
                    format!("`{name}` is taken by {owner}; give one of them a name of its own");
                let number = numbers.entry(name.clone()).or_insert(1);
                entry.name = free_after(name, number, |candidate| wanted.contains(candidate));
                entry.warnings.push(warning);
                wanted.insert(entry.name.clone());
            }
            None => drop(owners.insert(name.clone(), place)),
        }
    }
}
