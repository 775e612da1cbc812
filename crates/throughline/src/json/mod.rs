//! JSON kept as text, so that digits are never rounded and results are never rebuilt.

mod name;
mod number;
mod path;
mod project;
mod read;
mod scan;
mod survey;
mod tree;
mod write;

pub(crate) use name::{are_alike, folded};
pub(crate) use number::{Integer, as_integer, may_be_rounded};
pub(crate) use path::{Path, Paths, Start};
pub(crate) use project::{Dropped, Keeper};
pub(crate) use read::{
    Members, Type, duplicate_key, each_element, elements, find_key, first_elements, member,
    members, members_along, sole_element, string, trimmed,
};
pub(crate) use survey::count_values;
pub(crate) use survey::{nests_deeper_than, strings, survey, without_spaces};
pub(crate) use tree::{Node, Tree};
pub(crate) use write::{
    ObjectWriter, array, excerpt, listed, object, object_of_some, quote, room_for_string,
    start_within, write_array, write_object, write_string,
};
