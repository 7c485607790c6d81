//! Estimates a region's time, and from it the number of PEs worth using.

use std::ops::Add;

use super::periods::{LEAST_PART, is_too_near};
use super::task_schedule::Task;
use crate::region::settings::SETTINGS;
use crate::region::{Int, Iterations};

#[derive(Clone, Copy, Default)]
pub struct Work {
    /// Nanoseconds that the PEs share.
    divided: f64,
    /// Nanoseconds that more PEs do not shorten.
    serial: f64,
    barriers: f64,
    /// The most iterations of any divided loop.
    width: f64,
}

impl Work {
    /// The nanoseconds that one level of a barrier may cost, with the data that crosses it.
    pub(crate) const FINEST_GRAIN: f64 = 400.0;
    pub(crate) const COARSEST_GRAIN: f64 = 1200.0;

    #[inline]
    pub const fn barriers(barriers: f64) -> Self {
        Self { barriers, ..Self::serial(0.0) }
    }

    #[inline]
    pub const fn serial(nanoseconds: f64) -> Self {
        Self { divided: 0.0, serial: nanoseconds, barriers: 0.0, width: 0.0 }
    }

    /// Loops that have been rearranged, so that this part of their time is divided.
    #[inline]
    pub fn restructured(self, divided: f64, barriers: f64) -> Self {
        let time = self.total();
        Self {
            divided: time * divided,
            serial: time * (1.0 - divided),
            barriers,
            width: f64::INFINITY,
        }
    }

    /// What `change` makes of it, unless the loops keep their order after all.
    #[inline]
    pub fn unless(self, keeps_order: bool, change: impl FnOnce(Self) -> Self) -> Self {
        if keeps_order { self } else { change(self) }
    }

    /// A serial loop of `trips` iterations, run by [`Worker::periods`](crate::region::Worker::periods).
    #[inline]
    pub fn in_periods(self, trips: Int, distance: Int, meets: bool) -> Self {
        let distance = distance.0.unsigned_abs();
        if is_too_near(distance) {
            return self;
        }
        let (trips, period) = (trips.0.max(0) as f64, distance as f64);
        let (width, barriers) = match distance == 0 || period >= trips {
            true => (trips, 0.0),
            false => (period / LEAST_PART as f64, if meets { trips / period } else { 0.0 }),
        };
        Self { divided: self.total(), serial: 0.0, barriers: self.barriers + barriers, width }
    }

    /// A graph whose tasks have this work. On enough PEs it takes as long as its longest path.
    #[inline]
    pub fn tasks<const N: usize>(tasks: &[Task; N], works: [Self; N]) -> Self {
        /// A strand that is so many times shorter than the longest path earns no PE.
        const NEGLIGIBLE: f64 = 16.0;
        let (mut ends, mut strands) = ([0.0; N], [0.0; N]);
        let (mut total, mut longest) = (0.0, 0.0_f64);
        for (number, Task { strand, inputs }) in tasks.iter().enumerate() {
            let start = inputs.iter().map(|&input| ends[input as usize]).fold(0.0, f64::max);
            let time = works[number].total();
            ends[number] = start + time;
            strands[*strand as usize] += time;
            (total, longest) = (total + time, longest.max(start + time));
        }
        let width =
            strands.iter().filter(|&&time| time * NEGLIGIBLE > longest).count().max(2) as f64;
        let divided = ((total - longest) * width / (width - 1.0)).min(total);
        Self { divided, serial: total - divided, barriers: 0.0, width }
    }

    /// The PEs can also share a second loop.
    #[inline]
    pub fn widened(self, inner: Iterations) -> Self {
        Self { width: self.width * inner.trips().max(1.0), ..self }
    }

    /// Gives each PE at least `least` of `columns`.
    #[inline]
    pub fn narrowed(self, columns: Iterations, least: i64) -> Self {
        Self { width: columns.trips() / least as f64, ..self }
    }

    /// The most rows of a nested `Vec` that it is worth listing.
    #[inline]
    pub fn most_rows(self) -> usize {
        /// Nanoseconds to list one, with a margin.
        const ROW: f64 = 2.0;
        if SETTINGS.grain == Some(0.0) { usize::MAX } else { (self.total() / ROW) as usize }
    }

    /// Nanoseconds on one PE.
    #[inline]
    pub(crate) fn total(&self) -> f64 {
        self.divided + self.serial
    }

    /// The same work, if it takes `factor` times as long as was estimated.
    pub(crate) fn scaled(self, factor: f64) -> Self {
        Self { divided: self.divided * factor, serial: self.serial * factor, ..self }
    }

    /// How many times the PEs meet between entering and leaving.
    pub(crate) fn meetings(&self) -> f64 {
        self.barriers
    }

    /// The fastest team of at most `available` PEs, and the nanoseconds that it saves. `grain` is
    /// the cost of each level of a barrier, with the data that crosses it.
    #[inline]
    pub(crate) fn best_team(&self, available: usize, grain: f64) -> (usize, f64) {
        const BARRIERS_TO_ENTER_AND_LEAVE: f64 = 2.0;
        let level = (self.barriers + BARRIERS_TO_ENTER_AND_LEAVE) * grain;
        // `divided / p + level * log2(p)` is least at this `p`.
        let ideal = self.divided * std::f64::consts::LN_2 / level;
        let pes = (ideal.min(self.width).round() as usize).clamp(1, available);
        let levels = f64::from(pes.next_power_of_two().ilog2());
        let saved = self.divided - self.divided / pes as f64 - level * levels;
        if saved > 0.0 { (pes, saved) } else { (1, 0.0) }
    }
}

impl Iterations {
    #[inline]
    fn trips(self) -> f64 {
        self.end.0.saturating_sub(self.start.0).max(0) as f64
    }

    /// The nanoseconds for a loop on one PE, given those for a typical iteration.
    #[inline]
    pub fn times(self, iteration: f64) -> f64 {
        self.trips() * iteration
    }

    /// A loop whose every iteration every PE goes through.
    #[inline]
    pub fn repeats(self, Work { divided, serial, barriers, width }: Work) -> Work {
        let trips = self.trips();
        Work { divided: divided * trips, serial: serial * trips, barriers: barriers * trips, width }
    }

    /// A loop whose iterations the PEs share.
    #[inline]
    pub fn divides(self, iteration: f64) -> Work {
        Work { divided: self.times(iteration), width: self.trips(), ..Work::default() }
    }

    /// Whether the loop is too short for a restructured nest to pay.
    #[inline]
    pub fn falls_short(self, least: i64) -> bool {
        (self.end - self.start).0 < least && SETTINGS.grain != Some(0.0)
    }
}

impl Add for Work {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            divided: self.divided + other.divided,
            serial: self.serial + other.serial,
            barriers: self.barriers + other.barriers,
            width: if other.width > self.width { other.width } else { self.width },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sweeps(rows: i64, row_time: f64) -> Work {
        Int(0).to(Int(1000)).repeats(Int(0).to(Int(rows)).divides(row_time) + Work::barriers(1.0))
    }

    #[test]
    fn teams_grow_with_the_work_between_barriers() {
        let teams = [1.0, 20.0, 100.0, 10_000.0]
            .map(|row_time| sweeps(100, row_time).best_team(64, 500.0).0);
        assert_eq!(teams, [1, 3, 14, 64]);
    }

    #[test]
    fn the_distance_limits_the_team_of_a_recurrence() {
        let team = |distance, meets| {
            Work::serial(1e6).in_periods(Int(1 << 20), Int(distance), meets).best_team(64, 500.0).0
        };
        assert_eq!([0, 63, 256, -256, 1 << 30].map(|d| team(d, false)), [64, 1, 4, 4, 64]);
        assert_eq!([0, 256, 1 << 18].map(|d| team(d, true)), [64, 1, 64]);
    }

    #[test]
    fn rearranged_work_has_no_limit_of_width() {
        assert_eq!(Work::serial(1e9).restructured(1.0, 0.0).best_team(64, 500.0).0, 64);
        let work = Work::serial(1e6).restructured(0.5, 98.0);
        assert_eq!((work.total(), work.best_team(64, 500.0).0), (1e6, 7));
        assert_eq!(work.narrowed(Int(0).to(Int(200)), 64).best_team(64, 500.0).0, 3);
    }

    #[test]
    fn a_graph_gets_a_pe_for_each_long_strand() {
        let team = |inputs: &'static [u32], times: [f64; 3]| {
            let task = |strand, inputs| Task { strand, inputs };
            let tasks = [task(0, &[]), task(1, &[]), task(2, inputs)];
            Work::tasks(&tasks, times.map(Work::serial)).best_team(64, 500.0).0
        };
        assert_eq!(
            [[1e6; 3], [1e6, 1e6, 10.0], [100.0; 3]].map(|times| team(&[], times)),
            [3, 2, 1]
        );
        assert_eq!(team(&[0, 1], [100.0, 100.0, 1e9]), 1);
    }

    #[test]
    fn no_pe_is_left_without_an_iteration() {
        assert_eq!(sweeps(5, 1e9).best_team(64, 500.0).0, 5);
        assert_eq!(sweeps(0, 1e9).best_team(64, 500.0).0, 1);
    }
}
