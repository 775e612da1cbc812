//! From a marked handler to a tool, and from a call to its result.

mod absent_values;
mod authoring;
mod binding;
mod catalogue;
mod dropped_from_errors;
mod extractors;
mod fixture;
mod frameworks;
mod hidden_fields;
mod hidden_in_drawn_types;
mod hidden_spellings;
mod large_arguments;
mod publishing;
mod results;
mod round_trip;
mod routing;
mod schemas;
mod shaping;
mod streams;
mod uploads;
