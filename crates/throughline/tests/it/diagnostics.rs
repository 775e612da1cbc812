//! What the compiler says about each misuse of the macros. `TRYBUILD=overwrite` records it anew.

#[test]
fn misuse_is_explained_and_proper_use_is_silent() {
    let cases = trybuild::TestCases::new();
    cases.pass("tests/ui/strict_lints.rs");
    cases.compile_fail("tests/ui/items.rs");
    cases.compile_fail("tests/ui/options.rs");
    cases.compile_fail("tests/ui/types.rs");
}
