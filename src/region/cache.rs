//! Fits tiles to the cache that each PE has to itself.

use super::company::Company;
use super::{Int, Share, settings::SETTINGS};

/// The bytes for which the compiler chooses its sizes.
pub(super) const USUAL_CACHE: usize = 1 << 20;
/// Room for four unrolled iterations and a remainder.
const LEAST_SIZE: u64 = 5;

pub(super) struct Cache {
    bytes: usize,
    /// Of a tile's side.
    scale: f64,
}

impl Cache {
    pub(super) fn new(bytes: usize) -> Self {
        Self { bytes, scale: (bytes as f64 / USUAL_CACHE as f64).sqrt() }
    }

    /// From 1 to [`Int::LIMIT`]. A size of 1 stays, since a dependence may demand it.
    #[inline(always)]
    pub(super) fn scaled(&self, size: i64) -> u64 {
        if size <= 1 {
            return 1;
        }
        let scaled = ((size as f64 * self.scale) as i64).min(Int::LIMIT).cast_unsigned();
        scaled.max(LEAST_SIZE.min(size.cast_unsigned()))
    }

    #[inline(always)]
    fn is_outgrown(&self, pes: usize, bytes: usize, steps: Int) -> bool {
        self.bytes == 0 || (bytes > self.bytes.saturating_mul(pes) && steps.0 >= 2 * pes as i64)
    }
}

impl Share<'_> {
    /// Whether `steps` sweeps over `bytes` are worth tiling in time.
    #[inline(always)]
    pub fn outgrows_cache(self, bytes: usize, steps: Int) -> bool {
        SETTINGS.cache.is_outgrown(self.rank_and_size().1, bytes, steps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_follow_the_root_of_the_cache() {
        let sizes = |bytes| [1, 4, 64].map(|size| Cache::new(bytes).scaled(size));
        assert_eq!(sizes(USUAL_CACHE), [1, 4, 64]);
        assert_eq!(sizes(USUAL_CACHE * 4), [1, 8, 128]);
        assert_eq!(sizes(USUAL_CACHE / 4), [1, 4, 32]);
        assert_eq!(sizes(0), [1, 4, 5]);
    }

    #[test]
    fn the_whole_team_must_be_outgrown_and_have_steps() {
        let verdict = |cache, bytes, steps| Cache::new(cache).is_outgrown(3, bytes, Int(steps));
        assert!(verdict(100, 301, 6) && verdict(0, 0, 0));
        assert!(!verdict(100, 300, 6) && !verdict(100, 301, 5));
    }
}
