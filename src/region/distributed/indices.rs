//! Finds the subscripts that the elements of an index array give, as in `x[column[k]]`.

use std::ops::Range;

use super::message::Run;
use super::ownership::Use;
use crate::region::probe::Type;

/// Appends the values of a run, with `usize::MAX` for one that is negative.
///
/// # Safety
///
/// The elements are of the type that it was made for, and nothing is writing them.
pub(super) type ReadIntegers = unsafe fn(&Run<'_>, &mut Vec<usize>);

/// `None` unless a `T` is an integer that keeps its value as a subscript, or else is out of bounds.
pub(super) fn reader<T>() -> Option<ReadIntegers> {
    unsafe fn read<T>(&Run { first, count, step, .. }: &Run<'_>, values: &mut Vec<usize>) {
        let Ok(integer) = Type::<T>::UNKNOWN.integer("") else { return };
        values.extend((0..count).map(|index| {
            // SAFETY: by the contract, since this is an element of the run.
            let value = unsafe { &*first.wrapping_add(index.wrapping_mul(step)).cast::<T>() };
            usize::try_from(integer.widen(value)).unwrap_or(usize::MAX)
        }));
    }
    (Type::<T>::UNKNOWN.integer("").is_ok() && size_of::<T>() <= size_of::<usize>())
        .then_some(read::<T>)
}

/// The subscripts below `extent` that the elements of `runs` give.
///
/// # Safety
///
/// As for `read`.
#[inline]
pub(super) unsafe fn subscripts(
    usage: Use,
    runs: &[Run<'_>],
    read: ReadIntegers,
    extent: usize,
) -> Vec<Range<usize>> {
    const PIECE: usize = 4096;
    let is_marked = matches!(usage, Use::Subscripts(_));
    // Only the pages that are marked take any memory.
    let mut marks = vec![0_u64; if is_marked { extent.div_ceil(64) } else { 0 }];
    let (mut least, mut greatest, mut values) = (usize::MAX, 0, Vec::new());
    for run in runs {
        for start in (0..run.count).step_by(PIECE) {
            let first = run.first.wrapping_add(start.wrapping_mul(run.step));
            // SAFETY: the contract is the same, and these are elements of the run.
            unsafe {
                read(&Run { first, count: PIECE.min(run.count - start), ..*run }, &mut values)
            };
            for value in values.drain(..) {
                (least, greatest) = (least.min(value), greatest.max(value));
                if is_marked && value < extent {
                    marks[value / 64] |= 1 << (value % 64);
                }
            }
        }
    }
    if !is_marked {
        // A loop that begins below 0 might not use its counter until that has reached 0.
        let span = if greatest == usize::MAX { 0..extent } else { least..greatest.min(extent) };
        return Vec::from_iter((!span.is_empty()).then_some(span));
    }
    let mut spans = Vec::<Range<usize>>::new();
    for subscript in least..greatest.saturating_add(1).min(extent) {
        if marks[subscript / 64] >> (subscript % 64) & 1 == 1 {
            match spans.last_mut() {
                Some(last) if last.end == subscript => last.end += 1,
                _ => spans.push(subscript..subscript + 1),
            }
        }
    }
    spans
}
