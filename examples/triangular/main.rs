//! Solves a sparse triangular system, as a preconditioner does in every iteration. Which unknown
//! needs which is found from the matrix when the program runs.

mod matrix;

use std::time::Instant;

use matrix::Lower;

const SIDE: usize = 100;
const ROUNDS: usize = 21;

fn main() -> Result<(), cenju::Error> {
    let lower = Lower::of_grid(SIDE);
    let machine = cenju::Machine::builder().build()?;
    let start = Instant::now();
    let schedule = lower.graph().schedule(&machine)?;
    println!("scheduled in {:.0?}: {schedule:?}", start.elapsed());

    let b: Vec<_> = (0..lower.rows()).map(|row| (row % 7) as f64).collect();
    let [mut plain, mut scheduled] = [(); 2].map(|()| vec![0.0; lower.rows()]);
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        let start = Instant::now();
        lower.solve(&b, &mut plain);
        times[0].push(start.elapsed());
        let start = Instant::now();
        lower.solve_by(&schedule, &machine, &b, &mut scheduled)?;
        times[1].push(start.elapsed());
        assert!(plain == scheduled, "the solutions differ");
        scheduled.fill(f64::NAN);
    }
    let [before, after] = times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
    println!("plain:      {before:>8.1?}");
    println!("scheduled:  {after:>8.1?}  ({:.2}× as fast)", before.div_duration_f64(after));
    Ok(())
}
