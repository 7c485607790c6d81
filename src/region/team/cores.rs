//! How many cores the calling thread's regions may use.

use std::cell::Cell;
use std::time::Duration;

use crate::machine::available_cores;
use crate::sync::{Instant, fork};

/// Counting takes tens of microseconds, and a thread's affinity seldom changes.
const COUNT_LASTS: Duration = Duration::from_secs(1);

/// How many ranks share this node, as Open MPI, Hydra, MVAPICH, PALS and Slurm tell it.
const LOCAL_RANKS: [&str; 6] = [
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MPI_LOCALNRANKS",
    "MV2_COMM_WORLD_LOCAL_SIZE",
    "MVP_COMM_WORLD_LOCAL_SIZE",
    "PALS_LOCAL_SIZE",
    "SLURM_STEP_TASKS_PER_NODE",
];

thread_local!(static COUNT: Cell<Option<(usize, Instant)>> = const { Cell::new(None) });

pub(super) fn of_this_thread(now: Instant) -> usize {
    let recent = COUNT.get().filter(|&(_, taken)| now - taken < COUNT_LASTS);
    recent.map_or_else(|| recount(now), |(count, _)| count)
}

pub(super) fn recount(now: Instant) -> usize {
    let count = count();
    COUNT.set(Some((count, now)));
    count
}

fn count() -> usize {
    // Reading a variable takes the standard library's lock on the environment.
    let _no_fork = fork::postpone();
    let own = available_cores();
    let Some(ranks) =
        LOCAL_RANKS.iter().find_map(|name| leading_number(&std::env::var(name).ok()?))
    else {
        return own;
    };
    // A launcher may have bound each rank to its share already. A quota is shared by all of them.
    let is_under_quota = allowed(Process::This).is_some_and(|allowed| own < allowed);
    let of_all = allowed(Process::Parent).filter(|_| !is_under_quota).unwrap_or(own).max(own);
    (of_all / ranks.max(1)).clamp(1, own)
}

/// Slurm writes `4(x2),3`.
fn leading_number(text: &str) -> Option<usize> {
    text.split(|char: char| !char.is_ascii_digit()).next()?.parse().ok()
}

enum Process {
    This,
    Parent,
}

/// The cores in an affinity mask.
#[cfg(target_os = "linux")]
fn allowed(process: Process) -> Option<usize> {
    let id = match process {
        Process::This => 0,
        Process::Parent => std::os::unix::process::parent_id().cast_signed(),
    };
    // SAFETY: a `cpu_set_t` is an array of integers, and the call writes no more than its size.
    unsafe {
        let mut mask: libc::cpu_set_t = std::mem::zeroed();
        (libc::sched_getaffinity(id, size_of_val(&mask), &mut mask) == 0)
            .then(|| libc::CPU_COUNT(&mask) as usize)
    }
}

#[cfg(not(target_os = "linux"))]
fn allowed(_: Process) -> Option<usize> {
    None
}
