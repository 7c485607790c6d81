use rayon::prelude::*;

use super::flux::{Axis, hll};
use super::mesh::Mesh;
use super::solver::CFL;
use super::state::State;

pub fn run(mesh: &mut Mesh, steps: usize) {
    let (nx, ny, width) = (mesh.nx, mesh.ny, mesh.nx + 2);
    let mut fx = vec![State::default(); mesh.cells.len()];
    let mut fy = fx.clone();
    for _ in 0..steps {
        mesh.fill_ghosts();
        // The fluxes do not depend on the time step, so one pass finds both.
        let rows = mesh.cells.par_chunks(width);
        let fastest = (
            rows.clone(),
            rows.skip(1),
            fx[width..].par_chunks_mut(width),
            fy[width..].par_chunks_mut(width),
        )
            .into_par_iter()
            .map(|(below, row, fx, fy)| {
                for (flux, pair) in fx[1..].iter_mut().zip(row.windows(2)) {
                    *flux = hll(pair[0], pair[1], Axis::X);
                }
                for i in 1..nx + 1 {
                    fy[i] = hll(below[i], row[i], Axis::Y);
                }
                row.iter().map(State::signal_speed).fold(0.0, f64::max)
            })
            .reduce(|| 0.0, f64::max);
        let dt = CFL * mesh.dx / fastest;
        let ratio = dt / mesh.dx;
        mesh.cells.par_chunks_mut(width).enumerate().skip(1).take(ny).for_each(|(j, row)| {
            let (fx, fy) = (&fx[j * width..][..width], &fy[j * width..][..2 * width]);
            for i in 1..nx + 1 {
                row[i] -= ratio * (fx[i + 1] - fx[i] + fy[width + i] - fy[i]);
            }
        });
        mesh.time += dt;
    }
}
