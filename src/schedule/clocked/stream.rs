//! One PE's instructions while barriers are being put among them, and when each can end.
//!
//! A position is a number of instructions, barriers not counted.

use super::simulation::{Activity, Extremes, Slot};

type Time = Extremes<u64>;

pub(super) struct Stream {
    instructions: Vec<Activity>,
    /// The time of the instructions before each position.
    work: Vec<Time>,
    barriers: Vec<Barrier>,
    /// No barrier may go before this position, because other decisions rest on what is there.
    fixed: usize,
}

/// One PE's side of a barrier.
pub(super) struct Barrier {
    pub(super) number: usize,
    pub(super) position: usize,
    pub(super) release: Time,
    pub(super) partner: usize,
    /// How many barriers the partner meets before this one.
    pub(super) partner_index: usize,
}

impl Stream {
    pub(super) fn new() -> Self {
        let work = vec![Time::default()];
        Self { instructions: Vec::new(), work, barriers: Vec::new(), fixed: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.instructions.len()
    }

    pub(super) fn barriers(&self) -> usize {
        self.barriers.len()
    }

    pub(super) fn push(&mut self, instruction: Activity, least: u32, greatest: u32) {
        let time = Time { least: least.into(), greatest: greatest.into() };
        self.work.push(sum(self.work[self.len()], time));
        self.instructions.push(instruction);
    }

    /// It must be at a position that [`Self::room`] gave, or at the end.
    pub(super) fn insert(&mut self, barrier: Barrier) {
        self.fix(barrier.position);
        self.barriers.push(barrier);
    }

    /// Promises that the instructions before `position` will not be delayed.
    pub(super) fn fix(&mut self, position: usize) {
        self.fixed = self.fixed.max(position);
    }

    /// Where a barrier that must follow `position` goes, if its partner arrives by `deadline`.
    /// Any sooner, this PE would only wait, and the barrier would serve fewer edges.
    #[inline]
    pub(super) fn room(&self, position: usize, deadline: u64) -> usize {
        let first = position.max(self.fixed);
        let later =
            (first + 1..=self.len()).take_while(|&at| self.arrival(at).greatest <= deadline);
        // Before a send, it would keep the value from PEs that it could have served.
        let is_send = |at| matches!(self.instructions.get(at), Some(Activity::Send(_)));
        later.filter(|&at| !is_send(at)).last().unwrap_or(first)
    }

    /// When the PE would arrive at a new barrier at `position`.
    pub(super) fn arrival(&self, position: usize) -> Time {
        self.time(self.barriers.last(), position)
    }

    /// The last barrier before the instruction that ends at `position`.
    pub(super) fn barrier_before(&self, position: usize) -> Option<&Barrier> {
        self.barriers[..self.barriers.partition_point(|barrier| barrier.position < position)].last()
    }

    /// When the PE reaches `position`, if the last barrier on the way is `barrier`.
    pub(super) fn time(&self, barrier: Option<&Barrier>, position: usize) -> Time {
        barrier.map_or(self.work[position], |barrier| {
            sum(barrier.release, self.work_between(barrier.position, position))
        })
    }

    pub(super) fn work_between(&self, from: usize, to: usize) -> Time {
        let (from, to) = (self.work[from], self.work[to]);
        Time { least: to.least - from.least, greatest: to.greatest - from.greatest }
    }

    /// The least time from leaving its barrier at `index` to the end, if it never waits.
    pub(super) fn least_since(&self, index: usize, barrier_time: u64) -> u64 {
        let later_barriers = (self.barriers() - 1 - index) as u64;
        self.work_between(self.barriers[index].position, self.len()).least
            + later_barriers * barrier_time
    }

    #[inline]
    pub(super) fn into_timeline(self) -> Vec<Slot> {
        let mut slots = Vec::with_capacity(self.len() + self.barriers());
        let (mut barriers, mut last) = (self.barriers.iter().peekable(), None);
        let mut now = Time::default();
        let mut add = |activity, end| {
            slots.push(Slot { activity, start: std::mem::replace(&mut now, end), end });
        };
        for position in 0..=self.len() {
            while let Some(barrier) = barriers.next_if(|barrier| barrier.position == position) {
                add(Activity::Barrier(barrier.number), barrier.release);
                last = Some(barrier);
            }
            if let Some(&instruction) = self.instructions.get(position) {
                add(instruction, self.time(last, position + 1));
            }
        }
        slots
    }
}

fn sum(a: Time, b: Time) -> Time {
    Time { least: a.least + b.least, greatest: a.greatest + b.greatest }
}
