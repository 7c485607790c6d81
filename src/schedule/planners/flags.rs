//! Gives each grain the fewest one-way waits that put it after its inputs.

use std::cmp::Reverse;

use super::grains::Grains;
use crate::schedule::plan::placement::Placement;
use crate::schedule::plan::{Plan, Step};

#[inline]
pub(crate) fn connect(placement: &Placement<'_>, grains: &Grains) -> Plan {
    let (dag, pes) = (placement.dag, placement.pes);
    // Progress is a number of a lane's tasks. `done_at[task]` is the progress that includes it.
    let mut done_at = vec![0; dag.len()];
    for lane in grains.lanes.iter() {
        lane.iter().zip(1..).for_each(|(&task, progress)| done_at[task as usize] = progress);
    }

    let mut histories: Vec<_> = (0..pes).map(|_| History::default()).collect();
    let mut waits: Vec<Vec<Wait>> = (0..pes).map(|_| Vec::new()).collect();
    let mut signals: Vec<Vec<u32>> = vec![Vec::new(); pes];
    let mut needed = vec![0; pes];
    let mut needs = Vec::new();
    for (age, grain) in grains.starts.iter().enumerate() {
        let (pe, start) = (grain.pe, grain.tasks.start as u32);
        let inputs =
            grains.lanes[pe][grain.tasks.clone()].iter().flat_map(|&task| dag.inputs(task));
        for &input in inputs {
            let (peer, progress) = (placement.owner(input), done_at[input as usize]);
            if peer != pe && progress > needed[peer].max(histories[pe].known(peer)) {
                needs.extend((needed[peer] == 0).then_some(peer));
                needed[peer] = progress;
            }
        }
        // One wait can imply another only if it is for something that learnt of that other.
        needs.sort_by_key(|&peer| Reverse(histories[peer].at(needed[peer]).map(|seen| seen.age)));
        for peer in needs.drain(..) {
            let progress = std::mem::take(&mut needed[peer]);
            if progress > histories[pe].known(peer) {
                let [own, other] = histories.get_disjoint_mut([pe, peer]).expect("two PEs");
                let known = own.learn(start, age, pes);
                let passed_on = other.at(progress).map_or(&[][..], |seen| &seen.known);
                known.iter_mut().zip(passed_on).for_each(|(own, &other)| *own = other.max(*own));
                known[peer] = progress;
                waits[pe].push(Wait { start, peer, progress });
                signals[peer].push(progress);
            }
        }
    }

    for signals in &mut signals {
        signals.sort_unstable();
        signals.dedup();
    }
    let lane = |pe: usize| {
        let (mut waits, mut own_signals) =
            (waits[pe].iter().peekable(), signals[pe].iter().peekable());
        let mut steps =
            Vec::with_capacity(grains.lanes[pe].len() + waits.len() + own_signals.len());
        for (&task, position) in grains.lanes[pe].iter().zip(0..) {
            while let Some(wait) = waits.next_if(|wait| wait.start == position) {
                let signals = signals[wait.peer].partition_point(|&at| at <= wait.progress) as u32;
                steps.push(Step::Await { pe: wait.peer as u32, signals });
            }
            steps.push(Step::Run(task));
            steps.extend(own_signals.next_if_eq(&&(position + 1)).map(|_| Step::Signal));
        }
        steps
    };
    Plan {
        lanes: (0..pes).map(lane).collect(),
        synchronised_edges: waits.iter().map(Vec::len).sum(),
    }
}

struct Wait {
    start: u32,
    peer: usize,
    progress: u32,
}

/// What a PE knows of the others' progress, each time that it changes.
#[derive(Default)]
struct History(Vec<Knowledge>);

struct Knowledge {
    /// It holds once the PE's own progress is greater than this.
    start: u32,
    /// The index of the grain that begins there.
    age: usize,
    known: Vec<u32>,
}

impl History {
    #[inline]
    fn at(&self, progress: u32) -> Option<&Knowledge> {
        match self.0.last()? {
            last if last.start < progress => Some(last),
            _ => self.0[..self.0.partition_point(|seen| seen.start < progress)].last(),
        }
    }

    fn known(&self, peer: usize) -> u32 {
        self.0.last().map_or(0, |seen| seen.known[peer])
    }

    #[inline]
    fn learn(&mut self, start: u32, age: usize, pes: usize) -> &mut [u32] {
        let last = self.0.last();
        if last.is_none_or(|last| last.start != start) {
            let known = last.map_or_else(|| vec![0; pes], |last| last.known.clone());
            self.0.push(Knowledge { start, age, known });
        }
        &mut self.0.last_mut().expect("there is one now").known
    }
}
