//! Compiles a loop once for each instruction set, and runs the widest that this CPU has.
//!
//! Rust never fuses or regroups floating-point operations, so every version gives the same bits.

/// `body` must be `#[inline(always)]`: only what is inlined here gets the wider instructions.
#[inline(always)]
pub(crate) fn widest<const WIDE: bool, A, R>(body: &impl Fn(A) -> R, argument: A) -> R {
    widest_on::<WIDE, _, _, _>(
        body,
        argument,
        #[inline(always)]
        |body, argument| body(argument),
    )
}

/// As [`widest`]. Being a parameter, `data` is known not to change while `body` runs.
#[inline(always)]
pub(crate) fn widest_on<const WIDE: bool, D, A, R>(
    data: &D,
    argument: A,
    body: impl Fn(&D, A) -> R,
) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;

        if has!("avx2") && has!("fma") {
            if WIDE && has!("avx512f") && has!("avx512vl") && has!("avx512dq") && has!("avx512bw") {
                // SAFETY: the CPU has these features.
                return unsafe { avx512(data, argument, body) };
            }
            // SAFETY: the CPU has these features.
            return unsafe { avx2(data, argument, body) };
        }
    }
    portable(data, argument, body)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,avx512f,avx512vl,avx512dq,avx512bw")]
fn avx512<D, A, R>(data: &D, argument: A, body: impl Fn(&D, A) -> R) -> R {
    body(data, argument)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn avx2<D, A, R>(data: &D, argument: A, body: impl Fn(&D, A) -> R) -> R {
    body(data, argument)
}

#[inline(never)]
pub(crate) fn portable<D, A, R>(data: &D, argument: A, body: impl Fn(&D, A) -> R) -> R {
    body(data, argument)
}
