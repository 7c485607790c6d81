//! Code on which a parallelising compiler has little or nothing to gain.

#![expect(clippy::needless_range_loop, reason = "the kernels are written as people write them")]

/// Builds the same functions in a module `plain` and, with the attribute, in a module `parallel`.
macro_rules! twins {
    ($($function:item)*) => {
        pub mod plain { use super::*; $(#[inline(never)] $function)* }
        pub mod parallel { use super::*; $(#[inline(never)] #[cenju::parallel(quiet, pure(orbit))] $function)* }
    };
}

#[inline(never)]
fn count(calls: &mut u64) {
    *calls += 1;
}

/// Takes about 90 µs.
fn orbit(radius: f64) -> f64 {
    (0..4000).fold(radius, |angle, _| angle + 1e-3 * (radius * angle).cos())
}

twins! {
    pub fn axpy(a: f64, x: &[f64], y: &mut [f64]) {
        for i in 0..y.len() {
            y[i] += a * x[i];
        }
    }

    pub fn total(values: &[i32]) -> i32 {
        values.iter().sum()
    }

    pub fn matvec(n: usize, a: &[f64], x: &[f64], y: &mut [f64]) {
        for i in 0..n {
            y[i] = 0.0;
            for j in 0..n {
                y[i] += a[i * n + j] * x[j];
            }
        }
    }

    /// The call keeps the outer loop sequential, so each short row is a region.
    pub fn short_rows(width: usize, rows: &mut [[f64; 32]], calls: &mut u64) {
        for r in 1..rows.len() {
            count(calls);
            for c in 0..width {
                rows[r][c] = 0.5 * (rows[r][c] + rows[r - 1][c]);
            }
        }
    }

    /// Conjugate gradients, for the second differences of `x`.
    pub fn cg(steps: usize, x: &mut [f64], r: &mut [f64], p: &mut [f64], q: &mut [f64]) {
        let n = x.len();
        for i in 1..n - 1 {
            x[i] = 0.0;
            r[i] = (i % 7) as f64;
            p[i] = r[i];
        }
        let mut rho: f64 = r.iter().map(|r| r * r).sum();
        for _ in 0..steps {
            for i in 1..n - 1 {
                q[i] = 2.0 * p[i] - p[i - 1] - p[i + 1];
            }
            let alpha = rho / p.iter().zip(q.iter()).map(|(p, q)| p * q).sum::<f64>();
            for i in 1..n - 1 {
                x[i] += alpha * p[i];
                r[i] -= alpha * q[i];
            }
            let next: f64 = r.iter().map(|r| r * r).sum();
            for i in 1..n - 1 {
                p[i] = r[i] + next / rho * p[i];
            }
            rho = next;
        }
    }

    /// The butterflies of a radix-2 FFT, scaled so that it can be repeated.
    pub fn butterflies(re: &mut [f64], im: &mut [f64], cos: &[f64], sin: &[f64]) {
        let (n, mut half) = (re.len(), 1);
        while half < n {
            let step = n / (2 * half);
            for start in (0..n).step_by(2 * half) {
                for k in 0..half {
                    let (low, high) = (start + k, start + k + half);
                    let x = cos[k * step] * re[high] - sin[k * step] * im[high];
                    let y = cos[k * step] * im[high] + sin[k * step] * re[high];
                    re[high] = (re[low] - x) * std::f64::consts::FRAC_1_SQRT_2;
                    im[high] = (im[low] - y) * std::f64::consts::FRAC_1_SQRT_2;
                    re[low] = (re[low] + x) * std::f64::consts::FRAC_1_SQRT_2;
                    im[low] = (im[low] + y) * std::f64::consts::FRAC_1_SQRT_2;
                }
            }
            half *= 2;
        }
    }

    pub fn diffuse(steps: usize, a: &mut [f64], b: &mut [f64]) {
        for _ in 0..steps {
            for i in 1..a.len() - 1 {
                b[i] = (a[i - 1] + a[i] + a[i + 1]) * 0.33333;
            }
            for i in 1..a.len() - 1 {
                a[i] = (b[i - 1] + b[i] + b[i + 1]) * 0.33333;
            }
        }
    }

    /// Unlike `diffuse`, it gains nothing from vectors.
    pub fn swing(steps: usize, a: &mut [f64], b: &mut [f64]) {
        for _ in 0..steps {
            for i in 1..a.len() - 1 {
                b[i] = (a[i - 1] + a[i + 1]).cos();
            }
            for i in 1..a.len() - 1 {
                a[i] = (b[i - 1] + b[i + 1]).cos();
            }
        }
    }

    pub fn orbits(angles: &mut [f64]) {
        for i in 0..angles.len() {
            angles[i] = orbit(1.0 + i as f64);
        }
    }
}
