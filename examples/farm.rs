//! A central scheduler on non-blocking RPC: a Monte Carlo estimate of the volume of a 5-D ball.
//!
//! PE 0 keeps every worker supplied with batches. The workers only register the procedure and
//! return: a PE goes on serving until the run ends.

use std::collections::VecDeque;

use cenju::{Machine, Pe};

const DIMENSIONS: i32 = 5;
const BATCHES: u64 = 200;
const SAMPLES_PER_BATCH: u64 = 10_000;
/// With a second batch queued, a worker does not idle while its result travels.
const BATCHES_IN_HAND: usize = 2;

fn main() -> Result<(), cenju::Error> {
    let hits = Machine::new(4)?.run(farm)?[0];
    // Each batch has its own seed, so it does not matter who ran it.
    assert_eq!(hits, (0..BATCHES).map(hits_in).sum::<u64>());

    let samples = (BATCHES * SAMPLES_PER_BATCH) as f64;
    let (share, cube) = (hits as f64 / samples, 2.0_f64.powi(DIMENSIONS));
    let (volume, error) = (cube * share, cube * (share * (1.0 - share) / samples).sqrt());
    let exact = 8.0 * std::f64::consts::PI.powi(2) / 15.0;
    println!("volume {volume:.4} ± {error:.4}; the exact value is {exact:.4}");
    assert!((volume - exact).abs() < 4.0 * error);
    Ok(())
}

/// PE 0 returns the total.
fn farm(pe: &Pe) -> u64 {
    let sample = pe.object(()).register(|(), seed| hits_in(seed));
    if pe.id() != 0 {
        return 0;
    }
    let mut seeds = 0..BATCHES;
    let mut hands: Vec<_> = (1..pe.count()).map(|worker| (worker, VecDeque::new())).collect();
    let mut hits = 0;
    while !seeds.is_empty() {
        for (worker, hand) in &mut hands {
            let wanted = BATCHES_IN_HAND - hand.len();
            hand.extend(seeds.by_ref().take(wanted).map(|seed| sample.post(*worker, seed)));
            if hand.front().is_some_and(cenju::Pending::is_ready) {
                hits += hand.pop_front().map_or(0, cenju::Pending::wait);
            }
        }
    }
    hits + hands.into_iter().flat_map(|(_, hand)| hand).map(cenju::Pending::wait).sum::<u64>()
}

/// How many random points of the unit cube's corner lie inside the ball.
fn hits_in(seed: u64) -> u64 {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut is_hit = || (0..DIMENSIONS).map(|_| random.f64().powi(2)).sum::<f64>() < 1.0;
    (0..SAMPLES_PER_BATCH).map(|_| u64::from(is_hit())).sum()
}
