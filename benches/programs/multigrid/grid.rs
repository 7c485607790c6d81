/// A square of `n` by `n` unknowns, numbered from 1, in a ring of ghost cells that hold the
/// boundary values.
pub struct Grid {
    n: usize,
    data: Vec<f64>,
}

#[cenju::parallel]
impl Grid {
    pub fn zeros(n: usize) -> Self {
        Self { n, data: vec![0.0; (n + 2) * (n + 2)] }
    }

    pub fn n(&self) -> usize {
        self.n
    }

    pub fn spacing(&self) -> f64 {
        1.0 / (self.n + 1) as f64
    }

    fn offset(&self, i: usize, j: usize) -> usize {
        i * (self.n + 2) + j
    }

    pub fn get(&self, i: usize, j: usize) -> f64 {
        self.data[self.offset(i, j)]
    }

    pub fn set(&mut self, i: usize, j: usize, value: f64) {
        let offset = self.offset(i, j);
        self.data[offset] = value;
    }

    pub fn clear(&mut self) {
        self.data.fill(0.0);
    }

    pub fn as_slice(&self) -> &[f64] {
        &self.data
    }

    pub fn as_mut_slice(&mut self) -> &mut [f64] {
        &mut self.data
    }
}
