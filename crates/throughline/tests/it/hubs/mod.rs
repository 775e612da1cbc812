//! Hub methods as tools.

mod access;
mod authoring;
mod calls;
mod fixture;
mod lifetime;
