//! Reductions into copies: a chunk of a loop starts from the identity, and its results are then
//! merged into the array or the variable itself.

use std::cmp::Ordering;
use std::mem::{MaybeUninit, transmute};
use std::slice::{from_raw_parts, from_raw_parts_mut};

use crate::region::array::view::{Layout, View};
use crate::region::probe::number::Class;
use crate::region::probe::{Bits, Known, Type};

impl<L: Layout<DEPTH>, const DEPTH: usize> View<'_, L, DEPTH, true> {
    /// For [`Reducible::array`], if the elements themselves are updated.
    #[inline(always)]
    pub fn element(self) -> (usize, Type<L::Element>) {
        (1, Type::UNKNOWN)
    }
}

/// The one way in which a loop updates something.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fold {
    Sum,
    WrappingSum,
    And,
    Or,
    Xor,
    Min,
    Max,
}

/// An array or a variable that could be reduced into copies.
#[derive(Clone, Copy)]
pub struct Reducible {
    /// Whether any grouping of the updates gives the same result.
    pub(super) is_exact: bool,
    /// How many numbers an array has in all, and in each element.
    pub(super) numbers: usize,
    width: usize,
    /// Joins so many numbers at the second pointer into those at the first.
    merge: unsafe fn(Fold, *mut (), *const (), usize),
    /// Gives so many numbers one value.
    fill: unsafe fn(*mut (), usize, Bits),
    pub(super) identity: Bits,
    pub(super) join: fn(Fold, Bits, Bits) -> Bits,
    pub(super) fold: Fold,
}

impl Reducible {
    /// `None` if the result could differ in more than the options allow. With `checks_overflow`, only
    /// the running sum can tell which addition panics.
    #[inline]
    pub fn variable<T>(
        ty: Type<T>,
        fold: Fold,
        checks_overflow: bool,
        may_regroup: bool,
    ) -> Option<Self> {
        let is_exact = match fold {
            Fold::Sum if may_regroup && ty.is_among(&[Class::Float, Class::Complex]) => false,
            Fold::Sum if checks_overflow => return None,
            _ => ty.is_among(&[Class::Signed, Class::Unsigned, Class::Bool]).then_some(true)?,
        };
        let (known, sign) = (ty.number(), 1 << (8 * size_of::<T>().clamp(1, 16) - 1));
        let least = if ty.is_among(&[Class::Signed]) { sign } else { 0 };
        let identity = match fold {
            _ if !is_exact => known.bits(&known.empty_sum()),
            Fold::Sum | Fold::WrappingSum | Fold::Or | Fold::Xor => Bits(0),
            Fold::And => Bits(!0),
            Fold::Max => Bits(least),
            Fold::Min => Bits(!least),
        };
        Some(Self {
            is_exact,
            numbers: 0,
            width: 1,
            merge: merge::<T>,
            fill: fill::<T>,
            identity,
            join: join::<T>,
            fold,
        })
    }

    /// Each element is a `T`, or an array of `width` of them.
    #[inline]
    pub fn array<T, L: Layout<DEPTH>, const DEPTH: usize>(
        view: View<'_, L, DEPTH, true>,
        (width, ty): (usize, Type<T>),
        fold: Fold,
        checks_overflow: bool,
        may_regroup: bool,
    ) -> Option<Self> {
        let own = Self::variable(ty, fold, checks_overflow, may_regroup)?;
        Some(Self {
            numbers: view.0.extents.into_iter().fold(width, usize::saturating_mul),
            width,
            ..own
        })
    }
}

#[inline(always)]
fn join<T>(fold: Fold, earlier: Bits, later: Bits) -> Bits {
    let known: Known<T> = Type::UNKNOWN.number();
    let unless = |way| if known.compare(later, earlier) == Some(way) { later } else { earlier };
    match fold {
        Fold::Sum if known.0.is_among(&[Class::Float, Class::Complex]) => {
            known.bits(&known.plus(known.value(earlier), known.value(later)))
        }
        Fold::Sum | Fold::WrappingSum => Bits(earlier.0.wrapping_add(later.0)),
        Fold::And => Bits(earlier.0 & later.0),
        Fold::Or => Bits(earlier.0 | later.0),
        Fold::Xor => Bits(earlier.0 ^ later.0),
        Fold::Min => unless(Ordering::Less),
        Fold::Max => unless(Ordering::Greater),
    }
}

/// # Safety
///
/// Both point to so many `T`s, which nothing else uses meanwhile.
unsafe fn merge<T>(fold: Fold, totals: *mut (), parts: *const (), count: usize) {
    let known = Type::<T>::UNKNOWN.number();
    // SAFETY: the contract is the same.
    let (totals, parts) = unsafe {
        (from_raw_parts_mut(totals.cast::<T>(), count), from_raw_parts(parts.cast::<T>(), count))
    };
    let mut merge = |fold| {
        for (total, part) in totals.iter_mut().zip(parts) {
            *total = known.value(join::<T>(fold, known.bits(total), known.bits(part)));
        }
    };
    // With a constant, the usual loop gets vectors.
    if fold == Fold::Sum { merge(Fold::Sum) } else { merge(fold) }
}

/// # Safety
///
/// As for [`merge`].
unsafe fn fill<T>(first: *mut (), count: usize, bits: Bits) {
    // SAFETY: the contract is the same.
    unsafe { from_raw_parts_mut(first.cast::<T>(), count) }
        .fill_with(|| Type::UNKNOWN.number().value(bits));
}

/// Makes a copy for an array. Returns a view of it, and a function that merges it and frees it.
///
/// # Safety
///
/// `target` was made for this array. The view is not used once the function has been called or
/// dropped. While the function runs, nothing else uses the array.
pub(super) unsafe fn copy<'a, L: Layout<DEPTH> + 'a, const DEPTH: usize>(
    view: View<'a, L, DEPTH, true>,
    Reducible { numbers, width, identity, fold, merge, fill, .. }: Reducible,
) -> (View<'a, L, DEPTH, true>, Box<dyn FnOnce() + 'a>) {
    let mut memory = bytemuck::zeroed_vec::<MaybeUninit<L::Element>>(numbers / width.max(1));
    let first = memory.as_mut_ptr();
    if identity.0 != 0 {
        // SAFETY: the elements are made of so many numbers, for which zeroes are values.
        unsafe { fill(first.cast(), numbers, identity) };
    }
    let scratch = view.lay_out(first.cast(), memory);
    // SAFETY: the copy has the view's extents, and all its elements have values. The view points into
    // the heap memory of two `Vec`s, which stays where it is until `scratch` is dropped.
    let copy = unsafe {
        transmute::<View<'_, L, DEPTH, true>, View<'a, L, DEPTH, true>>(view.onto(&scratch))
    };
    let merge = move || {
        // SAFETY: as above. Each run is in bounds in both, and nothing else uses either.
        unsafe {
            let copy = view.onto(&scratch);
            view.each_run(0..view.length(0), |first, length| {
                merge(
                    fold,
                    L::locate(&view.0, first).cast(),
                    L::locate(&copy.0, first).cast(),
                    length * width,
                )
            })
        }
    };
    (copy, Box::new(merge))
}
