//! The environment variables.

use crate::harness::traced;

#[cenju::parallel]
fn sweep(n: usize) {
    let mut a = vec![1.0_f64; n];
    for i in 0..n {
        a[i] = (a[i] + i as f64).ln();
    }
    assert_eq!(a[n - 1], (n as f64).ln());
}

#[test]
fn small_problems_use_fewer_pes() {
    if let Some(trace) =
        traced(&[("CENJU_PES", "4")], || [1, 50, 1_000_000].into_iter().for_each(sweep))
    {
        assert_eq!(trace, ["sweep: sequential: too little work", "sweep: 1 PE", "sweep: 4 PEs"]);
    }
}

#[test]
fn a_coarse_grain_keeps_work_on_one_pe() {
    if let Some(trace) =
        traced(&[("CENJU_PES", " 4 "), ("CENJU_GRAIN", "1000000000")], || sweep(1_000_000))
    {
        assert_eq!(trace, ["sweep: 1 PE"]);
    }
}

#[test]
fn the_trace_can_be_off() {
    for value in ["0", ""] {
        let Some(trace) = traced(&[("CENJU_TRACE", value)], || sweep(50)) else { return };
        assert!(trace.is_empty(), "{trace:?}");
    }
}

#[test]
fn a_bad_value_is_named_and_ignored() {
    for (name, value, range) in [
        ("CENJU_PES", "-1", "0 to 4096"),
        ("CENJU_PES", "many", "0 to 4096"),
        ("CENJU_PES", "99999999999999999999", "0 to 4096"),
        ("CENJU_GRAIN", "-1", "0 to 1000000000"),
        ("CENJU_TRACE", "yes", "0 to 2"),
        ("CENJU_PROFILE", "yes", "0 to 1"),
    ] {
        let Some(trace) = traced(&[(name, value)], || sweep(50)) else { return };
        assert_eq!(
            trace[0],
            format!("ignoring {name}={value:?}: expected a whole number from {range}")
        );
    }
}

/// The number of PEs in a line of the trace.
fn pes(line: &str) -> usize {
    line.split(' ').nth(1).unwrap().parse().unwrap()
}

#[test]
#[cfg(target_os = "linux")]
#[cfg_attr(not(target_has_atomic = "64"), ignore = "cenju counts one core here")]
fn a_pinned_first_caller_does_not_pin_the_others() {
    let cores = core_affinity::get_core_ids().unwrap();
    let body = || {
        let pinned = || core_affinity::set_for_current(cores[0]).then(|| sweep(1000)).unwrap();
        std::thread::scope(|scope| _ = scope.spawn(pinned));
        sweep(1000);
    };
    if let Some(trace) = traced(&[("CENJU_GRAIN", "0")], body) {
        let all = std::thread::available_parallelism().unwrap().get();
        assert_eq!(Vec::from_iter(trace.iter().map(|line| pes(line))), [1, all]);
    }
}

#[test]
#[cfg_attr(not(target_has_atomic = "64"), ignore = "cenju counts one core here")]
fn ranks_on_one_node_share_its_cores() {
    let cores = std::thread::available_parallelism().unwrap().get();
    for (name, value, ranks) in [
        ("OMPI_COMM_WORLD_LOCAL_SIZE", "1", 1),
        ("MPI_LOCALNRANKS", "2", 2),
        ("SLURM_STEP_TASKS_PER_NODE", "5000(x2),3", 5000),
    ] {
        let Some(trace) = traced(&[(name, value), ("CENJU_GRAIN", "0")], || sweep(1000)) else {
            return;
        };
        assert_eq!(pes(&trace[0]), (cores / ranks).max(1), "{name}");
    }
}

fn costly(x: f64) -> f64 {
    (0..1000).fold(x, |x, _| x.cos())
}

#[cenju::parallel(require, pure(costly))]
fn survey(out: &mut [f64]) {
    for i in 0..out.len() {
        out[i] = costly(i as f64);
    }
}

#[test]
fn calls_of_unknown_cost_are_shared_from_the_first() {
    if let Some(trace) = traced(&[("CENJU_PES", "2")], || survey(&mut [0.0; 20])) {
        assert_eq!(trace, ["survey: 2 PEs"]);
    }
}
