use std::f64::consts::TAU;

use super::complex::Complex;
use super::transform::{FORWARD, INVERSE, fft2};

pub struct Image {
    pub n: usize,
    pub pixels: Vec<Complex>,
    pub scratch: Vec<Complex>,
}

impl Image {
    pub fn new(n: usize) -> Self {
        let pixels: Vec<_> = (0..n * n).map(|k| Complex::new((k * k % 251) as f64, 0.0)).collect();
        Self { n, scratch: pixels.clone(), pixels }
    }

    pub fn results(&self) -> Vec<f64> {
        self.pixels.iter().flat_map(|z| [z.re, z.im]).collect()
    }
}

/// The gain of each frequency along one axis, with the normalisation of the transform.
pub fn gaussian(n: usize, sigma: f64) -> Vec<f64> {
    let wavenumbers = (0..n).map(|k| TAU * k.min(n - k) as f64 / n as f64);
    wavenumbers.map(|k| (-0.5 * (sigma * k).powi(2)).exp() / n as f64).collect()
}

#[cenju::parallel]
pub fn blur(image: &mut Image, sigma: f64) {
    let n = image.n;
    let gain = gaussian(n, sigma);
    fft2(&mut image.pixels, &mut image.scratch, n, FORWARD);
    for (i, row) in image.pixels.chunks_exact_mut(n).enumerate() {
        for (j, z) in row.iter_mut().enumerate() {
            *z *= gain[i] * gain[j];
        }
    }
    fft2(&mut image.pixels, &mut image.scratch, n, INVERSE);
}
