//! The plain description of a tool, which every source produces and the catalogue consumes.

mod operation;
mod options;
mod route;

pub(crate) use operation::{Encoding, Location, Operation, Parameter, RequestBody, Style};
pub use options::{ArgumentOptions, ToolOptions};
pub(crate) use options::{Change, ShapeFn};
pub(crate) use route::{Piece, Route};
