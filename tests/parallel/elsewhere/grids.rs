use std::ops::{Deref, DerefMut, Index, IndexMut};

use crate::harness::noise;

/// Its fields are private, so its `impl` has the attribute.
#[derive(Clone, Debug)]
pub struct Grid<T> {
    width: usize,
    height: usize,
    cells: Vec<T>,
}

#[cenju::parallel]
impl<T: Copy> Grid<T> {
    pub fn of(width: usize, cells: Vec<T>) -> Self {
        Self { width, height: cells.len() / width, cells }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn height(&self) -> usize {
        self.height
    }

    pub fn get(&self, x: usize, y: usize) -> T {
        self[(x, y)]
    }

    pub fn at(&self, x: usize, y: usize) -> &T {
        &self.cells[self.position(x, y)]
    }

    pub fn at_mut(&mut self, x: usize, y: usize) -> &mut T {
        let position = self.position(x, y);
        &mut self.cells[position]
    }

    pub fn set(&mut self, x: usize, y: usize, value: T) {
        *self.at_mut(x, y) = value;
    }

    pub fn row_mut(&mut self, y: usize) -> &mut [T] {
        &mut self.cells[y * self.width..(y + 1) * self.width]
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [T]> {
        self.cells.chunks_mut(self.width)
    }
}

impl<T> Grid<T> {
    fn position(&self, x: usize, y: usize) -> usize {
        assert!(x < self.width && y < self.height, "({x}, {y}) is outside");
        y * self.width + x
    }
}

impl<T> Index<(usize, usize)> for Grid<T> {
    type Output = T;

    fn index(&self, (x, y): (usize, usize)) -> &T {
        &self.cells[self.position(x, y)]
    }
}

impl<T> IndexMut<(usize, usize)> for Grid<T> {
    fn index_mut(&mut self, at: (usize, usize)) -> &mut T {
        let position = self.position(at.0, at.1);
        &mut self.cells[position]
    }
}

const GHOSTS: isize = 1;

/// Counts from 1, with a ghost cell at each end.
#[derive(Clone, Debug)]
pub struct Ghosted {
    pub side: isize,
    pub values: Vec<f64>,
}

fn flat(side: isize, i: isize, j: isize) -> usize {
    ((i - 1 + GHOSTS) * (side + 2 * GHOSTS) + j - 1 + GHOSTS) as usize
}

impl Ghosted {
    pub fn new(side: isize, seed: u64) -> Self {
        Self { side, values: noise(flat(side, side + 2, 0), seed) }
    }

    pub fn cell(&self, i: isize, j: isize) -> f64 {
        self.values[flat(self.side, i, j)]
    }

    pub fn cell_mut(&mut self, i: isize, j: isize) -> &mut f64 {
        &mut self.values[flat(self.side, i, j)]
    }
}

#[derive(Clone, Debug)]
pub struct Torus {
    pub side: usize,
    pub values: Vec<f64>,
}

impl Torus {
    pub fn new(side: usize, seed: u64) -> Self {
        Self { side, values: noise(side * side, seed) }
    }

    fn wrapped(&self, x: isize, y: isize) -> usize {
        let side = self.side as isize;
        (y.rem_euclid(side) * side + (x + side) % side) as usize
    }

    pub fn get(&self, x: isize, y: isize) -> f64 {
        self.values[self.wrapped(x, y)]
    }

    pub fn put(&mut self, x: isize, y: isize, value: f64) {
        let position = self.wrapped(x, y);
        self.values[position] = value;
    }
}

/// For an odd `N` it has padding.
#[derive(Clone, Debug)]
#[repr(align(32))]
pub struct Line<const N: usize>(pub [f64; N]);

#[derive(Clone, Debug)]
pub struct Sheet<const N: usize>(pub [Line<N>; N]);

impl<const N: usize> Sheet<N> {
    pub fn new(seed: u64) -> Self {
        Self(std::array::from_fn(|row| Line(noise(N, seed * 100 + row as u64).try_into().unwrap())))
    }
}

macro_rules! indexed {
    ($($ty:ident => $item:ty),*) => {$(
        impl<const N: usize> Index<usize> for $ty<N> {
            type Output = $item;

            fn index(&self, place: usize) -> &Self::Output {
                debug_assert!(place < N);
                &self.0[place]
            }
        }

        impl<const N: usize> IndexMut<usize> for $ty<N> {
            fn index_mut(&mut self, place: usize) -> &mut Self::Output {
                &mut self.0[place]
            }
        }
    )*};
}
indexed!(Line => f64, Sheet => Line<N>);

#[derive(Clone, Debug)]
pub struct Matrix {
    pub(crate) columns: usize,
    pub(crate) entries: Box<[f64]>,
}

impl Matrix {
    pub fn new(side: usize) -> Self {
        Self { columns: side, entries: noise(side * side, 1).into() }
    }
}

impl Index<usize> for Matrix {
    type Output = [f64];

    fn index(&self, row: usize) -> &[f64] {
        &self.entries[row * self.columns..][..self.columns]
    }
}

impl IndexMut<usize> for Matrix {
    fn index_mut(&mut self, row: usize) -> &mut [f64] {
        let start = row * self.columns;
        &mut self.entries[start..start + self.columns]
    }
}

#[derive(Clone, Debug)]
pub struct Buffer(Vec<f64>);

#[cenju::parallel]
impl Buffer {
    pub fn new(length: usize, seed: u64) -> Self {
        Self(noise(length, seed))
    }
}

impl Deref for Buffer {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.0
    }
}
