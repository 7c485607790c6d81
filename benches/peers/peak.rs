//! The host's peak for separate multiplies and adds: the same count of each, on registers alone.

use std::hint::black_box;

/// Enough to hide the latency of each unit, and few enough for sixteen registers.
const CHAINS: usize = 7;

/// Makes `pairs` multiplications of doubles, and as many additions.
pub fn multiply_and_add(pairs: usize) {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f")]
        fn with_avx512(pairs: usize) {
            chains::<{ 8 * CHAINS }>(pairs);
        }
        #[target_feature(enable = "avx2")]
        fn with_avx2(pairs: usize) {
            chains::<{ 4 * CHAINS }>(pairs);
        }
        if is_x86_feature_detected!("avx512f") {
            // SAFETY: the CPU has the feature.
            return unsafe { with_avx512(pairs) };
        } else if is_x86_feature_detected!("avx2") {
            // SAFETY: likewise.
            return unsafe { with_avx2(pairs) };
        }
    }
    chains::<{ 2 * CHAINS }>(pairs);
}

#[inline(always)]
fn chains<const N: usize>(pairs: usize) {
    let ([mut products, mut sums], one) = black_box(([[1.5_f64; N]; 2], 1.0));
    for _ in 0..pairs / N {
        products.iter_mut().for_each(|product| *product *= one);
        sums.iter_mut().for_each(|sum| *sum += one);
    }
    black_box([products, sums]);
}
