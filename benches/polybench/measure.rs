//! Times contenders in turn, so that a host whose speed drifts treats them all alike.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use peak_alloc::PeakAlloc;

use crate::arguments::{Arguments, Snapshot};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// Long enough to hide the waking of threads, short enough to interleave finely.
const SAMPLE: Duration = Duration::from_millis(4);
/// Lets the previous contender's threads stop spinning.
const PAUSE: Duration = Duration::from_millis(10);
const MOST_ROUNDS: u32 = 15;
/// By default a contest has as many rounds as fit in this time.
const BUDGET: Duration = Duration::from_secs(10);
/// A first round that is shorter than this is only a warm-up.
const SLOW_ROUND: Duration = Duration::from_secs(1);

pub struct Contender<'a> {
    pub name: &'static str,
    call: Box<dyn Fn(&mut Arguments) + 'a>,
}

impl<'a> Contender<'a> {
    pub fn new(name: &'static str, call: impl Fn(&mut Arguments) + 'a) -> Self {
        Self { name, call: Box::new(call) }
    }
}

pub struct Measurement {
    /// The median over the rounds, for one call.
    pub time: Duration,
    /// The most heap that a call added, as a fraction of the `&mut` arrays.
    pub extra_memory: f64,
}

/// Fails unless every call gives the bits that the first contender gave.
pub fn measure(
    contenders: &[Contender<'_>],
    arguments: Arguments,
    rounds: Option<u32>,
) -> Result<Vec<Measurement>> {
    let mut bench = Bench { start: arguments.snapshot(), expected: None, arguments };
    let mut records = vec![Record::default(); contenders.len()];
    let mut run_round = |round: u32| {
        let mut turns =
            (0..contenders.len()).map(|turn| (round as usize + turn) % contenders.len());
        turns.try_for_each(|index| bench.sample(&contenders[index], &mut records[index]))
    };

    let start = Instant::now();
    run_round(0)?;
    let first_round = start.elapsed();
    let warm_ups = u32::from(first_round < SLOW_ROUND);
    let affordable = (BUDGET.div_duration_f64(first_round) as u32).clamp(1, MOST_ROUNDS);
    (1..rounds.unwrap_or(affordable).saturating_add(warm_ups)).try_for_each(run_round)?;

    let written_bytes: usize = bench.start.iter().map(Vec::len).sum();
    let summarise = |mut record: Record| Measurement {
        time: median(&mut record.samples[warm_ups as usize..]),
        extra_memory: record.extra_bytes as f64 / written_bytes as f64,
    };
    Ok(records.into_iter().map(summarise).collect())
}

#[derive(Clone, Default)]
struct Record {
    samples: Vec<Duration>,
    extra_bytes: usize,
}

/// All contenders work on the same arrays, so none is luckier in alignment or pages.
struct Bench {
    arguments: Arguments,
    start: Snapshot,
    expected: Option<Snapshot>,
}

impl Bench {
    fn sample(&mut self, contender: &Contender<'_>, record: &mut Record) -> Result<()> {
        std::thread::sleep(PAUSE);
        let (mut total, mut calls) = (Duration::ZERO, 0);
        while total < SAMPLE {
            self.arguments.restore(&self.start);
            let heap_before = HEAP.current_usage();
            HEAP.reset_peak_usage();
            let start = Instant::now();
            (contender.call)(&mut self.arguments);
            total += start.elapsed();
            calls += 1;
            let extra_bytes = HEAP.peak_usage().saturating_sub(heap_before);
            record.extra_bytes = record.extra_bytes.max(extra_bytes);
            self.check(contender.name)?;
        }
        record.samples.push(total / calls);
        Ok(())
    }

    fn check(&mut self, name: &str) -> Result<()> {
        if let Some(expected) = &self.expected {
            ensure!(self.arguments.matches(expected), "{name}'s result differs from plain Rust's");
        } else {
            ensure!(self.arguments.are_ordinary(), "the result has infinities, NaNs or denormals");
            self.expected = Some(self.arguments.snapshot());
        }
        Ok(())
    }
}

fn median(times: &mut [Duration]) -> Duration {
    times.sort();
    (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2
}
