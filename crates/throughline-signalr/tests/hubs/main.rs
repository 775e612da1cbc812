//! What the black-box contract in `e2e/hub-contract` does not cover.

mod access;
mod client_results;
mod guards;
mod lifecycle;
mod limits;
mod liveness;
mod origins;
mod paths;
mod support;
mod websocket;

#[test]
fn mistakes_in_a_hub_are_explained_at_compile_time() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
