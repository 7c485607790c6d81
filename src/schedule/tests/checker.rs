//! Confirms that a schedule keeps the rules in `values`, and cannot deadlock.
//!
//! It reads only what the PEs read, and the graph as the user gave it. A PE's vector clock says how
//! many tasks of each lane happen before its next step. Waits are monotone, so one order of
//! playing the lanes stands for all.

use crate::schedule::run::program::{Instruction, Lane};

/// A run's tasks conflict only with those of its neighbours, but the first run is special.
const RUNS: usize = 3;

type Clock = Vec<usize>;

/// One run of one task.
struct Event {
    pe: usize,
    before: Clock,
}

impl Event {
    fn happens_before(&self, other: &Self) -> bool {
        self.before[self.pe] < other.before[self.pe]
    }
}

pub(super) fn check(lanes: &[Lane], inputs: &[Vec<usize>]) -> Result<(), String> {
    let runs = play(lanes, inputs)?;
    for (run, events) in runs.iter().enumerate() {
        for (task, inputs) in inputs.iter().enumerate() {
            for &input in inputs {
                if !events[input].happens_before(&events[task]) {
                    return Err(format!("task {task} may read task {input} too early"));
                }
                if runs.get(run + 1).is_some_and(|next| !events[task].happens_before(&next[input]))
                {
                    return Err(format!("task {task} may read task {input} too late"));
                }
            }
        }
    }
    Ok(())
}

/// The event of each task in each run.
fn play(lanes: &[Lane], inputs: &[Vec<usize>]) -> Result<Vec<Vec<Event>>, String> {
    let pes = lanes.len();
    let mut events: Vec<Vec<_>> =
        (0..RUNS).map(|_| inputs.iter().map(|_| None).collect()).collect();
    let mut signals = vec![vec![Vec::<Clock>::new(); pes]; RUNS];
    let (mut clocks, mut next) = (vec![vec![0; pes]; pes], vec![0; pes]);
    let mut has_moved = true;
    while std::mem::take(&mut has_moved) {
        for (own, Lane { instructions, script, .. }) in lanes.iter().enumerate() {
            while next[own] < RUNS * instructions.len() {
                let (run, clock) = (next[own] / instructions.len(), &mut clocks[own]);
                let order = &instructions[next[own] % instructions.len()];
                match *order {
                    Instruction::Run(ref range) => {
                        let mut words = script[range.clone()].iter().map(|&word| word as usize);
                        while let (Some(task), Some(count)) = (words.next(), words.next()) {
                            if !words.by_ref().take(count).eq(inputs[task].iter().copied()) {
                                return Err(format!("task {task} has the wrong inputs"));
                            }
                            let event = Event { pe: own, before: clock.clone() };
                            if events[run][task].replace(event).is_some() {
                                return Err(format!("task {task} runs twice"));
                            }
                            clock[own] += 1;
                        }
                    }
                    Instruction::Signal => signals[run][own].push(clock.clone()),
                    Instruction::AwaitBehind { .. } if run == 0 => {}
                    Instruction::Await { pe, signals: count }
                    | Instruction::AwaitBehind { pe, signals: count } => {
                        if !lanes[pe as usize].listeners.contains(&(own as u32)) {
                            return Err(format!("PE {pe} would not wake PE {own}"));
                        }
                        let run =
                            run - usize::from(matches!(order, Instruction::AwaitBehind { .. }));
                        let Some(told) = signals[run][pe as usize].get(count as usize - 1) else {
                            break;
                        };
                        clock.iter_mut().zip(told).for_each(|(own, &told)| *own = told.max(*own));
                    }
                }
                (next[own], has_moved) = (next[own] + 1, true);
            }
        }
    }
    if let Some(pe) = (0..pes).find(|&pe| next[pe] < RUNS * lanes[pe].instructions.len()) {
        return Err(format!("PE {pe} deadlocks"));
    }
    let runs = events.into_iter().map(|events| events.into_iter().collect());
    runs.collect::<Option<_>>().ok_or_else(|| "a task never runs".to_owned())
}
