//! From a marked handler to a tool, and from a call to its result.

mod authoring;
mod binding;
mod catalogue;
mod extractors;
mod fixture;
mod hidden_fields;
mod publishing;
mod results;
mod round_trip;
mod routing;
mod schemas;
mod shaping;
mod streams;
mod uploads;
