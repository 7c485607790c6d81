//! Calls between the functions of one `mod`.

use crate::harness::{in_parallel, noise, traced};

twins! {
    pub mod helpers {
        fn diverged() -> ! { panic!("diverged") }

        fn weights() -> &'static [f64] { &[0.5, 0.25] }

        #[expect(non_snake_case)]
        fn boltzmann(dE: f64, T: f64) -> f64 { (-dE / T).exp() }

        fn escape_time(c: f64) -> Option<u32> {
            let mut z = 0.0;
            while z < 1e3 {
                for count in 0..50 {
                    if z > 2.0 { return Some(count); }
                    z = z * z + c;
                }
                if c < 0.3 { break; }
            }
            None
        }

        pub struct Table<'a>(&'a [f64]);

        impl<'a> Table<'a> {
            fn all(&self) -> &'a [f64] { self.0 }

            fn apply(&self, other: &Table, a: &mut [f64]) {
                for x in a.iter_mut() { *x += self.all()[0] * other.all()[1]; }
            }
        }

        pub fn run(a: &mut [f64]) {
            Table(&[2.0]).apply(&Table(&[0.0, 0.01]), a);
            for x in a.iter_mut() {
                if x.is_nan() { diverged(); }
                *x = match escape_time(*x) { Some(count) => f64::from(count), None => boltzmann(*x, weights()[1]) };
            }
        }
    }

    pub mod solver {
        const GHOSTS: usize = 1;

        #[derive(Debug)]
        pub struct Grid { nx: usize, ny: usize, u: Vec<f64>, next: Vec<f64>, time: f64 }

        fn index(i: usize, j: usize, width: usize) -> usize { i * width + j }

        fn relax(nx: usize, ny: usize, from: &[f64], to: &mut [f64]) {
            for i in GHOSTS..nx - GHOSTS {
                for j in 0..ny { to[index(i, j, ny)] = 0.5 * (from[index(i - 1, j, ny)] + from[index(i + 1, j, ny)]); }
            }
        }

        impl Grid {
            fn at(&self, i: usize, j: usize) -> usize { index(i, j, self.ny) }

            fn get(&self, i: usize, j: usize) -> f64 { self.u[self.at(i, j)] }

            fn set(&mut self, i: usize, j: usize, value: f64) {
                let place = self.at(i, j);
                self.u[place] = value;
            }

            fn heat(&mut self) {
                for i in 0..self.nx { for j in 0..self.ny { self.set(i, j, self.get(i, j) + self.time); } }
            }

            fn step(&mut self) {
                self.heat();
                relax(self.nx, self.ny, &self.u, &mut self.next);
                std::mem::swap(&mut self.u, &mut self.next);
                self.time += 0.01;
            }
        }

        pub fn run(steps: usize, u: Vec<f64>) -> Grid {
            let mut grid = Grid { nx: 12, ny: u.len() / 12, next: u.clone(), u, time: 0.0 };
            for _ in 0..steps { grid.step(); }
            grid
        }
    }
}

#[test]
fn a_time_loop_in_a_caller_is_one_region() {
    let body = || _ = same!((), |_| solver::run(5, noise(120, 1)));
    if let Some(trace) = traced(&[("CENJU_PES", "3"), ("CENJU_GRAIN", "0")], body) {
        assert_eq!(trace, ["run: 3 PEs"]);
    }
}

#[test]
fn helpers_with_returns_tables_and_lints() {
    in_parallel(|| _ = same!(noise(40, 1), |a| helpers::run(a)));
}
