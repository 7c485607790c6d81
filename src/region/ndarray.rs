//! ndarray's arrays and views are wrappers, if their elements fill one slice.

use ndarray::{ArrayBase, ArrayRef, Data, DataMut, Dim, Dimension};

use super::Type;
use super::standard::Measured;
use super::wrapper::{Elements, Wrapper};

macro_rules! wrappers {
    ($([$($read:tt)*] [$($write:tt)*] $array:ty;)*) => {$(
        impl<$($read)*, const DEPTH: usize> Wrapper<DEPTH> for $array
        where
            Dim<[usize; DEPTH]>: Dimension,
        {
            type Element = A;
            const HAS_SOLID_ROWS: bool = true;

            fn shape(&self) -> [usize; DEPTH] {
                std::array::from_fn(|axis| self.raw_dim()[axis])
            }

            fn elements(&self) -> Option<&[A]> {
                self.as_slice_memory_order()
            }
        }

        impl<$($write)*, const DEPTH: usize> Elements<DEPTH, true> for $array
        where
            Dim<[usize; DEPTH]>: Dimension,
        {
            fn elements_mut(&mut self) -> Option<&mut [A]> {
                self.as_slice_memory_order_mut()
            }
        }

        impl<$($read)*, const DEPTH: usize> Measured for Type<$array> {}
    )*};
}

wrappers! {
    [A, S: Data<Elem = A>] [A, S: DataMut<Elem = A>] ArrayBase<S, Dim<[usize; DEPTH]>, A>;
    [A] [A] ArrayRef<A, Dim<[usize; DEPTH]>>;
}
