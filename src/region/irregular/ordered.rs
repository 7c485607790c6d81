//! Runs a loop whose updates of some arrays and variables must keep their order.
//!
//! The PEs take chunks, and a *turn* goes through those in order. Only the PE that has the turn uses
//! the arrays and the variables. So a chunk runs in one of three ways:
//!
//! - As it is written, if its turn has come.
//! - Into a [log](super::log), which is applied when its turn comes.
//! - Into [copies](super::partial), which are merged in its turn. That regroups the updates.
//!
//! A loop that does little but update one row of a large array has no turn. Every PE runs all of it,
//! and logs and applies the updates of its own rows.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use super::log::{self, Entries, Flush, Log, Writer};
use super::partial::{self, Target};
use super::{Positions, is_fine_grained};
use crate::barrier::{Tickets, Turns};
use crate::error::Stopped;
use crate::region::Int;
use crate::region::array::view::{Layout, View};
use crate::region::probe::{Bits, Type};
use crate::region::settings::SETTINGS;
use crate::region::site::loop_site::{LoopSite, Timing};
use crate::region::team::{Collective, Worker, panics};

/// Long beside the time that the turn takes to move, with the cache lines that it brings along.
const CHUNK: Duration = Duration::from_micros(100);
/// A loop has at least so many chunks for each PE, so that all end at about the same time.
const CHUNKS_PER_PE: u64 = 8;
/// A PE that logs looks for its turn so many times in a chunk, and then runs the rest as it is written.
const STEPS_PER_CHUNK: u64 = 16;
/// Copies cost little if there are this many updates for each of their elements.
const UPDATES_PER_ELEMENT: f64 = 64.0;
/// With fewer than this, not even one copy is made. Regrouped sums pay for it on one PE too.
const FEWEST_UPDATES: [f64; 2] = [16.0, 1.0];
/// An array this many times as large as a PE's cache makes each update slow enough for owners to pay.
const OUTGROWN: usize = 4;
/// The entries that an owner applies at once. They stay in the first-level cache.
const OWNER_LOG: usize = 2048;
const MOST_COPIES: u64 = 256;

/// What generated code is to do next.
pub enum Step {
    /// Call [`Ordered::__cenju_apply_with`].
    Prepare,
    /// Run these iterations as they are written, between `__cenju_values` and `__cenju_leave`.
    Run(Int, Int),
    /// Run them, but push their updates.
    Log(Int, Int),
}

enum Chunks<'a> {
    /// The place in the order of a PE's block, and its positions.
    One(Option<(Range<u64>, Range<u64>)>),
    /// The tickets are positions, and the PE asks for `size` next.
    Timed { tickets: Tickets<'a>, size: u64, began: Option<Instant> },
    /// So many equal ones. The tickets are their numbers, unless the PE is alone.
    Equal { count: u64, tickets: Result<Tickets<'a>, Range<u64>> },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Between,
    /// The chunk at hand has not had its turn.
    Early,
    InTurn,
}

/// One PE's part in such a loop, which has `N` variables.
pub struct Ordered<'a, F: FnMut(Entries, [Bits; N]) -> [Bits; N], const N: usize> {
    pe: Worker<'a>,
    site: &'static LoopSite,
    positions: Positions,
    is_in_blocks: bool,
    /// Of an entry, if there may be a log.
    entry_size: Option<usize>,
    /// Whether a log that waits for its turn could pay.
    is_costly: bool,
    /// The rows of the array, if the PEs may each keep to some.
    rows: Option<Int>,
    /// The variables and then the arrays, if there are to be copies.
    targets: Vec<Target>,
    most_copies: u64,
    updates_per_element: f64,

    /// `None` until the first step.
    chunks: Option<Chunks<'a>>,
    turns: Option<Turns<'a>>,
    timing: Option<Timing>,
    /// The places in the order that the chunk at hand takes up.
    chunk: Range<u64>,
    /// Its positions that are still to run, and how many are logged between two looks at the turn.
    left: Range<u64>,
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

impl<'a> Worker<'a> {
    /// Every PE must take steps until there are no more. The last is a barrier.
    #[inline(always)]
    pub fn ordered<F: FnMut(Entries, [Bits; N]) -> [Bits; N], const N: usize>(
        self,
        site: &'static LoopSite,
        (start, end, is_reversed): (Int, Int, bool),
        is_in_blocks: bool,
        values: [Bits; N],
    ) -> Ordered<'a, F, N> {
        Ordered {
            pe: self,
            site,
            positions: Positions { start, end, is_reversed },
            is_in_blocks,
            entry_size: None,
            is_costly: false,
            rows: None,
            targets: Vec::new(),
            most_copies: 0,
            updates_per_element: 0.0,
            chunks: None,
            turns: None,
            timing: None,
            chunk: 0..0,
            left: 0..0,
            step: 0,
            state: State::Between,
            values: values.map(|Bits(bits)| bits),
            apply: None,
            log: Log::default(),
            logged: 0,
            merges: Vec::new(),
        }
    }
}

impl<'a, F: FnMut(Entries, [Bits; N]) -> [Bits; N], const N: usize> Ordered<'a, F, N> {
    /// Allows a log, unless applying it `may_overflow`: that panic would come after later ones.
    #[inline(always)]
    pub fn __cenju_allow_log<E>(&mut self, entry: Type<E>, may_overflow: bool, is_costly: bool) {
        let is_allowed = self.pe.0.is_some() && !may_overflow && log::can_hold(entry);
        (self.entry_size, self.is_costly) = (is_allowed.then_some(size_of::<E>()), is_costly);
    }

    /// Allows every PE to run the whole loop. Each entry is for one row of `view`, and the loop changes nothing else.
    #[inline(always)]
    pub fn __cenju_allow_owners<L: Layout<DEPTH>, const DEPTH: usize>(
        &mut self,
        view: View<'_, L, DEPTH, true>,
    ) {
        self.rows = (view.bytes() / OUTGROWN > SETTINGS.cache.bytes()).then(|| view.extent(0));
    }

    /// Whether every PE does. They then all meet the same panic, and none must be stopped before it.
    #[inline(always)]
    pub fn __cenju_is_repeated(&self) -> bool {
        self.log.rows.is_some()
    }

    /// Allows copies, if they are worth so many updates. Where that regroups a sum of floats, neither
    /// the PEs nor the clock have a say.
    pub fn __cenju_allow_copies<const M: usize>(
        &mut self,
        targets: [Option<Target>; M],
        updates: f64,
    ) {
        if targets.iter().any(Option::is_none) {
            return;
        }
        let all = || targets.iter().flatten();
        let is_exact = all().all(|own| own.is_exact);
        let per_element = updates / all().map(|own| own.numbers as f64).sum::<f64>().max(1.0);
        if per_element >= FEWEST_UPDATES[usize::from(is_exact)]
            && (!is_exact || self.pe.0.is_some())
        {
            self.most_copies =
                1 << ((per_element / UPDATES_PER_ELEMENT) as u64).clamp(2, MOST_COPIES).ilog2();
            (self.targets, self.updates_per_element) = (all().copied().collect(), per_element);
        }
    }

    /// `apply` runs the updates of some entries, and gives the variables' new values.
    #[inline(always)]
    pub fn __cenju_apply_with(&mut self, apply: F) {
        self.apply = Some(apply);
    }

    pub fn __cenju_next(&mut self) -> Result<Option<Step>, Stopped> {
        if self.chunks.is_none() {
            self.chunks = Some(match self.begin_as_owner()? {
                Some(whole) => whole,
                None => self.begin(),
            });
            if self.log.capacity > 0 {
                return Ok(Some(Step::Prepare));
            }
        }
        while self.left.is_empty() {
            if self.state != State::Between {
                self.catch_up()?;
                self.pass();
            }
            let Some((chunk, left)) = self.next_chunk() else {
                return self.finish().map(|()| None);
            };
            self.step = (left.end - left.start).div_ceil(STEPS_PER_CHUNK);
            (self.chunk, self.left, self.state, self.logged) = (chunk, left, State::Early, 0);
        }
        let has_come = || self.turns.is_none_or(|turns| turns.has_reached(self.chunk.start));
        let is_held_back = self.regroups() || is_fine_grained() && self.left.start % 4 != 3;
        let is_early =
            self.state == State::Early && self.chunk.start > 0 && (is_held_back || !has_come());
        let is_logged = is_early && self.log.capacity > 0 || self.log.rows.is_some();
        let end =
            if is_logged { self.left.end.min(self.left.start + self.step) } else { self.left.end };
        let (start, end) = self.positions.tile(std::mem::replace(&mut self.left.start, end)..end);
        if is_logged {
            return Ok(Some(Step::Log(start, end)));
        }
        if !is_early || self.targets.is_empty() {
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

    /// The variables as a [`Step::Run`] begins, or after the loop.
    #[inline(always)]
    pub fn __cenju_values(&self) -> [Bits; N] {
        std::array::from_fn(|place| match self.state {
            State::Early => self.targets[place].identity,
            _ => Bits(self.values[place]),
        })
    }

    /// What a [`Step::Run`] is to use for the array at `place` among the targets.
    ///
    /// # Safety
    ///
    /// The result is not used after the step. No PE uses the array, except in its turn.
    #[inline(always)]
    pub unsafe fn __cenju_target<L: Layout<DEPTH> + 'a, const DEPTH: usize>(
        &mut self,
        place: usize,
        view: View<'a, L, DEPTH, true>,
    ) -> View<'a, L, DEPTH, true> {
        if self.state != State::Early {
            return view;
        }
        // SAFETY: the copy is merged in this PE's turn, once the step is over.
        let (copy, merge) = unsafe { partial::copy(view, self.targets[place]) };
        self.merges.push(merge);
        copy
    }

    /// Ends a [`Step::Run`].
    pub fn __cenju_leave(&mut self, values: [Bits; N]) -> Result<(), Stopped> {
        let is_partial = self.state == State::Early;
        self.catch_up()?;
        for (place, (total, own)) in self.values.iter_mut().zip(values).enumerate() {
            *total = match self.targets.get(place).filter(|_| is_partial) {
                Some(target) => (target.join)(target.fold, Bits(*total), own).0,
                None => own.0,
            };
        }
        Ok(())
    }

    /// For a [`Step::Log`].
    #[inline(always)]
    pub fn __cenju_cursor(&mut self) -> Writer<'_> {
        Writer::new(self)
    }

    fn regroups(&self) -> bool {
        self.targets.iter().any(|own| !own.is_exact)
    }

    /// `None` if the loop is to have a turn after all.
    fn begin_as_owner(&mut self) -> Result<Option<Chunks<'a>>, Stopped> {
        let has_better = self.is_costly || self.updates_per_element >= FEWEST_UPDATES[0];
        let (Some(rows), Some(size), false) = (self.rows, self.entry_size, has_better) else {
            return Ok(None);
        };
        let (trips, (rank, pes)) = (self.positions.count(), self.pe.rank_and_size());
        let is_shared = self.pe.all_reduce(self.site.is_shared(), |first, _| first)?;
        self.timing = (rank == 0).then(|| self.site.time(is_shared, trips, pes)).flatten();
        self.targets.clear();
        if is_shared {
            let (start, end) = self.pe.block(Int(0), rows);
            self.log = Log::new(if is_fine_grained() { 5 } else { OWNER_LOG }, size);
            self.log.rows = Some(start.0..end.0.max(start.0));
        }
        Ok(Some(Chunks::One((is_shared || rank == 0).then_some((0..1, 0..trips)))))
    }

    fn begin(&mut self) -> Chunks<'a> {
        let (Positions { start, end, is_reversed }, trips) =
            (self.positions, self.positions.count());
        let (rank, pes) = self.pe.rank_and_size();
        let copies = match self.regroups() {
            true => self.most_copies,
            false => self.most_copies.min(4 * pes as u64),
        };
        let copies = copies.min(trips);
        let Some(member) = self.pe.0.filter(|_| trips > 0) else {
            return Chunks::Equal {
                count: copies.max(1),
                tickets: Err(0..copies.max(1).min(trips)),
            };
        };
        let entry_size = self.entry_size.filter(|_| self.is_costly);
        let may_overlap = entry_size.is_some() || copies > 0;
        let is_shared = self.regroups() || may_overlap && self.site.is_shared();
        if rank == 0 && may_overlap && !self.regroups() {
            self.timing = self.site.time(is_shared, trips, pes);
        }
        let (places, chunks) = if copies > 0 {
            let tickets = member.tickets(copies);
            // With no ticket, a PE leaves the loop to the first.
            (
                copies,
                Chunks::Equal {
                    count: copies,
                    tickets: if is_shared || rank == 0 { Ok(tickets) } else { Err(0..0) },
                },
            )
        } else if self.is_in_blocks {
            let place = if is_reversed { pes - 1 - rank } else { rank } as u64;
            let (first, limit) = self.pe.block(start, end);
            let skipped = if is_reversed { limit.to(end) } else { start.to(first) }.count();
            (
                pes as u64,
                Chunks::One(Some((place..place + 1, skipped..skipped + first.to(limit).count()))),
            )
        } else {
            let size = match (is_shared, rank) {
                (true, _) => (trips / (pes as u64 * CHUNKS_PER_PE * 256)).max(1),
                (false, 0) => trips,
                (false, _) => 0,
            };
            (trips, Chunks::Timed { tickets: member.tickets(trips), size, began: None })
        };
        self.turns = Some(Turns::new(member, places));
        if let Some(size) = entry_size.filter(|_| is_shared && copies == 0) {
            let block = if self.is_in_blocks { trips.div_ceil(pes as u64) as usize } else { 0 };
            let capacity =
                if is_fine_grained() { 5 } else { block.max(log::usual_bytes() / size.max(1)) };
            self.log = Log::new(capacity.max(1), size);
        }
        chunks
    }

    /// Its places in the order, and its positions.
    fn next_chunk(&mut self) -> Option<(Range<u64>, Range<u64>)> {
        let (trips, pes) = (self.positions.count(), self.pe.rank_and_size().1 as u64);
        match self.chunks.as_mut()? {
            Chunks::One(block) => block.take(),
            Chunks::Timed { size: 0, .. } => None,
            Chunks::Timed { tickets, size, began } => {
                if is_fine_grained() {
                    *size = (self.chunk.end % 3 + 1).max(trips / 64);
                } else if let Some(began) = began.replace(Instant::now()) {
                    // A full log waits for its turn, and so leaves its PE idle.
                    let room = 0.5 * self.log.capacity as f64 / self.logged as f64;
                    let growth = CHUNK.div_duration_f64(began.elapsed()).min(room).min(4.0);
                    *size =
                        ((*size as f64 * growth) as u64).min(trips / (pes * CHUNKS_PER_PE)).max(1);
                }
                let chunk = tickets.take(*size)?;
                Some((chunk.clone(), chunk))
            }
            Chunks::Equal { count, tickets } => {
                let number = match tickets {
                    Ok(tickets) => tickets.take(1)?.start,
                    Err(own) => own.next()?,
                };
                let at =
                    |number| (u128::from(trips) * u128::from(number) / u128::from(*count)) as u64;
                Some((number..number + 1, at(number)..at(number + 1)))
            }
        }
    }

    /// Waits for the chunk's turn, and then brings the arrays and the variables up to date.
    fn catch_up(&mut self) -> Result<(), Stopped> {
        let length = std::mem::take(&mut self.log.length);
        if let (State::Early, Some(turns)) = (self.state, self.turns) {
            // Waiting says nothing of how long a chunk is.
            let waited = (!turns.has_reached(self.chunk.start)).then(Instant::now);
            turns.receive(self.chunk.start, &mut self.values)?;
            if let (Some(Chunks::Timed { began: Some(began), .. }), Some(waited)) =
                (&mut self.chunks, waited)
            {
                *began += waited.elapsed();
            }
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

    fn pass(&mut self) {
        self.state = State::Between;
        self.turns.inspect(|turns| turns.pass(self.chunk.end, &self.values));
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
