//! Runs a loop in which iteration `i` writes row `i` of an array, and reads any rows, as a sparse
//! triangular solve or a Gauss-Seidel sweep does.
//!
//! Chunks are dealt to the PEs in turn, and end in order. So while a PE is in a chunk, a row is one of these:
//!
//! | The row's chunk | What a read does |
//! |---|---|
//! | The PE's own; its last, or one before that; its next, or one after that | It reads the array |
//! | Another PE's, and earlier | It waits until that iteration has finished |
//! | Another PE's, and later | It reads the copy that each PE makes of its chunk before it begins |
//!
//! The result thus rests on no inspection, and the indices may change at any time. The method is that of
//! J. Saltz, R. Mirchandaney and K. Crowley, "Run-Time Parallelization and Scheduling of Loops".

mod cuts;
pub(in crate::region) mod site;

use std::mem::MaybeUninit;
use std::ops::Range;

use super::{Positions, is_fine_grained};
use crate::barrier::Frontier;
use crate::error::Stopped;
use crate::region::Int;
use crate::region::array::scratch::Scratch;
use crate::region::array::view::{Layout, View};
use crate::region::site::loop_site::Timing;
use crate::region::site::profile;
use crate::region::site::state::Site;
use crate::region::team::{Collective, Worker};
use crate::sync::{Arc, Instant, Mutex};
use cuts::CutFinder;
use site::{DoacrossSite, Order};

/// A PE tells the others how far it is about so many times in each chunk, unless that is too often.
const STEPS_PER_CHUNK: u64 = 16;
const STEP: Range<u64> = 32..1024;

/// What the PEs share for such a loop. The first sets it before each run, and `None` leaves the loop to it.
pub struct DoacrossPlan<E>(Mutex<Option<Arc<Plan<E>>>>);

struct Plan<E> {
    /// Where each chunk begins, and then where the last ends.
    cuts: Arc<[u64]>,
    /// By rank: the rows of the PE's chunk, as they were before it.
    copies: Vec<Scratch<E, Vec<MaybeUninit<E>>>>,
}

// SAFETY: a plan owns no elements but copies, which are `Copy` and `Sync`, as the caller of
// `Worker::doacross` vouches. The table in the module's comment orders their uses.
unsafe impl<E> Send for Plan<E> {}
// SAFETY: as for `Send`.
unsafe impl<E> Sync for Plan<E> {}

impl<E> DoacrossPlan<E> {
    #[inline(always)]
    pub fn of<L: Layout<DEPTH, Element = E>, const DEPTH: usize>(
        _: View<'_, L, DEPTH, true>,
    ) -> Self {
        Self(Mutex::new(None))
    }
}

/// Positions, as the first and a number of them.
#[derive(Clone, Copy, Default)]
struct Span(i64, u64);

impl Span {
    #[inline(always)]
    fn has(self, position: i64) -> bool {
        position.wrapping_sub(self.0).cast_unsigned() < self.1
    }

    fn between(start: u64, end: u64) -> Self {
        Self(start.cast_signed(), end - start)
    }
}

/// What a PE knows about the rows, by the positions of the iterations that write them.
struct Progress<'a, L: Layout<DEPTH>, const DEPTH: usize> {
    /// Its own chunk, and all the chunks that may be running.
    own: Span,
    running: Span,
    /// Some iterations of an earlier one of those, which have finished.
    finished: Span,
    /// A later one, with its copy and the row at which that begins.
    copied: (Span, View<'a, L, DEPTH, true>, Int),
}

/// One PE's part in the loop.
pub struct RunTimeDoacross<'a, L: Layout<DEPTH>, const DEPTH: usize> {
    pe: Worker<'a>,
    sites: (&'static Site, &'static DoacrossSite),
    view: View<'a, L, DEPTH, true>,
    /// Of the loop's counter, and of the rows that it writes.
    positions: Positions,
    rows: Positions,
    progress: Progress<'a, L, DEPTH>,
    /// `None` if the first PE runs the whole loop.
    team: Option<(Frontier<'a>, Arc<Plan<L::Element>>)>,
    /// `None` before the first.
    chunk: Option<usize>,
    /// What is left of it.
    left: Range<u64>,
    inspector: Option<(Box<CutFinder>, Instant)>,
    timing: Option<Timing>,
}

impl<'a> Worker<'a> {
    /// Iteration `i` writes row `i + offset`. Every PE must take tiles until there are no more. Both
    /// ends are barriers.
    ///
    /// # Safety
    ///
    /// The elements are `Copy` and `Sync`. Until the end, the array is written only at the row of the
    /// iteration at hand, and its other rows are read only through [`Reader::__cenju_locate`].
    pub unsafe fn doacross<L: Layout<DEPTH>, const DEPTH: usize>(
        self,
        sites: (&'static Site, &'static DoacrossSite),
        (start, end, is_reversed): (Int, Int, bool),
        (view, offset): (View<'a, L, DEPTH, true>, Int),
        plan: &DoacrossPlan<L::Element>,
    ) -> Result<RunTimeDoacross<'a, L, DEPTH>, Stopped> {
        let (positions, none) = (Positions { start, end, is_reversed }, Span::default());
        let (count, (rank, pes)) = (positions.count(), self.rank_and_size());
        let mut own = RunTimeDoacross {
            pe: self,
            sites,
            view,
            positions,
            rows: Positions { start: start + offset, end: end + offset, is_reversed },
            progress: Progress {
                own: Span::between(0, count),
                running: none,
                finished: none,
                copied: (none, view, Int(0)),
            },
            team: None,
            chunk: None,
            left: 0..if rank == 0 { count } else { 0 },
            inspector: None,
            timing: None,
        };
        let Some(member) = self.0 else { return Ok(own) };
        if rank == 0 {
            let is_fit = (1..Frontier::MOST_ITERATIONS).contains(&count);
            let order = if is_fit { sites.1.choose(count) } else { Order::Sequential };
            if matches!(order, Order::Inspected) {
                // Every read then takes the slow path.
                (own.progress.own, own.progress.running) = (none, own.progress.own);
                own.inspector = Some((Box::new(CutFinder::new()), Instant::now()));
            } else {
                own.timing = sites.1.pace.time(matches!(order, Order::Chunks(_)), count, pes);
            }
            let cuts = if let Order::Chunks(cuts) = order { Some(cuts) } else { None };
            *plan.0.lock() = cuts.map(|cuts| {
                let longest = cuts.windows(2).map(|ends| ends[1] - ends[0]).fold(0, u64::max);
                let rows = longest.min(view.length(0) as u64) as usize;
                Arc::new(Plan {
                    copies: (0..pes.min(cuts.len())).map(|_| view.room(rows)).collect(),
                    cuts,
                })
            });
        }
        self.barrier()?;
        let plan = plan.0.lock().clone();
        if let Some(plan) = plan {
            (own.team, own.left) = (Some((Frontier::new(member, count)?, plan)), 0..0);
        }
        Ok(own)
    }
}

/// What a read needs, in a value that a loop can keep in registers.
pub struct Reader<'r, 'a, L: Layout<DEPTH>, const DEPTH: usize> {
    /// The rows of the PE's own chunk, and the first one at which the earlier chunks may not have finished.
    own: (Int, Int),
    unfinished: Int,
    doacross: &'r mut RunTimeDoacross<'a, L, DEPTH>,
}

impl<'a, L: Layout<DEPTH>, const DEPTH: usize> Reader<'_, 'a, L, DEPTH> {
    /// The view and the row at which the iteration that writes row `own` finds `row` of `array`.
    #[inline(always)]
    pub fn __cenju_locate<const IS_REVERSED: bool>(
        &mut self,
        array: View<'a, L, DEPTH, true>,
        row: Int,
        own: Int,
    ) -> (View<'a, L, DEPTH, true>, Int) {
        let (start, end) = self.own;
        // Most reads are settled by two comparisons.
        let is_at_hand = match IS_REVERSED {
            false if row >= start => row < end,
            false => row < self.unfinished,
            true if row < end => row >= start,
            true => row > self.unfinished,
        };
        if is_at_hand {
            return (array, row);
        }
        let position = Positions { is_reversed: IS_REVERSED, ..self.doacross.rows }.of(row);
        let progress = &self.doacross.progress;
        if progress.finished.has(position) || !progress.running.has(position) {
            return (array, row);
        }
        if !progress.copied.0.has(position) {
            self.unfinished = self.doacross.wait(position.cast_unsigned(), own);
        }
        let (span, copy, first) = self.doacross.progress.copied;
        if span.has(position) { (copy, row - first) } else { (array, row) }
    }
}

impl<'a, L: Layout<DEPTH>, const DEPTH: usize> RunTimeDoacross<'a, L, DEPTH> {
    #[inline(always)]
    pub fn __cenju_cursor(&mut self) -> Reader<'_, 'a, L, DEPTH> {
        let Span(start, count) = self.progress.own;
        let own = self.rows.tile(start.cast_unsigned()..start.cast_unsigned() + count);
        Reader { own, unfinished: self.unfinished(), doacross: self }
    }

    pub fn __cenju_next(&mut self) -> Result<Option<(Int, Int)>, Stopped> {
        let Some((frontier, plan)) = &self.team else {
            return match std::mem::take(&mut self.left) {
                left if left.is_empty() => self.finish(),
                left => Ok(Some(self.positions.tile(left))),
            };
        };
        let ((rank, pes), cuts) = (self.pe.rank_and_size(), &plan.cuts);
        if let Some(chunk) = self.chunk {
            if self.left.is_empty() && chunk > 0 {
                frontier.wait((chunk - 1) % pes, cuts[chunk])?;
            }
            frontier.publish(self.left.start);
        }
        if self.left.is_empty() {
            let (chunk, settled) = (self.chunk.map_or(rank, |last| last + pes), self.left.end);
            let Some(&[start, end]) = cuts.get(chunk..chunk + 2) else {
                frontier.publish(self.positions.count());
                return self.finish();
            };
            (self.chunk, self.left) = (Some(chunk), start..end);
            let (running, none) =
                (Span::between(settled, cuts[(chunk + pes).min(cuts.len() - 1)]), Span::default());
            self.progress = Progress {
                own: Span::between(start, end),
                running,
                finished: none,
                copied: (none, self.view, Int(0)),
            };
            // SAFETY: the copy has room for any chunk. Only this PE writes these rows. The last chunk's
            // copy was read only by earlier chunks, which have ended, and none reads this one before
            // it is published.
            unsafe {
                self.view.prefetch_rows::<true>(self.rows_of(start..end));
                self.view.copy_rows(self.rows_of(start..end), &plan.copies[rank]);
            }
            frontier.publish(start);
        }
        let step = if is_fine_grained() {
            2
        } else {
            (self.progress.own.1 / STEPS_PER_CHUNK).clamp(STEP.start, STEP.end)
        };
        let tile = self.left.start..self.left.end.min(self.left.start + step);
        self.left.start = tile.end;
        Ok(Some(self.positions.tile(tile)))
    }

    /// Those of some iterations that the array has.
    fn rows_of(&self, positions: Range<u64>) -> Range<usize> {
        let (start, end) = self.rows.tile(positions);
        let inside = |row: Int| row.0.clamp(0, self.view.extent(0).0) as usize;
        inside(start)..inside(end)
    }

    /// The row of the first iteration that is not known to have finished.
    #[inline(always)]
    fn unfinished(&self) -> Int {
        let Progress { running, finished, .. } = self.progress;
        let position =
            running.0 + if finished.0 == running.0 { finished.1.cast_signed() } else { 0 };
        if self.rows.is_reversed {
            self.rows.end - Int(position + 1)
        } else {
            self.rows.start + position
        }
    }

    /// Learns where the row of the iteration at `writer` can be read. Returns [`Self::unfinished`].
    #[cold]
    fn wait(&mut self, writer: u64, own_row: Int) -> Int {
        self.try_wait(writer, self.rows.of(own_row).cast_unsigned())
            .unwrap_or_else(|stopped| leave(stopped));
        self.unfinished()
    }

    fn try_wait(&mut self, writer: u64, reader: u64) -> Result<(), Stopped> {
        let (Some((frontier, plan)), Some(own)) = (&self.team, self.chunk) else {
            let inspector = self.inspector.as_mut().filter(|_| writer < reader);
            inspector.into_iter().for_each(|(inspector, _)| inspector.note(writer, reader));
            return Ok(());
        };
        let (pes, cuts) = (self.pe.rank_and_size().1, &plan.cuts);
        let nearby = own.saturating_sub(pes)..cuts.len().min(own + pes);
        let chunk = nearby.start + cuts[nearby].partition_point(|&cut| cut <= writer) - 1;
        let (start, end) = (cuts[chunk], cuts[chunk + 1]);
        if chunk < own {
            // Close behind the writer, this PE would fetch the cache lines that it is still writing.
            let lead = (end - start) / (2 * pes as u64);
            let reached = frontier.wait(chunk % pes, end.min(writer + 1 + lead))?;
            let Span(first, known) = self.progress.finished;
            let news =
                if first == start.cast_signed() { start + known } else { writer }..reached.min(end);
            // SAFETY: `rows_of` keeps to the array.
            unsafe { self.view.prefetch_rows::<false>(self.rows_of(news.clone())) };
            self.progress.finished = Span::between(start, news.end);
        } else {
            frontier.wait(chunk % pes, start)?;
            // SAFETY: the copy has that chunk's rows, and keeps them until this PE's chunk has ended. The view
            // is dropped then, and `self` holds the plan until the loop has ended.
            let copy = unsafe {
                std::mem::transmute::<View<'_, L, DEPTH, true>, View<'a, L, DEPTH, true>>(
                    self.view.onto(&plan.copies[chunk % pes]),
                )
            };
            self.progress.copied =
                (Span::between(start, end), copy, Int(self.rows_of(start..end).start as i64));
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<Option<(Int, Int)>, Stopped> {
        if let Some((inspector, start)) = self.inspector.take() {
            let count = self.positions.count();
            self.sites.1.remember(count, inspector.cuts(count));
            profile::note_inspection(self.sites.0, start);
        }
        self.pe.barrier()?;
        self.timing.take().into_iter().for_each(Timing::finish);
        Ok(None)
    }
}

/// A read is in the midst of an expression, which no `?` can leave. Where a panic aborts, only
/// one that is about to end the process stops a region.
#[cold]
fn leave(stopped: Stopped) -> ! {
    if cfg!(panic = "abort") {
        loop {
            std::thread::park();
        }
    }
    std::panic::resume_unwind(Box::new(stopped))
}
