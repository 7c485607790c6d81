//! Races a solver against the same source without its attribute.

use std::time::{Duration, Instant};

/// Defines a module as it is given, and again as `plain`, without its attribute.
macro_rules! with_plain_twin {
    (#[$attribute:meta] mod $name:ident { $($item:item)* }) => {
        #[$attribute]
        mod $name { $($item)* }
        mod plain { $($item)* }
    };
}
pub(crate) use with_plain_twin;

/// Runs the two in turn, prints their median times, and returns their results.
pub fn race<T>(plain: impl Fn() -> T, parallel: impl Fn() -> T) -> [T; 2] {
    const ROUNDS: usize = 7;
    let timed = |solve: &dyn Fn() -> T| {
        let start = Instant::now();
        (solve(), start.elapsed())
    };
    let mut rounds: Vec<_> = (0..ROUNDS).map(|_| [timed(&plain), timed(&parallel)]).collect();
    let [before, after] = [0, 1].map(|contender| {
        let mut times: Vec<Duration> = rounds.iter().map(|round| round[contender].1).collect();
        *times.select_nth_unstable(ROUNDS / 2).1
    });
    println!("plain:               {before:>8.1?}");
    println!(
        "#[cenju::parallel]:  {after:>8.1?}  ({:.2}× as fast)",
        before.div_duration_f64(after)
    );
    rounds.swap_remove(0).map(|(result, _)| result)
}
