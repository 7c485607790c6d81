//! Each PE's table of blocks. C holds only their numbers, so a stale one reaches no freed memory.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Pod;
use cenju::__private::foreign::{Block, Elements, Operation, Primitive, Stopped};
use cenju::ErrorKind::{Limit, Misuse};

use crate::arguments::{at_least, check_pointer, pe_number};
use crate::boundary::on_pe;
use crate::buffer::Buffer;
use crate::status::CJCode;

/// The name of a block in the arena. It is the same on every PE, and lasts until `CJForki` returns.
pub type CJBlock = c_int;

#[derive(Default)]
struct Table {
    latest: CJBlock,
    /// An entry is cloned for use, since a remote procedure may free it during a get.
    entries: BTreeMap<CJBlock, Rc<Entry>>,
}

struct Entry {
    block: Block,
    element: TypeId,
    made_by: &'static Operation,
}

thread_local! {
    /// It has no destructor, so that an `atexit` handler can still fork.
    static TABLE: ManuallyDrop<RefCell<Table>> = ManuallyDrop::default();
}

pub(crate) fn forget_blocks() {
    TABLE.with(|table| table.take());
}

/// # Safety
///
/// `name` keeps the contract, except that the other PEs may be passing it to this same call.
pub(crate) unsafe fn allocate<T: Pod>(
    made_by: &'static Operation,
    (parameter, length): (&str, isize),
    name: *mut CJBlock,
) -> CJCode {
    let store = |block| {
        // SAFETY: it is called only for an aligned pointer that is not null. Other PEs use that
        // memory only through this atomic, or on the far side of one of this call's barriers.
        unsafe { AtomicI32::from_ptr(name) }.store(block, Relaxed);
    };
    let code = on_pe(made_by, |pe| {
        check_pointer(pe, "block", name)?;
        let block = pe.alloc::<T>(at_least(pe, 0, parameter, length)?)?;
        let entered = TABLE.with(|table| {
            let Table { latest, entries } = &mut *table.borrow_mut();
            *latest = latest.checked_add(1)?;
            entries.insert(*latest, Rc::new(Entry { block, element: TypeId::of::<T>(), made_by }));
            Some(*latest)
        });
        store(entered.ok_or_else(|| pe.refuse(Limit, "the run has too many blocks"))?);
        // Until all have the name, no PE may go on to send a procedure that uses it.
        pe.barrier()
    });
    if code != CJCode::CJ_OK && !name.is_null() && name.is_aligned() {
        store(0);
    }
    code
}

pub(crate) fn free(operation: &'static Operation, block: CJBlock) -> CJCode {
    on_pe(operation, |pe| {
        let entry = TABLE.with(|table| table.borrow_mut().entries.remove(&block));
        entry.map(drop).ok_or_else(|| unknown(pe, block))
    })
}

pub(crate) fn put<T: Pod>(
    operation: &'static Operation,
    place: Place,
    to: c_int,
    data: Buffer<T>,
) -> CJCode {
    place.with::<T>(operation, |pe, at| data.read(pe, |data| pe.put(at, pe_number(pe, to)?, data)))
}

pub(crate) fn read<T: Pod>(operation: &'static Operation, place: Place, into: Buffer<T>) -> CJCode {
    place.with::<T>(operation, |pe, at| into.write(pe, |into| pe.read(at, into)))
}

pub(crate) fn get<T: Pod>(
    operation: &'static Operation,
    place: Place,
    from: c_int,
    into: Buffer<T>,
) -> CJCode {
    place.with::<T>(operation, |pe, at| {
        into.write(pe, |into| pe.get(at, pe_number(pe, from)?, into))
    })
}

/// Elements of a block, as the caller gave them.
pub(crate) struct Place {
    pub(crate) block: CJBlock,
    pub(crate) offset: isize,
    pub(crate) block_stride: isize,
}

impl Place {
    fn with<T: Pod>(
        self,
        operation: &'static Operation,
        use_it: impl FnOnce(Primitive<'_>, Elements<'_>) -> Result<(), Stopped>,
    ) -> CJCode {
        on_pe(operation, |pe| {
            let entry = TABLE.with(|table| table.borrow().entries.get(&self.block).cloned());
            let entry = entry.ok_or_else(|| unknown(pe, self.block))?;
            if entry.element != TypeId::of::<T>() {
                let maker = entry.made_by.name();
                return Err(pe.refuse(Misuse, format_args!("the block was made by `{maker}`")));
            }
            let offset = at_least(pe, 0, "offset", self.offset)?;
            let stride = at_least(pe, 1, "block_stride", self.block_stride)?;
            use_it(pe, Elements { block: &entry.block, offset, stride })
        })
    }
}

fn unknown(pe: Primitive<'_>, block: CJBlock) -> Stopped {
    pe.refuse(Misuse, format_args!("block {block} was never made, or this PE has freed it"))
}
