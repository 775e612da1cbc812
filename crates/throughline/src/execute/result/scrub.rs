//! Keeps the fields that a tool leaves out of its results out of its errors too.
//!
//! An error has a form of its own, and may quote the record anywhere in it. So a dropped field is
//! looked for by its last name alone. Of a tool that says what to keep, an error shows that, and its
//! messages.

use heck::ToSnakeCase;

use crate::{
    json::{self, Dropped, Keeper, Node, Path, Start, Tree, Type},
    plan::Shaping,
};

const WITHHELD: &str =
    "Its body is not shown, since it may hold a field that this tool leaves out.";

/// A shorter name, such as `id`, is part of many ordinary words, so it counts only as a whole word.
const SHORTEST_DISTINCT_NAME: usize = 5;

/// What may be shown of an error. `text` was decoded from `bytes`.
pub(super) fn error(shaping: &Shaping, text: &str, bytes: &[u8]) -> String {
    let is_json = shaping.is_active() && json::survey(text).is_some();
    let shown = is_json
        .then(|| of_json(shaping, text.trim_ascii()))
        .flatten();
    shown.unwrap_or_else(|| plain_error(shaping, text, bytes))
}

fn of_json(shaping: &Shaping, text: &str) -> Option<String> {
    let chosen = match shaping.chooses_what_shows() {
        true => &kept_and_messages(shaping, text)?,
        false => text,
    };
    let last_name = |path: &Path| Path {
        start: Start::Plain,
        keys: path.keys.last().into_iter().cloned().collect(),
    };
    let names = Names::of(&shaping.drop);
    // A message such as "token is missing" names the field and does no harm.
    let is_withheld = |text: &str| looks_like_record(text) && names.may_be_in(text);
    Dropped(shaping.drop.0.iter().map(last_name).collect()).apply(chosen, Some(&is_withheld))
}

fn kept_and_messages(shaping: &Shaping, text: &str) -> Option<String> {
    // The paths to keep describe what a function gives, and not what it is given.
    let keeps = shaping.function.is_none();
    let kept = keeps
        .then(|| Keeper::new(&shaping.keep).apply(text))
        .flatten();
    let tree = Tree::parse(text)?;
    let Some(mut members) =
        json::members(kept.as_deref().unwrap_or("{}")).filter(|_| text.starts_with('{'))
    else {
        return messages(tree.root()).or(kept);
    };
    // RFC 9457 puts the message in `title`. Anywhere else that is more likely a field of the record.
    let has = |key| json::find_key(text, |own| own == key).is_some();
    let is_problem = has("type") && has("status");
    let said = tree.root().members().filter_map(|(key, value)| {
        let key = key
            .string()
            .filter(|key| is_message(key) || (is_problem && key == "title"))?;
        Some((key, messages(value)?))
    });
    let said: Vec<_> = said
        .filter(|(key, _)| json::member(&members, key).is_none())
        .collect();
    members.extend(said.iter().map(|(key, text)| (key.clone(), &**text)));
    Some(json::object(members))
}

fn is_message(key: &str) -> bool {
    const KEYS: [&str; 15] = [
        "code",
        "detail",
        "error",
        "errorcode",
        "errordescription",
        "errormessage",
        "errormessages",
        "errors",
        "field",
        "loc",
        "message",
        "messages",
        "msg",
        "ok",
        "reason",
    ];
    KEYS.iter().any(|known| json::are_alike(known, key))
}

/// The messages in a value that stands where APIs put those.
fn messages(node: Node<'_>) -> Option<String> {
    match node.kind() {
        Type::Array => {
            let items: Vec<_> = node.elements().filter_map(messages).collect();
            (!items.is_empty()).then(|| json::array(items))
        }
        Type::Object => {
            let members = node.members().filter_map(|(key, value)| {
                Some((
                    key.string().filter(|key| is_message(key))?,
                    messages(value)?,
                ))
            });
            Some(json::object(members)).filter(|object| object != "{}")
        }
        Type::String if looks_like_record(&node.string()?) => None,
        _ => Some(node.text().to_owned()),
    }
}

fn looks_like_record(text: &str) -> bool {
    text.contains(['{', '=', '<'])
}

/// An error that is not JSON is shown whole, unless it may hold a field that is left out.
pub(super) fn plain_error(shaping: &Shaping, text: &str, bytes: &[u8]) -> String {
    if !shaping.is_active() {
        return text.to_owned();
    }
    let names = Names::of(&shaping.drop);
    // The bytes are searched too. If the declared character set was wrong, the name is garbled in
    // `text`, but a reader could still work the bytes out from it.
    let raw = String::from_utf8_lossy(bytes).replace('\0', "");
    let is_message = !looks_like_record(&raw) && text.trim().lines().count() <= 1;
    if (shaping.chooses_what_shows() && !is_message)
        || names.may_be_in(text)
        || names.may_be_in(&raw)
    {
        WITHHELD.to_owned()
    } else {
        text.to_owned()
    }
}

/// The last name of each dropped path, as [`json::folded`] spells it.
struct Names(Vec<String>);

impl Names {
    fn of(dropped: &Dropped) -> Self {
        let names = dropped.0.iter().filter_map(|path| path.keys.last());
        Self(names.map(|name| json::folded(name).collect()).collect())
    }

    fn may_be_in(&self, text: &str) -> bool {
        let folded: String = json::folded(text).collect();
        let mut found = self.0.iter().filter(|name| folded.contains(*name));
        let is_word = |name: &str| {
            let has_word = |text: &str| {
                let mut words = text.split(|character: char| !character.is_alphanumeric());
                words.any(|word| json::are_alike(word, name))
            };
            // Without its separators, `x_id` is the word `xid`. In snake case, `userId` has the word `id`.
            has_word(&text.replace(['_', '-'], "")) || has_word(&text.to_snake_case())
        };
        // A JSON escape could spell any name, so a text that has one is taken to hold the field.
        (text.contains("\\u") && !self.0.is_empty())
            || found.any(|name| name.len() >= SHORTEST_DISTINCT_NAME || is_word(name))
    }
}
