//! An image filter and two dynamic programs.

use super::kernel;

/// Deriche's recursive smoothing filter: both ways along the rows, then along the columns.
#[kernel]
#[inline(never)]
pub fn deriche(
    w: usize,
    h: usize,
    alpha: f32,
    img_in: &[f32],
    img_out: &mut [f32],
    y1: &mut [f32],
    y2: &mut [f32],
) {
    let decay = (-alpha).exp();
    let k = (1.0 - decay) * (1.0 - decay) / (1.0 + 2.0 * alpha * decay - (2.0 * alpha).exp());
    let a1 = k;
    let a2 = k * decay * (alpha - 1.0);
    let a3 = k * decay * (alpha + 1.0);
    let a4 = -k * (-2.0 * alpha).exp();
    let (a5, a6, a7, a8) = (a1, a2, a3, a4);
    let b1 = (-alpha).exp2();
    let b2 = -(-2.0 * alpha).exp();
    let (c1, c2) = (1.0, 1.0);

    for i in 0..w {
        let mut ym1 = 0.0;
        let mut ym2 = 0.0;
        let mut xm1 = 0.0;
        for j in 0..h {
            y1[i * h + j] = a1 * img_in[i * h + j] + a2 * xm1 + b1 * ym1 + b2 * ym2;
            xm1 = img_in[i * h + j];
            ym2 = ym1;
            ym1 = y1[i * h + j];
        }
    }
    for i in 0..w {
        let mut yp1 = 0.0;
        let mut yp2 = 0.0;
        let mut xp1 = 0.0;
        let mut xp2 = 0.0;
        for j in (0..h).rev() {
            y2[i * h + j] = a3 * xp1 + a4 * xp2 + b1 * yp1 + b2 * yp2;
            xp2 = xp1;
            xp1 = img_in[i * h + j];
            yp2 = yp1;
            yp1 = y2[i * h + j];
        }
    }
    for i in 0..w {
        for j in 0..h {
            img_out[i * h + j] = c1 * (y1[i * h + j] + y2[i * h + j]);
        }
    }

    for j in 0..h {
        let mut tm1 = 0.0;
        let mut ym1 = 0.0;
        let mut ym2 = 0.0;
        for i in 0..w {
            y1[i * h + j] = a5 * img_out[i * h + j] + a6 * tm1 + b1 * ym1 + b2 * ym2;
            tm1 = img_out[i * h + j];
            ym2 = ym1;
            ym1 = y1[i * h + j];
        }
    }
    for j in 0..h {
        let mut tp1 = 0.0;
        let mut tp2 = 0.0;
        let mut yp1 = 0.0;
        let mut yp2 = 0.0;
        for i in (0..w).rev() {
            y2[i * h + j] = a7 * tp1 + a8 * tp2 + b1 * yp1 + b2 * yp2;
            tp2 = tp1;
            tp1 = img_out[i * h + j];
            yp2 = yp1;
            yp1 = y2[i * h + j];
        }
    }
    for i in 0..w {
        for j in 0..h {
            img_out[i * h + j] = c2 * (y1[i * h + j] + y2[i * h + j]);
        }
    }
}

/// The length of the shortest path between each pair of nodes.
#[kernel]
#[inline(never)]
pub fn floyd_warshall(n: usize, path: &mut [i32]) {
    for k in 0..n {
        for i in 0..n {
            for j in 0..n {
                path[i * n + j] = path[i * n + j].min(path[i * n + k] + path[k * n + j]);
            }
        }
    }
}

/// The most pairs that each stretch of RNA can form. Two bases pair if their codes add up to 3.
#[kernel]
#[inline(never)]
pub fn nussinov(n: usize, seq: &[i32], table: &mut [i32]) {
    for i in (0..n).rev() {
        for j in i + 1..n {
            if j >= 1 {
                table[i * n + j] = table[i * n + j].max(table[i * n + j - 1]);
            }
            if i + 1 < n {
                table[i * n + j] = table[i * n + j].max(table[(i + 1) * n + j]);
            }
            if j >= 1 && i + 1 < n {
                // Neighbours cannot pair.
                if i < j - 1 {
                    let pair = if seq[i] + seq[j] == 3 { 1 } else { 0 };
                    table[i * n + j] = table[i * n + j].max(table[(i + 1) * n + j - 1] + pair);
                } else {
                    table[i * n + j] = table[i * n + j].max(table[(i + 1) * n + j - 1]);
                }
            }
            for k in i + 1..j {
                table[i * n + j] = table[i * n + j].max(table[i * n + k] + table[(k + 1) * n + j]);
            }
        }
    }
}
