//! Reading JSON Schema 2020-12, and rewriting it for clients.
//!
//! Every source hands over schemas whose references have the form `#/$defs/NAME`, beside one
//! table of [`Definitions`].

mod choices;
mod combine;
mod elicitation;
mod faithful;
mod fold;
mod form;
pub(crate) mod marks;
mod object;
mod outline;
mod output;
mod path;
mod pattern;
mod places;
mod portable;
mod prose;
mod size;
mod summary;
mod types;
mod view;
mod walk;

pub(crate) use choices::Choice;
pub(crate) use elicitation::flat_form;
pub(crate) use faithful::faithful;
pub(crate) use fold::{fold, how_to_open, is_cut, size};
pub(crate) use form::{Form, STEPS_TO_KEEP};
pub(crate) use object::PlainObject;
pub(crate) use outline::Outline;
pub(crate) use outline::Outliner;
pub(crate) use output::{NOTES, conforms, for_output, make_room_for_notes};
pub(crate) use path::at_path;
pub(crate) use places::{PlaceCache, PlaceRules, TooIntricate};
pub(crate) use portable::{Inlined, MAY_BE_NULL, Nulls, portable};
pub(crate) use prose::append_description;
pub(crate) use size::has_references;
pub(crate) use size::weight;
pub(crate) use summary::summarize;
pub(crate) use types::Types;
pub(crate) use view::View;
pub(crate) use walk::holds_one_schema;
pub(crate) use walk::{Definitions, Object, reachable, target};

/// Which dialect of JSON Schema the tools' input schemas are written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SchemaProfile {
    /// The subset that every major client accepts: no references, nullable unions, type arrays
    /// or boolean schemas. Recursion is cut at the cycle and at a depth of 8.
    #[default]
    Portable,
    /// Unaltered JSON Schema 2020-12. An object body that is a tool's only input is its schema.
    Faithful,
}
