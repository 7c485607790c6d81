//! The same programs with rayon. Each thread reduces into an array of its own, so floats round differently.

use rayon::current_num_threads;
use rayon::prelude::*;

use crate::plain::clusters::{DIMENSIONS, Point, squared_distance};
use crate::plain::elements::{Matrix, element_matrix};
use crate::plain::fluid::{CUTOFF, Fluid, nearest_image};
use crate::plain::plasma::{self, Particle};
use crate::plain::ranks::{DAMPING, Web};

/// The length of one piece for each thread.
fn share(length: usize) -> usize {
    length.div_ceil(current_num_threads())
}

/// Adds some arrays to `total`.
fn merge<T: Copy + Send + Sync + std::ops::AddAssign>(
    total: &mut [T],
    parts: &[impl AsRef<[T]> + Sync],
) {
    let size = share(total.len());
    total.par_chunks_mut(size).enumerate().for_each(|(piece, total)| {
        for part in parts {
            total
                .iter_mut()
                .zip(&part.as_ref()[piece * size..])
                .for_each(|(total, &own)| *total += own);
        }
    });
}

pub fn compute_forces(fluid: &mut Fluid) {
    let Fluid { size, positions, forces, starts, neighbours, .. } = fluid;
    let threads = current_num_threads();
    let boundary =
        |piece| starts.partition_point(|&start| start < piece * neighbours.len() / threads);
    let piece = |piece| {
        let (mut forces, mut energy) = (vec![[0.0; 3]; positions.len()], 0.0);
        for i in boundary(piece)..boundary(piece + 1) {
            let mut own = [0.0; 3];
            for &j in &neighbours[starts[i]..starts[i + 1]] {
                let mut d = [0.0; 3];
                for k in 0..3 {
                    d[k] = nearest_image(positions[i][k] - positions[j as usize][k], size[k]);
                }
                let r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
                if r2 < CUTOFF * CUTOFF {
                    let inverse2 = 1.0 / r2;
                    let inverse6 = inverse2 * inverse2 * inverse2;
                    let f = 48.0 * inverse2 * inverse6 * (inverse6 - 0.5);
                    for k in 0..3 {
                        own[k] += f * d[k];
                        forces[j as usize][k] -= f * d[k];
                    }
                    energy += 4.0 * inverse6 * (inverse6 - 1.0);
                }
            }
            (0..3).for_each(|k| forces[i][k] += own[k]);
        }
        (forces.into_flattened(), energy)
    };
    let (parts, energies): (Vec<_>, Vec<f64>) = (0..threads).into_par_iter().map(piece).unzip();
    forces.fill([0.0; 3]);
    merge(forces.as_flattened_mut(), &parts);
    fluid.potential_energy = energies.iter().sum();
}

pub fn assemble(
    nodes: &[[f64; 2]],
    elements: &[[usize; 4]],
    matrix: &mut Matrix,
    load: &mut [f64],
) {
    let piece = |elements: &[[usize; 4]]| {
        let (mut values, mut own_load) = (vec![0.0; matrix.values.len()], vec![0.0; load.len()]);
        for element in elements {
            let (local, area) = element_matrix(element.map(|node| nodes[node]));
            for a in 0..4 {
                for b in 0..4 {
                    values[Matrix::position(
                        &matrix.starts,
                        &matrix.columns,
                        element[a],
                        element[b],
                    )] += local[a][b];
                }
                own_load[element[a]] += 0.25 * area * nodes[element[a]][0].sin();
            }
        }
        (values, own_load)
    };
    let (values, loads): (Vec<_>, Vec<_>) =
        elements.par_chunks(share(elements.len())).map(piece).unzip();
    merge(&mut matrix.values, &values);
    merge(load, &loads);
}

/// Each dot product is fused with the loop before it.
pub fn conjugate_gradients(matrix: &Matrix, load: &[f64], iterations: usize) -> Vec<f64> {
    let (n, size) = (load.len(), share(load.len()));
    let (mut x, mut q, mut r, mut p) = (vec![0.0; n], vec![0.0; n], load.to_vec(), load.to_vec());
    let mut rr: f64 = r.iter().map(|r| r * r).sum();
    for _ in 0..iterations {
        let product = |(piece, q): (usize, &mut [f64])| {
            let mut pq = 0.0;
            for (q, i) in q.iter_mut().zip(piece * size..) {
                let row = matrix.starts[i]..matrix.starts[i + 1];
                let terms = matrix.values[row.clone()].iter().zip(&matrix.columns[row]);
                *q = terms.map(|(value, &column)| value * p[column as usize]).sum();
                pq += p[i] * *q;
            }
            pq
        };
        let alpha = rr / q.par_chunks_mut(size).enumerate().map(product).sum::<f64>();
        let pieces = (
            x.par_chunks_mut(size),
            r.par_chunks_mut(size),
            p.par_chunks(size),
            q.par_chunks(size),
        );
        let advance = |(x, r, p, q): (&mut [f64], &mut [f64], &[f64], &[f64])| {
            let mut rr = 0.0;
            for ((x, r), (p, q)) in x.iter_mut().zip(r).zip(p.iter().zip(q)) {
                *x += alpha * p;
                *r -= alpha * q;
                rr += *r * *r;
            }
            rr
        };
        let next: f64 = pieces.into_par_iter().map(advance).sum();
        let beta = next / std::mem::replace(&mut rr, next);
        let turn = |(p, r): (&mut [f64], &[f64])| {
            p.iter_mut().zip(r).for_each(|(p, r)| *p = r + beta * *p)
        };
        p.par_chunks_mut(size).zip(r.par_chunks(size)).for_each(turn);
    }
    x
}

pub fn deposit(n: usize, particles: &[Particle], charge: f64, density: &mut [f64]) {
    let piece = |particles| {
        let mut own = vec![0.0; n * n];
        plasma::deposit(n, particles, charge, &mut own);
        own
    };
    let parts: Vec<_> = particles.par_chunks(share(particles.len())).map(piece).collect();
    density.fill(0.0);
    merge(density, &parts);
}

pub fn push(n: usize, particles: &mut [Particle], field: &[[f64; 2]]) {
    particles.par_chunks_mut(4096).for_each(|particles| plasma::push(n, particles, field));
}

pub fn improve(points: &[Point], centres: &mut [Point], labels: &mut [usize]) -> f64 {
    let (k, size) = (centres.len(), share(points.len()).div_ceil(8));
    let piece = |(points, labels): (&[Point], &mut [usize])| {
        let (mut sums, mut inertia) = (vec![([0.0; DIMENSIONS], 0_usize); k], 0.0);
        for (point, label) in points.iter().zip(labels) {
            let (mut nearest, mut least) = (0, f64::INFINITY);
            for (c, centre) in centres.iter().enumerate() {
                let distance = squared_distance(point, centre);
                if distance < least {
                    (nearest, least) = (c, distance);
                }
            }
            (*label, inertia) = (nearest, inertia + least);
            sums[nearest].1 += 1;
            sums[nearest].0.iter_mut().zip(point).for_each(|(sum, own)| *sum += own);
        }
        (sums, inertia)
    };
    let parts: Vec<_> =
        points.par_chunks(size).zip(labels.par_chunks_mut(size)).map(piece).collect();
    for (c, centre) in centres.iter_mut().enumerate() {
        let count = parts.iter().map(|part| part.0[c].1).sum::<usize>().max(1) as f64;
        *centre =
            std::array::from_fn(|d| parts.iter().map(|part| part.0[c].0[d]).sum::<f64>() / count);
    }
    parts.iter().map(|part| part.1).sum()
}

pub fn count(keys: &[u32], bins: &mut [u32]) {
    let piece = |keys| {
        let mut own = vec![0; bins.len()];
        crate::plain::histogram::count(keys, &mut own);
        own
    };
    let parts: Vec<_> = keys.par_chunks(share(keys.len())).map(piece).collect();
    merge(bins, &parts);
}

pub fn rank(web: &Web, iterations: usize, tolerance: f64) -> Vec<f64> {
    let n = web.out_degrees.len();
    let (mut ranks, mut shares) = (vec![1.0 / n as f64; n], vec![0.0; n]);
    for _ in 0..iterations {
        let inputs = (&mut shares, &ranks, &web.out_degrees).into_par_iter().with_min_len(share(n));
        inputs.for_each(|(share, rank, &degree)| *share = rank / degree as f64);
        let update = |(v, own): (usize, &mut f64)| {
            let sum: f64 = web.sources[web.starts[v]..web.starts[v + 1]]
                .iter()
                .map(|&source| shares[source as usize])
                .sum();
            let rank = (1.0 - DAMPING) / n as f64 + DAMPING * sum;
            (rank - std::mem::replace(own, rank)).abs()
        };
        if ranks.par_iter_mut().enumerate().with_max_len(1024).map(update).sum::<f64>() < tolerance
        {
            break;
        }
    }
    ranks
}
