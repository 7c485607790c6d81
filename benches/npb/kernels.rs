//! Kernels with the loop structure of BT and LU from the NAS Parallel Benchmarks. The arithmetic is
//! of the same kind and about the same amount, but it is not theirs.
//!
//! Every array is `[k][j][i]`, stored flat, and those of the five unknowns have a last index `m`.

pub type Five = [f64; 5];
pub type Block = [Five; 5];

/// What `compute_rhs` derives from the unknowns at each point.
#[derive(Clone, PartialEq)]
pub struct Fields {
    pub rho_i: Vec<f64>,
    pub us: Vec<f64>,
    pub vs: Vec<f64>,
    pub ws: Vec<f64>,
    pub square: Vec<f64>,
    pub qs: Vec<f64>,
}

const C1: f64 = 1.4;
const C2: f64 = 0.4;
const DT: f64 = 0.0008;
const DSSP: f64 = 0.25;
const DIFFUSION: f64 = 0.75;
const VISCOSITY: f64 = 0.1;
const CONDUCTION: f64 = 0.196;
const ADVECTION: f64 = 0.5;
const OMEGA: f64 = 1.2;

/// Eleven nests: the fields, the forcing, the fluxes along each axis, five of dissipation along
/// `k`, and the scaling.
pub fn compute_rhs(n: usize, u: &[Five], forcing: &[Five], f: &mut Fields, rhs: &mut [Five]) {
    let at = |k: usize, j: usize, i: usize| (k * n + j) * n + i;
    for k in 0..n {
        for j in 0..n {
            for i in 0..n {
                let c = at(k, j, i);
                let inverse = 1.0 / u[c][0];
                f.rho_i[c] = inverse;
                f.us[c] = u[c][1] * inverse;
                f.vs[c] = u[c][2] * inverse;
                f.ws[c] = u[c][3] * inverse;
                f.square[c] =
                    0.5 * (u[c][1] * u[c][1] + u[c][2] * u[c][2] + u[c][3] * u[c][3]) * inverse;
                f.qs[c] = f.square[c] * inverse;
            }
        }
    }
    for k in 0..n {
        for j in 0..n {
            for i in 0..n {
                for m in 0..5 {
                    rhs[at(k, j, i)][m] = forcing[at(k, j, i)][m];
                }
            }
        }
    }
    for k in 1..n - 1 {
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                let (c, low, high) = (at(k, j, i), at(k, j, i - 1), at(k, j, i + 1));
                let (here, below, above) = (f.us[c], f.us[low], f.us[high]);
                rhs[c][0] += DIFFUSION * (u[high][0] - 2.0 * u[c][0] + u[low][0])
                    - ADVECTION * (u[high][1] - u[low][1]);
                rhs[c][1] += DIFFUSION * (u[high][1] - 2.0 * u[c][1] + u[low][1])
                    + VISCOSITY * C1 * (above - 2.0 * here + below)
                    - ADVECTION
                        * (u[high][1] * above - u[low][1] * below
                            + (u[high][4] - f.square[high] - u[low][4] + f.square[low]) * C2);
                rhs[c][2] += DIFFUSION * (u[high][2] - 2.0 * u[c][2] + u[low][2])
                    + VISCOSITY * (f.vs[high] - 2.0 * f.vs[c] + f.vs[low])
                    - ADVECTION * (u[high][2] * above - u[low][2] * below);
                rhs[c][3] += DIFFUSION * (u[high][3] - 2.0 * u[c][3] + u[low][3])
                    + VISCOSITY * (f.ws[high] - 2.0 * f.ws[c] + f.ws[low])
                    - ADVECTION * (u[high][3] * above - u[low][3] * below);
                rhs[c][4] += DIFFUSION * (u[high][4] - 2.0 * u[c][4] + u[low][4])
                    + VISCOSITY * (f.qs[high] - 2.0 * f.qs[c] + f.qs[low])
                    + VISCOSITY * (above * above - 2.0 * here * here + below * below)
                    + CONDUCTION
                        * (u[high][4] * f.rho_i[high] - 2.0 * u[c][4] * f.rho_i[c]
                            + u[low][4] * f.rho_i[low])
                    - ADVECTION
                        * ((C1 * u[high][4] - C2 * f.square[high]) * above
                            - (C1 * u[low][4] - C2 * f.square[low]) * below);
            }
            for m in 0..5 {
                rhs[at(k, j, 1)][m] -=
                    DSSP * (5.0 * u[at(k, j, 1)][m] - 4.0 * u[at(k, j, 2)][m] + u[at(k, j, 3)][m]);
            }
            for m in 0..5 {
                rhs[at(k, j, 2)][m] -= DSSP
                    * (-4.0 * u[at(k, j, 1)][m] + 6.0 * u[at(k, j, 2)][m]
                        - 4.0 * u[at(k, j, 3)][m]
                        + u[at(k, j, 4)][m]);
            }
            for i in 3..n - 3 {
                for m in 0..5 {
                    rhs[at(k, j, i)][m] -= DSSP
                        * (u[at(k, j, i - 2)][m] - 4.0 * u[at(k, j, i - 1)][m]
                            + 6.0 * u[at(k, j, i)][m]
                            - 4.0 * u[at(k, j, i + 1)][m]
                            + u[at(k, j, i + 2)][m]);
                }
            }
            for m in 0..5 {
                rhs[at(k, j, n - 3)][m] -= DSSP
                    * (u[at(k, j, n - 5)][m] - 4.0 * u[at(k, j, n - 4)][m]
                        + 6.0 * u[at(k, j, n - 3)][m]
                        - 4.0 * u[at(k, j, n - 2)][m]);
            }
            for m in 0..5 {
                rhs[at(k, j, n - 2)][m] -= DSSP
                    * (u[at(k, j, n - 4)][m] - 4.0 * u[at(k, j, n - 3)][m]
                        + 5.0 * u[at(k, j, n - 2)][m]);
            }
        }
    }
    for k in 1..n - 1 {
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                let (c, low, high) = (at(k, j, i), at(k, j - 1, i), at(k, j + 1, i));
                let (here, below, above) = (f.vs[c], f.vs[low], f.vs[high]);
                rhs[c][0] += DIFFUSION * (u[high][0] - 2.0 * u[c][0] + u[low][0])
                    - ADVECTION * (u[high][2] - u[low][2]);
                rhs[c][1] += DIFFUSION * (u[high][1] - 2.0 * u[c][1] + u[low][1])
                    + VISCOSITY * (f.us[high] - 2.0 * f.us[c] + f.us[low])
                    - ADVECTION * (u[high][1] * above - u[low][1] * below);
                rhs[c][2] += DIFFUSION * (u[high][2] - 2.0 * u[c][2] + u[low][2])
                    + VISCOSITY * C1 * (above - 2.0 * here + below)
                    - ADVECTION
                        * (u[high][2] * above - u[low][2] * below
                            + (u[high][4] - f.square[high] - u[low][4] + f.square[low]) * C2);
                rhs[c][3] += DIFFUSION * (u[high][3] - 2.0 * u[c][3] + u[low][3])
                    + VISCOSITY * (f.ws[high] - 2.0 * f.ws[c] + f.ws[low])
                    - ADVECTION * (u[high][3] * above - u[low][3] * below);
                rhs[c][4] += DIFFUSION * (u[high][4] - 2.0 * u[c][4] + u[low][4])
                    + VISCOSITY * (f.qs[high] - 2.0 * f.qs[c] + f.qs[low])
                    + VISCOSITY * (above * above - 2.0 * here * here + below * below)
                    + CONDUCTION
                        * (u[high][4] * f.rho_i[high] - 2.0 * u[c][4] * f.rho_i[c]
                            + u[low][4] * f.rho_i[low])
                    - ADVECTION
                        * ((C1 * u[high][4] - C2 * f.square[high]) * above
                            - (C1 * u[low][4] - C2 * f.square[low]) * below);
            }
        }
        for i in 1..n - 1 {
            for m in 0..5 {
                rhs[at(k, 1, i)][m] -=
                    DSSP * (5.0 * u[at(k, 1, i)][m] - 4.0 * u[at(k, 2, i)][m] + u[at(k, 3, i)][m]);
            }
        }
        for i in 1..n - 1 {
            for m in 0..5 {
                rhs[at(k, 2, i)][m] -= DSSP
                    * (-4.0 * u[at(k, 1, i)][m] + 6.0 * u[at(k, 2, i)][m]
                        - 4.0 * u[at(k, 3, i)][m]
                        + u[at(k, 4, i)][m]);
            }
        }
        for j in 3..n - 3 {
            for i in 1..n - 1 {
                for m in 0..5 {
                    rhs[at(k, j, i)][m] -= DSSP
                        * (u[at(k, j - 2, i)][m] - 4.0 * u[at(k, j - 1, i)][m]
                            + 6.0 * u[at(k, j, i)][m]
                            - 4.0 * u[at(k, j + 1, i)][m]
                            + u[at(k, j + 2, i)][m]);
                }
            }
        }
        for i in 1..n - 1 {
            for m in 0..5 {
                rhs[at(k, n - 3, i)][m] -= DSSP
                    * (u[at(k, n - 5, i)][m] - 4.0 * u[at(k, n - 4, i)][m]
                        + 6.0 * u[at(k, n - 3, i)][m]
                        - 4.0 * u[at(k, n - 2, i)][m]);
            }
        }
        for i in 1..n - 1 {
            for m in 0..5 {
                rhs[at(k, n - 2, i)][m] -= DSSP
                    * (u[at(k, n - 4, i)][m] - 4.0 * u[at(k, n - 3, i)][m]
                        + 5.0 * u[at(k, n - 2, i)][m]);
            }
        }
    }
    for k in 1..n - 1 {
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                let (c, low, high) = (at(k, j, i), at(k - 1, j, i), at(k + 1, j, i));
                let (here, below, above) = (f.ws[c], f.ws[low], f.ws[high]);
                rhs[c][0] += DIFFUSION * (u[high][0] - 2.0 * u[c][0] + u[low][0])
                    - ADVECTION * (u[high][3] - u[low][3]);
                rhs[c][1] += DIFFUSION * (u[high][1] - 2.0 * u[c][1] + u[low][1])
                    + VISCOSITY * (f.us[high] - 2.0 * f.us[c] + f.us[low])
                    - ADVECTION * (u[high][1] * above - u[low][1] * below);
                rhs[c][2] += DIFFUSION * (u[high][2] - 2.0 * u[c][2] + u[low][2])
                    + VISCOSITY * (f.vs[high] - 2.0 * f.vs[c] + f.vs[low])
                    - ADVECTION * (u[high][2] * above - u[low][2] * below);
                rhs[c][3] += DIFFUSION * (u[high][3] - 2.0 * u[c][3] + u[low][3])
                    + VISCOSITY * C1 * (above - 2.0 * here + below)
                    - ADVECTION
                        * (u[high][3] * above - u[low][3] * below
                            + (u[high][4] - f.square[high] - u[low][4] + f.square[low]) * C2);
                rhs[c][4] += DIFFUSION * (u[high][4] - 2.0 * u[c][4] + u[low][4])
                    + VISCOSITY * (f.qs[high] - 2.0 * f.qs[c] + f.qs[low])
                    + VISCOSITY * (above * above - 2.0 * here * here + below * below)
                    + CONDUCTION
                        * (u[high][4] * f.rho_i[high] - 2.0 * u[c][4] * f.rho_i[c]
                            + u[low][4] * f.rho_i[low])
                    - ADVECTION
                        * ((C1 * u[high][4] - C2 * f.square[high]) * above
                            - (C1 * u[low][4] - C2 * f.square[low]) * below);
            }
        }
    }
    for j in 1..n - 1 {
        for i in 1..n - 1 {
            for m in 0..5 {
                rhs[at(1, j, i)][m] -=
                    DSSP * (5.0 * u[at(1, j, i)][m] - 4.0 * u[at(2, j, i)][m] + u[at(3, j, i)][m]);
            }
        }
    }
    for j in 1..n - 1 {
        for i in 1..n - 1 {
            for m in 0..5 {
                rhs[at(2, j, i)][m] -= DSSP
                    * (-4.0 * u[at(1, j, i)][m] + 6.0 * u[at(2, j, i)][m]
                        - 4.0 * u[at(3, j, i)][m]
                        + u[at(4, j, i)][m]);
            }
        }
    }
    for k in 3..n - 3 {
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                for m in 0..5 {
                    rhs[at(k, j, i)][m] -= DSSP
                        * (u[at(k - 2, j, i)][m] - 4.0 * u[at(k - 1, j, i)][m]
                            + 6.0 * u[at(k, j, i)][m]
                            - 4.0 * u[at(k + 1, j, i)][m]
                            + u[at(k + 2, j, i)][m]);
                }
            }
        }
    }
    for j in 1..n - 1 {
        for i in 1..n - 1 {
            for m in 0..5 {
                rhs[at(n - 3, j, i)][m] -= DSSP
                    * (u[at(n - 5, j, i)][m] - 4.0 * u[at(n - 4, j, i)][m]
                        + 6.0 * u[at(n - 3, j, i)][m]
                        - 4.0 * u[at(n - 2, j, i)][m]);
            }
        }
    }
    for j in 1..n - 1 {
        for i in 1..n - 1 {
            for m in 0..5 {
                rhs[at(n - 2, j, i)][m] -= DSSP
                    * (u[at(n - 4, j, i)][m] - 4.0 * u[at(n - 3, j, i)][m]
                        + 5.0 * u[at(n - 2, j, i)][m]);
            }
        }
    }
    for k in 1..n - 1 {
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                for m in 0..5 {
                    rhs[at(k, j, i)][m] *= DT;
                }
            }
        }
    }
}

/// How the flux along the axis of velocity `along` varies with the unknowns.
fn jacobian(u: &Five, along: usize, block: &mut Block) {
    let inverse = 1.0 / u[0];
    let speed = u[along] * inverse;
    for row in 0..5 {
        for column in 0..5 {
            block[row][column] = DT * (u[row] * inverse) * (C2 * u[column] * inverse - speed);
        }
        block[row][row] += DT * (speed - DIFFUSION);
    }
}

/// `target -= left * right`
fn subtract_product(left: &Block, right: &Block, target: &mut Block) {
    for row in 0..5 {
        for inner in 0..5 {
            for column in 0..5 {
                target[row][column] -= left[row][inner] * right[inner][column];
            }
        }
    }
}

/// `target -= left * right`
fn subtract_image(left: &Block, right: &Five, target: &mut Five) {
    for row in 0..5 {
        for inner in 0..5 {
            target[row] -= left[row][inner] * right[inner];
        }
    }
}

/// Multiplies `upper` and `right` by the inverse of `diagonal`, which it uses up.
fn divide(diagonal: &mut Block, upper: &mut Block, right: &mut Five) {
    for pivot in 0..5 {
        let scale = 1.0 / diagonal[pivot][pivot];
        for column in 0..5 {
            diagonal[pivot][column] *= scale;
            upper[pivot][column] *= scale;
        }
        right[pivot] *= scale;
        for row in 0..5 {
            if row != pivot {
                let factor = diagonal[row][pivot];
                for column in 0..5 {
                    diagonal[row][column] -= factor * diagonal[pivot][column];
                    upper[row][column] -= factor * upper[pivot][column];
                }
                right[row] -= factor * right[pivot];
            }
        }
    }
}

/// Solves a block-tridiagonal system on each line along `i`. The last two arguments are scratch.
fn x_solve(n: usize, u: &[Five], rhs: &mut [Five], fluxes: &mut [Block], uppers: &mut [Block]) {
    let at = |k: usize, j: usize, i: usize| (k * n + j) * n + i;
    for k in 1..n - 1 {
        for j in 1..n - 1 {
            for i in 0..n {
                let mut block = [[0.0; 5]; 5];
                jacobian(&u[at(k, j, i)], 1, &mut block);
                fluxes[i] = block;
            }
            uppers[0] = [[0.0; 5]; 5];
            for i in 1..n - 1 {
                let (lower, mut diagonal, mut upper) = (fluxes[i - 1], fluxes[i], fluxes[i + 1]);
                for m in 0..5 {
                    diagonal[m][m] += 1.0;
                }
                let (before, solved, mut right) =
                    (uppers[i - 1], rhs[at(k, j, i - 1)], rhs[at(k, j, i)]);
                subtract_image(&lower, &solved, &mut right);
                subtract_product(&lower, &before, &mut diagonal);
                divide(&mut diagonal, &mut upper, &mut right);
                uppers[i] = upper;
                rhs[at(k, j, i)] = right;
            }
            for i in (1..n - 1).rev() {
                let (upper, solved, mut right) =
                    (uppers[i], rhs[at(k, j, i + 1)], rhs[at(k, j, i)]);
                subtract_image(&upper, &solved, &mut right);
                rhs[at(k, j, i)] = right;
            }
        }
    }
}

/// Solves a block-tridiagonal system on each line along `j`. The last two arguments are scratch.
fn y_solve(n: usize, u: &[Five], rhs: &mut [Five], fluxes: &mut [Block], uppers: &mut [Block]) {
    let at = |k: usize, j: usize, i: usize| (k * n + j) * n + i;
    for k in 1..n - 1 {
        for i in 1..n - 1 {
            for j in 0..n {
                let mut block = [[0.0; 5]; 5];
                jacobian(&u[at(k, j, i)], 2, &mut block);
                fluxes[j] = block;
            }
            uppers[0] = [[0.0; 5]; 5];
            for j in 1..n - 1 {
                let (lower, mut diagonal, mut upper) = (fluxes[j - 1], fluxes[j], fluxes[j + 1]);
                for m in 0..5 {
                    diagonal[m][m] += 1.0;
                }
                let (before, solved, mut right) =
                    (uppers[j - 1], rhs[at(k, j - 1, i)], rhs[at(k, j, i)]);
                subtract_image(&lower, &solved, &mut right);
                subtract_product(&lower, &before, &mut diagonal);
                divide(&mut diagonal, &mut upper, &mut right);
                uppers[j] = upper;
                rhs[at(k, j, i)] = right;
            }
            for j in (1..n - 1).rev() {
                let (upper, solved, mut right) =
                    (uppers[j], rhs[at(k, j + 1, i)], rhs[at(k, j, i)]);
                subtract_image(&upper, &solved, &mut right);
                rhs[at(k, j, i)] = right;
            }
        }
    }
}

/// Solves a block-tridiagonal system on each line along `k`. The last two arguments are scratch.
fn z_solve(n: usize, u: &[Five], rhs: &mut [Five], fluxes: &mut [Block], uppers: &mut [Block]) {
    let at = |k: usize, j: usize, i: usize| (k * n + j) * n + i;
    for j in 1..n - 1 {
        for i in 1..n - 1 {
            for k in 0..n {
                let mut block = [[0.0; 5]; 5];
                jacobian(&u[at(k, j, i)], 3, &mut block);
                fluxes[k] = block;
            }
            uppers[0] = [[0.0; 5]; 5];
            for k in 1..n - 1 {
                let (lower, mut diagonal, mut upper) = (fluxes[k - 1], fluxes[k], fluxes[k + 1]);
                for m in 0..5 {
                    diagonal[m][m] += 1.0;
                }
                let (before, solved, mut right) =
                    (uppers[k - 1], rhs[at(k - 1, j, i)], rhs[at(k, j, i)]);
                subtract_image(&lower, &solved, &mut right);
                subtract_product(&lower, &before, &mut diagonal);
                divide(&mut diagonal, &mut upper, &mut right);
                uppers[k] = upper;
                rhs[at(k, j, i)] = right;
            }
            for k in (1..n - 1).rev() {
                let (upper, solved, mut right) =
                    (uppers[k], rhs[at(k + 1, j, i)], rhs[at(k, j, i)]);
                subtract_image(&upper, &solved, &mut right);
                rhs[at(k, j, i)] = right;
            }
        }
    }
}

/// One time step of BT.
pub fn adi(
    n: usize,
    u: &mut [Five],
    forcing: &[Five],
    f: &mut Fields,
    rhs: &mut [Five],
    fluxes: &mut [Block],
    uppers: &mut [Block],
) {
    compute_rhs(n, u, forcing, f, rhs);
    x_solve(n, u, rhs, fluxes, uppers);
    y_solve(n, u, rhs, fluxes, uppers);
    z_solve(n, u, rhs, fluxes, uppers);
    for k in 1..n - 1 {
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                for m in 0..5 {
                    u[(k * n + j) * n + i][m] += rhs[(k * n + j) * n + i][m];
                }
            }
        }
    }
}

/// Multiplies `right` by the inverse of `block`, which it uses up.
fn solve(block: &mut Block, right: &mut Five) {
    for pivot in 0..5 {
        let scale = 1.0 / block[pivot][pivot];
        for row in pivot + 1..5 {
            let factor = block[row][pivot] * scale;
            for column in pivot + 1..5 {
                block[row][column] -= factor * block[pivot][column];
            }
            right[row] -= factor * right[pivot];
        }
    }
    for row in (0..5).rev() {
        for column in row + 1..5 {
            right[row] -= block[row][column] * right[column];
        }
        right[row] /= block[row][row];
    }
}

/// LU's lower and upper sweeps. Each point needs the new values of its three neighbours on one side.
pub fn ssor(n: usize, u: &[Five], v: &mut [Five]) {
    let at = |k: usize, j: usize, i: usize| (k * n + j) * n + i;
    for k in 1..n - 1 {
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                let (mut right, mut block) = (v[at(k, j, i)], [[0.0; 5]; 5]);
                jacobian(&u[at(k - 1, j, i)], 3, &mut block);
                subtract_image(&block, &v[at(k - 1, j, i)], &mut right);
                jacobian(&u[at(k, j - 1, i)], 2, &mut block);
                subtract_image(&block, &v[at(k, j - 1, i)], &mut right);
                jacobian(&u[at(k, j, i - 1)], 1, &mut block);
                subtract_image(&block, &v[at(k, j, i - 1)], &mut right);
                jacobian(&u[at(k, j, i)], 0, &mut block);
                for m in 0..5 {
                    block[m][m] += OMEGA;
                }
                solve(&mut block, &mut right);
                v[at(k, j, i)] = right;
            }
        }
    }
    for k in (1..n - 1).rev() {
        for j in (1..n - 1).rev() {
            for i in (1..n - 1).rev() {
                let (mut right, mut block) = (v[at(k, j, i)], [[0.0; 5]; 5]);
                jacobian(&u[at(k + 1, j, i)], 3, &mut block);
                subtract_image(&block, &v[at(k + 1, j, i)], &mut right);
                jacobian(&u[at(k, j + 1, i)], 2, &mut block);
                subtract_image(&block, &v[at(k, j + 1, i)], &mut right);
                jacobian(&u[at(k, j, i + 1)], 1, &mut block);
                subtract_image(&block, &v[at(k, j, i + 1)], &mut right);
                jacobian(&u[at(k, j, i)], 0, &mut block);
                for m in 0..5 {
                    block[m][m] += OMEGA;
                }
                solve(&mut block, &mut right);
                v[at(k, j, i)] = right;
            }
        }
    }
}
