//! Counts keys.

#[cenju::parallel]
pub fn count(keys: &[u32], bins: &mut [u32]) {
    for &key in keys {
        bins[key as usize] += 1;
    }
}

/// Adds up the weights of each key.
#[cenju::parallel]
pub fn weigh(keys: &[u32], weights: &[f64], bins: &mut [f64]) {
    for i in 0..keys.len() {
        bins[keys[i] as usize] += weights[i];
    }
}
