//! Compiles a loop once for each instruction set, and runs the widest that this CPU has.
//!
//! Rust never fuses or regroups floating-point operations, so every version gives the same bits.

/// `body` must be `#[inline(always)]`: only what is inlined here gets the wider instructions.
/// Unless it is `WIDE`, it does not get AVX-512.
#[inline(always)]
pub fn kernel<const WIDE: bool, R>(body: impl FnOnce() -> R) -> R {
    widest_on::<WIDE, _, _, _>(
        &(),
        body,
        #[inline(always)]
        |(), body| body(),
    )
}

/// As [`kernel`]. Being a parameter, `data` is known not to change while `body` runs.
#[inline(always)]
pub(crate) fn widest_on<const WIDE: bool, D, A, R>(
    data: &D,
    argument: A,
    body: impl Fn(&D, A) -> R,
) -> R {
    #[cfg(target_arch = "x86_64")]
    match x86::widest() {
        // SAFETY: the CPU has these features.
        x86::Set::Avx512 if WIDE => return unsafe { x86::avx512(data, argument, body) },
        // A build for such a CPU has those instructions everywhere.
        x86::Set::Avx512 | x86::Set::Avx2
            if !cfg!(all(target_feature = "avx2", target_feature = "fma")) =>
        {
            // SAFETY: the CPU has these features.
            return unsafe { x86::avx2(data, argument, body) };
        }
        _ => {}
    }
    portable(data, argument, body)
}

/// The vector registers of an instruction set.
#[derive(Clone, Copy)]
pub(crate) struct Registers {
    pub(crate) bytes: usize,
    pub(crate) count: usize,
}

/// NEON has 32 registers, and SSE2 has 16.
const BASELINE_COUNT: usize = if cfg!(target_arch = "aarch64") { 32 } else { 16 };

impl Registers {
    pub(crate) const fn of<const BYTES: usize, const COUNT: usize>() -> Self {
        Self { bytes: BYTES, count: COUNT }
    }

    /// Those that [`on_registers`] uses.
    pub(crate) fn widest() -> Self {
        struct Ask;
        impl OnRegisters<&mut Registers> for Ask {
            fn run<const BYTES: usize, const COUNT: usize>(&self, answer: &mut Registers) {
                *answer = Registers::of::<BYTES, COUNT>();
            }
        }
        let mut answer = Self::of::<0, 0>();
        on_registers(&Ask, &mut answer);
        answer
    }
}

/// Code whose shape depends on the registers. `run` must be `#[inline(always)]`.
pub(crate) trait OnRegisters<A> {
    fn run<const BYTES: usize, const COUNT: usize>(&self, argument: A);
}

#[inline(always)]
pub(crate) fn on_registers<A, T: OnRegisters<A>>(task: &T, argument: A) {
    #[cfg(target_arch = "x86_64")]
    match x86::widest() {
        // SAFETY: the CPU has these features.
        x86::Set::Avx512 => return unsafe { x86::avx512(task, argument, run::<64, 32, _, _>()) },
        // SAFETY: likewise.
        x86::Set::Avx2 => return unsafe { x86::avx2(task, argument, run::<32, 16, _, _>()) },
        x86::Set::Baseline => {}
    }
    portable(task, argument, run::<16, BASELINE_COUNT, _, _>())
}

/// Unlike a function's name, a closure can be marked for inlining all the way.
#[inline(always)]
fn run<const BYTES: usize, const COUNT: usize, A, T: OnRegisters<A>>() -> impl Fn(&T, A) {
    #[inline(always)]
    |task, argument| task.run::<BYTES, COUNT>(argument)
}

#[inline(never)]
pub(crate) fn portable<D, A, R>(data: &D, argument: A, body: impl Fn(&D, A) -> R) -> R {
    body(data, argument)
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::is_x86_feature_detected as has;
    use std::sync::atomic::AtomicU8;
    use std::sync::atomic::Ordering::Relaxed;

    #[derive(Clone, Copy)]
    pub(super) enum Set {
        Baseline,
        Avx2,
        Avx512,
    }

    /// Each kernel asks at each call, so the answer is kept. Threads that race store the same one.
    #[inline]
    pub(super) fn widest() -> Set {
        static FOUND: AtomicU8 = AtomicU8::new(u8::MAX);
        match FOUND.load(Relaxed) {
            0 => Set::Baseline,
            1 => Set::Avx2,
            2 => Set::Avx512,
            _ => detect(&FOUND),
        }
    }

    #[cold]
    fn detect(found: &AtomicU8) -> Set {
        let set = match has!("avx2") && has!("fma") {
            true if has!("avx512f") && has!("avx512vl") && has!("avx512dq") && has!("avx512bw") => {
                Set::Avx512
            }
            true => Set::Avx2,
            false => Set::Baseline,
        };
        found.store(set as u8, Relaxed);
        set
    }

    #[inline(never)]
    #[target_feature(enable = "avx2,fma,avx512f,avx512vl,avx512dq,avx512bw")]
    pub(super) fn avx512<D, A, R>(data: &D, argument: A, body: impl Fn(&D, A) -> R) -> R {
        body(data, argument)
    }

    #[inline(never)]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn avx2<D, A, R>(data: &D, argument: A, body: impl Fn(&D, A) -> R) -> R {
        body(data, argument)
    }
}
