//! Orders each PE's tasks, and merges them into grains that are worth a synchronisation.
//!
//! It simulates the run. A PE looks at the others' progress only between grains, and until its
//! next look it runs, in order of preference, the tasks whose inputs it then knew to be done.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::schedule::graph::dag::Task;
use crate::schedule::graph::lists::Lists;
use crate::schedule::plan::placement::Placement;

/// A grain needs nothing of other PEs but tasks that ended, in the simulation, before it began.
pub(crate) struct Grains {
    /// In the order in which they began.
    pub(crate) starts: Vec<Start>,
    /// Each PE's tasks, in order.
    pub(crate) lanes: Lists<Task>,
}

pub(crate) struct Start {
    pub(crate) pe: usize,
    /// Where in the PE's lane the grain lies.
    pub(crate) tasks: std::ops::Range<usize>,
}

/// `preferred` lists every task. A PE looks no more often than once in `least_grain` nanoseconds.
#[inline]
pub(crate) fn gather(placement: &Placement<'_>, preferred: &[Task], least_grain: f64) -> Grains {
    let (dag, signal) = (placement.dag, placement.latencies.signal);
    let longest: f64 = preferred.iter().map(|&t| placement.time(t) + signal + least_grain).sum();
    let ticks_per_nanosecond = (LATEST / longest).min(16.0);
    let ticks = |nanoseconds: f64| (nanoseconds * ticks_per_nanosecond) as Ticks;
    let (latency, least_grain) = (ticks(signal), ticks(least_grain));
    let mut pending = vec![Pending::default(); dag.len()];
    let mut pes: Vec<_> = (0..placement.pes).map(|_| Pe::default()).collect();
    for (&task, preference) in preferred.iter().zip(0..) {
        let inputs = dag.inputs(task).len() as u32;
        pending[task as usize] = Pending { inputs, preference, visible_at: 0 };
        if inputs == 0 {
            pes[placement.owner(task)].ready.push(Reverse(preference));
        }
    }

    let mut starts: Vec<Start> = Vec::new();
    let mut events: BinaryHeap<_> = (0..pes.len()).map(|pe| Reverse((0, pe))).collect();
    while let Some(Reverse((now, id))) = events.pop() {
        let pe = &mut pes[id];
        if pe.next_event != Some(now) {
            continue;
        }
        if now >= pe.next_look && pe.look(now) {
            (pe.next_look, pe.grain) = (now + least_grain, None);
        }
        pe.next_event = None;
        if let Some(Reverse(preference)) = pe.ready.pop() {
            let task = preferred[preference as usize];
            let grain = *pe.grain.get_or_insert_with(|| {
                starts.push(Start { pe: id, tasks: pe.lane.len()..pe.lane.len() });
                starts.len() - 1
            });
            starts[grain].tasks.end += 1;
            pe.lane.push(task);
            // Time must move on, so that a task ends after its grain began.
            let end = now + ticks(placement.time(task)).max(1);
            pe.free_at = end;
            for &reader in dag.readers(task) {
                let (owner, reader) = (placement.owner(reader), &mut pending[reader as usize]);
                if owner != id {
                    reader.visible_at = reader.visible_at.max(end + latency);
                }
                reader.inputs -= 1;
                if reader.inputs == 0 {
                    pes[owner].receive(*reader);
                    if owner != id {
                        events.extend(pes[owner].earlier_event().map(|at| Reverse((at, owner))));
                    }
                }
            }
        }
        events.extend(pes[id].earlier_event().map(|at| Reverse((at, id))));
    }
    Grains { starts, lanes: pes.into_iter().map(|pe| pe.lane).collect() }
}

/// Whole numbers are quicker to keep in heaps.
type Ticks = u64;
/// Ticks are made so long that no simulation lasts more.
const LATEST: f64 = (1_u64 << 60) as f64;

#[derive(Clone, Copy, Default)]
struct Pending {
    /// How many have not yet run.
    inputs: u32,
    preference: u32,
    /// When its owner can know that the inputs on other PEs are done.
    visible_at: Ticks,
}

struct Pe {
    lane: Vec<Task>,
    ready: BinaryHeap<Reverse<u32>>,
    /// Tasks that a look at the right time would make ready.
    unseen: BinaryHeap<Reverse<(Ticks, u32)>>,
    grain: Option<usize>,
    last_look: Ticks,
    next_look: Ticks,
    free_at: Ticks,
    next_event: Option<Ticks>,
}

impl Default for Pe {
    fn default() -> Self {
        let (lane, ready, unseen) = Default::default();
        let (last_look, next_look, free_at) = (0, 0, 0);
        Self {
            lane,
            ready,
            unseen,
            grain: None,
            last_look,
            next_look,
            free_at,
            next_event: Some(0),
        }
    }
}

impl Pe {
    #[inline]
    fn receive(&mut self, task: Pending) {
        match task.visible_at <= self.last_look {
            true => self.ready.push(Reverse(task.preference)),
            false => self.unseen.push(Reverse((task.visible_at, task.preference))),
        }
    }

    /// Whether it saw anything new.
    #[inline]
    fn look(&mut self, now: Ticks) -> bool {
        let before = self.ready.len();
        while let Some(&Reverse((_, task))) = self.unseen.peek().filter(|next| next.0.0 <= now) {
            self.unseen.pop();
            self.ready.push(Reverse(task));
            self.last_look = now;
        }
        self.ready.len() > before
    }

    /// The time of the PE's next event, if that is sooner than the one that it has.
    fn earlier_event(&mut self) -> Option<Ticks> {
        let at = match self.ready.is_empty() {
            true => self.unseen.peek()?.0.0.max(self.next_look).max(self.free_at),
            false => self.free_at,
        };
        self.next_event
            .is_none_or(|next_event| at < next_event)
            .then(|| *self.next_event.insert(at))
    }
}
