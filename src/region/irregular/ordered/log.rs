//! The operands of updates that a PE has computed, and may not yet apply.
//!
//! The memory has no type. Generated code names the type of the entries at each use, by a witness, so
//! that the log does not seem to borrow what they might.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::Range;

use crate::region::irregular::is_fine_grained;
use crate::region::probe::Type;
use crate::region::settings::SETTINGS;

#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "it gives the size")] [u8; 64]);

/// Enough entries to cover the time that a cache line takes to come from another core.
const LOOKAHEAD: usize = 128;

type Memory = Vec<MaybeUninit<Line>>;

thread_local! {
    /// Kept from loop to loop, since new memory would cost a page fault for every few entries.
    static SPARE: Cell<Memory> = const { Cell::new(Vec::new()) };
}

/// The bytes of a log, unless a whole block of a loop needs more.
pub(super) fn usual_bytes() -> usize {
    SETTINGS.cache.bytes().clamp(1 << 12, 1 << 22)
}

#[derive(Default)]
pub(super) struct Log {
    memory: Memory,
    pub(super) length: usize,
    /// In entries.
    pub(super) capacity: usize,
    /// The rows whose updates it keeps, if not all.
    pub(super) rows: Option<Range<i64>>,
}

impl Log {
    pub(super) fn new(capacity: usize, entry_size: usize) -> Self {
        let capacity = if is_fine_grained() { 5 } else { capacity.max(1) };
        let bytes =
            capacity.checked_mul(entry_size).expect("an entry fits on a stack, and there are few");
        let mut memory = SPARE.try_with(Cell::take).unwrap_or_default();
        memory.reserve_exact(bytes.div_ceil(size_of::<Line>()));
        Self { memory, length: 0, capacity, rows: None }
    }

    #[inline(always)]
    pub(super) fn first(&mut self) -> *mut () {
        self.memory.as_mut_ptr().cast()
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if (1..=usual_bytes().div_ceil(size_of::<Line>())).contains(&self.memory.capacity()) {
            _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.memory)));
        }
    }
}

/// What owns a log, and can apply its entries.
pub(super) trait Flush {
    fn log(&mut self) -> &mut Log;

    /// Leaves the log empty.
    fn flush(&mut self);
}

/// The end of a log, in a value that a loop can keep in registers.
pub struct Writer<'a> {
    first: *mut (),
    length: usize,
    capacity: usize,
    /// The first of the rows that it keeps, and their number.
    rows: (i64, u64),
    owner: &'a mut dyn Flush,
}

impl<'a> Writer<'a> {
    #[inline(always)]
    pub(super) fn new(owner: &'a mut dyn Flush) -> Self {
        let log = owner.log();
        let rows = log
            .rows
            .clone()
            .map_or((0, u64::MAX), |rows| (rows.start, rows.end.abs_diff(rows.start)));
        Self { first: log.first(), length: log.length, capacity: log.capacity, rows, owner }
    }

    /// # Safety
    ///
    /// The log was made by [`Log::new`], for entries of this type.
    #[inline(always)]
    pub unsafe fn __cenju_push<E>(&mut self, _: Type<E>, entry: E) {
        #[cold]
        fn flush(owner: &mut dyn Flush, length: usize) {
            owner.log().length = length;
            owner.flush();
        }
        if self.length == self.capacity {
            flush(self.owner, std::mem::take(&mut self.length));
        }
        // SAFETY: the memory has room for `capacity` entries, is aligned for them, and never moves.
        // `Vec::as_mut_ptr` leaves the pointers that it has given before valid.
        unsafe { self.first.cast::<E>().add(self.length).write(entry) };
        self.length += 1;
    }

    /// The same for the updates of one row, which another PE may own.
    ///
    /// # Safety
    ///
    /// As for [`Self::__cenju_push`].
    #[inline(always)]
    pub unsafe fn __cenju_push_for<E>(&mut self, row: i64, ty: Type<E>, entry: E) {
        // SAFETY: the contract is the same.
        unsafe { self.__cenju_push(ty, entry) };
        // A branch on the row could not be predicted.
        self.length -= usize::from(row.wrapping_sub(self.rows.0).cast_unsigned() >= self.rows.1);
    }
}

impl Drop for Writer<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.owner.log().length = self.length;
    }
}

/// What a log holds when it is applied.
#[derive(Clone, Copy)]
pub struct Entries {
    pub(super) first: *mut (),
    pub(super) length: usize,
}

impl Entries {
    /// Each comes with one that is some way ahead of it.
    ///
    /// # Safety
    ///
    /// They are of this type, and the result is not used once they have been applied.
    #[inline(always)]
    pub unsafe fn of<'a, E: 'a>(self, _: Type<E>) -> impl Iterator<Item = (&'a E, &'a E)> {
        // SAFETY: a `Writer` has written so many, and nothing writes them while they are applied.
        let all: &[E] = unsafe { std::slice::from_raw_parts(self.first.cast(), self.length) };
        all.iter().enumerate().map(|(place, own)| (own, all.get(place + LOOKAHEAD).unwrap_or(own)))
    }
}

/// # Safety
///
/// `T` is `Copy`.
#[inline(always)]
pub unsafe fn duplicate<T>(value: &T) -> T {
    // SAFETY: so a copy of its bytes is another value.
    unsafe { std::ptr::read(value) }
}

/// Whether values of a type can wait in a log, while the iterations that made them end.
#[inline]
pub(super) fn can_hold<E>(entry: Type<E>) -> bool {
    entry.is_self_contained() && align_of::<E>() <= align_of::<Line>()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds<E>(_: &E) -> bool {
        can_hold(Type::<E>::UNKNOWN)
    }

    #[test]
    fn only_what_is_copied_and_borrows_nothing_can_wait() {
        let local = 1.0;
        assert!(holds(&Ok::<_, (u8,)>((1_i64, [0.5_f32; 3]))));
        assert!(!holds(&(1, &local)));
        assert!(!holds(&std::panic::Location::caller().clone()));
        assert!(!holds(&|| local));
        assert!(!holds(&vec![1]));
    }
}
