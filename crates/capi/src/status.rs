//! Each thread's record of its first failure.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

use cenju::ErrorKind;

/// The outcome of a call. Later versions may add codes.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CJCode {
    /// Nothing has failed.
    CJ_OK = 0,
    /// The call was made on a thread that is not a PE of a running `CJForki`.
    CJ_OUTSIDE = 1,
    /// An argument was null or out of range, or a remote procedure made a call that blocks.
    CJ_MISUSE = 2,
    /// Two PEs made calls that do not fit each other.
    CJ_MISMATCH = 3,
    /// Every PE that had not returned was waiting.
    CJ_DEADLOCK = 4,
    /// A PE returned without receiving a message that was sent to it.
    CJ_UNRECEIVED = 5,
    /// Memory or a thread could not be had, or a remote procedure overfilled a queue.
    CJ_LIMIT = 6,
    /// A PE called `CJFail`, or the library met a fault of its own.
    CJ_FAILED = 7,
}

impl From<ErrorKind> for CJCode {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Misuse | ErrorKind::Setting => Self::CJ_MISUSE,
            ErrorKind::Mismatch => Self::CJ_MISMATCH,
            ErrorKind::Deadlock => Self::CJ_DEADLOCK,
            ErrorKind::Unreceived => Self::CJ_UNRECEIVED,
            ErrorKind::Limit | ErrorKind::Spawn => Self::CJ_LIMIT,
            _ => Self::CJ_FAILED,
        }
    }
}

thread_local! {
    static FAILURE: RefCell<Option<(CJCode, CString)>> = const { RefCell::new(None) };
}

/// An `atexit` handler may call in when the thread's record is gone, and then gets a blank one.
fn with_record<R>(use_it: impl FnOnce(&mut Option<(CJCode, CString)>) -> R) -> R {
    match FAILURE.try_with(|_| ()) {
        Ok(()) => FAILURE.with_borrow_mut(use_it),
        Err(_) => use_it(&mut None),
    }
}

pub(crate) fn code() -> CJCode {
    with_record(|record| record.as_ref().map_or(CJCode::CJ_OK, |(code, _)| *code))
}

/// It stays valid until [`clear`].
pub(crate) fn message() -> *const c_char {
    with_record(|record| record.as_ref().map_or(c"".as_ptr(), |(_, message)| message.as_ptr()))
}

/// Keeps the failure unless there already is one, and returns the code that stands.
#[cold]
pub(crate) fn record(code: CJCode, message: &str) -> CJCode {
    let message = || CString::new(message.replace('\0', " ")).unwrap_or_default();
    with_record(|record| record.get_or_insert_with(|| (code, message())).0)
}

pub(crate) fn clear() {
    with_record(|record| *record = None);
}
