//! The figures for one kernel at one size.

use std::time::Duration;

use crate::options::Size;

pub struct Row {
    pub kernel: &'static str,
    pub size: Size,
    pub plain: Duration,
    pub cenju: Duration,
    /// In the order of `peers::NAMES`, as far as it has them.
    pub peers: Vec<Duration>,
    /// cenju's peak of extra heap, as a fraction of the `&mut` arrays.
    pub extra_memory: f64,
}

impl Row {
    pub fn speed_up(&self) -> f64 {
        self.plain.div_duration_f64(self.cenju)
    }

    pub fn speed_up_over_c(&self) -> Option<f64> {
        Some(self.speed_up_over(0)?.min(self.speed_up_over(1)?))
    }

    pub fn speed_up_over(&self, peer: usize) -> Option<f64> {
        self.peers.get(peer).map(|time| time.div_duration_f64(self.cenju))
    }
}
