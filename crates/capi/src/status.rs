//! Each thread's record of its first failure.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char};

use cenju::ErrorKind;

/// The outcome of a call. Later versions may add codes.
// As a C++ enum with no stated type, it could never hold a code above 7.
#[repr(i32)]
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
    static CODE: Cell<CJCode> = const { Cell::new(CJCode::CJ_OK) };
    /// It has a destructor, so an `atexit` handler may find it gone.
    static MESSAGE: RefCell<CString> = RefCell::default();
}

pub(crate) fn code() -> CJCode {
    CODE.get()
}

/// It stays valid until [`clear`].
pub(crate) fn message() -> *const c_char {
    if code() == CJCode::CJ_OK {
        return c"".as_ptr();
    }
    let kept = MESSAGE.try_with(|message| message.borrow().as_ptr());
    kept.unwrap_or(c"a call failed, and its message is lost because the thread is ending".as_ptr())
}

/// Keeps the failure unless there already is one, and returns the code that stands.
#[cold]
pub(crate) fn record(code: CJCode, message: &str) -> CJCode {
    if CODE.get() == CJCode::CJ_OK {
        CODE.set(code);
        let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
        _ = MESSAGE.try_with(|kept| kept.replace(message));
    }
    CODE.get()
}

pub(crate) fn clear() {
    CODE.set(CJCode::CJ_OK);
}
