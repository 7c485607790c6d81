use std::f64::consts::PI;

use ndarray::{Array1, Array2};

pub const GRAVITY: f64 = 9.81;
pub const DRAG: f64 = 1e-4;
pub const DX: f64 = 1000.0;
pub const DT: f64 = 10.0;

/// Heights are at the centres of cells, and velocities on their faces.
pub struct Basin {
    pub depth: Array2<f64>,
    pub eta: Array2<f64>,
    pub u: Array2<f64>,
    pub v: Array2<f64>,
    /// The eastward acceleration of each row.
    pub wind: Array1<f64>,
}

impl Basin {
    pub fn new(n: usize) -> Self {
        let bump = |height: f64, x: f64, y: f64| {
            Array2::from_shape_fn((n, n), |(j, i)| {
                let r2 = (i as f64 / n as f64 - x).powi(2) + (j as f64 / n as f64 - y).powi(2);
                height / (1.0 + 200.0 * r2)
            })
        };
        Self {
            depth: 100.0 - bump(60.0, 0.6, 0.5),
            eta: bump(1.0, 0.3, 0.4),
            u: Array2::zeros((n, n + 1)),
            v: Array2::zeros((n + 1, n)),
            wind: Array1::linspace(0.0, PI, n).mapv(|y| -1e-6 * y.cos()),
        }
    }

    pub fn results(&self) -> Vec<f64> {
        self.eta.iter().chain(&self.u).chain(&self.v).copied().collect()
    }
}
