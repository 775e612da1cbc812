//! What the name of a media type says about a body, in a request or in a response.

use std::borrow::Cow;

/// The type of a text body about which its source says nothing more. Each call's text then decides.
pub(crate) const ANY: &str = "*/*";

/// The type without its parameters, in the letter case in which it was written.
pub(crate) fn without_parameters(media_type: &str) -> &str {
    media_type.split(';').next().unwrap_or_default().trim()
}

/// Whether the body is one JSON value. Besides the suffix `+json`, this accepts older names such
/// as `application/x-amz-json-1.1`. `essence` is in lower case and has no parameters.
pub(crate) fn is_json(essence: &str) -> bool {
    if essence.ends_with("/json") || essence.ends_with("+json") {
        return true;
    }
    let has_word = |word| essence.split(['/', '-', '.']).any(|part| part == word);
    has_word("json") && !has_word("seq") && !has_word("lines") && !essence.contains('+')
}

/// Whether the body is a JSON Merge Patch (RFC 7396), or Kubernetes' strategic kind of it.
pub(crate) fn is_merge_patch(media_type: &str) -> bool {
    let essence = without_parameters(media_type).to_ascii_lowercase();
    essence.ends_with("merge-patch+json")
}

/// The type with UTF-8 in place of any other character set, since that is what text is sent in.
pub(crate) fn in_utf8(media_type: &str) -> Cow<'_, str> {
    let is_other_set = |parameter: &str| {
        let parameter = parameter.to_ascii_lowercase().replace([' ', '"'], "");
        parameter
            .strip_prefix("charset=")
            .is_some_and(|name| name != "utf-8")
    };
    match media_type.split(';').find(|part| is_other_set(part)) {
        Some(other) => media_type.replace(other, " charset=utf-8").into(),
        None => media_type.into(),
    }
}
