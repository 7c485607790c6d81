//! Send and receive. cbindgen expands no macros, so each typed form is written out.

use std::ffi::{c_int, c_void};

use bytemuck::Pod;
use cenju::__private::foreign::Operation;

use crate::arguments::pe_number;
use crate::boundary::on_pe;
use crate::buffer::Buffer;
use crate::status::CJCode;

/// Sends `bytes` bytes to PE `to`, and returns once that PE has them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJSend(to: c_int, data: *const c_void, bytes: isize) -> CJCode {
    // SAFETY: the contract.
    send(operation!(CJSend, u8), to, unsafe { Buffer::of_bytes(["data", "bytes"], data, bytes) })
}

/// `CJSend` of `count` elements, `stride` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJSendInt(
    to: c_int,
    data: *const c_int,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    send(operation!(CJSendInt, c_int), to, unsafe { Buffer::new("data", data, count, stride) })
}

/// `CJSend` of `count` elements, `stride` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJSendLng(
    to: c_int,
    data: *const i64,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    send(operation!(CJSendLng, i64), to, unsafe { Buffer::new("data", data, count, stride) })
}

/// `CJSend` of `count` elements, `stride` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJSendFlt(
    to: c_int,
    data: *const f32,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    send(operation!(CJSendFlt, f32), to, unsafe { Buffer::new("data", data, count, stride) })
}

/// `CJSend` of `count` elements, `stride` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJSendDbl(
    to: c_int,
    data: *const f64,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    send(operation!(CJSendDbl, f64), to, unsafe { Buffer::new("data", data, count, stride) })
}

/// Copies `bytes` bytes into the queue to PE `to`, and returns. It waits only if 64 MiB are there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJASend(to: c_int, data: *const c_void, bytes: isize) -> CJCode {
    // SAFETY: the contract.
    send_async(operation!(CJASend, u8), to, unsafe {
        Buffer::of_bytes(["data", "bytes"], data, bytes)
    })
}

/// `CJASend` of `count` elements, `stride` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJASendInt(
    to: c_int,
    data: *const c_int,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    send_async(operation!(CJASendInt, c_int), to, unsafe {
        Buffer::new("data", data, count, stride)
    })
}

/// `CJASend` of `count` elements, `stride` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJASendLng(
    to: c_int,
    data: *const i64,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    send_async(operation!(CJASendLng, i64), to, unsafe { Buffer::new("data", data, count, stride) })
}

/// `CJASend` of `count` elements, `stride` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJASendFlt(
    to: c_int,
    data: *const f32,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    send_async(operation!(CJASendFlt, f32), to, unsafe { Buffer::new("data", data, count, stride) })
}

/// `CJASend` of `count` elements, `stride` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJASendDbl(
    to: c_int,
    data: *const f64,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    send_async(operation!(CJASendDbl, f64), to, unsafe { Buffer::new("data", data, count, stride) })
}

/// Waits for the next message from PE `from`, however it was sent, and copies it to `buffer`. It
/// must have the same type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJRecv(from: c_int, buffer: *mut c_void, bytes: isize) -> CJCode {
    // SAFETY: the contract.
    receive(operation!(CJRecv, u8), from, unsafe {
        Buffer::of_bytes(["buffer", "bytes"], buffer, bytes)
    })
}

/// `CJRecv` of `count` elements, `stride` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJRecvInt(
    from: c_int,
    buffer: *mut c_int,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    receive(operation!(CJRecvInt, c_int), from, unsafe {
        Buffer::new("buffer", buffer, count, stride)
    })
}

/// `CJRecv` of `count` elements, `stride` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJRecvLng(
    from: c_int,
    buffer: *mut i64,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    receive(operation!(CJRecvLng, i64), from, unsafe {
        Buffer::new("buffer", buffer, count, stride)
    })
}

/// `CJRecv` of `count` elements, `stride` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJRecvFlt(
    from: c_int,
    buffer: *mut f32,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    receive(operation!(CJRecvFlt, f32), from, unsafe {
        Buffer::new("buffer", buffer, count, stride)
    })
}

/// `CJRecv` of `count` elements, `stride` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJRecvDbl(
    from: c_int,
    buffer: *mut f64,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    receive(operation!(CJRecvDbl, f64), from, unsafe {
        Buffer::new("buffer", buffer, count, stride)
    })
}

/// The same as `CJRecv`: it has filled `buffer` when it returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJARecv(from: c_int, buffer: *mut c_void, bytes: isize) -> CJCode {
    // SAFETY: the contract.
    receive(operation!(CJARecv, u8), from, unsafe {
        Buffer::of_bytes(["buffer", "bytes"], buffer, bytes)
    })
}

/// `CJARecv` of `count` elements, `stride` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJARecvInt(
    from: c_int,
    buffer: *mut c_int,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    receive(operation!(CJARecvInt, c_int), from, unsafe {
        Buffer::new("buffer", buffer, count, stride)
    })
}

/// `CJARecv` of `count` elements, `stride` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJARecvLng(
    from: c_int,
    buffer: *mut i64,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    receive(operation!(CJARecvLng, i64), from, unsafe {
        Buffer::new("buffer", buffer, count, stride)
    })
}

/// `CJARecv` of `count` elements, `stride` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJARecvFlt(
    from: c_int,
    buffer: *mut f32,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    receive(operation!(CJARecvFlt, f32), from, unsafe {
        Buffer::new("buffer", buffer, count, stride)
    })
}

/// `CJARecv` of `count` elements, `stride` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJARecvDbl(
    from: c_int,
    buffer: *mut f64,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    receive(operation!(CJARecvDbl, f64), from, unsafe {
        Buffer::new("buffer", buffer, count, stride)
    })
}

fn send<T: Pod>(operation: &'static Operation, to: c_int, data: Buffer<T>) -> CJCode {
    on_pe(operation, |pe| data.read(pe, |data| pe.send(pe_number(pe, to)?, data)))
}

fn send_async<T: Pod>(operation: &'static Operation, to: c_int, data: Buffer<T>) -> CJCode {
    on_pe(operation, |pe| data.read(pe, |data| pe.send_async(pe_number(pe, to)?, data)))
}

fn receive<T: Pod>(operation: &'static Operation, from: c_int, buffer: Buffer<T>) -> CJCode {
    on_pe(operation, |pe| buffer.write(pe, |buffer| pe.recv(pe_number(pe, from)?, buffer)))
}
