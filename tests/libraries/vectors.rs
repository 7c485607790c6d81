//! glam's and nalgebra's small vectors and matrices as values, and nalgebra's large ones as arrays.

use glam::{Mat3, Vec3};
use nalgebra::{DMatrix, DVector, Matrix3, Vector3};

use crate::harness::{in_parallel, noise, same_panic, with_trace};

#[derive(Clone, Debug)]
pub struct System {
    matrix: DMatrix<f64>,
    sums: DVector<f64>,
}

twins! {
    pub fn attract(turn: Mat3, position: &[Vec3], velocity: &mut [Vec3]) {
        for i in 0..position.len() {
            let mut force = Vec3::ZERO;
            for j in 0..position.len() {
                let gap = position[j] - position[i];
                force += gap / (gap.length_squared() + 0.1).powi(2);
            }
            velocity[i] += turn * force.cross(Vec3::Y) * 0.01;
        }
    }

    pub fn strain(gradients: &[Matrix3<f64>], normals: &mut [Vector3<f64>]) {
        for (gradient, normal) in gradients.iter().zip(normals.iter_mut()) {
            let strain = 0.5 * (gradient + gradient.transpose()) - Matrix3::identity();
            *normal = (strain * *normal).normalize();
            normal.x += strain[(0, 1)] + normal[2];
        }
    }

    pub fn product(a: &DMatrix<f64>, b: &DMatrix<f64>) -> DMatrix<f64> {
        let mut c = DMatrix::zeros(a.nrows(), b.ncols());
        for i in 0..a.nrows() { for j in 0..b.ncols() { for k in 0..a.ncols() { c[(i, j)] += a[(i, k)] * b[(k, j)]; } } }
        c
    }

    pub fn scale(System { matrix, sums }: &mut System) {
        for i in 0..sums.len() { for j in 0..matrix.ncols() { sums[i] += matrix[(i, j)]; } }
        for x in matrix.iter_mut() { *x *= 2.0; }
    }

    pub fn by_columns(system: &mut System) {
        for j in 0..system.matrix.ncols() { system.sums[j] = system.matrix.column(j).norm(); }
        for mut column in system.matrix.column_iter_mut() { column /= column.sum(); }
    }
}

fn matrix(rows: usize, columns: usize) -> DMatrix<f64> {
    DMatrix::from_vec(rows, columns, noise(rows * columns, 1))
}

#[test]
fn small_vectors_are_values() {
    let numbers = noise(180, 1);
    let points =
        Vec::from_iter(numbers.chunks(3).map(|own| glam::DVec3::from_slice(own).as_vec3()));
    let gradients = Vec::from_iter(numbers.chunks(9).map(Matrix3::from_row_slice));
    in_parallel(|| {
        same!(points.clone(), |velocity| attract(Mat3::from_rotation_x(0.3), &points, velocity));
        same!(vec![Vector3::new(1.0, 2.0, 3.0); 20], |normals| strain(&gradients, normals));
    });
}

#[test]
fn large_matrices_are_arrays() {
    in_parallel(|| {
        same!((), |_| product(&matrix(23, 17), &matrix(17, 30)));
        let system = System { matrix: matrix(20, 20), sums: DVector::zeros(20) };
        same!(system.clone(), |system| scale(system));
        same!(system, |system| by_columns(system));
    });
}

#[test]
fn a_bad_subscript_has_nalgebras_own_panic() {
    with_trace(
        &["product: sequential: a subscript of `b.as_slice()` may be out of bounds"],
        || {
            let (a, b) = (&matrix(23, 17), &matrix(16, 30));
            same_panic(|| _ = plain::product(a, b), || _ = parallel::product(a, b));
        },
    );
}
