//! Samples benchmarks in turn, so that a host whose speed drifts treats them all alike.

use std::time::{Duration, Instant};

use cenju::{BarrierKind, Error, Machine, Transport};
use indicatif::ProgressBar;

use super::report::Spread;

/// How far one comparison moves the progress bar.
pub const STEPS: u64 = 100;
/// Fewer would give no quartiles.
const LEAST_ROUNDS: usize = 3;
/// Lets the previous benchmark's threads fall asleep.
const PAUSE: Duration = Duration::from_millis(1);

/// Takes one sample of `N` figures, given the number of the round.
pub type Benchmark<'a, const N: usize> = Box<dyn Fn(usize) -> Result<[f64; N], Error> + 'a>;

/// Goes on for about `length`.
pub fn interleave<const N: usize>(
    benchmarks: &[Benchmark<'_, N>],
    length: Duration,
    progress: &ProgressBar,
) -> Result<Vec<[Spread; N]>, Error> {
    let (start, origin) = (Instant::now(), progress.position());
    let mut samples = vec![Vec::new(); benchmarks.len()];
    for round in (0..).take_while(|&round| round < LEAST_ROUNDS || start.elapsed() < length) {
        for turn in (round..).take(benchmarks.len()).map(|turn| turn % benchmarks.len()) {
            std::thread::sleep(PAUSE);
            samples[turn].push(benchmarks[turn](round)?);
        }
        let done = start.elapsed().div_duration_f64(length).min(1.0);
        progress.set_position(origin + (done * STEPS as f64) as u64);
    }
    let spreads = |samples: &Vec<[f64; N]>| {
        std::array::from_fn(|figure| Spread::of(samples.iter().map(|it| it[figure]).collect()))
    };
    Ok(samples.iter().map(spreads).collect())
}

/// How fast a cache line moves depends on its address, so the rounds use several like things.
pub struct Replicas<T>(Vec<T>);

impl<T> Replicas<T> {
    /// Many PEs have many lines between them, and need fewer copies.
    pub fn new(pes: usize, make: impl Fn() -> Result<T, Error>) -> Result<Self, Error> {
        (0..24_usize.div_ceil(pes)).map(|_| make()).collect::<Result<_, _>>().map(Self)
    }

    pub fn in_round(&self, round: usize) -> &T {
        &self.0[round % self.0.len()]
    }
}

pub fn machines(pes: usize, kind: BarrierKind) -> Result<Replicas<Machine>, Error> {
    let builder = Machine::builder().transport(Transport::Threads).pes(pes).barrier(kind);
    Replicas::new(pes, || builder.clone().stack_size(256 << 10).build())
}
