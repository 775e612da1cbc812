use std::borrow::Cow;

use super::read::{Type, trimmed};

/// A larger exponent would expand to more digits than any integer type holds.
const LARGEST_EXPONENT: usize = 64;

/// A JSON number as plain digits, if it is whole: `3e7` and `30000000.0` give `30000000`.
pub(crate) fn as_integer(number: &str) -> Option<Cow<'_, str>> {
    // Most integers are written plainly, and need no parsing.
    if matches!(number.as_bytes(), [b'1'..=b'9', rest @ ..] if rest.iter().all(u8::is_ascii_digit))
    {
        return Some(number.into());
    }
    if trimmed(number) != Some(number) || Type::of(number) != Type::Number {
        return None;
    }
    if !number.contains(['.', 'e', 'E']) {
        return Some(number.into());
    }
    let mut digits = String::new();
    Integer::of(number)?.write(&mut digits);
    Some(digits.into())
}

/// A whole number, held as slices of its JSON text and a count of the zeros that follow them.
pub(crate) struct Integer<'a> {
    sign: &'a str,
    digits: [&'a str; 2],
    zeros: usize,
}

impl<'a> Integer<'a> {
    /// Returns `None` if `number`, which must be a valid JSON number, is not whole or is too large.
    pub(crate) fn of(number: &'a str) -> Option<Self> {
        let split = |text: &'a str, separators: [u8; 2]| {
            let at = text.bytes().position(|byte| separators.contains(&byte));
            at.map_or((text, ""), |at| (&text[..at], &text[at + 1..]))
        };
        let (sign, unsigned) = number.split_at(usize::from(number.starts_with('-')));
        let (mantissa, exponent) = split(unsigned, *b"eE");
        let exponent = match exponent {
            "" => 0,
            written => written.parse::<isize>().ok()?,
        };
        if exponent.unsigned_abs() > LARGEST_EXPONENT {
            return None;
        }
        let (whole, fraction) = split(mantissa, *b"..");

        // The exponent moves the decimal point. The number is whole if only zeros then follow the point.
        let point = whole.len().saturating_add_signed(exponent);
        let (high, behind_high) = whole.split_at(point.min(whole.len()));
        let (low, behind_low) = fraction.split_at((point - high.len()).min(fraction.len()));
        let is_zero = |digits: &str| digits.bytes().all(|digit| digit == b'0');
        if !is_zero(behind_high) || !is_zero(behind_low) {
            return None;
        }
        let zeros = point - high.len() - low.len();
        let (sign, digits, zeros) = match (is_zero(high), low.trim_start_matches('0')) {
            (true, "") => ("", ["0", ""], 0),
            (true, low) => (sign, ["", low], zeros),
            (false, _) => (sign, [high, low], zeros),
        };
        Some(Self {
            sign,
            digits,
            zeros,
        })
    }

    pub(crate) fn write(&self, out: &mut String) {
        out.extend([self.sign, self.digits[0], self.digits[1]]);
        out.extend(std::iter::repeat_n('0', self.zeros));
    }
}

/// Whether a value that a parser has read holds a number of which digits may have been lost.
pub(crate) fn may_be_rounded(value: &serde_json::Value) -> bool {
    use serde_json::Value;
    match value {
        Value::Array(items) => items.iter().any(may_be_rounded),
        Value::Object(fields) => fields.values().any(may_be_rounded),
        _ => value
            .as_f64()
            .filter(|_| value.is_f64())
            .is_some_and(|number| {
                let written = format!("{number:e}");
                let digits = written.bytes().take_while(|&byte| byte != b'e');
                number.abs() >= 1e15 || digits.filter(u8::is_ascii_digit).count() > 15
            }),
    }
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
            ("0.05e3", Some("50")),
            ("0e5", Some("0")),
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
