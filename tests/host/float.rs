//! The floating-point environment. Rust assumes the default mode, so every operand here is hidden
//! from the optimiser.

use std::arch::asm;
use std::ffi::c_int;
use std::hint::black_box;

use cenju::Machine;

use super::harness::{Case, PES, case, default_settings, in_schedule, on_pes, thread_id};

pub const CASES: &[Case] = &[
    case!(pes_compute_in_their_callers_mode),
    case!(the_builders_mode_does_not_stay),
    case!(a_mode_that_a_job_sets_does_not_stay),
    case!(exceptions_reach_the_caller_once),
    case!(the_runtime_sets_off_no_trap, set_up: default_settings),
];

unsafe extern "C" {
    safe fn fegetround() -> c_int;
    safe fn fesetround(mode: c_int) -> c_int;
    safe fn fetestexcept(flags: c_int) -> c_int;
    safe fn feclearexcept(flags: c_int) -> c_int;
}

const IS_X86: bool = cfg!(target_arch = "x86_64");
const UPWARD: c_int = if IS_X86 { 0x800 } else { 0x40_0000 };
const DIVISION_BY_ZERO: c_int = if IS_X86 { 4 } else { 2 };

/// Sets some bits of the control register, and clears others.
fn change_control(set: u32, clear: u32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: not by Rust's rules, which is the case under test. No reserved bit is changed.
    unsafe {
        let mut mxcsr = 0_u32;
        asm!("stmxcsr [{}]", in(reg) &raw mut mxcsr);
        asm!("ldmxcsr [{}]", in(reg) &(mxcsr & !clear | set));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        let fpcr: u64;
        asm!("mrs {}, fpcr", out(reg) fpcr);
        asm!("msr fpcr, {}", in(reg) fpcr & !u64::from(clear) | u64::from(set));
    }
}

/// Flush-to-zero, and denormals-are-zero. AArch64 has one bit for both.
const FLUSHING: [u32; 2] = if IS_X86 { [0x8000, 0x40] } else { [1 << 24; 2] };

const MODES: [fn(); 3] = [
    || _ = fesetround(UPWARD),
    || change_control(FLUSHING[0], 0),
    || change_control(FLUSHING[1], 0),
];

fn reset() {
    fesetround(0);
    change_control(0, FLUSHING[0] | FLUSHING[1]);
}

/// One bit for each way in which a mode can show.
#[inline(never)]
fn fingerprint() -> u64 {
    let bits = |x: f32, y: f32| black_box(black_box(x) * black_box(y)).to_bits();
    let rounds_up = bits(1.0 + f32::EPSILON, 1.0 + f32::EPSILON) & 1 == 1;
    let signs = [rounds_up, bits(1e-30, 1e-10) == 0, bits(1e-40, 1e10) == 0, fegetround() != 0];
    signs.into_iter().fold(0, |all, sign| all << 1 | u64::from(sign))
}

/// Twelve PEs are a tree of two levels.
fn assert_all_have(machine: &Machine, expected: u64) {
    assert_eq!(on_pes(fingerprint), [expected; PES]);
    assert_eq!(machine.run(|_| fingerprint()).unwrap(), [expected; 12]);
    assert_eq!(in_schedule(machine, fingerprint), [expected; 2]);
}

fn pes_compute_in_their_callers_mode() {
    let machine = Machine::new(12).unwrap();
    for enter in MODES {
        assert_all_have(&machine, 0);
        enter();
        assert_ne!(fingerprint(), 0);
        assert_all_have(&machine, fingerprint());
        reset();
    }
}

fn the_builders_mode_does_not_stay() {
    MODES.iter().for_each(|enter| enter());
    let machine = Machine::new(12).unwrap();
    assert_all_have(&machine, 0b1111);
    reset();
    assert_all_have(&machine, 0);
}

fn a_mode_that_a_job_sets_does_not_stay() {
    let machine = Machine::new(12).unwrap();
    machine.run(|pe| (pe.id() > 0).then(MODES[0])).unwrap();
    assert_all_have(&machine, 0);
}

fn exceptions_reach_the_caller_once() {
    fn divide_by(divisor: f64) -> u64 {
        black_box(1.0 / black_box(divisor)).to_bits()
    }
    fn was_raised() -> bool {
        let flags = fetestexcept(DIVISION_BY_ZERO);
        feclearexcept(DIVISION_BY_ZERO);
        flags != 0
    }

    let machine = Machine::new(12).unwrap();
    for culprit in [1, 11, 11, 12] {
        machine.run(|pe| divide_by(if pe.id() == culprit { 0.0 } else { 1.0 })).unwrap();
        assert_eq!(was_raised(), culprit < 12);
    }
    on_pes(|| divide_by(if thread_id() == std::process::id().cast_signed() { 1.0 } else { 0.0 }));
    assert!(was_raised());
    on_pes(|| divide_by(1.0));
    assert!(!was_raised());
}

/// Numerical programs often trap on invalid operations, division by zero and overflow.
fn the_runtime_sets_off_no_trap() {
    #[cenju::parallel(require)]
    fn smooth(steps: usize, a: &mut [f64], b: &mut [f64]) {
        for _ in 0..steps {
            for i in 1..a.len() - 1 {
                b[i] = 0.5 * (a[i - 1] + a[i + 1]);
            }
            for i in 1..a.len() - 1 {
                a[i] = b[i];
            }
        }
    }

    /// Vectors would also compute the diagonal.
    #[cenju::parallel(require)]
    fn repel(n: usize, x: &[f64], pairs: &mut [f64], sums: &mut [f64]) {
        for i in 0..n {
            for j in 0..i {
                for k in 0..n {
                    pairs[i * n + j] += 1.0 / (x[i * n + k] - x[j * n + k]);
                }
            }
        }
        for i in 0..n {
            for j in 0..n {
                if i != j {
                    sums[i] += 1.0 / (x[i] - x[j]);
                }
            }
        }
    }

    // Few AArch64 cores can trap, so there the flags tell.
    change_control(0, if IS_X86 { 0xd << 7 } else { 0 });
    for length in [2, 3, 10, 100, 1000, 10_000, 100_000] {
        for steps in [0, 1, 2, 50] {
            for _ in 0..(200_000 / length / (steps + 1)).clamp(2, 300) {
                smooth(steps, &mut vec![1.0; length], &mut vec![1.0; length]);
            }
        }
    }
    for _ in 0..300 {
        on_pes(|| 0);
    }
    if IS_X86 {
        let x = Vec::from_iter((0..100 * 100).map(f64::from));
        (0..20).for_each(|_| repel(100, &x, &mut vec![0.0; 100 * 100], &mut [0.0; 100]));
    }
    assert_eq!(fetestexcept(if IS_X86 { 0xd } else { 0x7 }), 0);
}
