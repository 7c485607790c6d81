//! Barriers, over all PEs and over groups.

use std::cell::RefCell;
use std::ffi::c_int;
use std::mem::ManuallyDrop;

use cenju::__private::foreign::Group;
use cenju::ErrorKind::Misuse;

use crate::arguments::pe_number;
use crate::boundary::on_pe;
use crate::status::CJCode;

thread_local! {
    /// With the master that this PE named. A remote procedure may borrow it during a barrier, but
    /// never mutably, since `CJBarron` fails there before it has a group to store.
    /// It has no destructor, so that an `atexit` handler can still fork.
    static GROUP: ManuallyDrop<RefCell<Option<(c_int, Group)>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

pub(crate) fn forget_group() {
    GROUP.with(|own| own.take());
}

/// Waits until every PE has arrived. What any did before it, all see after it.
#[unsafe(no_mangle)]
pub extern "C" fn CJSysBarrier() -> CJCode {
    on_pe(operation!(CJSysBarrier), |pe| pe.barrier())
}

/// Divides the PEs into groups, in place of any earlier ones: those that name the same `master`
/// belong together. Every PE must call it, and it is a barrier for them all.
#[unsafe(no_mangle)]
pub extern "C" fn CJBarron(master: c_int) -> CJCode {
    on_pe(operation!(CJBarron), |pe| {
        let group = pe.group(pe_number(pe, master)?)?;
        GROUP.with(|own| own.replace(Some((master, group))));
        Ok(())
    })
}

/// As `CJSysBarrier`, for this PE's group. `master` is the one that it gave to `CJBarron`.
#[unsafe(no_mangle)]
pub extern "C" fn CJBarrier(master: c_int) -> CJCode {
    on_pe(operation!(CJBarrier), |pe| {
        GROUP.with(|own| match &*own.borrow() {
            Some((named, group)) if *named == master => pe.barrier_of(group),
            Some((named, _)) => Err(pe.refuse(
                Misuse,
                format_args!("its group's master is PE {named}, and not PE {master}"),
            )),
            None => Err(pe.refuse(Misuse, "it has not called `CJBarron`")),
        })
    })
}
