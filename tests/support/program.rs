//! Starts the test program again, and tells whether it runs under qemu-user.

#![allow(dead_code, reason = "each test program uses a part")]

use std::process::Command;

/// Names the emulator, if the tests are built for another processor.
const EMULATOR: &str = "CENJU_TEST_EMULATOR";

pub fn is_emulated() -> bool {
    std::env::var_os(EMULATOR).is_some()
}

/// qemu-user leaves `exec` to the host, so a child needs an emulator of its own.
pub fn this_program() -> Command {
    let path = std::env::current_exe().unwrap();
    match std::env::var_os(EMULATOR) {
        Some(emulator) => {
            let mut command = Command::new(emulator);
            command.arg(path);
            command
        }
        None => Command::new(path),
    }
}
