//! Fits tiles to the cache that each PE has to itself.

use super::Int;

/// The bytes for which the compiler chooses its sizes.
const USUAL_CACHE: usize = 1 << 20;
/// Room for four unrolled iterations and a remainder.
const LEAST_SIZE: u64 = 5;

/// Apple's cores have the longer lines.
pub(super) const LINE: usize =
    if cfg!(all(target_arch = "aarch64", target_vendor = "apple")) { 128 } else { 64 };

/// For an element that is about to be read or, if `WRITE`, changed.
#[inline(always)]
pub fn prefetch<const WRITE: bool, T: ?Sized>(element: *mut T) {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    macro_rules! either {
        ($write:literal, $read:literal) => {{
            let address = element.cast::<u8>().addr();
            // SAFETY: a prefetch is no access, and cannot fault.
            unsafe {
                match WRITE {
                    true => std::arch::asm!($write, in(reg) address, options(nomem, nostack, preserves_flags)),
                    false => std::arch::asm!($read, in(reg) address, options(nomem, nostack, preserves_flags)),
                }
            }
        }};
    }
    #[cfg(target_arch = "x86_64")]
    either!("prefetchw [{}]", "prefetcht0 [{}]");
    #[cfg(target_arch = "aarch64")]
    either!("prfm pstl1keep, [{}]", "prfm pldl1keep, [{}]");
    _ = element;
}

pub(super) struct Cache {
    bytes: usize,
    /// Of a tile's side.
    scale: f64,
}

/// The second-level cache of the first core, shared out among its hardware threads. Where the
/// system does not say, it is taken to be of the usual size.
pub(super) fn of_host() -> usize {
    let read = |name: &str| {
        std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index2/{name}")).ok()
    };
    read("size")
        .zip(read("shared_cpu_map"))
        .and_then(|(size, map)| per_thread(&size, &map))
        .unwrap_or(USUAL_CACHE)
}

/// Linux gives a size as `1280K`, and the threads that share it as a mask in hexadecimal.
fn per_thread(size: &str, map: &str) -> Option<usize> {
    let bytes = size.trim().strip_suffix('K')?.parse::<usize>().ok()?.checked_mul(1024)?;
    let threads: u32 =
        map.chars().filter_map(|digit| digit.to_digit(16)).map(u32::count_ones).sum();
    bytes.checked_div(threads as usize).filter(|&own| own > 0)
}

impl Cache {
    pub(super) fn new(bytes: usize) -> Self {
        Self { bytes, scale: (bytes as f64 / USUAL_CACHE as f64).sqrt() }
    }

    #[inline(always)]
    pub(super) fn bytes(&self) -> usize {
        self.bytes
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
    pub(super) fn is_outgrown(&self, pes: usize, bytes: usize, steps: Int) -> bool {
        self.bytes == 0 || (bytes > self.bytes.saturating_mul(pes) && steps.0 >= 2 * pes as i64)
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
    fn threads_share_a_cache_equally() {
        assert_eq!(per_thread("1280K\n", "1\n"), Some(1280 << 10));
        assert_eq!(per_thread("2048K\n", "00000001,00000001\n"), Some(1 << 20));
        assert_eq!(
            [per_thread("0K", "1"), per_thread("512K", "0"), per_thread("", "1")],
            [None; 3]
        );
    }

    #[test]
    fn the_whole_team_must_be_outgrown_and_have_steps() {
        let verdict = |cache, bytes, steps| Cache::new(cache).is_outgrown(3, bytes, Int(steps));
        assert!(verdict(100, 301, 6) && verdict(0, 0, 0));
        assert!(!verdict(100, 300, 6) && !verdict(100, 301, 5));
    }
}
