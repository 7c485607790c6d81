//! What only the Fortran module calls. Programs are compiled with that module, so this too is for ever.

use std::ffi::{CStr, c_char};

use cenju::__private::foreign::Primitive;
use cenju::ErrorKind::Misuse;

/// Fails the run, since the call `name` would overrun an array. Outside a run that call will fail anyway.
///
/// cbindgen:ignore
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cenju_overrun(
    name: *const c_char,
    count: isize,
    stride: isize,
    elements: isize,
) {
    // SAFETY: the module passes a string.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    let cause = format!(
        "{count} elements, {stride} apart, do not fit in an array of {elements}. A section takes a stride of 1"
    );
    Primitive::with(operation!(cenju_overrun), |pe| {
        pe.map(|pe| pe.fail(Misuse, format_args!("PE {} called `{name}`, but {cause}", pe.id())))
    });
}
