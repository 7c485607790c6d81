//! The operands of arithmetic on whole arrays, with their types forgotten.

use std::any::TypeId;

use crate::region::probe::{Type, read_as};

/// An array of floats, or one float, which has no axes.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    /// That of the elements. It is `()` for anything that is no such operand.
    pub(crate) ty: TypeId,
    /// Every index within `shape` reaches an element, at the sum of its products with `strides`.
    pub(crate) first: *const (),
    pub(crate) shape: &'a [usize],
    pub(crate) strides: &'a [isize],
    /// Whether it is an array that has been given by value.
    pub(crate) is_owned: bool,
    /// `None` for a number.
    pub(crate) result: Option<NewArray>,
}

/// How to make an owned array with the same kind of element and number of axes.
#[derive(Clone, Copy)]
pub(crate) struct NewArray {
    pub(crate) ty: TypeId,
    /// Takes over a full `Vec` of such elements, and writes the array, which is column-major if the flag is set.
    pub(crate) write:
        unsafe fn(elements: *mut (), shape: &[usize], is_column_major: bool, array: *mut ()),
}

/// A place for results. Nothing else reaches its elements.
pub struct Target<'a>(pub(crate) Operand<'a>);

impl<'a> Operand<'a> {
    /// `first` is dereferenced only if `T` is a float.
    fn single<T: ?Sized>(first: *const T) -> Self {
        let (shape, strides) = (&[][..], &[][..]);
        Self {
            ty: typeid::of::<T>(),
            first: first.cast(),
            shape,
            strides,
            is_owned: false,
            result: None,
        }
    }
}

/// For every type that is no array.
pub trait AnyOperand<T: ?Sized> {
    #[inline]
    fn __cenju_operand<'a>(&self, value: &'a T) -> Operand<'a> {
        let referred = read_as::<&f64, T>(value).map(|own| Operand::single(own));
        referred
            .or(read_as::<&f32, T>(value).map(|own| Operand::single(own)))
            .unwrap_or(Operand::single(value))
    }

    #[inline]
    fn __cenju_results<'a>(&self, _: &'a mut T) -> Target<'a> {
        Target(Operand::single(&()))
    }
}

impl<T: ?Sized> AnyOperand<T> for &Type<T> {}
