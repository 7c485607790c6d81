//! Runs a loop whose iterations depend only on those a fixed distance away.
//!
//! The iterations of one *period* of that length are independent. A PE has the same offsets in each.

use super::split::Split;
use super::tiles::LANES;
use crate::error::Stopped;
use crate::region::Int;
use crate::region::settings::SETTINGS;
use crate::region::team::{Collective, Worker};

/// A PE with less of a period would share most of its cache lines with another.
pub(super) const LEAST_PART: u64 = 64;

pub struct Periods<'a> {
    /// Those who meet between periods.
    team: Worker<'a>,
    /// The periods still to come.
    rest: (Int, Int),
    period: i64,
    /// This PE's offsets.
    part: (Int, Int),
    has_begun: bool,
}

impl<'a> Worker<'a> {
    /// If `meets`, there is a barrier between periods, so every PE must go on to the end.
    pub fn periods(self, start: Int, end: Int, distance: Int, meets: bool) -> Periods<'a> {
        let ((rank, pes), length) = (self.rank_and_size(), start.to(end).count());
        let (period, parts) = match distance.0.unsigned_abs() {
            distance if pes == 1 || is_too_near(distance) => (length, 1),
            0 => (length, pes as u64),
            distance => (distance.min(length), pes as u64),
        };
        let unit = if period < LANES * parts { 1 } else { LANES };
        let part = Split::new(Int(0), period, parts, unit).piece(rank as u64);
        Periods {
            team: Worker(self.0.filter(|_| meets)),
            rest: (start, if part.is_some() || meets { end } else { start }),
            period: period.cast_signed(),
            part: part.unwrap_or((Int(0), Int(0))),
            has_begun: false,
        }
    }
}

impl Periods<'_> {
    pub fn __cenju_next(&mut self) -> Result<Option<(Int, Int)>, Stopped> {
        while self.rest.0 < self.rest.1 {
            if std::mem::replace(&mut self.has_begun, true) {
                self.team.barrier()?;
            }
            let (first, end) = self.rest;
            self.rest.0 = first + self.period;
            let (start, end) = (first + self.part.0, end.min(first + self.part.1));
            if start < end {
                return Ok(Some((start, end)));
            }
        }
        Ok(None)
    }
}

/// Whether periods of this length are left to the first PE.
pub(crate) fn is_too_near(distance: u64) -> bool {
    (1..LEAST_PART).contains(&distance) && SETTINGS.grain != Some(0.0)
}
