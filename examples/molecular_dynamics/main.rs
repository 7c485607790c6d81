//! Melts a crystal of Lennard-Jones atoms, and draws a slice through it before and after.
//!
//! The loops push to one list, scatter forces and add up an energy, all in an order that the result
//! depends on. Run it again with `CENJU_PES=0`: the time changes, and the energy keeps every digit.

#[expect(clippy::needless_range_loop, reason = "the loops are as a textbook has them")]
mod fluid;

use std::time::Instant;

use fluid::Fluid;

const STEPS: usize = 600;
const STEPS_FOR_EACH_LIST: usize = 10;

/// The atoms near the plane `z = 0`.
fn draw(fluid: &Fluid) {
    let [width, height] = [4.0 * fluid.size[0], 2.0 * fluid.size[1]].map(|side| side as usize + 1);
    let mut picture = vec![vec![' '; width]; height];
    for [x, y, _] in fluid.positions.iter().filter(|[_, _, z]| z.min(fluid.size[2] - z) < 0.42) {
        picture[(2.0 * y) as usize][(4.0 * x) as usize] = 'o';
    }
    picture.iter().for_each(|row| println!("|{}|", String::from_iter(row)));
    println!("potential energy: {}\n", fluid.potential_energy);
}

fn main() {
    let mut fluid = Fluid::crystal([10, 6, 8], 0.8442, 2.0);
    fluid.find_neighbours();
    fluid.compute_forces();
    draw(&fluid);
    let start = Instant::now();
    for _ in 0..STEPS / STEPS_FOR_EACH_LIST {
        fluid.find_neighbours();
        (0..STEPS_FOR_EACH_LIST).for_each(|_| fluid.step());
    }
    let time = start.elapsed();
    draw(&fluid);
    println!("{} atoms, {STEPS} steps in {time:.0?}", fluid.positions.len());
}
