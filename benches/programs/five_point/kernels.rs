use super::super::gray_scott::grid::Grid;

pub struct Plate {
    pub now: Grid<f64>,
    pub next: Grid<f64>,
}

impl Plate {
    pub fn new(n: usize) -> Self {
        let now = Grid::from_fn(n, n, |i, j| 1.0 + ((7 * i + 3 * j) % 13) as f64);
        Self { next: now.clone(), now }
    }

    pub fn results(&self) -> Vec<f64> {
        self.now.as_slice().to_vec()
    }
}

#[cenju::parallel]
fn sweep_grid(a: &Grid<f64>, b: &mut Grid<f64>) {
    for i in 1..a.rows() - 1 {
        for j in 1..a.cols() - 1 {
            b[(i, j)] =
                0.2 * (a[(i, j)] + a[(i - 1, j)] + a[(i + 1, j)] + a[(i, j - 1)] + a[(i, j + 1)]);
        }
    }
}

#[cenju::parallel]
fn sweep_slice(rows: usize, cols: usize, a: &[f64], b: &mut [f64]) {
    for i in 1..rows - 1 {
        for j in 1..cols - 1 {
            b[i * cols + j] = 0.2
                * (a[i * cols + j]
                    + a[(i - 1) * cols + j]
                    + a[(i + 1) * cols + j]
                    + a[i * cols + j - 1]
                    + a[i * cols + j + 1]);
        }
    }
}

pub fn relax_grid(Plate { now, next }: &mut Plate, steps: usize) {
    for _ in 0..steps {
        sweep_grid(now, next);
        std::mem::swap(now, next);
    }
}

pub fn relax_slice(Plate { now, next }: &mut Plate, steps: usize) {
    for _ in 0..steps {
        sweep_slice(now.rows(), now.cols(), now.as_slice(), next.as_mut_slice());
        std::mem::swap(now, next);
    }
}
