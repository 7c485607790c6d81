use std::mem::swap;

use super::grid::Grid;

#[derive(Clone, Copy)]
pub struct Params {
    du: f64,
    dv: f64,
    feed: f64,
    kill: f64,
    dt: f64,
}

impl Params {
    /// The concentrations one step later.
    pub fn advance(&self, u: f64, v: f64, lap_u: f64, lap_v: f64) -> (f64, f64) {
        let reaction = u * v * v;
        let du_dt = self.du * lap_u - reaction + self.feed * (1.0 - u);
        let dv_dt = self.dv * lap_v + reaction - (self.feed + self.kill) * v;
        (u + self.dt * du_dt, v + self.dt * dv_dt)
    }
}

pub struct Reactor {
    pub params: Params,
    pub u: Grid<f64>,
    pub v: Grid<f64>,
    pub next_u: Grid<f64>,
    pub next_v: Grid<f64>,
}

fn laplacian(field: &Grid<f64>, i: usize, j: usize) -> f64 {
    let [up, down, left, right] = field.neighbours(i, j);
    field[up] + field[down] + field[left] + field[right] - 4.0 * field[(i, j)]
}

impl Reactor {
    pub fn new(n: usize) -> Self {
        let seed = |i, j| if i % 97 < 12 && j % 71 < 12 { 0.25 } else { 0.001 };
        let u = Grid::from_fn(n, n, |i, j| 1.0 - 2.0 * seed(i, j));
        let v = Grid::from_fn(n, n, seed);
        let params = Params { du: 0.16, dv: 0.08, feed: 0.035, kill: 0.06, dt: 1.0 };
        Self { params, next_u: u.clone(), next_v: v.clone(), u, v }
    }

    #[cenju::parallel]
    fn step(&mut self) {
        for i in 0..self.u.rows() {
            for j in 0..self.u.cols() {
                let (lap_u, lap_v) = (laplacian(&self.u, i, j), laplacian(&self.v, i, j));
                let (u, v) = self.params.advance(self.u[(i, j)], self.v[(i, j)], lap_u, lap_v);
                self.next_u[(i, j)] = u;
                self.next_v[(i, j)] = v;
            }
        }
        swap(&mut self.u, &mut self.next_u);
        swap(&mut self.v, &mut self.next_v);
    }

    pub fn results(&self) -> Vec<f64> {
        [self.u.as_slice(), self.v.as_slice()].concat()
    }
}

pub fn run(reactor: &mut Reactor, steps: usize) {
    for _ in 0..steps {
        reactor.step();
    }
}
