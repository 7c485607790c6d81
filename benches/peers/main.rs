//! Plain loops against the libraries and compilers that a demanding user would pick instead.
//!
//! `benches/run` installs those, and runs this.

#[path = "../common/mod.rs"]
mod common;
mod openblas;
mod parallel;
mod peak;
mod plain;
mod python;

use std::hint::black_box;

use anyhow::{Result, ensure};
use bytemuck::Pod;

use common::{Contender, contest, contest_of, is_chosen, timed};
use openblas::OpenBlas;

struct Body {
    position: [f64; 3],
    mass: f64,
}

fn main() -> Result<()> {
    // SAFETY: no other thread has been started.
    let blas = unsafe { OpenBlas::load() }?;
    fastrand::seed(1);
    products(&blas)?;
    dot(&blas)?;
    n_body()?;
    batch("batch of 3×3 products", [parallel::products_3x3, plain::products_3x3])?;
    batch("batch of 4×4 products", [parallel::products_4x4, plain::products_4x4])?;
    acoustic()
}

fn noise(length: usize) -> Vec<f64> {
    std::iter::repeat_with(fastrand::f64).take(length).collect()
}

fn contender<'a>(name: &'static str, mut run: impl FnMut() + 'a) -> Contender<'a> {
    Contender::new(name, move |repeats| timed(repeats, &mut run))
}

/// A contender for each of two versions, which must leave the same bits in `state`.
fn twins<'a, F: Copy + 'a, T: Pod>(
    state: &[T],
    versions: [F; 2],
    run: impl Fn(F, &mut [T]) + Copy + 'a,
) -> Result<[Contender<'a>; 2]> {
    let [mut ours, mut theirs] = [state.to_vec(), state.to_vec()];
    run(versions[0], &mut ours);
    run(versions[1], &mut theirs);
    ensure!(
        bytemuck::cast_slice::<T, u8>(&ours) == bytemuck::cast_slice(&theirs),
        "the bits differ from plain Rust's"
    );
    Ok([
        contender("cenju", move || run(versions[0], &mut ours)),
        contender("plain", move || run(versions[1], &mut theirs)),
    ])
}

fn products(blas: &OpenBlas) -> Result<()> {
    type Product = fn(usize, &[f64], &[f64], &mut [f64]);
    const N: usize = 1100;
    let ([a, b, c], machine) = ([(); 3].map(|()| noise(N * N)), cenju::Machine::builder().build()?);
    let run = |product: Product, c: &mut [f64]| product(N, &a, &b, c);
    let library = |mut c: Vec<f64>| {
        let (a, b) = (&a, &b);
        contender("OpenBLAS", move || blas.product(N, a, b, &mut c))
    };
    let [fused, separate] = ["matrix product with mul_add", "matrix product with * and +"];
    if is_chosen(fused) {
        let [ours, _] = twins(&c, [parallel::fused_product, plain::fused_product], run)?;
        contest(fused, [ours, library(c.clone())]);
    }
    if is_chosen(separate) {
        let [ours, _] = twins(&c, [parallel::product, plain::product], run)?;
        let peak = || _ = machine.run(|pe| peak::multiply_and_add(N * N * N / pe.count()));
        contest(separate, [ours, contender("peak", peak), library(c.clone())]);
    }
    Ok(())
}

fn dot(blas: &OpenBlas) -> Result<()> {
    let [x, y] = [(); 2].map(|()| noise(30_000));
    ensure!(
        (parallel::dot(&x, &y) / blas.dot(&x, &y) - 1.0).abs() < 1e-12,
        "the dot products differ"
    );
    let ours = contender("cenju", || _ = black_box(parallel::dot(black_box(&x), &y)));
    contest("dot product", [ours, contender("OpenBLAS", || _ = black_box(blas.dot(&x, &y)))]);
    Ok(())
}

fn n_body() -> Result<()> {
    const COUNT: usize = 4000;
    let title = "all-pairs n-body";
    if is_chosen(title) {
        let body = |_| Body { position: [(); 3].map(|()| fastrand::f64()), mass: fastrand::f64() };
        let bodies = Vec::from_iter((0..COUNT).map(body));
        let versions: [fn(&[Body], &mut [[f64; 3]]); 2] =
            [parallel::accelerations, plain::accelerations];
        let [ours, theirs] =
            twins(&[[0.0; 3]; COUNT], versions, |kernel, out| kernel(&bodies, out))?;
        contest(title, [ours, theirs, python::contender("numba", &[COUNT])?]);
    }
    Ok(())
}

type Batch<M> = fn(&[M], &[M], &mut [M]);

fn batch<M: Pod>(title: &str, versions: [Batch<M>; 2]) -> Result<()> {
    let numbers = || Vec::from_iter((0..10_000 * size_of::<M>() / 4).map(|_| fastrand::f32()));
    let [a, b] = [(); 2].map(|()| bytemuck::cast_slice::<f32, M>(&numbers()).to_vec());
    contest(title, twins(&a, versions, |kernel, c| kernel(&a, &b, c))?);
    Ok(())
}

fn acoustic() -> Result<()> {
    const SIDE: usize = 256;
    const STEPS: usize = 64;
    let (title, n) = ("acoustic wave", SIDE + 8);
    if !is_chosen(title) {
        return Ok(());
    }
    let (speed, start) =
        (vec![0.04; n * n * n], Vec::from_iter((0..n * n * n).map(|_| fastrand::f32())));
    let [mut ours, mut theirs] = [(); 2].map(|()| [(); 3].map(|()| start.clone()));
    let ([old, now, new], [a, b, c]) = (&mut ours, &mut theirs);
    parallel::acoustic(STEPS, n, &speed, old, now, new);
    plain::acoustic(STEPS, n, &speed, a, b, c);
    ensure!([&old, &now, &new] == [&a, &b, &c], "the wave differs from plain Rust's");
    let ours = contender("cenju", || parallel::acoustic(STEPS, n, &speed, old, now, new));
    contest_of(15, title, [ours, python::contender("Devito", &[SIDE, STEPS])?]);
    Ok(())
}
