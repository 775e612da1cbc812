//! Names of fields, compared as loosely as any server compares them.

/// The letters and digits of a name, in one case: `Pin-Code` and `pin_code` both give `pincode`.
///
/// Converting to upper case first also makes `ſ` equal to `s`, as Go's JSON decoder does.
pub(crate) fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars()
        .filter(|character| character.is_alphanumeric())
        .map(|character| {
            if character.is_ascii() {
                return character.to_ascii_lowercase();
            }
            let mut lower = character.to_uppercase().flat_map(char::to_lowercase);
            lower.next().unwrap_or(character)
        })
}

#[inline]
pub(crate) fn are_alike(a: &str, b: &str) -> bool {
    // `drop` compares every key of a result, and most differ in their first letter.
    let first = |name: &str| name.bytes().next().filter(u8::is_ascii_alphanumeric);
    first(a)
        .zip(first(b))
        .is_none_or(|(a, b)| a.eq_ignore_ascii_case(&b))
        && folded(a).eq(folded(b))
}
