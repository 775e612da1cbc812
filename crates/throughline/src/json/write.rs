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

/// The start of a caller's text, for a message that must stay short.
pub(crate) fn excerpt(text: &str) -> &str {
    text.char_indices()
        .nth(100)
        .map_or(text, |(end, _)| &text[..end])
}
