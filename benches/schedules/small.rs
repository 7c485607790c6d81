//! A graph that is too small to gain, against the same tasks called in order.

use std::hint::black_box;

use anyhow::{Result, ensure};
use cenju::{Graph, Machine};

use crate::common::{Contender, contest, is_chosen, timed};

pub fn compare(tasks: usize, steps: usize, machine: &Machine) -> Result<()> {
    let title = format!("a small graph: {tasks} tasks, each a sum and {steps} multiply-adds");
    if !is_chosen(&title) {
        return Ok(());
    }
    let (mut graph, mut random) = (Graph::new(), fastrand::Rng::with_seed(1));
    let (mut starts, mut inputs) = (vec![0], Vec::new());
    for task in 0..tasks {
        inputs.extend((0..task.min(2)).map(|_| random.u32(..task as u32)));
        let own = inputs[starts[task]..].iter().map(|&input| input as usize);
        graph.add(2.0 + steps as f64, own);
        starts.push(inputs.len());
    }
    let (schedule, steps) = (graph.schedule(machine)?, black_box(steps));
    let work = move |task: usize, sum: f64| (0..steps).fold(sum, |x, _| x * 0.5 + task as f64);

    let [mut ours, mut plain] = [(); 2].map(|()| vec![0.0; tasks]);
    let mut scheduled = || {
        let outcome = schedule.run(machine, black_box(&mut ours), move |task, value, inputs| {
            *value = work(task, inputs.iter().sum());
        });
        outcome.unwrap();
    };
    let mut in_order = || {
        let values: &mut [f64] = black_box(&mut plain);
        for (task, ends) in starts.windows(2).enumerate() {
            let inputs = inputs[ends[0]..ends[1]].iter().map(|&input| values[input as usize]);
            values[task] = work(task, inputs.sum());
        }
    };
    contest(
        &title,
        [
            Contender::new("cenju", |repeats| timed(repeats, &mut scheduled)),
            Contender::new("in order", |repeats| timed(repeats, &mut in_order)),
        ],
    );
    ensure!(ours == plain && schedule.pes() == 1, "the results differ, or several PEs are used");
    Ok(())
}
