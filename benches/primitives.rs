//! Each primitive by itself, for comparing one commit with another through criterion's baselines.

use std::hint::black_box;
use std::time::Instant;

use cenju::{Machine, Pe};
use criterion::{Criterion, criterion_group, criterion_main};

fn primitives(criterion: &mut Criterion) {
    let machine = Machine::builder().build().expect("the default machine starts");
    criterion.bench_function("run", |bencher| bencher.iter(|| machine.run(|_| ())));
    on_every_pe(criterion, &machine, "barrier", |pe| pe.barrier());
    on_every_pe(criterion, &machine, "all_reduce", |pe| {
        _ = black_box(pe.all_reduce(1.0, |a, b| a + b))
    });
    on_every_pe(criterion, &machine, "group", |pe| _ = black_box(pe.group(0)));
}

fn on_every_pe(
    criterion: &mut Criterion,
    machine: &Machine,
    name: &str,
    operation: impl Fn(&Pe) + Sync,
) {
    criterion.bench_function(name, |bencher| {
        bencher.iter_custom(|repeats| {
            let start = Instant::now();
            machine.run(|pe| (0..repeats).for_each(|_| operation(pe))).expect("the job is valid");
            start.elapsed()
        });
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default().measurement_time(std::time::Duration::from_secs(1));
    targets = primitives
}
criterion_main!(benches);
