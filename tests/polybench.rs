//! The kernels of the PolyBench benchmark, with the attribute and without it.

#![cfg(all(feature = "macros", not(loom)))]

#[path = "../benches/polybench/arguments.rs"]
mod arguments;
#[path = "../benches/polybench/catalogue.rs"]
mod catalogue;
#[path = "parallel/harness.rs"]
#[expect(dead_code, unused_macros, reason = "only its child processes are needed")]
mod harness;
#[path = "../benches/polybench/inputs.rs"]
mod inputs;
#[path = "../benches/polybench/parallel.rs"]
mod parallel;
#[path = "../benches/polybench/plain.rs"]
mod plain;

use std::collections::BTreeSet;

use catalogue::{KERNELS, Kernel};

/// They all differ, so that one taken for another shows, and they leave the PEs uneven shares.
const ODD_SIZES: [usize; 5] = [13, 11, 17, 5, 19];

#[test]
fn every_kernel_equals_its_plain_twin() {
    for (pes, cache) in [("1", "0"), ("2", "1000000"), ("3", "0"), ("7", "0")] {
        let settings = [("CENJU_PES", pes), ("CENJU_GRAIN", "0"), ("CENJU_CACHE", cache)];
        let Some(trace) = harness::traced(&settings, compare_all) else { return };
        let parallel =
            trace.iter().filter_map(|line| Some(line.split_once(&format!(": {pes} PE"))?.0));
        assert_eq!(BTreeSet::from_iter(parallel).len(), KERNELS.len(), "{trace:#?}");
    }
}

fn compare_all() {
    let mut different = Vec::new();
    for kernel in KERNELS {
        let [mini, ..] = kernel.sizes;
        for sizes in [mini, &ODD_SIZES[..mini.len()]] {
            if !twins_agree(kernel, sizes) {
                different.push((kernel.name, sizes));
            }
        }
    }
    assert!(different.is_empty(), "these differ: {different:?}");
}

fn twins_agree(kernel: &Kernel, sizes: &[usize]) -> bool {
    let mut arguments = (kernel.arguments)(sizes);
    let start = arguments.snapshot();
    (kernel.plain)(&mut arguments);
    assert!(arguments.are_ordinary(), "{} {sizes:?} has unsuitable inputs", kernel.name);
    let expected = arguments.snapshot();
    arguments.restore(&start);
    (kernel.cenju)(&mut arguments);
    arguments.matches(&expected)
}
