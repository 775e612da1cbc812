//! The plain description of a tool, which every source produces and the catalogue consumes.

mod delivery;
mod location;
mod operation;
mod options;
mod route;
#[cfg(feature = "hub")]
mod transcript;

pub(crate) use delivery::{Delivery, Destination, Pin};
pub(crate) use location::Location;
pub(crate) use operation::{Access, Encoding, Operation, Parameter, RequestBody, Style};
pub use options::{ArgumentOptions, ToolOptions};
pub(crate) use options::{Change, ShapeFn};
pub(crate) use route::{Piece, Route};
#[cfg(feature = "hub")]
pub(crate) use transcript::Transcript;
