use super::state::State;

/// `nx` by `ny` square cells, numbered from 1, in a ring of ghost cells.
pub struct Mesh {
    pub nx: usize,
    pub ny: usize,
    pub dx: f64,
    pub time: f64,
    pub cells: Vec<State>,
}

impl Mesh {
    pub fn blast(nx: usize, ny: usize) -> Self {
        let dx = 1.0 / nx as f64;
        let mut cells = Vec::new();
        for j in 0..ny + 2 {
            for i in 0..nx + 2 {
                let (x, y) = (i as f64 * dx, j as f64 * dx);
                let inside = (x - 0.2).powi(2) + (y - 0.4).powi(2) < 0.04;
                cells.push(State::at_rest(1.0 + x * y, if inside { 10.0 } else { 0.1 }));
            }
        }
        Self { nx, ny, dx, time: 0.0, cells }
    }

    pub fn idx(&self, i: usize, j: usize) -> usize {
        j * (self.nx + 2) + i
    }

    /// Lets the gas flow out on every side.
    pub fn fill_ghosts(&mut self) {
        let (nx, ny) = (self.nx, self.ny);
        for j in 1..=ny {
            let start = self.idx(0, j);
            self.cells[start] = self.cells[start + 1];
            self.cells[start + nx + 1] = self.cells[start + nx];
        }
        for (ghost, inner) in [(0, 1), (ny + 1, ny)] {
            let (to, from) = (self.idx(0, ghost), self.idx(0, inner));
            self.cells.copy_within(from..from + nx + 2, to);
        }
    }

    pub fn results(&self) -> Vec<f64> {
        self.cells.iter().flat_map(|q| [q.rho, q.mx, q.my, q.energy]).chain([self.time]).collect()
    }
}
