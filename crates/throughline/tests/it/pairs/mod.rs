//! The behaviour that holds for every pair of protocol layer and execution mode.

mod access;
mod calls;
mod forwarding;
mod large_catalogues;
mod limits;
mod mirrored_headers;
mod pinning;
mod progress;
mod wire;
