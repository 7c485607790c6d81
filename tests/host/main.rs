//! What the runtime's threads must not change for the program around them.
//!
//! Each case is the whole of a process, and runs on its main thread, which libtest would not allow.

#![allow(clippy::needless_range_loop, clippy::manual_memcpy, reason = "such loops are the input")]

#[cfg(all(target_os = "linux", not(loom)))]
#[path = "."]
mod linux {
    mod affinity;
    mod ending;
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    mod float;
    mod forks;
    mod harness;
    #[path = "../support/program.rs"]
    mod program;
    mod saves;
    mod signals;
    mod stacks;

    pub fn main() {
        harness::run(&[
            affinity::CASES,
            ending::CASES,
            #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
            float::CASES,
            forks::CASES,
            saves::CASES,
            signals::CASES,
            stacks::CASES,
        ]);
    }
}

fn main() {
    #[cfg(all(target_os = "linux", not(loom)))]
    linux::main();
}
