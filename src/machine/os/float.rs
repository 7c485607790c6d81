//! A thread's floating-point environment: its mode, and its sticky exception flags.
//!
//! Rust compiles for the default mode, and promises nothing to a thread that has left it. Audio hosts
//! and libraries built with `-ffast-math` leave it all the same, and the original loop then runs in
//! their mode. This module makes up no mode of its own: it only copies one from thread to thread.

use registers::{Control, read, traps, write};

/// The exceptions that have been raised.
pub(crate) type Flags = u32;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Mode(Control);

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Environment {
    /// Rounding, the treatment of subnormal numbers, and which exceptions trap.
    control: Control,
    flags: Flags,
}

/// This thread's mode, for remembering a result that depends on it.
#[inline]
pub(crate) fn mode() -> Mode {
    Mode(read().0)
}

/// Whether an exception would trap. Vectors compute lanes that nothing uses, which might then end the program.
#[inline]
pub fn may_trap() -> bool {
    traps(read().0)
}

impl Environment {
    #[inline]
    pub(crate) fn current() -> Self {
        let (control, flags) = read();
        Self { control, flags }
    }

    /// Runs `job`, which must not unwind, in this environment. Returns the flags that it has raised
    /// anew. The thread gets its own mode back. It may keep the flags, which spares the next job a write.
    #[inline]
    pub(crate) fn apply(self, job: impl FnOnce()) -> Flags {
        let own = Self::current();
        self.replace(own);
        job();
        let after = Self::current();
        if after.control != own.control {
            own.replace(after);
        }
        after.flags & !self.flags
    }

    /// Writing the registers takes far longer than reading them, and is seldom needed.
    #[inline]
    fn replace(self, current: Self) {
        if self != current {
            // SAFETY: the mode was read from a thread of this process. If it is not the default, the
            // program has itself given up Rust's assumption for the code that will run in it.
            unsafe { write(self.control, self.flags) };
        }
    }
}

/// Sets flags on this thread, without trapping.
#[inline]
pub(crate) fn raise(flags: Flags) {
    if flags != 0 {
        let own = Environment::current();
        Environment { flags: own.flags | flags, ..own }.replace(own);
    }
}

/// Rust computes with SSE, but C's `long double` and `fegetround` use the x87.
#[cfg(all(any(target_arch = "x86", target_arch = "x86_64"), target_feature = "sse", not(miri)))]
mod registers {
    use std::arch::asm;

    use super::Flags;

    /// MXCSR without its flags, and the x87 control word.
    pub(super) type Control = (u32, u16);

    /// They are in the same places in MXCSR and in the x87 status word.
    const FLAGS: u32 = 0x3f;

    #[inline]
    pub(super) fn traps((mxcsr, _): Control) -> bool {
        mxcsr >> 7 & FLAGS != FLAGS
    }

    #[inline]
    pub(super) fn read() -> (Control, Flags) {
        let (mut mxcsr, mut control, mut status) = (0_u32, 0_u16, 0_u16);
        // SAFETY: each instruction stores one register in a variable of that size.
        unsafe {
            asm!(
                "stmxcsr [{}]", "fnstcw [{}]", "fnstsw [{}]",
                in(reg) &raw mut mxcsr, in(reg) &raw mut control, in(reg) &raw mut status,
                options(nostack, preserves_flags),
            );
        }
        ((mxcsr & !FLAGS, control), (mxcsr | u32::from(status)) & FLAGS)
    }

    /// The flags all go to MXCSR, since an x87 flag that is not masked would trap later.
    ///
    /// # Safety
    ///
    /// `read` gave the arguments, and the code that follows may run in that mode.
    pub(super) unsafe fn write((mode, control): Control, flags: Flags) {
        let mxcsr = mode | flags;
        // SAFETY: each instruction loads one register from a variable of that size. No reserved bit is
        // set, and without `preserves_flags` a block may change the exception flags.
        unsafe {
            asm!(
                "ldmxcsr [{}]", "fnclex", "fldcw [{}]",
                in(reg) &raw const mxcsr, in(reg) &raw const control,
                options(nostack, readonly),
            );
        }
    }
}

#[cfg(all(target_arch = "aarch64", target_feature = "neon", not(miri)))]
mod registers {
    use std::arch::asm;

    use super::Flags;

    /// FPCR. The flags are FPSR, whose upper half is reserved.
    pub(super) type Control = u64;

    #[inline]
    pub(super) fn traps(control: Control) -> bool {
        control & 0x9f00 != 0
    }

    #[inline]
    pub(super) fn read() -> (Control, Flags) {
        let (control, status): (u64, u64);
        // SAFETY: it only reads two registers that user code may read.
        unsafe {
            asm!(
                "mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status,
                options(nostack, preserves_flags),
            );
        }
        (control, status as Flags)
    }

    /// # Safety
    ///
    /// `read` gave the arguments, and the code that follows may run in that mode.
    pub(super) unsafe fn write(control: Control, flags: Flags) {
        // SAFETY: no reserved bit is set, and without `preserves_flags` a block may change FPSR.
        unsafe {
            asm!(
                "msr fpcr, {}", "msr fpsr, {}", in(reg) control, in(reg) u64::from(flags),
                options(nostack),
            );
        }
    }
}

#[cfg(not(all(
    any(
        all(any(target_arch = "x86", target_arch = "x86_64"), target_feature = "sse"),
        all(target_arch = "aarch64", target_feature = "neon"),
    ),
    not(miri),
)))]
use portable as registers;

/// Through C's `fenv.h`.
#[cfg(all(unix, not(miri)))]
#[allow(dead_code, reason = "it is compiled even where it is not used, so that it is checked")]
mod portable {
    /// C has no portable way to ask.
    pub(super) fn traps(_: Control) -> bool {
        false
    }

    use std::ffi::c_int;

    use super::Flags;

    /// Room for a `fenv_t`. The largest, that of x86, has 32 bytes.
    pub(super) type Control = [u64; 8];

    /// C libraries ignore the bits that are not in `FE_ALL_EXCEPT`.
    const ALL: c_int = -1;

    unsafe extern "C" {
        fn fegetenv(environment: *mut Control) -> c_int;
        fn fesetenv(environment: *const Control) -> c_int;
        safe fn fetestexcept(flags: c_int) -> c_int;
        safe fn feraiseexcept(flags: c_int) -> c_int;
    }

    pub(super) fn read() -> (Control, Flags) {
        let mut control = Control::default();
        // SAFETY: it writes one `fenv_t`, for which there is room.
        unsafe { fegetenv(&mut control) };
        (control, fetestexcept(ALL).cast_unsigned())
    }

    /// # Safety
    ///
    /// `read` gave the arguments, and the code that follows may run in that mode.
    pub(super) unsafe fn write(control: Control, flags: Flags) {
        // SAFETY: `fegetenv` filled it.
        unsafe { fesetenv(&control) };
        // This cannot trap: the PE that raised them was in the same mode, and went on.
        feraiseexcept(flags.cast_signed() & !fetestexcept(ALL));
    }
}

/// WebAssembly and Miri have one mode, and no flags.
#[cfg(not(all(unix, not(miri))))]
#[allow(dead_code, reason = "it is not used where the registers are known")]
mod portable {
    /// C has no portable way to ask.
    pub(super) fn traps(_: Control) -> bool {
        false
    }

    use super::Flags;

    pub(super) type Control = [u64; 0];

    pub(super) fn read() -> (Control, Flags) {
        ([], 0)
    }

    pub(super) unsafe fn write(_: Control, _: Flags) {}
}
