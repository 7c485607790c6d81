//! Checks what C's types cannot promise.

use std::ffi::c_int;

use cenju::__private::foreign::{Primitive, Stopped};
use cenju::ErrorKind::Misuse;

/// The runtime checks the upper bound.
#[inline]
pub(crate) fn pe_number(pe: Primitive<'_>, number: c_int) -> Result<usize, Stopped> {
    usize::try_from(number).map_err(|_| pe.refuse(Misuse, format_args!("there is no PE {number}")))
}

#[inline]
pub(crate) fn at_least(
    pe: Primitive<'_>,
    least: usize,
    name: &str,
    value: isize,
) -> Result<usize, Stopped> {
    let too_small =
        || pe.refuse(Misuse, format_args!("`{name}` is {value}, which is below {least}"));
    usize::try_from(value).ok().filter(|&value| value >= least).ok_or_else(too_small)
}

#[inline]
pub(crate) fn check_pointer<T>(
    pe: Primitive<'_>,
    name: &str,
    pointer: *const T,
) -> Result<(), Stopped> {
    if pointer.is_null() {
        return Err(pe.refuse(Misuse, format_args!("`{name}` is a null pointer")));
    }
    if !pointer.is_aligned() {
        return Err(pe.refuse(Misuse, format_args!("`{name}` is not aligned for its type")));
    }
    Ok(())
}
