//! The `_fields` argument.

use super::names;
use crate::json::{self, Keeper, Paths, Tree, Type};

const MOST_PATHS: usize = 100;
const LONGEST_PATH: usize = 200;
const TRUNCATED: &str = r#","truncated":true}"#;

pub(super) const HAS_NO_FIELDS: &str =
    "`_fields` was not applied, because the result is not a JSON object or list.";

/// The paths in the JSON text of `_fields`.
pub(crate) fn parse(text: &str) -> Result<Paths, String> {
    Paths::parse(&read_paths(text)?).map_err(|cause| format!("In `_fields`, {cause}"))
}

fn read_paths(text: &str) -> Result<Vec<String>, String> {
    let is_short = text.len() <= 2 * MOST_PATHS * LONGEST_PATH;
    let paths: Option<Vec<String>> = match json::string(text) {
        _ if !is_short => None,
        // Some clients send a list as a string, and models often write one with commas.
        Some(list) if list.trim_start().starts_with('[') => serde_json::from_str(&list).ok(),
        Some(list) => Some(
            list.split_terminator(',')
                .map(|path| path.trim().into())
                .collect(),
        ),
        None if Type::of(text) == Type::Null => Some(Vec::new()),
        None => serde_json::from_str(text).ok(),
    };
    let is_within_limits = |paths: &Vec<String>| {
        paths.len() <= MOST_PATHS && paths.iter().all(|path| path.len() <= LONGEST_PATH)
    };
    paths.filter(is_within_limits).ok_or_else(|| {
        format!(
            r#"`_fields` must be a list of at most {MOST_PATHS} paths of up to {LONGEST_PATH} bytes, such as ["id", "owner.name"]"#
        )
    })
}

/// Narrows `text`, and gives what the model must be told about paths that match nothing.
pub(crate) fn apply(
    text: &mut String,
    paths: &Paths,
    may_repeat: bool,
    note_bytes: usize,
) -> Option<String> {
    if paths.is_empty() {
        return None;
    }
    // As with `keep`, the paths of a stream may start inside its items.
    let is_inside_items =
        text.starts_with(r#"{"streamItems":"#) && !paths.0.contains_key("streamItems");
    let from_root = is_inside_items.then(|| Paths([("streamItems".into(), paths.clone())].into()));
    let mut keeper = Keeper::new(from_root.as_ref().unwrap_or(paths));
    let Some(mut selected) = keeper.apply(text) else {
        return Some(HAS_NO_FIELDS.into());
    };
    // Without this mark, the start of a stream would be taken for all of it.
    if text.ends_with(TRUNCATED) && !paths.0.contains_key("truncated") && selected != "{}" {
        selected.pop();
        selected += TRUNCATED;
    }
    let misses = keeper.misses();
    if misses.is_empty() || matches!(text.trim_ascii(), "[]" | r#"{"streamItems":[]}"#) {
        *text = selected;
        return None;
    }

    let missing = misses.iter().map(|miss| miss.join("."));
    let missing = json::listed(missing, note_bytes / 3);
    let parents = misses.iter().map(|miss| &miss[..miss.len() - 1]);
    let existing = names::under(Tree::parse(text)?.root(), parents, note_bytes);
    let mut note = format!("In `_fields`, nothing matches {missing}. {existing}");
    if keeper.has_match || may_repeat {
        *text = selected;
    } else {
        // The answer to a write cannot be asked for again, and may hold a new record's id.
        note += " The call has happened, so its result is shown without `_fields`.";
    }
    Some(note)
}
