use std::f64::consts::TAU;

use super::complex::Complex;

pub const FORWARD: f64 = -1.0;
pub const INVERSE: f64 = 1.0;

pub fn twiddles(n: usize, sign: f64) -> Vec<Complex> {
    (0..n / 2).map(|k| Complex::from_angle(sign * TAU * k as f64 / n as f64)).collect()
}

/// Radix 2, in place and not normalised.
pub fn fft(x: &mut [Complex], twiddles: &[Complex]) {
    let n = x.len();
    assert!(n.is_power_of_two());
    for i in 0..n {
        let j = i.reverse_bits() >> (usize::BITS - n.trailing_zeros());
        if i < j {
            x.swap(i, j);
        }
    }
    let mut len = 2;
    while len <= n {
        let (half, stride) = (len / 2, n / len);
        for block in x.chunks_exact_mut(len) {
            for k in 0..half {
                let (even, odd) = (block[k], block[k + half] * twiddles[k * stride]);
                block[k] = even + odd;
                block[k + half] = even - odd;
            }
        }
        len *= 2;
    }
}

#[cenju::parallel]
fn transpose(from: &[Complex], to: &mut [Complex], n: usize) {
    for i in 0..n {
        for j in 0..n {
            to[j * n + i] = from[i * n + j];
        }
    }
}

#[cenju::parallel]
pub fn fft2(data: &mut [Complex], scratch: &mut [Complex], n: usize, sign: f64) {
    let twiddles = twiddles(n, sign);
    for row in data.chunks_exact_mut(n) {
        fft(row, &twiddles);
    }
    transpose(data, scratch, n);
    for column in scratch.chunks_exact_mut(n) {
        fft(column, &twiddles);
    }
    transpose(scratch, data, n);
}
