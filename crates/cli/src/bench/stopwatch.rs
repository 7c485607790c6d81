//! Takes one sample, inside a job.

use std::hint::black_box;
use std::time::{Duration, Instant};

use cenju::Pe;

const SAMPLE: Duration = Duration::from_millis(3);
/// Enough to hide the clock, and few enough to end soon if the host turns busy.
const LARGEST_BATCH: u32 = 1024;

/// Every PE calls `batch` with the same growing counts, until PE 0 has spent a sample's time there.
/// Returns the nanoseconds for each.
pub fn time_batches(pe: &Pe, mut batch: impl FnMut(u32)) -> f64 {
    // This one wakes the PEs, and makes whatever is made on first use.
    batch(1);
    let (mut count, mut total, mut spent) = (1, 0, Duration::ZERO);
    while pe.broadcast(0, spent < SAMPLE) {
        let start = Instant::now();
        batch(count);
        spent += start.elapsed();
        total += count;
        count = LARGEST_BATCH.min(2 * count);
    }
    nanoseconds(spent) / f64::from(total)
}

pub fn time_each(pe: &Pe, mut operation: impl FnMut()) -> f64 {
    time_batches(pe, |count| (0..count).for_each(|_| operation()))
}

/// The nanoseconds that it takes.
pub fn clock_reading() -> f64 {
    const READINGS: u32 = 1000;
    let sample = |_| {
        let start = Instant::now();
        (0..READINGS).for_each(|_| _ = black_box(Instant::now()));
        start.elapsed() / READINGS
    };
    nanoseconds((0..20).map(sample).min().unwrap_or_default())
}

pub fn nanoseconds(time: Duration) -> f64 {
    time.as_nanos() as f64
}
