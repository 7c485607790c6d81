//! Compiles a loop once for each instruction set, and runs the widest that this CPU has.
//!
//! Rust never fuses or regroups floating-point operations, so every version gives the same bits.

/// `body` must be `#[inline(always)]`: only what is inlined here gets the wider instructions.
#[inline(always)]
pub(crate) fn widest<const WIDE: bool, A, R>(body: &impl Fn(A) -> R, argument: A) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;

        if has!("avx2") && has!("fma") {
            if WIDE && has!("avx512f") && has!("avx512vl") && has!("avx512dq") && has!("avx512bw") {
                // SAFETY: the CPU has these features.
                return unsafe { avx512(body, argument) };
            }
            // SAFETY: the CPU has these features.
            return unsafe { avx2(body, argument) };
        }
    }
    portable(body, argument)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,avx512f,avx512vl,avx512dq,avx512bw")]
fn avx512<A, R>(body: &impl Fn(A) -> R, argument: A) -> R {
    body(argument)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn avx2<A, R>(body: &impl Fn(A) -> R, argument: A) -> R {
    body(argument)
}

#[inline(never)]
fn portable<A, R>(body: &impl Fn(A) -> R, argument: A) -> R {
    body(argument)
}
