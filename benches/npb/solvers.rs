//! The loop structure of BT's line solves and of LU's sweeps, likewise.

use crate::problem::*;
use crate::rhs::compute_rhs;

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
