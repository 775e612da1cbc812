/// The free space that `write_string` needs, in case every byte has the longest escape.
pub(crate) fn room_for_string(text: &str) -> usize {
    text.len() * 6 + 64
}

pub(crate) fn write_string(out: &mut Vec<u8>, text: &str) {
    json_escape_simd::escape_into(text, out);
}

pub(crate) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// An object from keys and the JSON text of their values.
pub(crate) fn object<K: AsRef<str>, V: AsRef<str>>(
    members: impl IntoIterator<Item = (K, V)>,
) -> String {
    let mut out = String::from("{");
    for (key, value) in members {
        if out.len() > 1 {
            out.push(',');
        }
        out.push_str(&quote(key.as_ref()));
        out.push(':');
        out.push_str(value.as_ref());
    }
    out + "}"
}

/// An object of those members that have a value.
pub(crate) fn object_of_some<'k, V: AsRef<str>>(
    members: impl IntoIterator<Item = (&'k str, Option<V>)>,
) -> String {
    let present = |(key, value): (_, Option<V>)| Some((key, value?));
    object(members.into_iter().filter_map(present))
}

/// Adds members to an object that is being written, and puts the commas between them.
pub(crate) struct ObjectWriter<'a> {
    out: &'a mut Vec<u8>,
    start: usize,
}

impl ObjectWriter<'_> {
    /// Writes a member's key, which must need no escaping, and returns the buffer to write its value to.
    pub(crate) fn key(&mut self, key: &'static str) -> &mut Vec<u8> {
        self.begin_member(&["\"", key, "\":"]);
        self.out
    }

    pub(crate) fn add(&mut self, key: &'static str, json: &str) {
        self.key(key).extend_from_slice(json.as_bytes());
    }

    /// Adds the members of another object, which has no white space around its braces.
    pub(crate) fn merge(&mut self, object: &str) {
        if object != "{}" {
            self.begin_member(&[&object[1..object.len() - 1]]);
        }
    }

    fn begin_member(&mut self, parts: &[&str]) {
        if self.out.len() > self.start {
            self.out.push(b',');
        }
        for part in parts {
            self.out.extend_from_slice(part.as_bytes());
        }
    }
}

pub(crate) fn write_object(out: &mut Vec<u8>, members: impl FnOnce(&mut ObjectWriter<'_>)) {
    out.push(b'{');
    let start = out.len();
    members(&mut ObjectWriter { out, start });
    out.push(b'}');
}

pub(crate) fn write_array<T>(
    out: &mut Vec<u8>,
    elements: impl IntoIterator<Item = T>,
    write: impl Fn(T, &mut Vec<u8>),
) {
    out.push(b'[');
    for (index, element) in elements.into_iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        write(element, out);
    }
    out.push(b']');
}

/// An array from the JSON text of its elements.
pub(crate) fn array<V: AsRef<str>>(elements: impl IntoIterator<Item = V>) -> String {
    let mut out = String::from("[");
    for element in elements {
        if out.len() > 1 {
            out.push(',');
        }
        out.push_str(element.as_ref());
    }
    out + "]"
}

/// Returns the first 100 characters of a caller's text, so that a message that quotes it stays short.
pub(crate) fn excerpt(text: &str) -> &str {
    text.char_indices()
        .nth(100)
        .map_or(text, |(end, _)| &text[..end])
}

/// The text, or its start and an ellipsis, so that it takes at most `most_bytes` inside a JSON string.
pub(crate) fn start_within(text: &str, most_bytes: usize) -> String {
    let escaped_length = |character: char| match character {
        '"' | '\\' | '\n' | '\r' | '\t' => 2,
        ..' ' => 6,
        _ => character.len_utf8(),
    };
    let (mut bytes, mut end) = (0, 0);
    for character in text.chars() {
        bytes += escaped_length(character);
        if bytes > most_bytes {
            return text[..end].to_owned() + if end > 0 { "…" } else { "" };
        }
        if bytes + '…'.len_utf8() <= most_bytes {
            end += character.len_utf8();
        }
    }
    text.to_owned()
}

/// As many of the names as fit, with commas between them.
pub(crate) fn listed(names: impl IntoIterator<Item = String>, most_bytes: usize) -> String {
    let mut text = String::new();
    for name in names {
        let comma = if text.is_empty() { "" } else { ", " };
        if text.len() + comma.len() + name.len() > most_bytes {
            return text + comma + "…";
        }
        text.extend([comma, &name]);
    }
    text
}
