//! Each compile-time message, and where it points.

#![cfg(all(feature = "macros", not(loom)))]

#[test]
#[ignore = "it builds cenju again, so `.ci/run` runs it"]
fn messages() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
