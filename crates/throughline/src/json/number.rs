use std::borrow::Cow;

use super::read::{Kind, trimmed};

/// An exponent past this would spell out more digits than any integer type holds.
const LARGEST_EXPONENT: u32 = 64;

fn is_number(text: &str) -> bool {
    trimmed(text) == Some(text) && Kind::of(text) == Kind::Number
}

/// A JSON number as plain digits, if it is whole: `3e7` and `30000000.0` give `30000000`.
pub(crate) fn as_integer(number: &str) -> Option<Cow<'_, str>> {
    if !is_number(number) {
        return None;
    }
    if !number.contains(['.', 'e', 'E']) {
        return Some(number.into());
    }
    let (sign, unsigned) = number
        .strip_prefix('-')
        .map_or(("", number), |rest| ("-", rest));
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let exponent = exponent
        .parse::<i32>()
        .ok()
        .filter(|e| e.unsigned_abs() <= LARGEST_EXPONENT)?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));

    let mut digits = [whole, fraction].concat();
    let point = whole.len().saturating_add_signed(exponent as isize);
    while digits.len() < point {
        digits.push('0');
    }
    let (whole, fraction) = digits.split_at(point);
    if fraction.bytes().any(|digit| digit != b'0') {
        return None;
    }
    Some(match whole.trim_start_matches('0') {
        "" => "0".into(),
        whole => [sign, whole].concat().into(),
    })
}

#[cfg(test)]
mod tests {
    use super::as_integer;

    #[test]
    fn whole_numbers_keep_every_digit() {
        for (number, integer) in [
            ("30000000.0", Some("30000000")),
            ("3e7", Some("30000000")),
            ("-1.25E+2", Some("-125")),
            ("1200e-2", Some("12")),
            ("-0.0", Some("0")),
            ("9007199254740995.000", Some("9007199254740995")),
            ("1.5", None),
            ("ée-1", None),
            ("x", None),
            ("5e-3", None),
            ("1e999999999", None),
        ] {
            assert_eq!(as_integer(number).as_deref(), integer, "{number}");
        }
    }
}
