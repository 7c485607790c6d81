//! The arena. cbindgen expands no macros, so each typed form is written out.

use std::ffi::{c_int, c_void};

use crate::blocks::{CJBlock, Place, allocate, free, get, put, read};
use crate::buffer::Buffer;
use crate::status::CJCode;

/// Makes a zeroed block of `bytes` bytes on every PE, and stores its name in `block`, or 0 on failure.
/// Every PE must call it, with the same length, and it is a barrier for them all. They may all pass
/// the same variable, and it has the name before any procedure that is sent afterwards runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJAlloc(bytes: isize, block: *mut CJBlock) -> CJCode {
    // SAFETY: the contract.
    unsafe { allocate::<u8>(operation!(CJAlloc, u8), ("bytes", bytes), block) }
}

/// `CJAlloc` of `count` elements, for the calls that end in `Int`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJAllocInt(count: isize, block: *mut CJBlock) -> CJCode {
    // SAFETY: the contract.
    unsafe { allocate::<c_int>(operation!(CJAllocInt, c_int), ("count", count), block) }
}

/// `CJAlloc` of `count` elements, for the calls that end in `Lng`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJAllocLng(count: isize, block: *mut CJBlock) -> CJCode {
    // SAFETY: the contract.
    unsafe { allocate::<i64>(operation!(CJAllocLng, i64), ("count", count), block) }
}

/// `CJAlloc` of `count` elements, for the calls that end in `Flt`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJAllocFlt(count: isize, block: *mut CJBlock) -> CJCode {
    // SAFETY: the contract.
    unsafe { allocate::<f32>(operation!(CJAllocFlt, f32), ("count", count), block) }
}

/// `CJAlloc` of `count` elements, for the calls that end in `Dbl`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJAllocDbl(count: isize, block: *mut CJBlock) -> CJCode {
    // SAFETY: the contract.
    unsafe { allocate::<f64>(operation!(CJAllocDbl, f64), ("count", count), block) }
}

/// Ends this PE's use of a block. It is freed when every PE has called this, or when `CJForki` returns.
#[unsafe(no_mangle)]
pub extern "C" fn CJFree(block: CJBlock) -> CJCode {
    free(operation!(CJFree), block)
}

/// Writes `data` into the block of PE `to`, from `offset` on. That PE takes no part, and sees it after
/// the next barrier, message or RPC that leads to it from this one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJPut(
    block: CJBlock,
    to: c_int,
    offset: isize,
    data: *const c_void,
    bytes: isize,
) -> CJCode {
    // SAFETY: the contract.
    let data = unsafe { Buffer::of_bytes(["data", "bytes"], data, bytes) };
    put(operation!(CJPut, u8), Place { block, offset, block_stride: 1 }, to, data)
}

/// `CJPut` of `count` elements, `block_stride` apart in the block and `stride` apart in `data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJPutInt(
    block: CJBlock,
    to: c_int,
    offset: isize,
    block_stride: isize,
    data: *const c_int,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    let data = unsafe { Buffer::new("data", data, count, stride) };
    put(operation!(CJPutInt, c_int), Place { block, offset, block_stride }, to, data)
}

/// `CJPut` of `count` elements, `block_stride` apart in the block and `stride` apart in `data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJPutLng(
    block: CJBlock,
    to: c_int,
    offset: isize,
    block_stride: isize,
    data: *const i64,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    let data = unsafe { Buffer::new("data", data, count, stride) };
    put(operation!(CJPutLng, i64), Place { block, offset, block_stride }, to, data)
}

/// `CJPut` of `count` elements, `block_stride` apart in the block and `stride` apart in `data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJPutFlt(
    block: CJBlock,
    to: c_int,
    offset: isize,
    block_stride: isize,
    data: *const f32,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    let data = unsafe { Buffer::new("data", data, count, stride) };
    put(operation!(CJPutFlt, f32), Place { block, offset, block_stride }, to, data)
}

/// `CJPut` of `count` elements, `block_stride` apart in the block and `stride` apart in `data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJPutDbl(
    block: CJBlock,
    to: c_int,
    offset: isize,
    block_stride: isize,
    data: *const f64,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    let data = unsafe { Buffer::new("data", data, count, stride) };
    put(operation!(CJPutDbl, f64), Place { block, offset, block_stride }, to, data)
}

/// Fills `buffer` from this PE's own block, from `offset` on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJRead(
    block: CJBlock,
    offset: isize,
    buffer: *mut c_void,
    bytes: isize,
) -> CJCode {
    // SAFETY: the contract.
    let buffer = unsafe { Buffer::of_bytes(["buffer", "bytes"], buffer, bytes) };
    read(operation!(CJRead, u8), Place { block, offset, block_stride: 1 }, buffer)
}

/// `CJRead` of `count` elements, `block_stride` apart in the block and `stride` apart in `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJReadInt(
    block: CJBlock,
    offset: isize,
    block_stride: isize,
    buffer: *mut c_int,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    let buffer = unsafe { Buffer::new("buffer", buffer, count, stride) };
    read(operation!(CJReadInt, c_int), Place { block, offset, block_stride }, buffer)
}

/// `CJRead` of `count` elements, `block_stride` apart in the block and `stride` apart in `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJReadLng(
    block: CJBlock,
    offset: isize,
    block_stride: isize,
    buffer: *mut i64,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    let buffer = unsafe { Buffer::new("buffer", buffer, count, stride) };
    read(operation!(CJReadLng, i64), Place { block, offset, block_stride }, buffer)
}

/// `CJRead` of `count` elements, `block_stride` apart in the block and `stride` apart in `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJReadFlt(
    block: CJBlock,
    offset: isize,
    block_stride: isize,
    buffer: *mut f32,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    let buffer = unsafe { Buffer::new("buffer", buffer, count, stride) };
    read(operation!(CJReadFlt, f32), Place { block, offset, block_stride }, buffer)
}

/// `CJRead` of `count` elements, `block_stride` apart in the block and `stride` apart in `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJReadDbl(
    block: CJBlock,
    offset: isize,
    block_stride: isize,
    buffer: *mut f64,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    let buffer = unsafe { Buffer::new("buffer", buffer, count, stride) };
    read(operation!(CJReadDbl, f64), Place { block, offset, block_stride }, buffer)
}

/// Fills `buffer` from the block of PE `from`, which answers as it does an RPC.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJGet(
    block: CJBlock,
    from: c_int,
    offset: isize,
    buffer: *mut c_void,
    bytes: isize,
) -> CJCode {
    // SAFETY: the contract.
    let buffer = unsafe { Buffer::of_bytes(["buffer", "bytes"], buffer, bytes) };
    get(operation!(CJGet, u8), Place { block, offset, block_stride: 1 }, from, buffer)
}

/// `CJGet` of `count` elements, `block_stride` apart in the block and `stride` apart in `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJGetInt(
    block: CJBlock,
    from: c_int,
    offset: isize,
    block_stride: isize,
    buffer: *mut c_int,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    let buffer = unsafe { Buffer::new("buffer", buffer, count, stride) };
    get(operation!(CJGetInt, c_int), Place { block, offset, block_stride }, from, buffer)
}

/// `CJGet` of `count` elements, `block_stride` apart in the block and `stride` apart in `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJGetLng(
    block: CJBlock,
    from: c_int,
    offset: isize,
    block_stride: isize,
    buffer: *mut i64,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    let buffer = unsafe { Buffer::new("buffer", buffer, count, stride) };
    get(operation!(CJGetLng, i64), Place { block, offset, block_stride }, from, buffer)
}

/// `CJGet` of `count` elements, `block_stride` apart in the block and `stride` apart in `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJGetFlt(
    block: CJBlock,
    from: c_int,
    offset: isize,
    block_stride: isize,
    buffer: *mut f32,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    let buffer = unsafe { Buffer::new("buffer", buffer, count, stride) };
    get(operation!(CJGetFlt, f32), Place { block, offset, block_stride }, from, buffer)
}

/// `CJGet` of `count` elements, `block_stride` apart in the block and `stride` apart in `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn CJGetDbl(
    block: CJBlock,
    from: c_int,
    offset: isize,
    block_stride: isize,
    buffer: *mut f64,
    count: isize,
    stride: isize,
) -> CJCode {
    // SAFETY: the contract.
    let buffer = unsafe { Buffer::new("buffer", buffer, count, stride) };
    get(operation!(CJGetDbl, f64), Place { block, offset, block_stride }, from, buffer)
}
