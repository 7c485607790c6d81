//! Calls from places where the global machine is not free, or not wanted.

use rayon::prelude::*;

use crate::harness::{pair, traced, with_trace};

twins! {
    pub fn smooth(steps: usize, a: &mut [f64], b: &mut [f64]) {
        for _ in 0..steps {
            for i in 1..a.len() - 1 { b[i] = 0.5 * (a[i - 1] + a[i + 1]); }
            for i in 1..a.len() - 1 { a[i] = b[i]; }
        }
    }
}

fn check() {
    same!(pair(50), |(a, b)| smooth(20, a, b));
}

#[test]
fn from_a_pe() {
    with_trace(&["smooth: 1 PE"], || _ = cenju::Machine::new(3).unwrap().run(|_| check()).unwrap());
}

#[test]
fn from_many_threads_at_once() {
    let body = || {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        pool.install(|| (0..200).into_par_iter().for_each(|_| check()));
        #[cfg(target_os = "linux")]
        {
            let tasks = std::fs::read_dir("/proc/self/task").unwrap();
            let names = tasks
                .map(|task| std::fs::read_to_string(task.unwrap().path().join("comm")).unwrap());
            assert_eq!(names.filter(|name| name.starts_with("PE ")).count(), 2);
        }
    };
    if let Some(trace) = traced(&[("CENJU_PES", "3"), ("CENJU_GRAIN", "0")], body) {
        assert_eq!(trace.len(), 200);
        assert!(trace.iter().all(|line| line == "smooth: 3 PEs" || line == "smooth: 1 PE"));
    }
}

#[test]
fn from_a_destructor_during_a_panic() {
    struct Checks;

    impl Drop for Checks {
        fn drop(&mut self) {
            check();
        }
    }

    with_trace(&["smooth: 3 PEs"], || {
        let outcome = std::panic::catch_unwind(|| {
            let _checks = Checks;
            panic!("on purpose");
        });
        assert!(outcome.is_err());
    });
}
