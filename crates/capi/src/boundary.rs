//! Where a failure or a panic becomes a status, and the calls that read it.

use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use cenju::__private::foreign::{Operation, Primitive, Stopped};
use cenju::ErrorKind;

use crate::status::{self, CJCode};

/// Runs `body` as the calling thread's PE, unless the run has failed.
#[inline]
pub(crate) fn on_pe(
    operation: &'static Operation,
    body: impl FnOnce(Primitive<'_>) -> Result<(), Stopped>,
) -> CJCode {
    Primitive::with(operation, |pe| {
        let Some(pe) = pe else { return outside(operation) };
        let outcome = catch_unwind(AssertUnwindSafe(|| pe.check().and_then(|()| body(pe))));
        match outcome.unwrap_or_else(|_| Err(pe.refuse(ErrorKind::Panic, PANICKED))) {
            Ok(()) => CJCode::CJ_OK,
            Err(Stopped) => copy_failure(pe),
        }
    })
}

/// The panic hook has printed the details.
pub(crate) const PANICKED: &str = "the library panicked, which is a bug in it";

#[cold]
pub(crate) fn outside(operation: &Operation) -> CJCode {
    let name = operation.name();
    let message = format!("`{name}` was called outside `CJForki`, on a thread that is not a PE");
    status::record(CJCode::CJ_OUTSIDE, &message)
}

#[cold]
fn copy_failure(pe: Primitive<'_>) -> CJCode {
    let (kind, message) = pe.failure().unwrap_or((ErrorKind::Panic, PANICKED.to_owned()));
    status::record(kind.into(), &message)
}

/// The first failure of this thread, or on a PE that of the whole run. `CJ_OK` if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn CJStatus() -> CJCode {
    Primitive::with(operation!(CJStatus), |pe| match pe {
        Some(pe) if pe.check().is_err() => copy_failure(pe),
        _ => status::code(),
    })
}

/// Describes that failure, or is empty. The text lasts until this thread ends or calls `CJClear`.
#[unsafe(no_mangle)]
pub extern "C" fn CJMessage() -> *const c_char {
    CJStatus();
    status::message()
}

/// Forgets this thread's failure, so that it can call `CJForki` again. On a PE it does nothing.
#[unsafe(no_mangle)]
pub extern "C" fn CJClear() {
    Primitive::with(operation!(CJClear), |pe| pe.map_or_else(status::clear, drop));
}

/// Fails the run with `CJ_FAILED`, and puts `reason` in the message. It returns, as every call does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJFail(reason: *const c_char) -> CJCode {
    on_pe(operation!(CJFail), |pe| {
        if reason.is_null() {
            return Err(pe.refuse(ErrorKind::Misuse, "`reason` is a null pointer"));
        }
        // SAFETY: by the contract, it leads to a string.
        let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
        Err(pe.fail(ErrorKind::Panic, format_args!("PE {} failed: {reason}", pe.id())))
    })
}
