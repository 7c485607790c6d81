//! Runs a loop whose updates of some arrays and variables must keep their order.
//!
//! The PEs take chunks, and a *turn* goes through those in order. Only the PE that has the turn uses
//! the arrays and the variables. So a chunk runs in one of three ways:
//!
//! - As it is written, if its turn has come.
//! - Into a [log], which is applied when its turn comes.
//! - Into [copies](partial), which are merged in its turn. That regroups the updates.
//!
//! A loop that does little but update one row of a large array has no turn. Every PE runs all of it,
//! and logs and applies the updates of its own rows.

mod chunks;
pub(in crate::region) mod log;
pub(in crate::region) mod method;
pub(in crate::region) mod partial;
mod start;
pub(in crate::region) mod steps;

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Positions, is_fine_grained};
use crate::barrier::Turns;
use crate::error::Stopped;
use crate::region::Int;
use crate::region::array::view::{Layout, View};
use crate::region::probe::Bits;
use crate::region::site::loop_site::{LoopSite, Timing};
use crate::region::team::{Worker, panics};
use crate::sync::Instant;
use chunks::{Chunk, Chunks};
use log::{Entries, Flush, Log};
use method::{Method, Methods};
use start::Start;
use steps::Step;

/// A PE that logs looks for its turn so many times in a chunk, and then runs the rest as it is written.
const STEPS_PER_CHUNK: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Between,
    /// The chunk at hand has not had its turn.
    Early,
    InTurn,
}

/// One PE's part in such a loop, which has `N` variables.
struct Ordered<'a, F: FnMut(Entries, [Bits; N]) -> [Bits; N], const N: usize> {
    pe: Worker<'a>,
    positions: Positions,
    methods: Methods,
    method: Method,
    chunks: Chunks<'a>,
    /// `None` if no other PE uses what this one does.
    turns: Option<Turns<'a>>,
    timing: Option<Timing>,
    /// What is left of the chunk at hand, and how much of that a step logs.
    chunk: Chunk,
    step: u64,
    state: State,
    /// Right only in this PE's turn.
    values: [u128; N],
    apply: Option<F>,
    log: Log,
    /// How many entries the chunk has made.
    logged: usize,
    merges: Vec<Box<dyn FnOnce() + 'a>>,
}

impl<'a, F: FnMut(Entries, [Bits; N]) -> [Bits; N], const N: usize> Ordered<'a, F, N> {
    fn new(
        pe: Worker<'a>,
        site: &'static LoopSite,
        (start, end, is_reversed): (Int, Int, bool),
        (methods, is_in_blocks): (Methods, bool),
        values: [Bits; N],
    ) -> Result<Self, Stopped> {
        let positions = Positions { start, end, is_reversed };
        let Start { method, chunks, turns, timing, log } =
            pe.start(site, positions, &methods, is_in_blocks)?;
        let (values, (chunk, step, apply, logged, merges)) =
            (values.map(|Bits(bits)| bits), Default::default());
        Ok(Self {
            pe,
            positions,
            methods,
            method,
            chunks,
            turns,
            timing,
            chunk,
            step,
            state: State::Between,
            values,
            apply,
            log,
            logged,
            merges,
        })
    }

    fn next(&mut self) -> Result<Option<Step>, Stopped> {
        if self.log.capacity > 0 && self.apply.is_none() {
            return Ok(Some(Step::Prepare));
        }
        while self.chunk.positions.is_empty() {
            if self.state != State::Between {
                self.catch_up()?;
                self.turns.inspect(|turns| turns.pass(self.chunk.places.end, &self.values));
                self.state = State::Between;
            }
            // A full log waits for its turn, and so leaves its PE idle.
            let room = 0.5 * self.log.capacity as f64 / self.logged as f64;
            let Some(chunk) = self.chunks.next(room) else { return self.finish().map(|()| None) };
            self.step = (chunk.positions.end - chunk.positions.start).div_ceil(STEPS_PER_CHUNK);
            (self.chunk, self.state, self.logged) = (chunk, State::Early, 0);
        }
        let (place, left) = (self.chunk.places.start, &mut self.chunk.positions);
        let has_come = || self.turns.is_none_or(|turns| turns.has_reached(place));
        let is_held_back = self.methods.regroups() || is_fine_grained() && left.start % 4 != 3;
        let is_early = self.state == State::Early && place > 0 && (is_held_back || !has_come());
        let is_logged = is_early && self.log.capacity > 0 || self.log.rows.is_some();
        let end = if is_logged { left.end.min(left.start + self.step) } else { left.end };
        let (start, end) = self.positions.tile(std::mem::replace(&mut left.start, end)..end);
        if is_logged {
            return Ok(Some(Step::Log(start, end)));
        }
        if !(is_early && matches!(self.method, Method::Copies(_))) {
            self.catch_up()?;
        }
        Ok(Some(Step::Run(start, end)))
    }

    fn finish(&mut self) -> Result<(), Stopped> {
        match self.turns {
            Some(turns) => turns.finish(&mut self.values)?,
            None => self.pe.barrier()?,
        }
        self.timing.take().into_iter().for_each(Timing::finish);
        Ok(())
    }

    #[inline(always)]
    fn values(&self) -> [Bits; N] {
        std::array::from_fn(|place| match self.state {
            State::Early => self.methods.targets[place].identity,
            _ => Bits(self.values[place]),
        })
    }

    /// # Safety
    ///
    /// As for [`Steps::__cenju_target`](steps::Steps::__cenju_target).
    #[inline(always)]
    unsafe fn target<L: Layout<DEPTH> + 'a, const DEPTH: usize>(
        &mut self,
        place: usize,
        view: View<'a, L, DEPTH, true>,
    ) -> View<'a, L, DEPTH, true> {
        if self.state != State::Early {
            return view;
        }
        // SAFETY: the copy is merged in this PE's turn, once the step is over.
        let (copy, merge) = unsafe { partial::copy(view, self.methods.targets[place]) };
        self.merges.push(merge);
        copy
    }

    fn leave(&mut self, values: [Bits; N]) -> Result<(), Stopped> {
        let is_partial = self.state == State::Early;
        self.catch_up()?;
        for (place, (total, own)) in self.values.iter_mut().zip(values).enumerate() {
            *total = match self.methods.targets.get(place).filter(|_| is_partial) {
                Some(target) => (target.join)(target.fold, Bits(*total), own).0,
                None => own.0,
            };
        }
        Ok(())
    }

    /// Waits for the chunk's turn, and then brings the arrays and the variables up to date.
    fn catch_up(&mut self) -> Result<(), Stopped> {
        let length = std::mem::take(&mut self.log.length);
        if let (State::Early, Some(turns)) = (self.state, self.turns) {
            let place = self.chunk.places.start;
            let waited = (!turns.has_reached(place)).then(Instant::now);
            turns.receive(place, &mut self.values)?;
            waited.inspect(|since| self.chunks.leave_out(since.elapsed()));
        }
        self.state = State::InTurn;
        self.merges.drain(..).for_each(|merge| merge());
        if let Some(apply) = self.apply.as_mut().filter(|_| length > 0) {
            let entries = Entries { first: self.log.first(), length };
            self.values = apply(entries, self.values.map(Bits)).map(|Bits(bits)| bits);
            self.logged += length;
        }
        Ok(())
    }
}

impl<F: FnMut(Entries, [Bits; N]) -> [Bits; N], const N: usize> Flush for Ordered<'_, F, N> {
    #[inline(always)]
    fn log(&mut self) -> &mut Log {
        &mut self.log
    }

    fn flush(&mut self) {
        // If the run has stopped, the entries are dropped, and the next step fails in the same way.
        _ = self.catch_up();
    }
}

/// After a panic, the iterations before it still have their updates applied.
impl<F: FnMut(Entries, [Bits; N]) -> [Bits; N], const N: usize> Drop for Ordered<'_, F, N> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.log.length > 0 || !self.merges.is_empty() {
            let outcome = catch_unwind(AssertUnwindSafe(|| self.flush()));
            outcome.err().into_iter().for_each(panics::supersede);
        }
    }
}
