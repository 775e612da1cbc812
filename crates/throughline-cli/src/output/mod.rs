//! Writes lines out on threads of their own, so that a slow file or pipe stops no request.

mod log;
mod spool;

pub(crate) use log::{Log, LogFormat};
pub(crate) use spool::{Sink, Spool};
