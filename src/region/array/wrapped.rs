//! Arrays whose rows are structs of the user's, such as a `Vec<Row>` with `struct Row([f64; 64])`.

use std::marker::PhantomData;

use crate::region::probe::storage::Row;

/// A container whose items are seen as the rows that `Field` finds in them.
#[repr(transparent)]
pub struct WithRows<C: ?Sized, Field, R: ?Sized>(PhantomData<(Field, *mut R)>, C);

/// One such item.
#[repr(transparent)]
pub struct Wrapper<Item, Field, R: ?Sized>(PhantomData<(Field, *mut R)>, Item);

/// # Safety
///
/// Given a pointer to an item of the container, `field` gives one to a field of that, which allows
/// writing if the result is used to write.
#[inline(always)]
pub unsafe fn with_rows<C: ?Sized, Field, R: ?Sized>(
    container: *mut C,
    _field: Field,
) -> *mut WithRows<C, Field, R>
where
    Field: Fn(*mut ()) -> *mut R + Copy,
{
    const { assert!(size_of::<Field>() == 0) };
    container as *mut WithRows<C, Field, R>
}

// SAFETY: both wrappers are transparent.
unsafe impl<C: Row<WRITE> + ?Sized, Field, R: ?Sized, const WRITE: bool> Row<WRITE>
    for WithRows<C, Field, R>
{
    type Item = Wrapper<C::Item, Field, R>;
    const FIXED: Option<usize> = C::FIXED;
    const IS_INLINE: bool = C::IS_INLINE;

    #[inline]
    unsafe fn items(row: *mut Self) -> *mut [Self::Item] {
        // SAFETY: the contract is the same.
        unsafe { C::items(row as *mut C) as *mut [Self::Item] }
    }
}

// SAFETY: it is indexed as its field is. A field that is as large as its struct is laid out as all of that.
unsafe impl<Item, Field, R, const WRITE: bool> Row<WRITE> for Wrapper<Item, Field, R>
where
    Field: Fn(*mut ()) -> *mut R + Copy,
    R: Row<WRITE>,
{
    type Item = R::Item;
    const FIXED: Option<usize> = if size_of::<Item>() == size_of::<R>() { R::FIXED } else { None };
    const IS_INLINE: bool = R::IS_INLINE;

    #[inline]
    unsafe fn items(row: *mut Self) -> *mut [R::Item] {
        // SAFETY: `with_rows` was given a `Field`, which has no size and can be copied. By its contract,
        // the result is borrowed as the item is.
        unsafe { R::items(std::ptr::dangling::<Field>().read()(row.cast())) }
    }
}
