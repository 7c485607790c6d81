//! Makes doctests of the examples on the pages that are not part of the API's documentation.

#[doc = include_str!("../README.md")]
struct Readme;

#[doc = include_str!("../docs/recipes.md")]
struct Recipes;

#[doc = include_str!("../docs/coming-from.md")]
struct ComingFrom;

#[doc = include_str!("../docs/tutorial.md")]
struct Tutorial;
