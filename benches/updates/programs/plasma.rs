//! Particle-in-cell on a periodic square of unit cells, with cloud-in-cell weights.

pub const TIME_STEP: f64 = 0.1;

#[derive(Clone, Copy)]
pub struct Particle {
    pub x: f64,
    pub y: f64,
    pub u: f64,
    pub v: f64,
}

#[cenju::parallel]
pub fn deposit(n: usize, particles: &[Particle], charge: f64, density: &mut [f64]) {
    density.fill(0.0);
    for p in particles {
        let (i, j) = (p.x.floor() as usize % n, p.y.floor() as usize % n);
        let (fx, fy) = (p.x - p.x.floor(), p.y - p.y.floor());
        let (right, up) = ((i + 1) % n, (j + 1) % n);
        density[i * n + j] += charge * (1.0 - fx) * (1.0 - fy);
        density[right * n + j] += charge * fx * (1.0 - fy);
        density[i * n + up] += charge * (1.0 - fx) * fy;
        density[right * n + up] += charge * fx * fy;
    }
}

/// Jacobi sweeps from the last step's potential, against a background of unit density.
#[cenju::parallel]
pub fn solve_field(n: usize, density: &[f64], potential: &mut Vec<f64>, field: &mut [[f64; 2]]) {
    let mut next = vec![0.0; n * n];
    for _ in 0..20 {
        for i in 0..n {
            for j in 0..n {
                let around = potential[(i + 1) % n * n + j]
                    + potential[(i + n - 1) % n * n + j]
                    + potential[i * n + (j + 1) % n]
                    + potential[i * n + (j + n - 1) % n];
                next[i * n + j] = 0.25 * (around + density[i * n + j] - 1.0);
            }
        }
        std::mem::swap(potential, &mut next);
    }
    for i in 0..n {
        for j in 0..n {
            field[i * n + j] = [
                0.5 * (potential[(i + n - 1) % n * n + j] - potential[(i + 1) % n * n + j]),
                0.5 * (potential[i * n + (j + n - 1) % n] - potential[i * n + (j + 1) % n]),
            ];
        }
    }
}

/// The field at a particle, with the weights of its charge.
pub fn interpolate(n: usize, field: &[[f64; 2]], p: Particle) -> [f64; 2] {
    let (i, j) = (p.x.floor() as usize % n, p.y.floor() as usize % n);
    let (fx, fy) = (p.x - p.x.floor(), p.y - p.y.floor());
    let (right, up) = ((i + 1) % n, (j + 1) % n);
    [0, 1].map(|k| {
        (1.0 - fx) * ((1.0 - fy) * field[i * n + j][k] + fy * field[i * n + up][k])
            + fx * ((1.0 - fy) * field[right * n + j][k] + fy * field[right * n + up][k])
    })
}

#[cenju::parallel]
pub fn push(n: usize, particles: &mut [Particle], field: &[[f64; 2]]) {
    for p in particles.iter_mut() {
        let [ex, ey] = interpolate(n, field, *p);
        p.u += TIME_STEP * ex;
        p.v += TIME_STEP * ey;
        p.x = (p.x + TIME_STEP * p.u).rem_euclid(n as f64);
        p.y = (p.y + TIME_STEP * p.v).rem_euclid(n as f64);
    }
}
