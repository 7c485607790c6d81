//! Gray-Scott reaction and diffusion on a torus, written as a program and not as a kernel: the grid is a generic type
//! with private fields, and the physics is in helpers. Two attributes are all that cenju needs.
//!
//! Run it again with `CENJU_PES=0` for the time of the original code. The picture and the total stay the same.

mod grid;
mod model;

use std::time::Instant;

const SIDE: usize = 256;
const STEPS: usize = 3000;

fn main() {
    let (mut reactor, start) = (model::Reactor::new(SIDE), Instant::now());
    model::run(&mut reactor, STEPS);
    let time = start.elapsed();
    for i in (0..SIDE).step_by(8) {
        let shade = |j| b" .:*#"[(reactor.v[(i, j)] * 12.0).min(4.0) as usize] as char;
        println!("{}", String::from_iter((0..SIDE).step_by(4).map(shade)));
    }
    println!("{STEPS} steps in {time:.0?}; the total is {}", reactor.results().iter().sum::<f64>());
}
