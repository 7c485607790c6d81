//! Runs a nest whose iterations depend on earlier rows, at the same or earlier columns.
//!
//! A *stage* is a tile of rows, and the stages are dealt to the PEs in turn. A *step* is a stage's
//! part of one column of a grid that all stages share. It happens after every step of every earlier
//! stage in that column and in those before it.

use super::split::{Split, in_whole};
use super::tiles::{LANES, UNROLLED};
use crate::barrier::Doacross;
use crate::error::Stopped;
use crate::region::Int;
use crate::region::settings::SETTINGS;
use crate::region::team::{Collective, Worker};

const LEAST_STAGES_PER_PE: u64 = 2;
/// The last PE starts after the first has made a step for each PE, so fewer would leave it idle.
const STEPS_PER_PE: u64 = 2;
/// A narrower step does not pay for its signal.
const LEAST_WIDTH: u64 = 32;

pub struct Pipeline<'a> {
    stages: Split,
    next_stage: u64,
    /// From one of this PE's stages to the next.
    stride: u64,
    grid: (Int, Int),
    width: u64,
    /// What is left of this stage's columns. It begins in the grid's `column`.
    rest: (Int, Int),
    column: u64,
    /// `None` if one PE does everything.
    relay: Option<Doacross<'a>>,
}

impl<'a> Worker<'a> {
    /// Every PE must take stages until there are no more. Neither end is a barrier.
    pub fn pipeline(
        self,
        (start, end, size): (Int, Int, i64),
        (column_start, column_end, width): (Int, Int, i64),
    ) -> Pipeline<'a> {
        let (rank, pes) = self.rank_and_size();
        let (rank, pes, columns) = (rank as u64, pes as u64, column_start.to(column_end).count());
        let stages = stages(start, start.to(end).count(), SETTINGS.cache.scaled(size), pes);
        let width = step_width(columns, SETTINGS.cache.scaled(width), pes);
        let relay = self
            .0
            .and_then(|member| Doacross::new(member, stages.count(), columns.div_ceil(width)));
        let (next_stage, stride) = match relay {
            Some(_) => (rank, pes),
            None => (if rank == 0 { 0 } else { stages.count() }, 1),
        };
        let (grid, rest) = ((column_start, column_end), (column_end, column_end));
        Pipeline { stages, next_stage, stride, grid, width, rest, column: 0, relay }
    }
}

impl Pipeline<'_> {
    pub fn __cenju_next_stage(&mut self) -> Result<Option<(Int, Int)>, Stopped> {
        if let Some(relay) = &mut self.relay {
            relay.begin_stage(self.next_stage)?;
        }
        let Some(stage) = self.stages.piece(self.next_stage) else {
            self.relay = None;
            return Ok(None);
        };
        self.next_stage += self.stride;
        (self.rest, self.column) = (self.grid, 0);
        Ok(Some(stage))
    }

    /// Leaves out this stage's columns that are not in `start..end`.
    pub fn __cenju_narrow(&mut self, start: Int, end: Int) {
        self.rest = (self.rest.0.max(start), self.rest.1.min(end));
        let skipped = self.grid.0.to(self.rest.0).count();
        self.column = if skipped < self.width { 0 } else { skipped / self.width };
    }

    pub fn __cenju_next_step(&mut self) -> Result<Option<(Int, Int)>, Stopped> {
        if let Some(relay) = &mut self.relay {
            relay.publish();
        }
        let (start, end) = self.rest;
        if start >= end {
            return Ok(None);
        }
        if let Some(relay) = &mut self.relay {
            relay.await_column(self.column)?;
        }
        self.column += 1;
        self.rest.0 = end.min(self.grid.0 + (self.column * self.width).cast_signed());
        Ok(Some((start, self.rest.0)))
    }
}

/// Each PE gets equally many, unless there are too few rows for that.
fn stages(start: Int, rows: u64, size: u64, pes: u64) -> Split {
    let is_unrolled = size >= UNROLLED && rows >= UNROLLED * LEAST_STAGES_PER_PE * pes;
    let (size, unit) = if is_unrolled { (in_whole(UNROLLED, size), UNROLLED) } else { (size, 1) };
    let round = size.saturating_mul(pes);
    let is_short = rows <= round.saturating_mul(LEAST_STAGES_PER_PE);
    let rounds = if is_short { LEAST_STAGES_PER_PE } else { rows.div_ceil(round) };
    Split::new(start, rows, rounds * pes, unit)
}

fn step_width(columns: u64, most: u64, pes: u64) -> u64 {
    if pes == 1 {
        return in_whole(LANES, most);
    }
    let even = columns.div_ceil(STEPS_PER_PE * pes).next_multiple_of(LANES);
    in_whole(LANES, most.min(even.max(LEAST_WIDTH)))
}
