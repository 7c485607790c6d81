//! Binds PEs to cores.

use core_affinity::CoreId;

use crate::error::{Error, ErrorKind};
use crate::sync::thread::JoinHandle;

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

/// Moves a new thread to the `nth` core after the caller's, and leaves it free to move again. Linux
/// often queues it behind its busy parent, where it stays until the next tick of the scheduler.
#[cfg(all(target_os = "linux", not(loom)))]
pub(super) fn start_elsewhere(thread: &JoinHandle<()>, nth: usize) {
    let thread = std::os::unix::thread::JoinHandleExt::as_pthread_t(thread);
    // SAFETY: a `cpu_set_t` is an array of integers, and no call goes past its size. The handle keeps
    // the thread's identity valid.
    unsafe {
        let [mut allowed, mut one]: [libc::cpu_set_t; 2] = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&allowed), &mut allowed);
        let (own, all) = (libc::sched_getcpu().max(0) as usize, libc::CPU_SETSIZE as usize);
        let after = (1..all).map(|distance| (own + distance) % all);
        let Some(core) = after.filter(|&core| libc::CPU_ISSET(core, &allowed)).nth(nth) else {
            return;
        };
        libc::CPU_SET(core, &mut one);
        for mask in [&one, &allowed] {
            libc::pthread_setaffinity_np(thread, size_of_val(mask), mask);
        }
    }
}

#[cfg(not(all(target_os = "linux", not(loom))))]
pub(super) fn start_elsewhere(_: &JoinHandle<()>, _: usize) {}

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
