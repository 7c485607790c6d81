//! How much stack the calling thread has.

use std::cell::Cell;

/// A thread's stack, which grows down from `top`.
#[derive(Clone, Copy)]
struct Extent {
    top: usize,
    size: usize,
}

impl Extent {
    #[inline]
    fn contains(self, address: usize) -> bool {
        self.top.wrapping_sub(address) <= self.size
    }
}

#[derive(Clone, Copy)]
struct Stack {
    /// `None` if the system does not tell.
    extent: Option<Extent>,
    usable: usize,
    /// The limit from which `extent` follows, on the thread whose stack grows on demand.
    limit: Option<usize>,
}

thread_local!(static OWN: Cell<Option<Stack>> = const { Cell::new(None) });

crate::sync::thread_local! {
    /// Stands for the size of a stack that cannot be measured, as loom's cannot.
    #[allow(clippy::missing_const_for_thread_local, reason = "loom's macro has no `const` form")]
    static IN_MODEL: Cell<usize> = Cell::new(0);
}

/// Lets a model say how much stack the calling thread has.
#[cfg(loom)]
pub fn set_stack_in_model(size: usize) {
    IN_MODEL.with(|own| own.set(size));
}

/// The most bytes that the caller could use, or 0 if the system does not tell. It is `None` on a stack
/// that is not the thread's own, such as a coroutine's, which may be of any size.
///
/// This is the whole stack and not what is left of it, so that each thread always asks for the same.
#[inline]
pub(crate) fn of_caller() -> Option<usize> {
    let stack = own();
    stack.extent.is_none_or(|extent| extent.contains(here())).then_some(stack.usable)
}

/// The bytes below the caller's frame, if the system tells.
pub(crate) fn left() -> Option<usize> {
    let extent = own().extent.filter(|extent| extent.contains(here()))?;
    Some(extent.size - (extent.top - here()))
}

/// Notices if the program has changed its limit. On the main thread that takes a system call.
pub(crate) fn refresh() {
    if OWN.get().and_then(|stack| stack.limit).is_some_and(|old| Some(old) != system::limit()) {
        OWN.set(None);
    }
}

#[inline]
fn own() -> Stack {
    #[cold]
    fn measure() -> Stack {
        let memory = system::memory().unwrap_or(usize::MAX);
        let initial = system::initial_top().zip(system::limit()).and_then(|(top, limit)| {
            let extent = Extent { top, size: limit.min(memory).min(top) };
            // The only thread of a child of `fork` may be on an ordinary thread's stack.
            extent.contains(here()).then_some((extent, limit))
        });
        let extent = initial.map(|(extent, _)| extent).or_else(system::extent);
        let usable = extent.map_or(0, |extent| extent.size.min(memory));
        let stack = Stack { extent, usable, limit: initial.map(|(_, limit)| limit) };
        OWN.set(Some(stack));
        stack
    }
    if cfg!(any(loom, miri)) {
        return Stack { extent: None, usable: IN_MODEL.with(Cell::get), limit: None };
    }
    OWN.get().unwrap_or_else(measure)
}

#[inline(always)]
fn here() -> usize {
    let local = 0_u8;
    (&raw const local).addr()
}

#[cfg(any(target_os = "linux", target_os = "android"))]
mod system {
    pub(super) use super::posix::extent;

    /// Where the main thread's stack begins, if the caller is that thread. The C library is not asked,
    /// since musl counts only the pages in use, and glibc needs `/proc`.
    pub(super) fn initial_top() -> Option<usize> {
        // SAFETY: none of the calls has a precondition. The kernel puts the random bytes on the initial
        // stack, above every frame.
        unsafe {
            (libc::gettid() == libc::getpid()).then(|| libc::getauxval(libc::AT_RANDOM) as usize)
        }
    }

    pub(super) fn limit() -> Option<usize> {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the call writes only to `limit`.
        let is_known = unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) } == 0;
        is_known.then(|| usize::try_from(limit.rlim_cur).unwrap_or(usize::MAX))
    }

    /// A bound on what any stack can hold, even under `ulimit -s unlimited`. Linux refuses a mapping
    /// that is larger than memory and swap, and itself keeps 1/64 of memory for its table of pages.
    pub(super) fn memory() -> Option<usize> {
        // SAFETY: a `sysinfo` is made of integers, and the call writes only to it.
        let info = unsafe {
            let mut info: libc::sysinfo = std::mem::zeroed();
            (libc::sysinfo(&mut info) == 0).then_some(info)?
        };
        let units = (info.totalram - info.totalram / 256).checked_add(info.totalswap)?;
        usize::try_from(units).ok()?.checked_mul(info.mem_unit as usize)
    }
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
mod system {
    use super::Extent;

    pub(super) fn initial_top() -> Option<usize> {
        None
    }

    pub(super) fn limit() -> Option<usize> {
        None
    }

    pub(super) fn memory() -> Option<usize> {
        None
    }

    #[cfg(target_vendor = "apple")]
    pub(super) fn extent() -> Option<Extent> {
        // SAFETY: the calls only read the descriptor of this thread, which is alive.
        unsafe {
            let thread = libc::pthread_self();
            let top = libc::pthread_get_stackaddr_np(thread).addr();
            Some(Extent { top, size: libc::pthread_get_stacksize_np(thread) })
        }
    }

    #[cfg(windows)]
    pub(super) fn extent() -> Option<Extent> {
        #[link(name = "kernel32")]
        unsafe extern "system" {
            safe fn GetCurrentThreadStackLimits(low: &mut usize, high: &mut usize);
        }
        let (mut bottom, mut top) = (0, 0);
        GetCurrentThreadStackLimits(&mut bottom, &mut top);
        Some(Extent { top, size: top - bottom })
    }

    #[cfg(any(target_os = "freebsd", target_os = "netbsd"))]
    pub(super) fn extent() -> Option<Extent> {
        super::posix::extent()
    }

    #[cfg(not(any(
        target_vendor = "apple",
        windows,
        target_os = "freebsd",
        target_os = "netbsd"
    )))]
    pub(super) fn extent() -> Option<Extent> {
        None
    }
}

#[cfg(any(
    target_os = "linux",
    target_os = "android",
    target_os = "freebsd",
    target_os = "netbsd"
))]
mod posix {
    #[cfg(target_os = "freebsd")]
    use libc::pthread_attr_get_np as attributes_of;
    #[cfg(not(target_os = "freebsd"))]
    use libc::pthread_getattr_np as attributes_of;

    use super::Extent;

    pub(super) fn extent() -> Option<Extent> {
        let (mut bottom, mut size) = (std::ptr::null_mut(), 0);
        let mut attributes = std::mem::MaybeUninit::uninit();
        let attributes = attributes.as_mut_ptr();
        // SAFETY: the attributes are used only between their initialisation and their destruction,
        // and the other pointers are to live variables.
        let is_known = unsafe {
            if libc::pthread_attr_init(attributes) != 0 {
                return None;
            }
            let is_known = attributes_of(libc::pthread_self(), attributes) == 0
                && libc::pthread_attr_getstack(attributes, &mut bottom, &mut size) == 0;
            libc::pthread_attr_destroy(attributes);
            is_known
        };
        is_known.then(|| Extent { top: bottom.addr() + size, size })
    }
}
