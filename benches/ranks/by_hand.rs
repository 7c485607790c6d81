//! The same solvers in MPI, on slabs, with the widest vectors that the host has.

use std::ops::Range;

use mpi::collective::SystemOperation;
use mpi::request::{WaitGuard, scope};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

use crate::inputs::{ENTRIES, laplacian, noise};

/// This rank's share of some planes.
pub fn share(world: &SimpleCommunicator, planes: Range<usize>) -> Range<usize> {
    let boundary = |rank: i32| planes.start + planes.len() * rank as usize / world.size() as usize;
    boundary(world.rank())..boundary(world.rank() + 1)
}

/// On huge pages, as a `DistArray` is.
pub fn array<T>(length: usize, element: impl FnMut(usize) -> T) -> Vec<T> {
    let mut array = Vec::<T>::with_capacity(length);
    #[cfg(target_os = "linux")]
    {
        let (first, advice) =
            (array.as_mut_ptr().map_addr(|own| own & !4095), rustix::mm::Advice::LinuxHugepage);
        // SAFETY: this advice changes no contents.
        _ = unsafe { rustix::mm::madvise(first.cast(), length * size_of::<T>(), advice) };
    }
    array.extend((0..length).map(element));
    array
}

/// Fills the plane at each end of `slab` from the neighbours, in place.
pub fn exchange(world: &SimpleCommunicator, plane: usize, slab: &mut [f64]) {
    let (below, rest) = slab.split_at_mut(plane);
    let (own, above) = rest.split_at_mut(rest.len() - plane);
    let sides = [
        (world.rank() - 1, below, &own[..plane]),
        (world.rank() + 1, above, &own[own.len() - plane..]),
    ];
    scope(|scope| {
        let _transfers = sides.map(|(rank, halo, edge)| {
            let other = (0..world.size()).contains(&rank).then(|| world.process_at_rank(rank))?;
            Some((
                WaitGuard::from(other.immediate_receive_into(scope, halo)),
                WaitGuard::from(other.immediate_send(scope, edge)),
            ))
        });
    });
}

/// `body` is `#[inline(always)]`.
fn with_vectors<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f")]
        fn with_avx512<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        #[target_feature(enable = "avx2")]
        fn with_avx2<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        if is_x86_feature_detected!("avx512f") {
            // SAFETY: the CPU has the feature.
            return unsafe { with_avx512(body) };
        } else if is_x86_feature_detected!("avx2") {
            // SAFETY: as above.
            return unsafe { with_avx2(body) };
        }
    }
    body()
}

pub fn jacobi(world: &SimpleCommunicator, steps: usize, n: usize, [a, b]: &mut [Vec<f64>; 2]) {
    for _ in 0..steps {
        exchange(world, n, a);
        let (old, new) = (&a[..], &mut b[..]);
        with_vectors(
            #[inline(always)]
            move || {
                for i in 1..old.len() / n - 1 {
                    let first = i * n + 1;
                    let [left, right, above, below] = [first - 1, first + 1, first - n, first + n]
                        .map(|own| &old[own..][..n - 2]);
                    for (j, new) in new[first..][..n - 2].iter_mut().enumerate() {
                        *new = 0.25 * (left[j] + right[j] + above[j] + below[j]);
                    }
                }
            },
        );
        std::mem::swap(a, b);
    }
}

pub fn heat(world: &SimpleCommunicator, n: usize, old: &mut [f64], new: &mut [f64]) {
    exchange(world, n * n, old);
    with_vectors(
        #[inline(always)]
        move || {
            for i in 1..old.len() / (n * n) - 1 {
                for first in (1..n - 1).map(|j| (i * n + j) * n + 1) {
                    let row = |start: usize| &old[start..][..n - 2];
                    let [a, b, c, d] =
                        [row(first - 1), row(first + 1), row(first - n), row(first + n)];
                    let [e, f, own] = [row(first - n * n), row(first + n * n), row(first)];
                    for (k, new) in new[first..][..n - 2].iter_mut().enumerate() {
                        *new = 0.125 * (a[k] + b[k] + c[k] + d[k] + e[k] + f[k]) + 0.25 * own[k];
                    }
                }
            }
        },
    );
}

/// A rank's rows. The columns count from the start of its halo.
pub struct System {
    plane: usize,
    start: Vec<usize>,
    column: Vec<u32>,
    value: Vec<f64>,
    b: Vec<f64>,
    vectors: [Vec<f64>; 4],
}

impl System {
    pub fn new(world: &SimpleCommunicator, side: usize) -> Self {
        let (plane, rows) = (side * side, share(world, 0..side.pow(3)));
        let entry = |k| laplacian(side, rows.start * ENTRIES + k);
        Self {
            plane,
            start: array(rows.len() + 1, |i| i * ENTRIES),
            column: array(rows.len() * ENTRIES, |k| (entry(k).0 + plane - rows.start) as u32),
            value: array(rows.len() * ENTRIES, |k| entry(k).1),
            b: array(rows.len(), |i| noise([rows.start + i])),
            vectors: [0, 0, 2 * plane, 0].map(|halos| array(rows.len() + halos, |_| 0.0)),
        }
    }

    pub fn conjugate_gradients(&mut self, world: &SimpleCommunicator, steps: usize) -> f64 {
        let Self { plane, start, column, value, b, vectors: [x, r, p, q] } = self;
        let own = *plane..*plane + b.len();
        let total = |own: f64| {
            let mut all = 0.0;
            world.all_reduce_into(&own, &mut all, SystemOperation::sum());
            all
        };
        x.fill(0.0);
        r.copy_from_slice(b);
        p[own.clone()].copy_from_slice(b);
        let mut residual = total(b.iter().map(|own| own * own).sum());
        for _ in 0..steps {
            exchange(world, *plane, p);
            let mut curvature = 0.0;
            for ((row, q), own) in start.windows(2).zip(&mut *q).zip(&p[own.clone()]) {
                let entries = value[row[0]..row[1]].iter().zip(&column[row[0]..row[1]]);
                *q = entries.fold(0.0, |sum, (value, &column)| sum + value * p[column as usize]);
                curvature += own * *q;
            }
            let alpha = residual / total(curvature);
            let next = total(with_vectors(
                #[inline(always)]
                || update(alpha, x, r, &p[own.clone()], q),
            ));
            let beta = next / std::mem::replace(&mut residual, next);
            with_vectors(
                #[inline(always)]
                || p[own.clone()].iter_mut().zip(&*r).for_each(|(p, r)| *p = r + beta * *p),
            );
        }
        residual
    }
}

/// Returns the square of the new `r`.
#[inline(always)]
fn update(alpha: f64, x: &mut [f64], r: &mut [f64], p: &[f64], q: &[f64]) -> f64 {
    const LANES: usize = 16;
    assert!(x.len().is_multiple_of(LANES));
    let mut squares = [0.0; LANES];
    let new = x.as_chunks_mut::<LANES>().0.iter_mut().zip(r.as_chunks_mut::<LANES>().0);
    for ((x, r), (p, q)) in new.zip(p.as_chunks::<LANES>().0.iter().zip(q.as_chunks::<LANES>().0)) {
        for lane in 0..LANES {
            x[lane] += alpha * p[lane];
            r[lane] -= alpha * q[lane];
            squares[lane] += r[lane] * r[lane];
        }
    }
    squares.iter().sum()
}
