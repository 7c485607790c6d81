use std::ops::{Index, IndexMut};

#[derive(Clone)]
pub struct Grid<T> {
    rows: usize,
    cols: usize,
    data: Vec<T>,
}

#[cenju::parallel]
impl<T> Grid<T> {
    pub fn from_fn(rows: usize, cols: usize, f: impl Fn(usize, usize) -> T) -> Self {
        Self { rows, cols, data: (0..rows * cols).map(|k| f(k / cols, k % cols)).collect() }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The cells above, below, left and right, wrapping round the edges.
    pub fn neighbours(&self, i: usize, j: usize) -> [(usize, usize); 4] {
        let (up, down) = ((i + self.rows - 1) % self.rows, (i + 1) % self.rows);
        let (left, right) = ((j + self.cols - 1) % self.cols, (j + 1) % self.cols);
        [(up, j), (down, j), (i, left), (i, right)]
    }

    pub fn as_slice(&self) -> &[T] {
        &self.data
    }

    #[allow(dead_code, reason = "the benchmark's rayon version uses it")]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.data
    }
}

impl<T> Index<(usize, usize)> for Grid<T> {
    type Output = T;

    fn index(&self, (i, j): (usize, usize)) -> &T {
        &self.data[i * self.cols + j]
    }
}

impl<T> IndexMut<(usize, usize)> for Grid<T> {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut T {
        &mut self.data[i * self.cols + j]
    }
}
