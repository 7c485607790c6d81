//! Times contenders in turn, so that a host whose speed drifts treats them all alike.

mod ledger;

use std::time::{Duration, Instant};

/// Long enough to hide the clock and the start of a sample, short enough to interleave finely.
const SAMPLE: Duration = Duration::from_millis(8);
const ROUNDS: usize = 61;
/// Lets the previous contender's threads stop spinning.
const PAUSE: Duration = Duration::from_millis(2);

pub struct Contender<'a> {
    name: &'static str,
    /// Repeats the operation so many times, and says how long that took.
    time: Box<dyn FnMut(u64) -> Duration + 'a>,
}

impl<'a> Contender<'a> {
    pub fn new(name: &'static str, time: impl FnMut(u64) -> Duration + 'a) -> Self {
        Self { name, time: Box::new(time) }
    }

    fn repeats_per_sample(&mut self) -> u64 {
        let mut repeats = 1;
        loop {
            let taken = (self.time)(repeats).min((self.time)(repeats));
            if taken >= SAMPLE / 4 {
                return (repeats as f64 * SAMPLE.div_duration_f64(taken)).ceil() as u64;
            }
            repeats *= 4;
        }
    }
}

pub fn timed(repeats: u64, mut operation: impl FnMut()) -> Duration {
    let start = Instant::now();
    for _ in 0..repeats {
        operation();
    }
    start.elapsed()
}

/// Words after `cargo bench --` select the contests whose title contains one of them.
pub fn is_chosen(title: &str) -> bool {
    let filters: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    filters.is_empty() || filters.iter().any(|word| title.contains(word))
}

/// Prints each contender's median time, its quartiles, and its ratio to the first contender's.
pub fn contest<const N: usize>(title: &str, contenders: [Contender<'_>; N]) {
    contest_of(ROUNDS, title, contenders);
}

/// A contest of so many rounds, for operations too long to repeat as often as usual.
pub fn contest_of<const N: usize>(rounds: usize, title: &str, mut contenders: [Contender<'_>; N]) {
    if !is_chosen(title) {
        return;
    }
    println!("{title}");
    let repeats = contenders.each_mut().map(Contender::repeats_per_sample);
    let mut samples = [const { Vec::new() }; N];
    for round in 0..rounds {
        for index in (0..N).map(|turn| (round + turn) % N) {
            std::thread::sleep(PAUSE);
            let taken = (contenders[index].time)(repeats[index]);
            samples[index].push(taken.as_secs_f64() * 1e9 / repeats[index] as f64);
        }
    }
    let quartiles = samples.map(|mut times| {
        times.sort_by(f64::total_cmp);
        [1, 2, 3].map(|quarter| times[rounds * quarter / 4])
    });
    let medians = contenders.iter().zip(quartiles).map(|(own, [_, median, _])| (own.name, median));
    ledger::record(title, medians).expect("the ledger can be written");
    for (contender, [low, median, high]) in contenders.iter().zip(quartiles) {
        let ratio = median / quartiles[0][1];
        let spread = format!("({low:.0} to {high:.0})");
        println!("  {:<28}{median:>11.0} ns {spread:<24}{ratio:>7.2}×", contender.name);
    }
}
