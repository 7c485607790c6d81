//! Evaluates an expression of whole arrays in one pass, with no temporaries.
//!
//! The axes are put in the order of the target's memory, and merged where all the arrays allow it. The formula then
//! runs on *strips* of the last one. An operand whose elements do not lie side by side is first copied into a strip.

use std::any::TypeId;
use std::array::from_fn;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Range;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use super::deal::{BATCHES_FOR_EACH_PE, deal, share};
use super::operand::{Operand, Target};
use crate::region::{Int, Invocation, Reason, guard, kernel};

/// The elements of a strip.
const STRIP: usize = 256;
const MOST_AXES: usize = 6;

/// The nanoseconds that one element of one operand costs.
const ELEMENT: f64 = 0.25;

/// The same expression for each type of float. It is given the target's old element, and one of each operand.
pub struct Formula<Single, Double>(pub Single, pub Double);

impl<Single, Double> Formula<Single, Double> {
    #[inline(always)]
    pub fn of<const N: usize>(single: Single, double: Double) -> Self
    where
        Single: Fn(f32, [f32; N]) -> f32,
        Double: Fn(f64, [f64; N]) -> f64,
    {
        Self(single, double)
    }
}

/// One dimension of the loops. The strides are in elements.
#[derive(Clone, Copy)]
struct Axis<const N: usize> {
    length: usize,
    target: isize,
    operands: [isize; N],
}

struct Pass<const N: usize> {
    /// The innermost first.
    axes: [Axis<N>; MOST_AXES],
    target: *mut (),
    operands: [*const (); N],
    /// If not, the target's elements may have no values.
    is_updated: bool,
}

// SAFETY: it points to floats, of which `Pass::run` lets each PE write only its own.
unsafe impl<const N: usize> Sync for Pass<N> {}

/// Stores the formula's values in `target`. Returns `None` if the original code should run.
#[inline]
pub fn update<const N: usize>(
    invocation: &mut Invocation,
    Target(target): Target<'_>,
    operands: [Operand<'_>; N],
    formula: Formula<impl Fn(f32, [f32; N]) -> f32 + Sync, impl Fn(f64, [f64; N]) -> f64 + Sync>,
) -> Option<()> {
    let pass = choose(invocation, &target).and_then(|()| Pass::of(&target, &operands, true));
    let pass = pass.map_err(|reason| invocation.__cenju_decline(reason)).ok()?;
    // SAFETY: `Pass::of` has compared the types and the shapes, and the borrows last for this call.
    unsafe {
        match target.ty == TypeId::of::<f32>() {
            true => pass.share(invocation, formula.0),
            false => pass.share(invocation, formula.1),
        }
    }
    Some(())
}

/// The same into a new array, whose layout is the one that ndarray would give it.
#[inline]
pub fn evaluate<R, const N: usize>(
    invocation: &mut Invocation,
    operands: [Operand<'_>; N],
    formula: Formula<impl Fn(f32, [f32; N]) -> f32 + Sync, impl Fn(f64, [f64; N]) -> f64 + Sync>,
) -> Option<R> {
    let is_result =
        |own: &&Operand<'_>| own.result.is_some_and(|result| result.ty == typeid::of::<R>());
    let model = operands
        .iter()
        .find(is_result)
        .ok_or(Reason::Stated("the result is not an ndarray like its operands"));
    let result = model.and_then(|model| {
        choose(invocation, model)?;
        match model.ty == TypeId::of::<f32>() {
            true => new_array(invocation, model, &operands, formula.0),
            false => new_array(invocation, model, &operands, formula.1),
        }
    });
    result.map_err(|reason| invocation.__cenju_decline(reason)).ok()
}

#[inline]
fn choose(invocation: &mut Invocation, array: &Operand<'_>) -> Result<(), Reason> {
    let is_float = [TypeId::of::<f32>(), TypeId::of::<f64>()].contains(&array.ty);
    guard(is_float, "an array is not an ndarray of floats, or cenju's feature `ndarray` is off")?;
    let elements = Int(array.shape.iter().product::<usize>() as i64);
    invocation.__cenju_choose(Int(0).to(elements).divides(4.0 * ELEMENT), ())
}

/// `model` is an array of `T`s whose owned kind is `R`.
fn new_array<R, T: Copy + Default, const N: usize>(
    invocation: &mut Invocation,
    model: &Operand<'_>,
    operands: &[Operand<'_>; N],
    formula: impl Fn(T, [T; N]) -> T + Sync,
) -> Result<R, Reason> {
    let (shape, mut arrays) = (model.shape, operands.iter().filter(|own| own.result.is_some()));
    let is_alike = shape.len() <= MOST_AXES && arrays.clone().all(|own| own.shape == shape);
    guard(
        is_alike && shape.iter().all(|&length| length > 1),
        "an array is broadcast, or has an axis shorter than 2",
    )?;
    let dense = |is_column_major: bool| -> [isize; MOST_AXES] {
        from_fn(|axis| {
            let inner = if is_column_major { shape.get(..axis) } else { shape.get(axis + 1..) };
            inner.unwrap_or_default().iter().product::<usize>() as isize
        })
    };
    guard(
        !arrays.clone().any(|own| own.is_owned),
        "an array is given by value, and lends its memory to the result",
    )?;
    // An operand may be a slice of a larger array.
    let is_row_major = |own: &Operand<'_>| {
        own.strides.last() >= Some(&1) && own.strides.is_sorted_by(|outer, inner| outer > inner)
    };
    let is_column_major = !arrays.clone().all(is_row_major);
    let strides = &dense(is_column_major)[..shape.len()];
    guard(
        !is_column_major || arrays.all(|own| own.strides == strides),
        "the arrays differ in layout",
    )?;
    let (count, mut elements) = (shape.iter().product(), Vec::<T>::new());
    guard(elements.try_reserve_exact(count).is_ok(), "there is no memory for the result")?;
    let target = Operand { first: elements.as_mut_ptr().cast(), strides, ..*model };
    let (pass, mut array) = (Pass::of(&target, operands, false)?, MaybeUninit::<R>::uninit());
    let write = model.result.expect("it is an array").write;
    // SAFETY: the target is the spare capacity, and the pass writes all of it. The caller has matched `T` and `R`
    // with the model, for which `write` was made.
    unsafe {
        pass.share(invocation, formula);
        elements.set_len(count);
        write(
            (&raw mut *ManuallyDrop::new(elements)).cast(),
            shape,
            is_column_major,
            array.as_mut_ptr().cast(),
        );
        Ok(array.assume_init())
    }
}

impl<const N: usize> Pass<N> {
    /// Broadcasts the operands as ndarray does.
    fn of(
        target: &Operand<'_>,
        operands: &[Operand<'_>; N],
        is_updated: bool,
    ) -> Result<Self, Reason> {
        guard(
            operands.iter().all(|own| own.ty == target.ty),
            "the operands are not all floats of one type",
        )?;
        let rank = target.shape.len();
        let fits = |own: &Operand<'_>| {
            let mut lengths = own.shape.iter().rev().zip(target.shape.iter().rev());
            own.shape.len() <= rank && lengths.all(|(own, whole)| own == whole || *own == 1)
        };
        guard(rank <= MOST_AXES && operands.iter().all(fits), "the arrays differ in shape")?;
        let mut axes = [Axis { length: 1, target: 0, operands: [0; N] }; MOST_AXES];
        for (place, axis) in axes[..rank].iter_mut().enumerate() {
            let stride = |own: &Operand<'_>| {
                let place = (place + own.shape.len())
                    .checked_sub(rank)
                    .filter(|&place| own.shape[place] > 1);
                place.map_or(0, |place| own.strides[place])
            };
            *axis = Axis {
                length: target.shape[place],
                target: stride(target),
                operands: operands.each_ref().map(stride),
            };
        }
        axes.sort_unstable_by_key(|axis| (axis.length == 1, axis.target.unsigned_abs()));
        while axes[1].length > 1 && axes[1].continues(&axes[0]) {
            axes[0].length *= std::mem::replace(&mut axes[1].length, 1);
            axes[1..].rotate_left(1);
        }
        Ok(Self {
            axes,
            target: target.first.cast_mut(),
            operands: operands.each_ref().map(|own| own.first),
            is_updated,
        })
    }

    /// # Safety
    ///
    /// All the elements are `T`s, and are still borrowed.
    unsafe fn share<T: Copy + Default>(
        &self,
        invocation: &mut Invocation,
        formula: impl Fn(T, [T; N]) -> T + Sync,
    ) {
        let count = self.axes.iter().map(|axis| axis.length).product();
        let batches = if invocation.pes() > 1 { invocation.pes() * BATCHES_FOR_EACH_PE } else { 1 };
        deal(invocation, batches, &|number| {
            kernel::<false, _>(
                #[inline(always)]
                // SAFETY: the shares do not overlap, and the rest is the caller's promise.
                || unsafe { self.run(share(count, number, batches), &formula) },
            )
        });
    }

    /// # Safety
    ///
    /// As for [`Self::share`]. No other thread has any of these positions.
    #[inline(always)]
    unsafe fn run<T: Copy + Default>(
        &self,
        mut positions: Range<usize>,
        formula: &impl Fn(T, [T; N]) -> T,
    ) {
        let (inner, mut strips, mut results) =
            (&self.axes[0], [[T::default(); STRIP]; N], [T::default(); STRIP]);
        // By operand: the one element that its strip is full of.
        let mut repeated = [std::ptr::null(); N];
        while !positions.is_empty() {
            let (mut target, mut operands, mut rest) = (
                self.target.cast::<T>(),
                self.operands.map(<*const ()>::cast::<T>),
                positions.start,
            );
            for axis in self.axes.iter().take_while(|axis| axis.length > 1) {
                let index = (rest % axis.length) as isize;
                target = target.wrapping_offset(index * axis.target);
                operands = from_fn(|own| operands[own].wrapping_offset(index * axis.operands[own]));
                rest /= axis.length;
            }
            let row = positions.len().min(inner.length - positions.start % inner.length);
            positions.start += row;
            for start in (0..row).step_by(STRIP) {
                let (length, start) = (STRIP.min(row - start), start as isize);
                // SAFETY: the strip is within one row of each array. A slice is made only of elements that lie side
                // by side and have values, and the target overlaps no operand.
                unsafe {
                    let mut inputs = [std::ptr::null(); N];
                    for own in 0..N {
                        let (stride, strip) = (inner.operands[own], &mut strips[own]);
                        let first = operands[own].offset(start * stride);
                        match stride {
                            1 => {}
                            0 if repeated[own] == first => {}
                            0 => (*strip, repeated[own]) = ([*first; STRIP], first),
                            _ => gather(first, stride, &mut strip[..length]),
                        }
                        inputs[own] = if stride == 1 { first } else { strip.as_ptr() };
                    }
                    let (inputs, first) = (
                        inputs.map(|own| from_raw_parts(own, length)),
                        target.offset(start * inner.target),
                    );
                    let is_direct = inner.target == 1 && self.is_updated;
                    if self.is_updated && !is_direct {
                        gather(first, inner.target, &mut results[..length]);
                    }
                    apply(
                        if is_direct {
                            from_raw_parts_mut(first, length)
                        } else {
                            &mut results[..length]
                        },
                        inputs,
                        formula,
                    );
                    match inner.target {
                        _ if is_direct => {}
                        1 => first.copy_from_nonoverlapping(results.as_ptr(), length),
                        stride => (0..length).for_each(|place| {
                            first.offset(place as isize * stride).write(results[place])
                        }),
                    }
                }
            }
        }
    }
}

impl<const N: usize> Axis<N> {
    /// Whether a step along it is, in every array, one step past the end of `inner`.
    fn continues(&self, inner: &Self) -> bool {
        let past = |stride: isize| stride.wrapping_mul(inner.length as isize);
        self.target == past(inner.target) && self.operands == inner.operands.map(past)
    }
}

/// # Safety
///
/// There are as many elements as `strip` is long.
#[inline(always)]
unsafe fn gather<T: Copy>(first: *const T, stride: isize, strip: &mut [T]) {
    for (place, slot) in strip.iter_mut().enumerate() {
        // SAFETY: it is one of those.
        *slot = unsafe { *first.offset(place as isize * stride) };
    }
}

#[inline(always)]
fn apply<T: Copy, const N: usize>(
    results: &mut [T],
    inputs: [&[T]; N],
    formula: &impl Fn(T, [T; N]) -> T,
) {
    let inputs: [_; N] = from_fn(|own| &inputs[own][..results.len()]);
    for (place, result) in results.iter_mut().enumerate() {
        *result = formula(*result, from_fn(|own| inputs[own][place]));
    }
}
