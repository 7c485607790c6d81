//! Runs a loop in which iteration `i` writes row `i` of an array, and reads any rows, as a sparse
//! triangular solve or a Gauss-Seidel sweep does.
//!
//! Chunks are dealt to the PEs in turn. A read of an earlier chunk's row waits until that iteration has
//! finished. A read of a later chunk's goes to a copy that was made before the loop. So the result
//! rests on no inspection, and the indices may change at any time. The method is the preprocessed
//! doacross of J. Saltz, R. Mirchandaney and K. Crowley, "Run-Time Parallelization and Scheduling of Loops".

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::Instant;

use super::cuts::Inspector;
use super::{Positions, is_fine_grained};
use crate::barrier::Frontier;
use crate::error::Stopped;
use crate::region::Int;
use crate::region::array::scratch::Scratch;
use crate::region::array::view::{Layout, View};
use crate::region::site::loop_site::{LoopSite, Timing};
use crate::region::site::profile;
use crate::region::site::state::Site;
use crate::region::team::{Collective, Worker};
use crate::sync::{Arc, Mutex, ProcessMutex};

/// A PE tells the others how far it is about so many times in each chunk, unless that is too often.
const STEPS_PER_CHUNK: u64 = 16;
const STEP: Range<u64> = 32..512;
/// An inspection takes as long as a few runs, so a loop is inspected once it has run in order so many times.
const RUNS_UNTIL_INSPECTED: u32 = 2;
/// The same for a loop that has lost, whose indices may have changed since.
const RUNS_UNTIL_STALE: u32 = 256;
/// The cuts are kept for so many lengths of a loop, such as those of the levels of a multigrid.
const MOST_LENGTHS: usize = 16;

/// The `static` of such a loop.
pub struct DoacrossSite {
    pace: LoopSite,
    /// For the latest lengths.
    plans: ProcessMutex<Vec<Plan>>,
}

struct Plan {
    count: u64,
    cuts: Option<Arc<[u64]>>,
    runs_in_order: u32,
}

impl DoacrossSite {
    #[expect(clippy::new_without_default, reason = "it is only ever a `static`")]
    pub const fn new() -> Self {
        Self { pace: LoopSite::new(), plans: ProcessMutex::new() }
    }

    /// `Err` says whether a loop that runs in order is to be inspected meanwhile.
    fn choose(&self, count: u64) -> Result<Arc<[u64]>, bool> {
        if is_fine_grained() {
            return Ok((0..count).filter(|cut| cut % 5 % 3 == 0).chain([count]).collect());
        }
        self.with_plan(count, |Plan { cuts, runs_in_order, .. }| {
            let is_stale = *runs_in_order
                >= if cuts.is_some() { RUNS_UNTIL_STALE } else { RUNS_UNTIL_INSPECTED };
            let is_shared = cuts.is_none() || self.pace.is_shared();
            let choice =
                cuts.clone().filter(|_| is_shared && !is_stale).ok_or(is_shared && is_stale);
            *runs_in_order =
                if matches!(choice, Err(false)) { runs_in_order.saturating_add(1) } else { 0 };
            choice
        })
    }

    fn with_plan<R>(&self, count: u64, change: impl FnOnce(&mut Plan) -> R) -> R {
        let mut plans = self.plans.lock();
        let place = plans.iter().position(|own| own.count == count).unwrap_or_else(|| {
            plans.truncate(MOST_LENGTHS - 1);
            plans.insert(0, Plan { count, cuts: None, runs_in_order: 0 });
            0
        });
        change(&mut plans[place])
    }
}

/// What the PEs share for such a loop, during one run of its region.
pub struct OldValues<E> {
    copy: OnceLock<Scratch<E, Vec<MaybeUninit<E>>>>,
    /// The first PE's choice for all. `None` leaves the loop to it.
    cuts: Mutex<Option<Arc<[u64]>>>,
}

// SAFETY: the elements are `Copy` and `Sync`, as the caller of `Worker::doacross` vouches. Each PE
// writes its own rows of the copy, and a barrier comes before any are read.
unsafe impl<E> Sync for OldValues<E> {}

impl<E> OldValues<E> {
    #[inline(always)]
    pub fn of<L: Layout<DEPTH, Element = E>, const DEPTH: usize>(
        _: View<'_, L, DEPTH, true>,
    ) -> Self {
        Self { copy: OnceLock::new(), cuts: Mutex::new(None) }
    }
}

/// What a PE knows about the other iterations, by their positions.
#[derive(Clone, Copy)]
struct Known {
    /// Its own chunk. Those after it may not have begun.
    start: i64,
    end: i64,
    /// All before this have finished.
    settled: i64,
    /// And so have some of one later chunk.
    finished: (i64, u64),
}

/// One PE's part in the loop.
pub struct Doacross<'a, L: Layout<DEPTH>, const DEPTH: usize> {
    /// The array, and its copy.
    views: [View<'a, L, DEPTH, true>; 2],
    schedule: Schedule<'a>,
}

struct Schedule<'a> {
    pe: Worker<'a>,
    sites: (&'static Site, &'static DoacrossSite),
    positions: Positions,
    known: Known,
    /// `None` if the first PE runs the whole loop.
    team: Option<(Frontier<'a>, Arc<[u64]>)>,
    chunk: usize,
    /// What is left of it.
    left: Range<u64>,
    has_begun: bool,
    inspector: Option<(Box<Inspector>, Instant)>,
    timing: Option<Timing>,
}

impl<'a> Worker<'a> {
    /// Every PE must take tiles until there are no more. Both ends are barriers.
    ///
    /// # Safety
    ///
    /// The elements are `Copy` and `Sync`. `old` is for this loop alone, and for arrays of this shape.
    /// Until the end, the array is written only at the row of the iteration at hand, and its other
    /// rows are read only through [`Reader::__cenju_view`].
    pub unsafe fn doacross<L: Layout<DEPTH>, const DEPTH: usize>(
        self,
        sites: (&'static Site, &'static DoacrossSite),
        (start, end, is_reversed): (Int, Int, bool),
        view: View<'a, L, DEPTH, true>,
        old: &'a OldValues<L::Element>,
    ) -> Result<Doacross<'a, L, DEPTH>, Stopped> {
        let positions = Positions { start, end, is_reversed };
        let (count, (rank, pes)) = (positions.count(), self.rank_and_size());
        let mut schedule = Schedule {
            pe: self,
            sites,
            positions,
            known: Known { start: i64::MIN, end: i64::MAX, settled: 0, finished: (0, 0) },
            team: None,
            chunk: rank,
            left: 0..if rank == 0 { count } else { 0 },
            has_begun: false,
            inspector: None,
            timing: None,
        };
        let Some(member) = self.0 else { return Ok(Doacross { views: [view; 2], schedule }) };
        if rank == 0 && (1..Frontier::MOST_ITERATIONS).contains(&count) {
            let choice = sites.1.choose(count);
            if matches!(choice, Err(true)) {
                // Every read then takes the slow path.
                (schedule.known.start, schedule.inspector) =
                    (i64::MAX, Some((Box::default(), Instant::now())));
            } else {
                schedule.timing = sites.1.pace.time(choice.is_ok(), count, pes);
            }
            *old.cuts.lock() = choice.ok();
        } else if rank == 0 {
            *old.cuts.lock() = None;
        }
        self.barrier()?;
        let Some(cuts) = old.cuts.lock().clone() else {
            return Ok(Doacross { views: [view; 2], schedule });
        };
        let copy = old.copy.get_or_init(|| view.room());
        let (first, limit) = self.block(Int(0), view.extent(0));
        // SAFETY: the PEs' blocks are apart, and the barriers keep all else away from both arrays.
        let copy = unsafe {
            view.copy_rows(first.0 as usize..limit.0 as usize, copy);
            view.onto(copy)
        };
        self.barrier()?;
        (schedule.team, schedule.left) = (Some((Frontier::new(member, count)?, cuts)), 0..0);
        Ok(Doacross { views: [view, copy], schedule })
    }
}

impl<'a, L: Layout<DEPTH>, const DEPTH: usize> Doacross<'a, L, DEPTH> {
    #[inline(always)]
    pub fn __cenju_next(&mut self) -> Result<Option<(Int, Int)>, Stopped> {
        self.schedule.next()
    }

    #[inline(always)]
    pub fn __cenju_cursor(&mut self) -> Reader<'_, 'a, L, DEPTH> {
        let Schedule { known, positions, .. } = self.schedule;
        Reader { views: self.views, known, positions, schedule: &mut self.schedule }
    }
}

/// What a read needs, in a value that a loop can keep in registers.
pub struct Reader<'r, 'a, L: Layout<DEPTH>, const DEPTH: usize> {
    views: [View<'a, L, DEPTH, true>; 2],
    known: Known,
    positions: Positions,
    schedule: &'r mut Schedule<'a>,
}

impl<'a, L: Layout<DEPTH>, const DEPTH: usize> Reader<'_, 'a, L, DEPTH> {
    /// Where iteration `reader` finds the row of iteration `writer`, which need not be one of the loop's.
    #[inline(always)]
    pub fn __cenju_view<const IS_REVERSED: bool>(
        &mut self,
        writer: Int,
        reader: Int,
    ) -> View<'a, L, DEPTH, true> {
        let positions = Positions { is_reversed: IS_REVERSED, ..self.positions };
        let (position, Known { start, end, settled, finished: (first, count) }) =
            (positions.of(writer), self.known);
        if position >= end {
            return self.views[1];
        }
        if position < start
            && position.wrapping_sub(first).cast_unsigned() >= count
            && position >= settled
        {
            // Once the run has stopped, any values will do that no other PE is writing.
            let Ok(finished) = self.schedule.wait(position, positions.of(reader)) else {
                return self.views[1];
            };
            self.known.finished = finished;
        }
        self.views[0]
    }
}

impl Schedule<'_> {
    /// Returns some positions that have finished, among them `writer`.
    #[cold]
    fn wait(&mut self, writer: i64, reader: i64) -> Result<(i64, u64), Stopped> {
        let Some((frontier, cuts)) = &self.team else {
            if let Some((inspector, _)) = self.inspector.as_mut().filter(|_| writer < reader) {
                inspector.note(writer.cast_unsigned(), reader.cast_unsigned());
            }
            return Ok((0, 0));
        };
        let (writer, pes) = (writer.cast_unsigned(), self.pe.rank_and_size().1);
        let nearby = self.chunk.saturating_sub(pes);
        let chunk = nearby + cuts[nearby..self.chunk].partition_point(|&cut| cut <= writer) - 1;
        let end = frontier.wait(chunk % pes, writer + 1)?.min(cuts[chunk + 1]);
        self.known.finished = (cuts[chunk].cast_signed(), end - cuts[chunk]);
        Ok(self.known.finished)
    }

    fn next(&mut self) -> Result<Option<(Int, Int)>, Stopped> {
        let Some((frontier, cuts)) = &self.team else {
            return match std::mem::take(&mut self.left) {
                left if left.is_empty() => self.finish(),
                left => Ok(Some(self.positions.tile(left))),
            };
        };
        let pes = self.pe.rank_and_size().1;
        if self.has_begun {
            // A tile that has read from the copy for want of a value must not be published.
            self.pe.0.map_or(Ok(()), |member| member.waiter.monitor().check())?;
            if self.left.is_empty() && self.chunk > 0 {
                // Chunks end in order, so a PE that ends one knows that all before it have ended.
                frontier.wait((self.chunk - 1) % pes, cuts[self.chunk])?;
            }
            frontier.publish(self.left.start);
        }
        if self.left.is_empty() {
            let settled = self.left.end.cast_signed();
            self.chunk += if std::mem::replace(&mut self.has_begun, true) { pes } else { 0 };
            let Some(&[start, end]) = cuts.get(self.chunk..self.chunk + 2) else {
                frontier.publish(self.positions.count());
                return self.finish();
            };
            self.left = start..end;
            self.known = Known {
                start: start.cast_signed(),
                end: end.cast_signed(),
                settled,
                finished: (0, 0),
            };
        }
        let length = (self.known.end - self.known.start).cast_unsigned();
        let step = if is_fine_grained() {
            2
        } else {
            (length / STEPS_PER_CHUNK).clamp(STEP.start, STEP.end)
        };
        let tile = self.left.start..self.left.end.min(self.left.start + step);
        self.left.start = tile.end;
        Ok(Some(self.positions.tile(tile)))
    }

    fn finish(&mut self) -> Result<Option<(Int, Int)>, Stopped> {
        if let Some((inspector, start)) = self.inspector.take() {
            let cuts = inspector.cuts(self.positions.count()).into();
            self.sites.1.with_plan(self.positions.count(), |plan| plan.cuts = Some(cuts));
            profile::note_inspection(self.sites.0, start);
        }
        self.pe.barrier()?;
        self.timing.take().into_iter().for_each(Timing::finish);
        Ok(None)
    }
}
