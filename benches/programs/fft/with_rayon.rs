use rayon::prelude::*;

use super::complex::Complex;
use super::filter::{Image, gaussian};
use super::transform::{FORWARD, INVERSE, fft, twiddles};

/// Rows transposed together, so that each cache line that is read is used whole.
const BAND: usize = 8;

/// Hands each row of `to` to `finish` while it is still in the cache.
fn transpose(
    from: &[Complex],
    to: &mut [Complex],
    n: usize,
    finish: impl Fn(usize, &mut [Complex]) + Sync,
) {
    to.par_chunks_mut(BAND * n).enumerate().for_each(|(index, band)| {
        for (j, row) in from.chunks_exact(n).enumerate() {
            for (i, z) in row[index * BAND..][..BAND].iter().enumerate() {
                band[i * n + j] = *z;
            }
        }
        for (i, row) in band.chunks_exact_mut(n).enumerate() {
            finish(index * BAND + i, row);
        }
    });
}

pub fn blur(Image { n, pixels, scratch }: &mut Image, sigma: f64) {
    let n = *n;
    let (gain, forward, inverse) = (gaussian(n, sigma), twiddles(n, FORWARD), twiddles(n, INVERSE));
    pixels.par_chunks_mut(n).for_each(|row| fft(row, &forward));
    transpose(pixels, scratch, n, |_, column| fft(column, &forward));
    transpose(scratch, pixels, n, |i, row| {
        row.iter_mut().zip(&gain).for_each(|(z, along)| *z *= gain[i] * along);
        fft(row, &inverse);
    });
    transpose(pixels, scratch, n, |_, column| fft(column, &inverse));
    transpose(scratch, pixels, n, |_, _| {});
}
