//! What the compiler says about each misuse of the macros. `TRYBUILD=overwrite` records it anew.

#[test]
fn misuse_is_explained() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/ui/*.rs");
}
