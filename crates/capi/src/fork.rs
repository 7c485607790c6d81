//! Starts and ends the PEs.

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use cenju::__private::foreign::{Operation, Primitive, accept_requests};
use cenju::{Error, ErrorKind, Machine, Transport};

use crate::boundary::{PANICKED, on_pe, outside};
use crate::status::{self, CJCode};
use crate::{barriers, blocks};

/// What every PE runs. It must return: it may not throw, `longjmp` or end its thread.
pub type CJBody = Option<unsafe extern "C-unwind" fn(argument: *mut c_void)>;

struct Job {
    body: unsafe extern "C-unwind" fn(*mut c_void),
    argument: *mut c_void,
}

// SAFETY: the caller of `CJForki` has asked for this function to get this pointer on many threads.
unsafe impl Sync for Job {}

/// Runs `body(argument)` on `pes` PEs, or on one for each core if `pes` is 0. The caller is PE 0, and
/// the others are new threads. It returns when all have returned and every `CJNbRpc` has run.
///
/// The PEs share the program's global and static variables, which Cenju's did not.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJForki(pes: c_int, body: CJBody, argument: *mut c_void) -> CJCode {
    let operation = operation!(CJForki);
    if Primitive::with(operation, |pe| pe.is_some()) {
        return on_pe(operation, |pe| Err(pe.refuse(ErrorKind::Misuse, "it is already in one")));
    }
    if status::code() != CJCode::CJ_OK {
        return status::code();
    }
    let Some(body) = body else {
        return status::record(
            CJCode::CJ_MISUSE,
            "`CJForki` was called, but `body` is a null pointer",
        );
    };
    let Some(pes) = usize::try_from(pes).ok().filter(|&pes| pes <= Machine::MAX_PES) else {
        let most = Machine::MAX_PES;
        let message = format!("`CJForki` was called, but `pes` is {pes}, and not from 0 to {most}");
        return status::record(CJCode::CJ_MISUSE, &message);
    };
    match catch_unwind(AssertUnwindSafe(|| Job { body, argument }.run(pes))) {
        Ok(Ok(())) => CJCode::CJ_OK,
        Ok(Err(error)) => status::record(error.kind().into(), &error.to_string()),
        Err(_) => status::record(CJCode::CJ_FAILED, PANICKED),
    }
}

impl Job {
    fn run(&self, pes: usize) -> Result<(), Error> {
        let builder = Machine::builder().transport(Transport::Threads);
        let machine = if pes == 0 { builder } else { builder.pes(pes) }.build()?;
        let outcome = machine.run(|pe| {
            accept_requests(pe);
            // SAFETY: by the contract, `body` is a function that takes this argument.
            unsafe { (self.body)(self.argument) }
        });
        // Not in the job above, since a PE runs procedures after its body has returned.
        let tidied = machine.run(|_| {
            blocks::forget_blocks();
            barriers::forget_group();
        });
        outcome.and(tidied).map(drop)
    }
}

/// This PE's number, from 0 to `CJPeCount() - 1`. Outside `CJForki` it fails, and gives -1.
#[unsafe(no_mangle)]
pub extern "C" fn CJPeId() -> c_int {
    ask(operation!(CJPeId), |pe| pe.id())
}

/// The number of PEs. Outside `CJForki` it fails, and gives -1.
#[unsafe(no_mangle)]
pub extern "C" fn CJPeCount() -> c_int {
    ask(operation!(CJPeCount), |pe| pe.count())
}

/// It answers in a failed run too, since programs use the answer as a subscript.
fn ask(operation: &'static Operation, question: fn(Primitive<'_>) -> usize) -> c_int {
    Primitive::with(operation, |pe| pe.map(question)).map_or_else(
        || {
            outside(operation);
            -1
        },
        |answer| answer as c_int,
    )
}
