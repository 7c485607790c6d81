//! What a distributed region sends. Its results are compared in the conformance suite.

use crate::harness::{in_parallel, noise, traced, with_trace};

#[cenju::parallel(distributed)]
fn heat(steps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
    for _ in 0..steps {
        for i in 1..n - 1 {
            for j in 0..n {
                b[i * n + j] = a[(i - 1) * n + j] + a[(i + 1) * n + j];
            }
        }
        for i in 1..n - 1 {
            for j in 0..n {
                a[i * n + j] = b[(i - 1) * n + j] - b[i * n + j] + b[(i + 1) * n + j];
            }
        }
    }
}

#[test]
fn each_neighbour_gets_one_message_for_each_loop() {
    let settings = [("CENJU_PES", "3"), ("CENJU_GRAIN", "0"), ("CENJU_TRACE", "2")];
    let Some(mut trace) = traced(&settings, || heat(5, 14, &mut noise(196, 1), &mut noise(196, 2)))
    else {
        return;
    };
    trace.sort();
    // A row has 112 bytes, and a block has 4 rows of each array, or 6 with its halos.
    assert_eq!(
        trace,
        [
            "heat: 3 PEs",
            "heat: PE 0 sent 2688 bytes on entry, 1120 in 10 messages between loops, and 0 on exit",
            "heat: PE 1 sent 0 bytes on entry, 2240 in 20 messages between loops, and 896 on exit",
            "heat: PE 2 sent 0 bytes on entry, 1120 in 10 messages between loops, and 896 on exit",
        ]
    );
}

twins! {
    [distributed]
    pub fn rotate(a: &mut [(u8, f64)], b: &[(u8, f64)]) {
        for i in 1..a.len() { a[i] = b[i - 1]; }
    }

    pub fn convolve(n: usize, stride: usize, a: &mut [f64], b: &[f64]) {
        for i in 0..n { for d in 0..n { a[i] += b[i * stride + d]; } }
    }
}

#[test]
fn elements_with_padding_stay_sequential() {
    let reason =
        "an element of `a` is not a number or `Pod`, so a PE cannot have a copy of its own";
    with_trace(&[&format!("rotate: sequential: {reason}")], || {
        same!([(1, 2.0); 9], |a| rotate(a, &[(3, 4.0); 9]));
    });
}

#[test]
fn windows_that_overlap_are_read_from_a_whole_copy() {
    in_parallel(|| {
        for stride in [0, 2, 9, 11] {
            same!(noise(9, 1), |a| convolve(9, stride, a, &noise(100, 2)));
        }
    });
}
