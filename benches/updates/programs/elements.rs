//! A reaction-diffusion problem on bilinear finite elements: assembly, then conjugate gradients.

/// In compressed rows, with each row's columns in order.
pub struct Matrix {
    pub starts: Vec<usize>,
    pub columns: Vec<u32>,
    pub values: Vec<f64>,
}

impl Matrix {
    /// Where in `values` an entry is.
    pub fn position(starts: &[usize], columns: &[u32], row: usize, column: usize) -> usize {
        let entries = &columns[starts[row]..starts[row + 1]];
        starts[row] + entries.iter().position(|&own| own as usize == column).unwrap()
    }
}

/// The matrix of one element, by Gauss's rule with four points, and its area.
pub fn element_matrix(corners: [[f64; 2]; 4]) -> ([[f64; 4]; 4], f64) {
    const SIGNS: [[f64; 2]; 4] = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
    let (mut matrix, mut area) = ([[0.0; 4]; 4], 0.0);
    for point in SIGNS {
        let [xi, eta] = point.map(|sign| sign / 3.0_f64.sqrt());
        let shapes = SIGNS.map(|[s, t]| 0.25 * (1.0 + s * xi) * (1.0 + t * eta));
        let slopes = SIGNS.map(|[s, t]| [0.25 * s * (1.0 + t * eta), 0.25 * t * (1.0 + s * xi)]);
        let mut jacobian = [[0.0; 2]; 2];
        for a in 0..4 {
            for r in 0..2 {
                for c in 0..2 {
                    jacobian[r][c] += slopes[a][r] * corners[a][c];
                }
            }
        }
        let [[p, q], [r, s]] = jacobian;
        let determinant = p * s - q * r;
        let gradients =
            slopes.map(|[u, v]| [(s * u - q * v) / determinant, (p * v - r * u) / determinant]);
        for a in 0..4 {
            for b in 0..4 {
                let diffusion =
                    gradients[a][0] * gradients[b][0] + gradients[a][1] * gradients[b][1];
                matrix[a][b] += (diffusion + 0.05 * shapes[a] * shapes[b]) * determinant;
            }
        }
        area += determinant;
    }
    (matrix, area)
}

#[cenju::parallel]
pub fn assemble(
    nodes: &[[f64; 2]],
    elements: &[[usize; 4]],
    matrix: &mut Matrix,
    load: &mut [f64],
) {
    for element in elements {
        let (local, area) = element_matrix(element.map(|node| nodes[node]));
        for a in 0..4 {
            for b in 0..4 {
                let at = Matrix::position(&matrix.starts, &matrix.columns, element[a], element[b]);
                matrix.values[at] += local[a][b];
            }
            load[element[a]] += 0.25 * area * nodes[element[a]][0].sin();
        }
    }
}

pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

#[cenju::parallel]
pub fn conjugate_gradients(matrix: &Matrix, load: &[f64], iterations: usize) -> Vec<f64> {
    let n = load.len();
    let (mut x, mut q) = (vec![0.0; n], vec![0.0; n]);
    let (mut r, mut p) = (load.to_vec(), load.to_vec());
    let mut rr = dot(&r, &r);
    for _ in 0..iterations {
        for i in 0..n {
            let mut sum = 0.0;
            for k in matrix.starts[i]..matrix.starts[i + 1] {
                sum += matrix.values[k] * p[matrix.columns[k] as usize];
            }
            q[i] = sum;
        }
        let alpha = rr / dot(&p, &q);
        for i in 0..n {
            x[i] += alpha * p[i];
            r[i] -= alpha * q[i];
        }
        let next = dot(&r, &r);
        let beta = next / rr;
        rr = next;
        for i in 0..n {
            p[i] = r[i] + beta * p[i];
        }
    }
    x
}
