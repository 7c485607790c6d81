//! The loop structure of `compute_rhs`, from BT of the NAS Parallel Benchmarks. The arithmetic is of
//! the same kind and about the same amount, but it is not theirs.

use crate::problem::*;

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
