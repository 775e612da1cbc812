//! The program's output and errors. Tests of it as a server are in `e2e/`.

mod ignored;
mod program;
mod rules;
mod schema;
mod settings;
mod terminal;
mod tools;
