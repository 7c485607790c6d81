//! Counts keys.

#[cenju::parallel]
pub fn count(keys: &[u32], bins: &mut [u32]) {
    for &key in keys {
        bins[key as usize] += 1;
    }
}
