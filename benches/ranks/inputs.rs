//! What the solvers start from. Each element depends on its index alone.

use cenju::DistArray;

use crate::solvers::Matrix;

pub fn noise<const D: usize>(index: [usize; D]) -> f64 {
    let seed = index.iter().fold(0, |all, &own| all * 100_003 + own as u64);
    fastrand::Rng::with_seed(seed).f64()
}

/// The entries in each row of [`laplacian`].
pub const ENTRIES: usize = 7;

/// The column and the value of an entry of the Laplacian on a cube. Those past the first row or the last are zero.
pub fn laplacian(side: usize, entry: usize) -> (usize, f64) {
    let (row, side) = (entry / ENTRIES, side.cast_signed());
    let offset = [-side * side, -side, -1, 0, 1, side, side * side][entry % ENTRIES];
    match row.checked_add_signed(offset).filter(|own| own.cast_signed() < side.pow(3)) {
        Some(column) => (column, if offset == 0 { 6.0 } else { -1.0 }),
        None => (row, 0.0),
    }
}

pub fn system(side: usize) -> (Matrix, DistArray<f64, 1>, [DistArray<f64, 1>; 4]) {
    let n = side.pow(3);
    let matrix = Matrix {
        start: DistArray::from_fn([n + 1], |[i]| i * ENTRIES),
        column: DistArray::from_fn([n * ENTRIES], |[k]| laplacian(side, k).0 as u32),
        value: DistArray::from_fn([n * ENTRIES], |[k]| laplacian(side, k).1),
    };
    (matrix, DistArray::from_fn([n], noise), [(); 4].map(|()| DistArray::from_fn([n], |_| 0.0)))
}
