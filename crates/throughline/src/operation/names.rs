//! Names that every client accepts, for tools and for arguments.

use heck::ToSnakeCase;

use crate::json;

const LONGEST: usize = 64;

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

pub(crate) fn is_tool_name(name: &str) -> bool {
    name.len() <= LONGEST
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(is_name_character)
}

pub(crate) fn is_argument_name(name: &str) -> bool {
    name.len() <= LONGEST
        && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(is_name_character)
}

/// Splits at punctuation and at changes of case, and gives the words in lower case.
pub(crate) fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for piece in text
        .split(|character: char| !character.is_alphanumeric())
        .filter(|piece| !piece.is_empty())
    {
        // heck is slow, and most pieces are one word.
        match piece.bytes().skip(1).all(|byte| byte.is_ascii_lowercase()) {
            true => words.push(piece.to_lowercase()),
            false => words.extend(piece.to_snake_case().split('_').map(String::from)),
        }
    }
    words
}

/// Joins the words of `text` with `_`, and uses `fallback` if they do not start with a letter.
fn joined(text: &str, fallback: &str) -> String {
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

/// Cuts a name that is too long, and appends its hash. FNV-1a gives the same name in every release.
fn shortened(name: String) -> String {
    if name.len() <= LONGEST {
        return name;
    }
    let hash = name.bytes().fold(0x811c_9dc5_u32, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    });
    format!("{}_{hash:08x}", &name[..LONGEST - 9])
}

pub(crate) fn for_tool(wanted: &str, warnings: &mut Vec<String>) -> String {
    let name = if is_tool_name(wanted) {
        wanted.to_owned()
    } else {
        joined(wanted, "tool")
    };
    if name.len() > LONGEST {
        warnings.push(format!("`{name}` is longer than {LONGEST} characters, so it was shortened; give the tool a name"));
    }
    shortened(name)
}

pub(crate) fn for_argument(wire: &str) -> String {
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
    shortened(joined(&spelled, "arg"))
}

pub(crate) fn for_header(header: &str) -> String {
    for_argument(&header.to_snake_case())
}

/// The first of `name`, `name_2`, `name_3` and so on that is free.
pub(crate) fn first_free(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    free_after(name, &mut 1, is_taken)
}

/// Like `first_free`, but resumes at `number`, so that many equal names do not each count from 1.
pub(crate) fn free_after(
    name: &str,
    number: &mut usize,
    is_taken: impl Fn(&str) -> bool,
) -> String {
    let mut candidate = shortened(name.to_owned());
    while is_taken(&candidate) {
        *number += 1;
        candidate = shortened(format!("{name}_{number}"));
    }
    candidate
}

/// Whether a key has this name, or has it as a part as `filter[tenant]` and `tenant.id` do. Letter case
/// and separators do not count, since many servers ignore them.
pub(crate) fn has_part(key: &str, name: &str) -> bool {
    json::are_alike(key, name) || parts(key).any(|part| json::are_alike(part, name))
}

pub(crate) fn parts(key: &str) -> impl DoubleEndedIterator<Item = &str> {
    key.split(['.', '[', ']']).filter(|part| !part.is_empty())
}
