//! Binds PEs to cores.

use core_affinity::CoreId;

use crate::error::{Error, ErrorKind};

/// The cores that the thread which built the machine was allowed to use.
pub(super) struct Cores(Vec<CoreId>);

impl Cores {
    pub(super) fn allowed() -> Result<Self, Error> {
        let cores = core_affinity::get_core_ids().filter(|cores| !cores.is_empty());
        let unknown =
            || Error::new(ErrorKind::Setting, "cannot pin PEs: the system lists no cores");
        cores.map(Self).ok_or_else(unknown)
    }

    pub(super) fn of(&self, pe: usize) -> CoreId {
        self.0[pe % self.0.len()]
    }
}

/// Pinning is a hint: a thread that the system refuses to pin still runs correctly.
pub(super) fn for_good(core: CoreId) {
    core_affinity::set_for_current(core);
}

/// Pins the calling thread until it is dropped.
#[cfg(target_os = "linux")]
pub(super) struct Pinned(libc::cpu_set_t);

#[cfg(target_os = "linux")]
impl Pinned {
    pub(super) fn to(core: CoreId) -> Option<Self> {
        // SAFETY: a `cpu_set_t` is an array of integers.
        let mut mask: libc::cpu_set_t = unsafe { std::mem::zeroed() };
        // SAFETY: the call writes no more than the given size to `mask`.
        let known = unsafe { libc::sched_getaffinity(0, size_of_val(&mask), &mut mask) } == 0;
        (known && core_affinity::set_for_current(core)).then(|| Self(mask))
    }
}

#[cfg(target_os = "linux")]
impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: the call reads no more than the given size from the mask.
        unsafe { libc::sched_setaffinity(0, size_of_val(&self.0), &self.0) };
    }
}

/// `core_affinity` cannot give a thread its mask back, so elsewhere the caller stays unpinned.
#[cfg(not(target_os = "linux"))]
pub(super) enum Pinned {}

#[cfg(not(target_os = "linux"))]
impl Pinned {
    pub(super) fn to(_: CoreId) -> Option<Self> {
        None
    }
}
