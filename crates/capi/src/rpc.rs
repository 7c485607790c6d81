//! Remote procedure calls.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use cenju::__private::foreign::{Primitive, Stopped};
use cenju::ErrorKind::Misuse;

use crate::arguments::pe_number;
use crate::boundary::on_pe;
use crate::buffer::{Buffer, reserve};
use crate::status::CJCode;

/// A remote procedure. It gets a copy of the caller's argument, and zeroed room for the result. Each
/// is aligned to 16 bytes, or is null if it has no bytes.
///
/// A PE runs procedures one at a time, whenever it waits or calls `CJPoll`, and also after its body
/// has returned. A procedure must return, and must not block: it may put, read, and call `CJASend`
/// and `CJNbRpc`.
pub type CJProcedure =
    Option<unsafe extern "C-unwind" fn(argument: *const c_void, result: *mut c_void)>;

/// Runs `procedure` on PE `to`, waits for it, and copies its result to `result`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJRpc(
    to: c_int,
    procedure: CJProcedure,
    argument: *const c_void,
    argument_bytes: isize,
    result: *mut c_void,
    result_bytes: isize,
) -> CJCode {
    // SAFETY: the contract.
    let argument = unsafe { Buffer::of_bytes(ARGUMENT, argument, argument_bytes) };
    // SAFETY: the contract. It may overlap the argument, whose slice has ended before it is made.
    let result = unsafe { Buffer::of_bytes(["result", "result_bytes"], result, result_bytes) };
    on_pe(operation!(CJRpc), |pe| {
        let (to, run) = (pe_number(pe, to)?, bind(pe, procedure, argument)?);
        let mut room = Aligned::zeroed(pe, result.len(pe)?)?;
        let room = pe.call(to, move || {
            run(room.pointer());
            room
        })?;
        // The procedure may have failed the run.
        pe.check()?;
        result.write(pe, |result| {
            result.copy_from_slice(&bytemuck::cast_slice(&room.0)[..result.len()]);
            Ok(())
        })
    })
}

/// Has PE `to` run `procedure`, with a null `result`, and returns without waiting. Those from one PE
/// run in order, and before any PE leaves a barrier that both PEs enter later.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJNbRpc(
    to: c_int,
    procedure: CJProcedure,
    argument: *const c_void,
    argument_bytes: isize,
) -> CJCode {
    // SAFETY: the contract.
    let argument = unsafe { Buffer::of_bytes(ARGUMENT, argument, argument_bytes) };
    on_pe(operation!(CJNbRpc), |pe| {
        let (to, run) = (pe_number(pe, to)?, bind(pe, procedure, argument)?);
        pe.post(to, move || run(null_mut()))
    })
}

/// Runs the procedures that have arrived. Call it now and then in a long computation.
#[unsafe(no_mangle)]
pub extern "C" fn CJPoll() -> CJCode {
    on_pe(operation!(CJPoll), |pe| pe.poll())
}

/// A `CJSysBarrier` that also waits for every `CJNbRpc` that a procedure has made in turn.
#[unsafe(no_mangle)]
pub extern "C" fn CJSettle() -> CJCode {
    on_pe(operation!(CJSettle), |pe| pe.settle())
}

const ARGUMENT: [&str; 2] = ["argument", "argument_bytes"];

/// The procedure with a copy of its argument. It still needs the place for its result.
fn bind(
    pe: Primitive<'_>,
    procedure: CJProcedure,
    argument: Buffer<u8>,
) -> Result<impl FnOnce(*mut c_void) + Send + use<>, Stopped> {
    let procedure = procedure.ok_or_else(|| pe.refuse(Misuse, "`procedure` is a null pointer"))?;
    let mut copy = argument.read(pe, |bytes| {
        let mut copy = Aligned::zeroed(pe, bytes.len())?;
        bytemuck::cast_slice_mut(&mut copy.0)[..bytes.len()].copy_from_slice(bytes);
        Ok(copy)
    })?;
    // SAFETY: by the contract, `procedure` is a function that keeps to the bytes that it is given.
    Ok(move |result| unsafe { procedure(copy.pointer(), result) })
}

/// Bytes that C can use as any type.
struct Aligned(Vec<Unit>);

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Unit([u8; 16]);

// SAFETY: it is 16 bytes with no padding. Deriving this would make every C user build syn.
unsafe impl bytemuck::Zeroable for Unit {}
// SAFETY: as for `Zeroable`.
unsafe impl bytemuck::Pod for Unit {}

impl Aligned {
    fn zeroed(pe: Primitive<'_>, bytes: usize) -> Result<Self, Stopped> {
        let count = bytes.div_ceil(size_of::<Unit>());
        let mut units = reserve(pe, count)?;
        units.resize(count, Unit([0; 16]));
        Ok(Self(units))
    }

    fn pointer(&mut self) -> *mut c_void {
        if self.0.is_empty() { null_mut() } else { self.0.as_mut_ptr().cast() }
    }
}
