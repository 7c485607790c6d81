//! Solves a sparse system by conjugate gradients: the 27-point Laplacian on a cube.

mod common;

const SIDE: usize = 16;
const TOLERANCE: f64 = 1e-10;
const SOLVES: usize = 50;

/// Compressed sparse rows.
pub struct Matrix {
    starts: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

common::with_plain_twin!(
    #[cenju::parallel(reassociate)]
    mod solver {
        use crate::Matrix;

        fn multiply(a: &Matrix, x: &[f64], y: &mut [f64]) {
            for (row, y) in y.iter_mut().enumerate() {
                let mut sum = 0.0;
                for k in a.starts[row]..a.starts[row + 1] {
                    sum += a.values[k] * x[a.columns[k] as usize];
                }
                *y = sum;
            }
        }

        fn dot(x: &[f64], y: &[f64]) -> f64 {
            x.iter().zip(y).map(|(x, y)| x * y).sum()
        }

        fn add_scaled(y: &mut [f64], factor: f64, x: &[f64]) {
            for (y, x) in y.iter_mut().zip(x) {
                *y += factor * x;
            }
        }

        /// Returns the solution, and how many iterations it took.
        pub fn solve(a: &Matrix, b: &[f64], tolerance: f64) -> (Vec<f64>, usize) {
            let n = b.len();
            let (mut x, mut product) = (vec![0.0; n], vec![0.0; n]);
            let (mut residual, mut direction) = (b.to_vec(), b.to_vec());
            let mut error = dot(&residual, &residual);
            let mut iterations = 0;
            while error.sqrt() > tolerance && iterations < n {
                multiply(a, &direction, &mut product);
                let alpha = error / dot(&direction, &product);
                add_scaled(&mut x, alpha, &direction);
                add_scaled(&mut residual, -alpha, &product);
                let previous = error;
                error = dot(&residual, &residual);
                for i in 0..n {
                    direction[i] = residual[i] + error / previous * direction[i];
                }
                iterations += 1;
            }
            (x, iterations)
        }
    }
);

fn laplacian(side: usize) -> Matrix {
    let near = move |at: usize| at.saturating_sub(1)..(at + 2).min(side);
    let mut matrix = Matrix { starts: vec![0], columns: Vec::new(), values: Vec::new() };
    for row in 0..side.pow(3) {
        let planes = near(row / side / side);
        let lines = planes.flat_map(|z| near(row / side % side).map(move |y| z * side + y));
        for column in lines.flat_map(|line| near(row % side).map(move |x| line * side + x)) {
            matrix.columns.push(column as u32);
            matrix.values.push(if column == row { 26.0 } else { -1.0 });
        }
        matrix.starts.push(matrix.values.len());
    }
    matrix
}

fn main() -> Result<(), &'static str> {
    let a = laplacian(SIDE);
    let b: Vec<f64> = (0..SIDE.pow(3)).map(|row| (row as f64).sin()).collect();
    println!("{} unknowns, {} non-zeros, {SOLVES} solves", b.len(), a.values.len());
    let solves =
        |solve: fn(&Matrix, &[f64], f64) -> _| [(); SOLVES].map(|()| solve(&a, &b, TOLERANCE));
    let [[(expected, _), ..], [(x, iterations), ..]] =
        common::race(|| solves(plain::solve), || solves(solver::solve));

    // `reassociate` regroups the dot products, so the last bits may differ.
    let difference =
        x.iter().zip(expected).map(|(x, expected)| (x - expected).abs()).fold(0.0, f64::max);
    println!("{iterations} iterations; the solutions differ by at most {difference:.1e}");
    if difference < TOLERANCE { Ok(()) } else { Err("the results differ") }
}
