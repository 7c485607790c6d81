//! Each kind of barrier and two peers, at one number of PEs.

use std::hint::spin_loop;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use cenju::__private::barriers::BARRIER_KINDS;
use cenju::{BarrierKind, Error, Machine, Pe};
use crossbeam_utils::CachePadded;
use indicatif::ProgressBar;

use super::report::Barrier;
use super::sampling::{self, Benchmark, Replicas};
use super::stopwatch::{nanoseconds, time_each};

/// The episodes of a sample in which arrivals and departures are timed.
const STAMPED: usize = 16;
/// Long enough for the others to be waiting, and too short for them to stop spinning.
const LATENESS: Duration = Duration::from_nanos(500);

pub fn measure(
    pes: usize,
    cores: usize,
    length: Duration,
    progress: &ProgressBar,
) -> Result<Vec<Barrier>, Error> {
    let hosts = &sampling::machines(pes, BarrierKind::MasterSlave)?;
    let (mut kinds, mut benchmarks) = (Vec::new(), Vec::<Benchmark<'_, 3>>::new());
    for (name, kind) in BARRIER_KINDS {
        let machines = sampling::machines(pes, kind)?;
        kinds.push(name);
        benchmarks.push(Box::new(move |round| sample(machines.in_round(round), Pe::barrier)));
    }

    let standard = Replicas::new(pes, || Ok(std::sync::Barrier::new(pes)))?;
    kinds.push("std::sync::Barrier");
    benchmarks.push(Box::new(move |round| {
        let barrier = standard.in_round(round);
        sample(hosts.in_round(round), |_| _ = barrier.wait())
    }));
    // They never yield, so on a shared core each episode would take a time slice. They come last,
    // so that the others have the same colours on every host.
    if pes <= cores {
        let flags = Replicas::new(pes, || Ok(BareFlags::new(pes)))?;
        kinds.push("bare flags");
        benchmarks.push(Box::new(move |round| {
            let flags = flags.in_round(round);
            sample(hosts.in_round(round), |pe| flags.wait(pe.id()))
        }));
    }

    let rows = kinds.into_iter().zip(sampling::interleave(&benchmarks, length, progress)?);
    let row = |(kind, [episode, first_done, last_done]): (_, [_; 3])| Barrier {
        pes,
        kind,
        episode,
        first_done,
        last_done,
    };
    Ok(rows.map(row).collect())
}

/// An episode's time, and the first-done and last-done times.
fn sample(machine: &Machine, wait: impl Fn(&Pe) + Sync) -> Result<[f64; 3], Error> {
    let records = machine.run(|pe| {
        let episode = time_each(pe, || wait(pe));
        let stamps: [_; STAMPED] = std::array::from_fn(|turn| {
            // The master gets its share of the turns to be last.
            let late = (2 * turn + 1) * pe.count() / (2 * STAMPED);
            let start = Instant::now();
            while pe.id() == late && start.elapsed() < LATENESS {}
            let arrival = Instant::now();
            wait(pe);
            Timestamps { arrival, departure: Instant::now() }
        });
        (episode, stamps)
    })?;
    let done = (0..STAMPED).map(|turn| done_times(records.iter().map(|(_, stamps)| stamps[turn])));
    let [first, last] = done.fold([0.0; 2], |sum, done| [sum[0] + done[0], sum[1] + done[1]]);
    Ok([records[0].0, first / STAMPED as f64, last / STAMPED as f64])
}

#[derive(Clone, Copy)]
struct Timestamps {
    arrival: Instant,
    departure: Instant,
}

/// From the last arrival to the first departure, and to the last.
fn done_times(stamps: impl Iterator<Item = Timestamps> + Clone) -> [f64; 2] {
    let complete = stamps.clone().map(|stamp| stamp.arrival).max();
    let departures = stamps.map(|stamp| stamp.departure);
    [departures.clone().min(), departures.max()].map(|departure| {
        departure.zip(complete).map_or(0.0, |(end, start)| nanoseconds(end - start))
    })
}

/// Every PE counts in a flag of its own and spins on the others', with no way to sleep or fail.
struct BareFlags {
    flags: Vec<CachePadded<AtomicU64>>,
    /// Reading the count back from its flag would fetch a line that the others have taken.
    counts: Vec<CachePadded<AtomicU64>>,
}

impl BareFlags {
    fn new(pes: usize) -> Self {
        let words = || (0..pes).map(|_| CachePadded::default()).collect();
        Self { flags: words(), counts: words() }
    }

    #[inline]
    fn wait(&self, own: usize) {
        let episode = self.counts[own].load(Relaxed) + 1;
        self.counts[own].store(episode, Relaxed);
        self.flags[own].store(episode, Release);
        for flag in self.flags[own + 1..].iter().chain(&self.flags[..own]) {
            while flag.load(Acquire) < episode {
                spin_loop();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn done_times_count_from_the_last_arrival() {
        let origin = Instant::now();
        let stamps = [[0, 190], [100, 130], [40, 160]].map(|times| {
            let [arrival, departure] = times.map(|time| origin + Duration::from_nanos(time));
            Timestamps { arrival, departure }
        });
        assert_eq!(done_times(stamps.into_iter()), [30.0, 90.0]);
    }
}
