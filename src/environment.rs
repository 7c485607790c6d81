//! Reads the variables that tune the library.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::sync::Lazy;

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

pub(crate) fn number(name: &str, range: RangeInclusive<usize>) -> Option<usize> {
    let expected = format_args!("a whole number from {} to {}", range.start(), range.end());
    variable(name, expected, |text| text.parse().ok().filter(|value| range.contains(value)))
}

/// Whether the profile is printed at exit.
pub(crate) static PRINTS_PROFILE: Lazy<bool> =
    Lazy::new(|| number("CENJU_PROFILE", 0..=1) == Some(1));

/// Where the profile is saved at exit. It is absolute, since the program may change its folder.
pub(crate) static PROFILE_FILE: Lazy<Option<PathBuf>> =
    Lazy::new(|| std::path::absolute(std::env::var_os("CENJU_PROFILE_FILE")?).ok());

/// Whether every call of a region is timed.
pub(crate) static PROFILES: Lazy<bool> = Lazy::new(|| *PRINTS_PROFILE || PROFILE_FILE.is_some());
