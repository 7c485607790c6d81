//! Reads the variables that tune the library.

use std::fmt::Display;

/// No variable changes a result, so a bad one is reported and ignored, and the program goes on.
pub(crate) fn variable<T>(
    name: &str,
    expected: impl Display,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Option<T> {
    let text = std::env::var_os(name)?;
    let text = text.to_string_lossy();
    let value = parse(text.trim());
    if value.is_none() && !text.trim().is_empty() {
        eprintln!("cenju: ignoring {name}={text:?}: expected {expected}");
    }
    value
}
