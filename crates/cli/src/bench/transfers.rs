//! Puts, gets, RPC and messages between two PEs.

use std::hint::black_box;
use std::time::Duration;

use cenju::{BarrierKind, Error, Pe};
use indicatif::ProgressBar;

use super::report::Transfer;
use super::sampling::{self, Benchmark};
use super::stopwatch::{time_batches, time_each};

/// The 8-byte words of a long transfer.
const WORDS: usize = 4096;

/// PE 0's result is the figure.
type Job = fn(&Pe) -> f64;

const MEASURES: [(&str, &str, Job); 9] = [
    ("read", "one word of the PE's own block", read),
    ("put latency", "one word and a signal, until the owner has read it", |pe| put(pe, 1)),
    ("put throughput", "one word after another, which nobody reads", put_unread),
    ("put per word", "as put latency, with 4,096 words", |pe| put(pe, WORDS)),
    ("get", "one word, there and back", get),
    ("RPC latency", "a call, there and back", call),
    ("RPC throughput", "one post after another, until all have run", post),
    ("send latency", "one word, to a PE that is waiting", |pe| send(pe, 1)),
    ("send per word", "the same, with 4,096 words", |pe| send(pe, WORDS)),
];

pub fn measure(length: Duration, progress: &ProgressBar) -> Result<Vec<Transfer>, Error> {
    let machines = &sampling::machines(2, BarrierKind::Dissemination)?;
    let benchmarks = MEASURES.map(|(_, _, job)| -> Benchmark<'_, 1> {
        Box::new(move |round| Ok([machines.in_round(round).run(job)?[0]]))
    });
    let rows = MEASURES.into_iter().zip(sampling::interleave(&benchmarks, length, progress)?);
    Ok(rows.map(|((name, description, _), [time])| Transfer { name, description, time }).collect())
}

fn read(pe: &Pe) -> f64 {
    let (block, mut word) = (pe.alloc::<u64>(1), [0]);
    on_first(pe, || block.read(black_box(0), black_box(&mut word)))
}

fn put_unread(pe: &Pe) -> f64 {
    let (block, mut offset) = (pe.alloc::<u64>(WORDS), 0);
    on_first(pe, || {
        offset = (offset + 1) % WORDS;
        block.put(1, offset, black_box(&[1]));
    })
}

fn put(pe: &Pe, words: usize) -> f64 {
    let (block, arrivals, mut awaited) = (pe.alloc::<u64>(words), pe.signal(), 0);
    let give = |other, data: &[u64]| block.put_signal(other, 0, data, &arrivals);
    ping_pong(pe, words, give, |_, buffer| {
        awaited += 1;
        arrivals.wait_until(|count| count >= awaited);
        block.read(0, buffer);
    })
}

fn get(pe: &Pe) -> f64 {
    let (block, mut word) = (pe.alloc::<u64>(1), [0]);
    on_first(pe, || block.get(1, 0, &mut word))
}

fn call(pe: &Pe) -> f64 {
    let total = pe.object(0_u64);
    on_first(pe, || total.call(1, |total| *total += 1))
}

fn post(pe: &Pe) -> f64 {
    let total = pe.object(0_u64);
    time_batches(pe, |count| {
        if pe.id() == 0 {
            (0..count).for_each(|_| drop(total.post(1, |total| *total += 1)));
        }
        pe.barrier();
    })
}

fn send(pe: &Pe, words: usize) -> f64 {
    ping_pong(pe, words, |other, data| pe.send(other, data), |other, buffer| pe.recv(other, buffer))
}

/// The other PE only serves.
fn on_first(pe: &Pe, operation: impl FnMut()) -> f64 {
    if pe.id() == 0 { time_each(pe, operation) } else { time_batches(pe, |_| ()) }
}

/// The time of one word, one way. The same words go to and fro, so no cache has them beforehand.
fn ping_pong(
    pe: &Pe,
    words: usize,
    give: impl Fn(usize, &[u64]),
    mut take: impl FnMut(usize, &mut [u64]),
) -> f64 {
    let mut data = vec![1; words];
    let round_trip = time_each(pe, || {
        if pe.id() == 0 {
            give(1, &data);
            take(1, &mut data);
        } else {
            take(0, &mut data);
            give(0, &data);
        }
    });
    round_trip / (2 * words) as f64
}
