//! One suite for every transport.
//!
//! `launches` starts this program again for each transport and number of PEs, and it then runs every
//! other test, one at a time and in the same order on each rank. So a case is an ordinary test. It
//! must make the same machines and runs on every rank, and may do so through `#[parallel]`, since
//! `CENJU_PES` is set.

#![cfg(not(loom))]

mod arena;
#[cfg(all(feature = "macros", feature = "mpi"))]
mod choices;
mod collectives;
#[cfg(feature = "mpi")]
mod communicators;
mod deadlocks;
#[cfg(feature = "macros")]
mod dist_arrays;
#[cfg(feature = "macros")]
mod distributed;
#[cfg(feature = "mpi")]
mod exits;
mod failures;
#[cfg(all(feature = "macros", feature = "mpi"))]
mod farms;
mod files;
mod grids;
#[cfg(all(feature = "macros", feature = "mpi"))]
mod hosts;
mod launches;
mod machines;
mod messages;
#[path = "../support/program.rs"]
mod program;
mod reductions;
mod rpc;
mod tags;

use cenju::{Error, ErrorKind, Machine, Pe};

/// Set where the PEs are expected to be MPI ranks.
const ON_RANKS: &str = "CENJU_TEST_ON_RANKS";

/// Numbers of `u64`s on either side of each size at which a transport changes its method.
const LENGTHS: [usize; 6] = [0, 1, 1024, 4096, 4097, 40_000];
/// More `u64`s than go in one MPI message.
const HUGE: usize = (2 << 20) + 3;

fn pes() -> usize {
    std::env::var("CENJU_PES").map_or(3, |pes| pes.parse().unwrap())
}

fn is_on_ranks() -> bool {
    std::env::var_os(ON_RANKS).is_some()
}

fn machine() -> Machine {
    Machine::new(pes()).unwrap()
}

#[track_caller]
fn run(job: impl Fn(&Pe) + Sync) {
    machine().run(job).unwrap();
}

fn next(pe: &Pe) -> usize {
    (pe.id() + 1) % pe.count()
}

fn previous(pe: &Pe) -> usize {
    (pe.id() + pe.count() - 1) % pe.count()
}

/// Data that shows where it came from, and whether any of it has moved.
fn pattern(seed: usize, length: usize) -> Vec<u64> {
    let period: Vec<u64> = (0..length.min(1009)).map(|i| (seed as u64) << 32 | i as u64).collect();
    let mut data = period.repeat(length.div_ceil(1009));
    data.truncate(length);
    data
}

/// Runs a job that must fail. Checks that every PE is told the same, and that the machine works
/// afterwards.
#[track_caller]
fn failure_on(machine: &Machine, kind: ErrorKind, job: impl Fn(&Pe) + Sync) -> Error {
    let error = machine.run(job).expect_err("the job should fail");
    assert_eq!(error.kind(), kind, "{error}");
    let afterwards = machine.run(|pe| {
        assert_eq!(pe.all_gather(error.to_string()), vec![error.to_string(); pe.count()]);
        let mut received = vec![0; 5000];
        pe.send_async(next(pe), &pattern(pe.id(), 5000));
        pe.recv(previous(pe), &mut received);
        assert!(received == pattern(previous(pe), 5000));
    });
    afterwards.unwrap();
    error
}

/// The message of such a job, with each `file:line:column` of these tests replaced by `HERE`.
#[track_caller]
fn failure(kind: ErrorKind, job: impl Fn(&Pe) + Sync) -> String {
    let place = regex_lite::Regex::new(r"tests.conformance.\w+\.rs:\d+:\d+").unwrap();
    place.replace_all(&failure_on(&machine(), kind, job).to_string(), "HERE").into_owned()
}
