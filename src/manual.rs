//! Makes doctests of the examples on the pages that are not part of the API's documentation.

#[doc = include_str!("../README.md")]
struct Readme;
