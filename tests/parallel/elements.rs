//! Elements that are not plain numbers.

use std::sync::atomic::{AtomicUsize, Ordering};

use num_complex::Complex64;
use num_traits::Float;

use crate::harness::{in_parallel, noise, pair, with_trace};

#[derive(Clone, Copy, Debug)]
pub struct Body {
    position: [f64; 3],
    velocity: [f64; 3],
    mass: f64,
}

#[derive(Clone, Copy, Debug)]
#[repr(C, packed)]
pub struct Packed {
    tag: u8,
    value: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    dt: f64,
    gravity: [f64; 3],
}

const WEIGHTS: [f64; 3] = [0.25, 0.5, 0.25];
const OFFSETS: [(isize, f64); 2] = [(-1, 0.5), (1, 0.25)];

twins! {
    pub fn attract(bodies: &mut [Body], settings: &Settings) {
        let n = bodies.len();
        for _ in 0..3 {
            for i in 0..n {
                for j in 0..n {
                    if i == j { continue; }
                    for k in 0..3 {
                        bodies[i].velocity[k] += (bodies[j].position[k] - bodies[i].position[k]) * bodies[j].mass;
                    }
                }
            }
            for body in bodies.iter_mut() {
                for k in 0..3 { body.position[k] += settings.dt * (body.velocity[k] + settings.gravity[k]); }
            }
        }
    }

    pub fn rebuilt(from: &[Body], to: &mut [Body], pairs: &mut [(usize, f64)]) {
        for i in 0..from.len() {
            let Body { position: [x, y, _], mass, .. } = from[i];
            to[i] = Body { position: [y, x, 0.0], ..from[i] };
            pairs[i] = (i, mass);
            pairs[i].1 *= 2.0;
        }
    }

    pub fn complex(waves: &mut [Complex64], powers: &mut [f64]) {
        let turn = Complex64::new(0.6, 0.8);
        for i in 0..waves.len() {
            waves[i] = (waves[i] * turn + Complex64::new(0.0, powers[i])).conj().exp() / 2.0;
            waves[i].re += 1.0;
            powers[i] = waves[i].norm_sqr() + waves[i].im;
        }
    }

    pub fn generic<T: Float, const N: usize>(a: &mut [[T; N]], factor: T) {
        for row in a.iter_mut() { for k in 0..N { row[k] = (row[k] * factor).sqrt(); } }
    }

    pub fn generic_constants<T>(a: &mut [T], b: &[T]) where T: Float {
        for i in 0..a.len() {
            let mut sum = T::zero();
            for &x in b { sum = sum + x * a[i]; }
            a[i] = sum * T::from(0.5).unwrap() + T::one();
        }
    }

    pub fn tables(a: &mut [f64], b: &[f64]) {
        for i in 1..b.len() - 1 {
            for k in 0..3 { a[i] += WEIGHTS[k] * b[i + k - 1]; }
            for (offset, weight) in OFFSETS { a[i] -= weight * b[(i as isize + offset) as usize]; }
        }
    }

    pub fn parts_of_temporaries(a: &mut [f64], waves: &[Complex64]) {
        for i in 0..a.len() { a[i] = (waves[i] * waves[0]).re + OFFSETS[i % 2].1; }
    }

    pub fn unbounded<T: Copy>(from: &[T], to: &mut [T]) {
        for i in 0..to.len() { to[i] = from[i]; }
    }

    pub fn settled_later(n: usize) -> usize {
        let mut slots: Vec<_> = (0..n).map(|_| None).collect();
        slots[0] = Some(std::ptr::null::<u8>());
        slots.len()
    }

    pub fn moved_items(rows: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
        rows.into_iter().map(|row| row.into_iter().map(|x| x * 2.0).collect()).collect()
    }

    pub fn packed(a: &mut [Packed]) {
        for i in 0..a.len() { a[i].value = f64::from(a[i].tag); }
    }

    pub fn boxed(bodies: &mut [Box<Body>]) {
        for i in 0..bodies.len() { bodies[i].mass *= 2.0; }
    }

    pub fn shared_state(a: &mut [usize], cells: &[std::cell::Cell<usize>], next: &AtomicUsize) {
        for i in 0..a.len() { a[i] = cells[0].replace(i); }
        for i in 0..a.len() { a[i] += next.fetch_add(1, Ordering::Relaxed); }
    }
}

fn bodies(count: usize) -> Vec<Body> {
    let body = |x: &[f64]| Body { position: [x[0], x[1], x[2]], velocity: [x[3]; 3], mass: x[4] };
    noise(count * 5, 1).chunks(5).map(body).collect()
}

#[test]
fn structs_and_tuples() {
    in_parallel(|| {
        same!(bodies(12), |bodies| attract(
            bodies,
            &Settings { dt: 0.1, gravity: [0.0, 0.0, -1.0] }
        ));
        same!((bodies(12), [(0, 0.0); 12]), |(to, pairs)| rebuilt(&bodies(12), to, pairs));
        same!(pair(20), |(a, b)| tables(a, b));
        same!(bodies(12), |to| unbounded(&bodies(13)[1..], to));
    });
}

#[test]
fn complex_and_generic_numbers() {
    in_parallel(|| {
        same!([[0.5_f32, 0.7, 0.9]; 10], |a| generic(a, 3.0));
        same!(pair(20), |(a, b)| generic_constants(a, b));
        if cfg!(feature = "complex") {
            same!([0.0; 20], |a| parts_of_temporaries(a, &[Complex64::new(0.3, 0.1); 20]));
            same!(([Complex64::new(0.3, 0.1); 20], noise(20, 1)), |(waves, powers)| complex(
                waves, powers
            ));
        }
    });
}

#[test]
fn what_cannot_be_shared_runs_as_written() {
    let expected = [
        "unbounded: sequential: an element of `from` is not `Send` and `Sync`",
        "settled_later: sequential: an element of `collected` is not `Send` and `Sync`",
        "moved_items: sequential: an element of `rows` is not `Copy` and `Sync`",
        "packed: sequential: an element of `a` is a union, or is packed",
        "boxed: sequential: `bodies[i]` has a `Deref` that may do anything",
        "shared_state: sequential: the loop has a value of a type whose code is not in sight, or has effects",
    ];
    with_trace(&expected, || {
        same!([std::ptr::null::<u8>(); 20], |to| unbounded(&[std::ptr::null(); 20], to));
        same!((), |_| settled_later(20));
        same!((), |_| moved_items(vec![noise(3, 1); 20]));
        same!([Packed { tag: 3, value: 0.0 }; 20], |a| packed(a));
        same!(Vec::from_iter(bodies(12).into_iter().map(Box::new)), |bodies| boxed(bodies));
        same!([0; 20], |a| shared_state(a, &[5.into()], &AtomicUsize::new(0)));
    });
}
