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
        traced(&[("CENJU_PES", "4")], || [2, 50, 1_000_000].into_iter().for_each(sweep))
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
        ("CENJU_PES", "0", "1 to 4096"),
        ("CENJU_PES", "many", "1 to 4096"),
        ("CENJU_PES", "99999999999999999999", "1 to 4096"),
        ("CENJU_GRAIN", "-1", "0 to 1000000000"),
        ("CENJU_TRACE", "yes", "0 to 2"),
    ] {
        let Some(trace) = traced(&[(name, value)], || sweep(50)) else { return };
        assert_eq!(
            trace[0],
            format!("ignoring {name}={value:?}: expected a whole number from {range}")
        );
    }
}
