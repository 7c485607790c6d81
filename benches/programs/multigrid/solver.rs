use super::grid::Grid;
use super::operators::{norm, prolong, residual, restrict, smooth};

pub const SWEEPS: usize = 2;

pub struct Level {
    pub u: Grid,
    pub f: Grid,
    pub r: Grid,
}

pub struct Poisson {
    /// The finest comes first.
    pub levels: Vec<Level>,
    /// The norm of the residual after each cycle.
    pub history: Vec<f64>,
}

impl Poisson {
    /// The finest grid has `2^depth + 1` points a side, ghost cells included.
    pub fn new(depth: u32) -> Self {
        let mut levels: Vec<_> = (1..=depth)
            .rev()
            .map(|k| (1 << k) - 1)
            .map(|n| Level { u: Grid::zeros(n), f: Grid::zeros(n), r: Grid::zeros(n) })
            .collect();
        let f = &mut levels[0].f;
        for i in 1..=f.n() {
            for j in 1..=f.n() {
                let (x, y) = (i as f64 * f.spacing(), j as f64 * f.spacing());
                f.set(i, j, 1.0 / (0.01 + (x - 0.3).powi(2) + (y - 0.6).powi(2)));
            }
        }
        Self { levels, history: Vec::new() }
    }

    pub fn results(&self) -> Vec<f64> {
        [self.levels[0].u.as_slice(), &self.history].concat()
    }
}

pub fn v_cycle(levels: &mut [Level]) {
    let (fine, coarser) = levels.split_first_mut().expect("there is a level");
    smooth(&mut fine.u, &fine.f, SWEEPS);
    if coarser.is_empty() {
        return;
    }
    residual(&fine.u, &fine.f, &mut fine.r);
    restrict(&fine.r, &mut coarser[0].f);
    coarser[0].u.clear();
    v_cycle(coarser);
    prolong(&coarser[0].u, &mut fine.u);
    smooth(&mut fine.u, &fine.f, SWEEPS);
}

pub fn solve(problem: &mut Poisson, cycles: usize) {
    for _ in 0..cycles {
        v_cycle(&mut problem.levels);
        let Level { u, f, r } = &mut problem.levels[0];
        residual(u, f, r);
        problem.history.push(norm(r));
    }
}
