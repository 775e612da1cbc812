//! JSON kept as text, so that digits are never rounded and results are never rebuilt.

mod number;
mod read;
mod scan;
mod survey;
mod write;

pub(crate) use number::as_integer;
pub(crate) use read::{
    Kind, Members, duplicate_key, elements, first_elements, member, members, string, trimmed,
};
#[cfg(feature = "rmcp")]
pub(crate) use survey::count_values;
pub(crate) use survey::{nests_deeper_than, survey};
pub(crate) use write::{array, excerpt, object, quote, room_for_string, write_string};
