//! The figures for one kernel at one size.

use std::time::Duration;

use crate::options::Size;

pub struct Row {
    pub kernel: &'static str,
    pub size: Size,
    pub plain: Duration,
    pub cenju: Duration,
    /// In the order of `Peers::names`.
    pub peers: Vec<Duration>,
    /// cenju's peak of extra heap, as a fraction of the `&mut` arrays.
    pub extra_memory: f64,
}

impl Row {
    pub fn speed_up(&self) -> f64 {
        self.plain.div_duration_f64(self.cenju)
    }

    /// Over the fastest peer, or over plain Rust if there is none.
    pub fn lead(&self) -> f64 {
        self.peers.iter().min().unwrap_or(&self.plain).div_duration_f64(self.cenju)
    }

    pub fn speed_up_over(&self, peer: usize) -> Option<f64> {
        self.peers.get(peer).map(|time| time.div_duration_f64(self.cenju))
    }
}
