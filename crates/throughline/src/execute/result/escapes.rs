//! Undoes one layer of URL, JSON and HTML escapes, and remembers where each one was.
//!
//! The decoders of those formats each read one kind, and do not tell where a byte came from.

/// The names that HTML encoders use for the punctuation that a credential can hold.
const ENTITIES: [(&str, char); 8] = [
    ("amp", '&'),
    ("apos", '\''),
    ("equals", '='),
    ("gt", '>'),
    ("lt", '<'),
    ("plus", '+'),
    ("quot", '"'),
    ("sol", '/'),
];
const LONGEST_ENTITY: usize = 10;

pub(super) struct Unescaped {
    pub(super) bytes: Vec<u8>,
    /// Where each escape ends, in `bytes` and in the original.
    ends: Vec<(usize, usize)>,
}

/// What one escape stands for.
enum Meaning {
    Byte(u8),
    Character(char),
    Nothing,
}

impl Unescaped {
    /// Gives nothing if the text has no escapes.
    pub(super) fn of(original: &[u8]) -> Option<Self> {
        let (mut bytes, mut ends, mut done) = (Vec::new(), Vec::new(), 0);
        for start in 0..original.len() {
            if start >= done
                && let Some((meaning, length)) = escape(&original[start..])
            {
                bytes.extend_from_slice(&original[done..start]);
                match meaning {
                    Meaning::Byte(byte) => bytes.push(byte),
                    Meaning::Character(one) => bytes.extend(one.encode_utf8(&mut [0; 4]).bytes()),
                    Meaning::Nothing => {}
                }
                done = start + length;
                ends.push((bytes.len(), done));
            }
        }
        (done > 0).then(|| {
            bytes.extend_from_slice(&original[done..]);
            Self { bytes, ends }
        })
    }

    /// The position in the original that a position in `bytes` came from.
    pub(super) fn origin(&self, position: usize) -> usize {
        let earlier = &self.ends[..self.ends.partition_point(|(end, _)| *end <= position)];
        let (end, original_end) = earlier.last().unwrap_or(&(0, 0));
        original_end + (position - end)
    }
}

/// The escape at the start of `text`, and its length.
fn escape(text: &[u8]) -> Option<(Meaning, usize)> {
    let byte = |digits| u8::try_from(number(digits, 16)?).ok().map(Meaning::Byte);
    let character = |digits, radix| char::from_u32(number(digits, radix)?).map(Meaning::Character);
    Some(match text {
        [b'%', rest @ ..] => (byte(rest.get(..2)?)?, 3),
        [b'\\', b'x', rest @ ..] => (byte(rest.get(..2)?)?, 4),
        [b'\\', b'u', rest @ ..] => (character(rest.get(..4)?, 16)?, 6),
        [b'\\', b'n', ..] => (Meaning::Byte(b'\n'), 2),
        [b'\\', b'r', ..] => (Meaning::Byte(b'\r'), 2),
        [b'\\', b't', ..] => (Meaning::Byte(b'\t'), 2),
        [b'\\', next, ..] if next.is_ascii_punctuation() => (Meaning::Byte(*next), 2),
        [b'&', rest @ ..] => {
            let mut window = rest.iter().take(LONGEST_ENTITY);
            let length = window.position(|&byte| byte == b';')?;
            let meaning = match &rest[..length] {
                [b'#', b'x' | b'X', digits @ ..] => character(digits, 16)?,
                [b'#', digits @ ..] => character(digits, 10)?,
                name => {
                    let known = ENTITIES.iter().find(|(known, _)| known.as_bytes() == name);
                    Meaning::Character(known?.1)
                }
            };
            (meaning, length + 2)
        }
        // UTF-16 that is read as UTF-8 has a zero byte beside each letter.
        [0, ..] => (Meaning::Nothing, 1),
        _ => return None,
    })
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}
