use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::Tool;
use crate::operation::names::{free_after, is_tool_name};

/// Appends a number to each generated name that collides. Returns a problem for each invalid name, and
/// for each collision between names that the author chose.
pub(super) fn make_unique(tools: &mut [Tool], reserved: &[&str]) -> Vec<String> {
    // Chosen names go first, then by route and method, so that reordering the source renames nothing.
    fn turn(tool: &Tool) -> (bool, &str, &str) {
        let is_generated = !tool.listing.is_name_chosen;
        (is_generated, tool.route(), tool.method().as_str())
    }
    tools.sort_by(|a, b| turn(a).cmp(&turn(b)));
    let mut wanted: HashSet<_> = tools.iter().map(|tool| tool.name().to_owned()).collect();
    let own_tool = |name: &&str| ((*name).to_owned(), "a tool that the server adds".to_owned());
    let mut owners: HashMap<_, _> = reserved.iter().map(own_tool).collect();
    let (mut numbers, mut problems) = (HashMap::new(), Vec::new());
    for tool in tools {
        let (name, origin) = (tool.name().to_owned(), &tool.listing.origin);
        let place = format!("{} {} at {origin}", tool.method(), tool.route());
        if !is_tool_name(&name) {
            problems.push(format!(
                "{origin}: `{name}` cannot name a tool; use a letter, then up to 63 letters, digits, `_` or `-`"
            ));
        }
        match owners.get(&name) {
            Some(owner) if tool.listing.is_name_chosen => problems.push(format!(
                "two {}s are named `{name}`: {owner}, and {place}; rename one",
                tool.kind().noun()
            )),
            Some(owner) => {
                let warning =
                    format!("`{name}` is taken by {owner}; give one of them a name of its own");
                Arc::make_mut(&mut tool.listing).warnings.push(warning);
                let number = numbers.entry(name.clone()).or_insert(1);
                let free = free_after(&name, number, |candidate| wanted.contains(candidate));
                wanted.insert(free.clone());
                Arc::make_mut(&mut tool.plan).name = free;
            }
            None => drop(owners.insert(name, place)),
        }
    }
    problems
}
