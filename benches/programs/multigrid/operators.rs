use super::grid::Grid;

fn neighbours(u: &Grid, i: usize, j: usize) -> f64 {
    u.get(i - 1, j) + u.get(i + 1, j) + u.get(i, j - 1) + u.get(i, j + 1)
}

/// Red-black Gauss-Seidel.
#[cenju::parallel]
pub fn smooth(u: &mut Grid, f: &Grid, sweeps: usize) {
    let n = u.n();
    let h2 = u.spacing().powi(2);
    for _ in 0..sweeps {
        for colour in 0..2 {
            for i in 1..=n {
                let first = 1 + (i + colour) % 2;
                for j in (first..=n).step_by(2) {
                    let value = 0.25 * (neighbours(u, i, j) + h2 * f.get(i, j));
                    u.set(i, j, value);
                }
            }
        }
    }
}

#[cenju::parallel]
pub fn residual(u: &Grid, f: &Grid, r: &mut Grid) {
    let inv_h2 = 1.0 / u.spacing().powi(2);
    for i in 1..=u.n() {
        for j in 1..=u.n() {
            r.set(i, j, f.get(i, j) + (neighbours(u, i, j) - 4.0 * u.get(i, j)) * inv_h2);
        }
    }
}

/// Full weighting.
#[cenju::parallel]
pub fn restrict(fine: &Grid, coarse: &mut Grid) {
    let n = coarse.n();
    for ic in 1..=n {
        for jc in 1..=n {
            let (i, j) = (2 * ic, 2 * jc);
            let corners = fine.get(i - 1, j - 1)
                + fine.get(i - 1, j + 1)
                + fine.get(i + 1, j - 1)
                + fine.get(i + 1, j + 1);
            coarse.set(
                ic,
                jc,
                (4.0 * fine.get(i, j) + 2.0 * neighbours(fine, i, j) + corners) / 16.0,
            );
        }
    }
}

/// Adds the bilinear interpolation of `coarse` to `fine`.
#[cenju::parallel]
pub fn prolong(coarse: &Grid, fine: &mut Grid) {
    let n = fine.n();
    for i in 1..=n {
        for j in 1..=n {
            let (ic, jc) = (i / 2, j / 2);
            let correction = match (i % 2, j % 2) {
                (0, 0) => coarse.get(ic, jc),
                (0, _) => 0.5 * (coarse.get(ic, jc) + coarse.get(ic, jc + 1)),
                (_, 0) => 0.5 * (coarse.get(ic, jc) + coarse.get(ic + 1, jc)),
                _ => {
                    0.25 * (coarse.get(ic, jc)
                        + coarse.get(ic, jc + 1)
                        + coarse.get(ic + 1, jc)
                        + coarse.get(ic + 1, jc + 1))
                }
            };
            fine.set(i, j, fine.get(i, j) + correction);
        }
    }
}

#[cenju::parallel(quiet)]
pub fn norm(r: &Grid) -> f64 {
    r.as_slice().iter().map(|x| x * x).sum::<f64>().sqrt() * r.spacing()
}
