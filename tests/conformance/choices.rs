//! Distributed functions on ranks, with no `CENJU_GRAIN` to make them share every loop.

use crate::machine;

#[cenju::parallel(distributed, require)]
fn double(a: &mut [u64]) {
    for own in a.iter_mut() {
        *own = own.wrapping_mul(2);
    }
}

#[cenju::parallel(distributed, reassociate, require)]
fn sum(a: &[f64]) -> f64 {
    a.iter().sum()
}

#[test]
#[ignore = "a launcher's test runs it"]
fn a_short_loop_asks_no_other_rank() {
    let own = machine().run(|pe| pe.id() as u64).unwrap()[0];
    let mut a = [own; 100];
    double(&mut a);
    assert_eq!(a, [2 * own; 100]);
}

#[test]
#[ignore = "a launcher's test runs it"]
fn calls_give_the_same_bits_whether_or_not_they_are_shared() {
    let terms = Vec::from_iter((0..200_000).map(|i| f64::from(i).sin()));
    let (first, mut a) = (sum(&terms), vec![1; 200_000]);
    for step in 1..60 {
        double(&mut a);
        assert!(a.iter().all(|&own| own == 1 << step));
        assert_eq!(sum(&terms).to_bits(), first.to_bits());
    }
}
