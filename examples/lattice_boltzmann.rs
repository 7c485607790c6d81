//! Flow past a cylinder in a periodic channel, by the lattice-Boltzmann method (D2Q9, BGK).

mod common;

use std::hint::black_box;

const WIDTH: usize = 200;
const HEIGHT: usize = 80;
const STEPS: usize = 400;

common::with_plain_twin!(
    #[cenju::parallel]
    mod flow {
        const Q: usize = 9;
        const EX: [i32; Q] = [0, 1, 0, -1, 0, 1, -1, -1, 1];
        const EY: [i32; Q] = [0, 0, 1, 0, -1, 1, 1, -1, -1];
        const OPPOSITE: [usize; Q] = [0, 3, 4, 1, 2, 7, 8, 5, 6];
        const WEIGHTS: [f64; Q] =
            [4. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 36., 1. / 36., 1. / 36., 1. / 36.];

        pub struct Lattice {
            width: usize,
            height: usize,
            omega: f64,
            force: f64,
            f: Vec<[f64; Q]>,
            next: Vec<[f64; Q]>,
            solid: Vec<bool>,
        }

        fn equilibrium(q: usize, density: f64, ux: f64, uy: f64) -> f64 {
            let along = f64::from(EX[q]) * ux + f64::from(EY[q]) * uy;
            WEIGHTS[q]
                * density
                * (1.0 + 3.0 * along + 4.5 * along * along - 1.5 * (ux * ux + uy * uy))
        }

        impl Lattice {
            pub fn new(width: usize, height: usize, viscosity: f64, force: f64) -> Self {
                let mut solid = vec![false; width * height];
                for y in 0..height {
                    for x in 0..width {
                        let (dx, dy) =
                            (x as f64 - width as f64 / 4.0, y as f64 - height as f64 / 2.1);
                        solid[y * width + x] =
                            y == 0 || y == height - 1 || dx.hypot(dy) < height as f64 / 8.0;
                    }
                }
                let (f, omega) = (vec![WEIGHTS; width * height], 1.0 / (3.0 * viscosity + 0.5));
                Self { width, height, omega, force, next: f.clone(), f, solid }
            }

            fn index(&self, x: usize, y: usize) -> usize {
                y * self.width + x
            }

            /// The density and the velocity.
            fn moments(&self, cell: usize) -> (f64, f64, f64) {
                let (mut density, mut ux, mut uy) = (0.0, 0.0, 0.0);
                for q in 0..Q {
                    density += self.f[cell][q];
                    ux += self.f[cell][q] * f64::from(EX[q]);
                    uy += self.f[cell][q] * f64::from(EY[q]);
                }
                (density, ux / density, uy / density)
            }

            fn collide(&mut self) {
                for y in 0..self.height {
                    for x in 0..self.width {
                        let cell = self.index(x, y);
                        if self.solid[cell] {
                            continue;
                        }
                        let (density, ux, uy) = self.moments(cell);
                        for q in 0..Q {
                            let target = equilibrium(q, density, ux + self.force / self.omega, uy);
                            self.f[cell][q] += self.omega * (target - self.f[cell][q]);
                        }
                    }
                }
            }

            /// Each cell pulls from its neighbours. What would come out of a wall bounces back.
            fn stream(&mut self) {
                for y in 1..self.height - 1 {
                    for x in 0..self.width {
                        let cell = self.index(x, y);
                        for q in 0..Q {
                            let from_x = (x as i32 - EX[q]).rem_euclid(self.width as i32) as usize;
                            let from = self.index(from_x, (y as i32 - EY[q]) as usize);
                            self.next[cell][q] = if self.solid[from] {
                                self.f[cell][OPPOSITE[q]]
                            } else {
                                self.f[from][q]
                            };
                        }
                    }
                }
                std::mem::swap(&mut self.f, &mut self.next);
            }

            pub fn run(&mut self, steps: usize) {
                for _ in 0..steps {
                    self.collide();
                    self.stream();
                }
            }

            pub fn speeds(&self) -> Vec<f64> {
                let mut speeds = Vec::new();
                for cell in 0..self.f.len() {
                    let (_, ux, uy) = self.moments(cell);
                    speeds.push(if self.solid[cell] { 0.0 } else { ux.hypot(uy) });
                }
                speeds
            }
        }
    }
);

macro_rules! simulate {
    ($module:ident) => {
        || {
            let mut lattice =
                $module::Lattice::new(black_box(WIDTH), black_box(HEIGHT), 0.02, 1e-4);
            lattice.run(STEPS);
            lattice.speeds()
        }
    };
}

fn main() -> Result<(), &'static str> {
    println!("{WIDTH}×{HEIGHT} lattice, {STEPS} steps");
    let [expected, speeds] = common::race(simulate!(plain), simulate!(flow));
    println!("the greatest speed is {:.5}", speeds.iter().copied().fold(0.0, f64::max));
    if speeds != expected {
        return Err("the results differ");
    }
    println!("the results are identical");
    Ok(())
}
