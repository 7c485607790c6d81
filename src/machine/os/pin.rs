//! Binds PEs to cores.

use crate::error::{Error, ErrorKind};
use crate::sync::Arc;
use crate::sync::thread::JoinHandle;
use crate::topology::{self, Location};

/// Where each PE is pinned, among the cores that the thread which built the machine was allowed to use.
#[derive(Clone)]
pub(crate) struct Cores(Arc<[Location]>);

impl Cores {
    pub(crate) fn for_pes(pes: usize) -> Result<Self, Error> {
        let cores = allowed_processors().filter(|cores| !cores.is_empty());
        let unknown =
            || Error::new(ErrorKind::Setting, "cannot pin PEs: the system lists no cores");
        let allowed = cores.ok_or_else(unknown)?.into_iter().map(Location::of);
        Ok(Self(topology::place(allowed.collect(), pes).into()))
    }

    pub(crate) fn of(&self, pe: usize) -> usize {
        self.0[pe % self.0.len()].processor
    }

    /// By PE, unless some must share a processor.
    pub(crate) fn locations(&self, pes: usize) -> Option<Arc<[Location]>> {
        (pes == self.0.len()).then(|| self.0.clone())
    }
}

/// Pinning is a hint: a thread that the system refuses to pin still runs correctly.
pub(crate) fn permanently(core: usize) {
    bind(core);
}

/// Where a machine's threads run. It is the builder's choice, whichever thread starts them.
pub(crate) enum Placement {
    Pinned(Cores),
    Within(Option<Mask>),
}

impl Placement {
    pub(crate) fn like_caller() -> Self {
        Self::Within(Mask::of_caller())
    }

    pub(crate) fn core_of(&self, pe: usize) -> Option<usize> {
        match self {
            Self::Pinned(cores) => Some(cores.of(pe)),
            Self::Within(_) => None,
        }
    }

    /// Moves a new thread off the caller's core, unless it is to pin itself.
    pub(crate) fn release(&self, thread: &JoinHandle<()>, pe: usize) {
        if let Self::Within(Some(mask)) = self {
            mask.start_elsewhere(thread, pe - 1);
        }
    }
}

/// The processor that the calling thread is on, if the system says.
#[inline]
pub(crate) fn current_processor() -> Option<u32> {
    // SAFETY: the call has no precondition.
    #[cfg(all(target_os = "linux", not(loom)))]
    return u32::try_from(unsafe { libc::sched_getcpu() }).ok();
    #[cfg(not(all(target_os = "linux", not(loom))))]
    None
}

/// Moves the calling thread to the `nth` core after its own, and leaves it free within its mask.
#[cold]
pub(crate) fn step_aside(nth: usize) {
    #[cfg(all(target_os = "linux", not(loom)))]
    if let Some(mask) = Mask::of_caller() {
        // SAFETY: the thread is running.
        unsafe { mask.move_away(libc::pthread_self(), nth) }
    }
    _ = nth;
}

/// The cores that a thread may use.
#[cfg(all(target_os = "linux", not(loom)))]
pub(crate) struct Mask(Box<libc::cpu_set_t>);

#[cfg(all(target_os = "linux", not(loom)))]
impl Mask {
    fn of_caller() -> Option<Self> {
        affinity().map(|mask| Self(mask.into()))
    }

    /// Moves a new thread to the `nth` core after the caller's, and leaves it free within the mask. Linux
    /// often queues it behind its busy parent, where it stays until the next tick of the scheduler.
    fn start_elsewhere(&self, thread: &JoinHandle<()>, nth: usize) {
        let thread = std::os::unix::thread::JoinHandleExt::as_pthread_t(thread);
        // SAFETY: the handle keeps the thread's identity valid.
        unsafe { self.move_away(thread, nth) }
    }

    /// # Safety
    ///
    /// `thread` has not been joined or detached.
    unsafe fn move_away(&self, thread: libc::pthread_t, nth: usize) {
        // SAFETY: a `cpu_set_t` is an array of integers, and no call goes past its size.
        unsafe {
            let (own, all) = (libc::sched_getcpu().max(0) as usize, libc::CPU_SETSIZE as usize);
            let after = (1..all).map(|distance| (own + distance) % all);
            if let Some(core) = after.filter(|&core| libc::CPU_ISSET(core, &self.0)).nth(nth) {
                let mut one: libc::cpu_set_t = std::mem::zeroed();
                libc::CPU_SET(core, &mut one);
                libc::pthread_setaffinity_np(thread, size_of_val(&one), &one);
            }
            libc::pthread_setaffinity_np(thread, size_of_val(&*self.0), &*self.0);
        }
    }
}

#[cfg(not(all(target_os = "linux", not(loom))))]
pub(crate) enum Mask {}

#[cfg(not(all(target_os = "linux", not(loom))))]
impl Mask {
    fn of_caller() -> Option<Self> {
        None
    }

    fn start_elsewhere(&self, _: &JoinHandle<()>, _: usize) {}
}

#[cfg(target_os = "linux")]
fn affinity() -> Option<libc::cpu_set_t> {
    // SAFETY: a `cpu_set_t` is an array of integers, and the call writes no more than its size.
    unsafe {
        let mut mask: libc::cpu_set_t = std::mem::zeroed();
        (libc::sched_getaffinity(0, size_of_val(&mask), &mut mask) == 0).then_some(mask)
    }
}

#[cfg(target_os = "linux")]
fn allowed_processors() -> Option<Vec<usize>> {
    let mask = affinity()?;
    // SAFETY: each number is within the set's size.
    let is_allowed = |&core: &usize| unsafe { libc::CPU_ISSET(core, &mask) };
    Some((0..libc::CPU_SETSIZE as usize).filter(is_allowed).collect())
}

#[cfg(not(target_os = "linux"))]
fn allowed_processors() -> Option<Vec<usize>> {
    Some(core_affinity::get_core_ids()?.into_iter().map(|core| core.id).collect())
}

/// Whether the calling thread is now bound to `core`, which is one of the [`allowed_processors`].
#[cfg(target_os = "linux")]
fn bind(core: usize) -> bool {
    // SAFETY: a `cpu_set_t` is an array of integers, and no call goes past its size.
    unsafe {
        let mut one: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(core, &mut one);
        libc::sched_setaffinity(0, size_of_val(&one), &one) == 0
    }
}

#[cfg(not(target_os = "linux"))]
fn bind(core: usize) -> bool {
    core_affinity::set_for_current(core_affinity::CoreId { id: core })
}

/// Pins the calling thread until it is dropped.
#[cfg(target_os = "linux")]
pub(crate) struct Pinned(libc::cpu_set_t);

#[cfg(target_os = "linux")]
impl Pinned {
    pub(crate) fn to(core: usize) -> Option<Self> {
        let mask = affinity()?;
        bind(core).then(|| Self(mask))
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
pub(crate) enum Pinned {}

#[cfg(not(target_os = "linux"))]
impl Pinned {
    pub(crate) fn to(_: usize) -> Option<Self> {
        None
    }
}
