//! Names that every client accepts, for tools and for arguments.

use std::collections::{HashMap, HashSet};

use heck::ToSnakeCase;

use super::entry::Entry;

const LONGEST: usize = 64;

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

fn is_tool_name(name: &str) -> bool {
    name.len() <= LONGEST
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(is_name_character)
}

pub(super) fn is_argument_name(name: &str) -> bool {
    name.len() <= LONGEST
        && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(is_name_character)
}

/// Words joined by `_`, starting with a letter.
fn words(text: &str, fallback: &str) -> String {
    let words: Vec<_> = text
        .split(|character| !is_name_character(character))
        .filter(|word| !word.is_empty())
        .collect();
    let name = words.join("_");
    match name.trim_start_matches(['_', '-']) {
        "" => fallback.to_owned(),
        name if name.starts_with(|first: char| first.is_ascii_digit()) => {
            format!("{fallback}_{name}")
        }
        name => name.to_owned(),
    }
}

/// `name` within the length limit. The hash is FNV-1a, which no release will change.
fn shortened(name: String) -> String {
    if name.len() <= LONGEST {
        return name;
    }
    let hash = name.bytes().fold(0x811c_9dc5_u32, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    });
    format!("{}_{hash:08x}", &name[..LONGEST - 9])
}

pub(super) fn for_tool(wanted: &str, warnings: &mut Vec<String>) -> String {
    let name = if is_tool_name(wanted) {
        wanted.to_owned()
    } else {
        words(wanted, "tool")
    };
    if name.len() > LONGEST {
        warnings.push(format!("`{name}` is longer than {LONGEST} characters, so it was shortened; give the tool a name"));
    }
    shortened(name)
}

pub(super) fn for_argument(wire: &str) -> String {
    let spelled = [
        ("<=", " lte "),
        (">=", " gte "),
        ("!=", " ne "),
        ("<", " lt "),
        (">", " gt "),
    ]
    .iter()
    .fold(wire.to_owned(), |name, (sign, word)| {
        name.replace(sign, word)
    });
    shortened(words(&spelled, "arg"))
}

pub(super) fn for_header(header: &str) -> String {
    for_argument(&header.to_snake_case())
}

/// The first of `name`, `name_2`, `name_3` and so on that is free.
pub(super) fn first_free(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    free_after(name, &mut 1, is_taken)
}

/// Goes on from `number`, so that many namesakes do not each count from the start.
fn free_after(name: &str, number: &mut usize, is_taken: impl Fn(&str) -> bool) -> String {
    let mut candidate = shortened(name.to_owned());
    while is_taken(&candidate) {
        *number += 1;
        candidate = shortened(format!("{name}_{number}"));
    }
    candidate
}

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
