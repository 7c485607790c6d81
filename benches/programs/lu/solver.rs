use super::matrix::Matrix;

pub struct System {
    pub a: Matrix,
    pub b: Vec<f64>,
    pub x: Vec<f64>,
}

impl System {
    pub fn new(n: usize) -> Self {
        Self { a: Matrix::random(n, n, 1), b: (0..n).map(|i| i as f64).collect(), x: Vec::new() }
    }

    pub fn results(&self) -> Vec<f64> {
        [self.a.as_slice(), &self.x].concat()
    }
}

/// Overwrites `a` with L and U, and returns the order of the rows.
#[cenju::parallel]
fn factorise(a: &mut Matrix) -> Vec<usize> {
    let n = a.rows();
    let mut order: Vec<usize> = (0..n).collect();
    for k in 0..n {
        let pivot = (k..n).max_by(|&i, &j| a[(i, k)].abs().total_cmp(&a[(j, k)].abs())).unwrap();
        assert!(a[(pivot, k)] != 0.0, "the matrix is singular");
        if pivot != k {
            a.swap_rows(k, pivot);
            order.swap(k, pivot);
        }
        for i in k + 1..n {
            let factor = a[(i, k)] / a[(k, k)];
            a[(i, k)] = factor;
            for j in k + 1..n {
                a[(i, j)] -= factor * a[(k, j)];
            }
        }
    }
    order
}

pub fn substitute(lu: &Matrix, order: &[usize], b: &[f64]) -> Vec<f64> {
    let n = lu.rows();
    let mut x: Vec<f64> = order.iter().map(|&i| b[i]).collect();
    for i in 0..n {
        x[i] -= (0..i).map(|j| lu[(i, j)] * x[j]).sum::<f64>();
    }
    for i in (0..n).rev() {
        x[i] = (x[i] - (i + 1..n).map(|j| lu[(i, j)] * x[j]).sum::<f64>()) / lu[(i, i)];
    }
    x
}

pub fn solve(system: &mut System) {
    let order = factorise(&mut system.a);
    system.x = substitute(&system.a, &order, &system.b);
}
