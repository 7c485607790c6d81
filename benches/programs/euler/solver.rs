use super::flux::{Axis, hll};
use super::mesh::Mesh;
use super::state::State;

pub const CFL: f64 = 0.4;

#[cenju::parallel]
fn time_step(mesh: &Mesh) -> f64 {
    let fastest = mesh.cells.iter().map(State::signal_speed).fold(0.0, f64::max);
    CFL * mesh.dx / fastest
}

/// The fluxes through the left and the lower face of each cell.
#[cenju::parallel]
fn compute_fluxes(mesh: &Mesh, fx: &mut [State], fy: &mut [State]) {
    for j in 1..=mesh.ny {
        for i in 1..=mesh.nx + 1 {
            let (left, right) = (mesh.cells[mesh.idx(i - 1, j)], mesh.cells[mesh.idx(i, j)]);
            fx[mesh.idx(i, j)] = hll(left, right, Axis::X);
        }
    }
    for j in 1..=mesh.ny + 1 {
        for i in 1..=mesh.nx {
            let (below, above) = (mesh.cells[mesh.idx(i, j - 1)], mesh.cells[mesh.idx(i, j)]);
            fy[mesh.idx(i, j)] = hll(below, above, Axis::Y);
        }
    }
}

#[cenju::parallel]
fn update(mesh: &mut Mesh, fx: &[State], fy: &[State], dt: f64) {
    let ratio = dt / mesh.dx;
    for j in 1..=mesh.ny {
        for i in 1..=mesh.nx {
            let (here, east, north) = (mesh.idx(i, j), mesh.idx(i + 1, j), mesh.idx(i, j + 1));
            mesh.cells[here] -= ratio * (fx[east] - fx[here] + fy[north] - fy[here]);
        }
    }
    mesh.time += dt;
}

pub fn run(mesh: &mut Mesh, steps: usize) {
    let mut fx = vec![State::default(); mesh.cells.len()];
    let mut fy = fx.clone();
    for _ in 0..steps {
        mesh.fill_ghosts();
        let dt = time_step(mesh);
        compute_fluxes(mesh, &mut fx, &mut fy);
        update(mesh, &fx, &fy, dt);
    }
}
