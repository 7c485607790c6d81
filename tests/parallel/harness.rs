//! The settings are read once for each process, so a test runs its body in child processes.

#[path = "../support/program.rs"]
mod program;

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

pub use program::this_program;

/// Builds the same functions in a module `plain` and, with the attribute, in a module `parallel`.
/// The attribute's options may come first, in square brackets.
macro_rules! twins {
    ([$($option:tt)*] $($function:item)*) => {
        twins!(@both ($($option)*) $($function)*);
    };
    (@both $options:tt $($function:item)*) => {
        mod plain {
            #[allow(unused_imports)]
            use super::*;
            $(#[cenju::parallel(off)] $function)*
        }
        mod parallel {
            #[allow(unused_imports)]
            use super::*;
            $(#[cenju::parallel $options] $function)*
        }
    };
    ($($function:item)*) => {
        twins!([quiet] $($function)*);
    };
}

/// Calls both builds of a function on copies of some state, and compares all that can be seen.
macro_rules! same {
    ($start:expr, |$state:pat_param| $($path:ident)::+($($argument:expr),*)) => {
        crate::harness::same(
            $start,
            |$state| format!("{:?}", plain::$($path)::+($($argument),*)),
            |$state| format!("{:?}", parallel::$($path)::+($($argument),*)),
        )
    };
}

/// [`same_panic`] for the two builds of a function, on copies of some state.
macro_rules! same_panic {
    ($start:expr, |$state:pat_param| $($path:ident)::+($($argument:expr),*)) => {
        crate::harness::same_panic(
            || { let $state = &mut $start; _ = plain::$($path)::+($($argument),*); },
            || { let $state = &mut $start; _ = parallel::$($path)::+($($argument),*); },
        )
    };
}

/// Returns the message of the panic, if both panic.
pub fn same<S: Clone + Debug>(
    start: S,
    plain: impl Fn(&mut S) -> String,
    parallel: impl Fn(&mut S) -> String,
) -> Option<String> {
    let outcome = |function: &dyn Fn(&mut S) -> String| {
        let mut state = start.clone();
        let result = catch_unwind(AssertUnwindSafe(|| function(&mut state)));
        // `Debug` prints enough digits to tell any two floats apart.
        (result.map_err(message), format!("{state:?}"))
    };
    let expected = outcome(&plain);
    assert_eq!(outcome(&parallel), expected);
    expected.0.err()
}

pub fn message(payload: Box<dyn std::any::Any + Send>) -> String {
    let literal = payload.downcast_ref::<&str>().map(|text| text.to_string());
    literal.or(payload.downcast_ref::<String>().cloned()).expect("the payload is text")
}

/// Checks that both panic with one payload, and that the hook sees just that panic, at one line and on
/// the calling thread. It replaces the hook, so it is for a child process.
#[track_caller]
pub fn same_panic(plain: impl FnOnce(), parallel: impl FnOnce()) {
    static SEEN: Mutex<Vec<String>> = Mutex::new(Vec::new());
    std::panic::set_hook(Box::new(|info| {
        let (place, thread) = (info.location().unwrap(), std::thread::current());
        let text = info.to_string().replace(&format!(":{}:\n", place.column()), ": ");
        SEEN.lock().unwrap().push(format!("{text} on {:?}", thread.name()))
    }));
    let seen = |outcome: std::thread::Result<()>| {
        let payload = outcome.err().map(|payload| (payload.is::<String>(), message(payload)));
        (payload, std::mem::take(&mut *SEEN.lock().unwrap()))
    };
    let expected = seen(catch_unwind(AssertUnwindSafe(plain)));
    let found = seen(catch_unwind(AssertUnwindSafe(parallel)));
    drop(std::panic::take_hook());
    assert!(expected.0.is_some(), "the original must panic");
    assert_eq!(found, expected);
}

/// Checks that on 1, 2, 3 and 7 PEs, `body` enters regions, and that all of them run in parallel.
pub fn in_parallel(body: impl Fn()) {
    for (pes, expected) in [("1", ": 1 PE"), ("2", ": 2 PEs"), ("3", ": 3 PEs"), ("7", ": 7 PEs")] {
        // With no cache, tiles are tiny and sweeps are tiled across time.
        let cache = if pes == "2" { "1000000" } else { "0" };
        let settings = [("CENJU_PES", pes), ("CENJU_GRAIN", "0"), ("CENJU_CACHE", cache)];
        let Some(trace) = traced(&settings, &body) else {
            return;
        };
        assert!(
            !trace.is_empty() && trace.iter().all(|line| line.ends_with(expected)),
            "{trace:#?}"
        );
    }
}

/// Checks that the distinct lines of the trace, on 3 PEs, are `expected`.
pub fn with_trace(expected: &[&str], body: impl Fn()) {
    if let Some(mut trace) = traced(&[("CENJU_PES", "3"), ("CENJU_GRAIN", "0")], body) {
        trace.dedup();
        let lines = |lines: &[&str], others: &[&str]| -> Vec<String> {
            lines
                .iter()
                .filter(|line| !others.contains(line))
                .map(|line| line.to_string())
                .collect()
        };
        let trace: Vec<_> = trace.iter().map(String::as_str).collect();
        assert!(
            trace == expected,
            "unexpected: {:#?}\nmissing: {:#?}",
            lines(&trace, expected),
            lines(expected, &trace)
        );
    }
}

/// As [`stderr`], but only cenju's lines, without their prefix.
pub fn traced(variables: &[(&str, &str)], body: impl Fn()) -> Option<Vec<String>> {
    let text = stderr(variables, body)?;
    Some(text.lines().filter_map(|line| line.strip_prefix("cenju: ")).map(str::to_owned).collect())
}

/// Runs the current test again with some variables set, and returns its standard error. In that
/// child it runs `body` and returns `None`.
pub fn stderr(variables: &[(&str, &str)], body: impl Fn()) -> Option<String> {
    if std::env::var_os("CENJU_TEST_CHILD").is_some() {
        body();
        return None;
    }
    let output = this_program()
        .args(["--exact", "--nocapture", std::thread::current().name().unwrap()])
        .env_remove("CENJU_PES")
        .env_remove("CENJU_GRAIN")
        .env_remove("CENJU_CACHE")
        .env_remove("CENJU_PROFILE")
        .envs([("CENJU_TEST_CHILD", "1"), ("CENJU_TRACE", "1"), ("RUST_BACKTRACE", "0")])
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "with {variables:?}:\n{stderr}");
    Some(stderr.into_owned())
}

/// Values with no pattern and no exact sums, so that a wrong order shows.
pub fn noise(length: usize, seed: u64) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| random.f64() + 0.1).collect()
}

pub fn grid(rows: usize, columns: usize, seed: u64) -> Vec<Vec<f64>> {
    (0..rows).map(|row| noise(columns, seed * 1000 + row as u64)).collect()
}

pub fn pair(length: usize) -> (Vec<f64>, Vec<f64>) {
    (noise(length, 1), noise(length, 2))
}
