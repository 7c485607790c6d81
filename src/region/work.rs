//! Estimates a region's time, and from it the number of PEs worth using.

use std::ops::Add;

use super::Int;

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
    pub const BARRIER: Self = Self { barriers: 1.0, ..Self::serial(0.0) };

    #[inline(always)]
    pub const fn serial(nanoseconds: f64) -> Self {
        Self { divided: 0.0, serial: nanoseconds, barriers: 0.0, width: 0.0 }
    }

    /// A loop, taking its middle iteration as typical.
    #[inline(always)]
    pub fn repeated(start: Int, end: Int, iteration: impl FnOnce(Int) -> Self) -> Self {
        let (trips, middle) = trips(start, end);
        let Self { divided, serial, barriers, width } = iteration(middle);
        Self { divided: divided * trips, serial: serial * trips, barriers: barriers * trips, width }
    }

    /// A loop whose iterations the PEs share.
    #[inline(always)]
    pub fn divided(start: Int, end: Int, iteration: impl FnOnce(Int) -> Self) -> Self {
        let (trips, middle) = trips(start, end);
        Self { divided: iteration(middle).serial * trips, width: trips, ..Self::default() }
    }

    /// Nanoseconds on one PE.
    #[inline(always)]
    pub(super) fn total(&self) -> f64 {
        self.divided + self.serial
    }

    /// The fastest team of at most `available` PEs, and the nanoseconds that it saves. `grain` is
    /// the cost of each level of a barrier, with the data that crosses it.
    #[inline]
    pub(super) fn best_team(&self, available: usize, grain: f64) -> (usize, f64) {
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

#[inline(always)]
fn trips(start: Int, end: Int) -> (f64, Int) {
    let trips = end.0.saturating_sub(start.0).max(0);
    (trips as f64, start + trips / 2)
}

impl Add for Work {
    type Output = Self;

    #[inline(always)]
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
        let sweep =
            |_| Work::divided(Int(0), Int(rows), |_| Work::serial(row_time)) + Work::BARRIER;
        Work::repeated(Int(0), Int(1000), sweep)
    }

    #[test]
    fn teams_grow_with_the_work_between_barriers() {
        let teams = [1.0, 20.0, 100.0, 10_000.0]
            .map(|row_time| sweeps(100, row_time).best_team(64, 500.0).0);
        assert_eq!(teams, [1, 3, 14, 64]);
    }

    #[test]
    fn no_pe_is_left_without_an_iteration() {
        assert_eq!(sweeps(5, 1e9).best_team(64, 500.0).0, 5);
        assert_eq!(sweeps(0, 1e9).best_team(64, 500.0).0, 1);
    }
}
