//! Each compile-time message, and where it points.

#![cfg(all(feature = "macros", not(loom)))]

#[test]
fn messages() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
