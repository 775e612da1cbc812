//! JSON kept as text, so that digits are never rounded and results are never rebuilt.

mod number;
mod read;
mod scan;
mod survey;
mod write;

pub(crate) use number::{as_integer, is_number};
pub(crate) use read::{Kind, Members, duplicate_key, elements, member, members, string, trimmed};
pub(crate) use survey::{nests_deeper_than, survey};
pub(crate) use write::{array, excerpt, object, quote, room_for_string, write_string};
