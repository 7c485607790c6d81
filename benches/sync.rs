//! Barriers and empty runs against their peers, interleaved.

mod common;
mod machines;

use std::hint::{black_box, spin_loop};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Barrier, Mutex};

use cenju::{BarrierKind, Machine};
use common::{Contender, contest, timed};
use crossbeam_utils::CachePadded;
use machines::{Machines, copies};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let machines = Machines::of(Machine::builder())?;
    let pes = machines.pes();
    let of_kind = |kind| Machines::of(Machine::builder().barrier(kind));
    let (master_slave, tree) = (of_kind(BarrierKind::MasterSlave)?, of_kind(BarrierKind::Tree)?);
    contest(
        &format!("barrier, {pes} PEs"),
        [
            barrier("cenju", &machines),
            bare_flags(&machines),
            hurdles(&machines),
            std_barrier(&machines),
            barrier("cenju, master/slave", &master_slave),
            barrier("cenju, tree", &tree),
            machines.repeat("cenju, all_reduce of an f64", |pe, _| {
                black_box(pe.all_reduce(pe.id() as f64, |a, b| a + b));
            }),
        ],
    );

    let pool = rayon::ThreadPoolBuilder::new().num_threads(pes).build()?;
    contest(
        &format!("empty run, {pes} PEs"),
        [
            machines.contender("cenju", |machine, _, repeats| {
                timed(repeats, || drop(machine.run(|_| ())))
            }),
            bare_flags(&machines),
            // From inside the pool the caller is one of the threads, as it is in cenju.
            Contender::new("rayon::broadcast", |repeats| {
                pool.install(|| timed(repeats, || drop(rayon::broadcast(|_| ()))))
            }),
        ],
    );

    let crowded = Machines::of(Machine::builder().pes(16))?;
    contest("barrier, 16 PEs", [barrier("cenju", &crowded), std_barrier(&crowded)]);

    let neighbour = Machine::builder().build()?;
    let meet = || drop(neighbour.run(|pe| (0..1000).for_each(|_| pe.barrier())));
    let loads: [(_, &(dyn Fn() + Sync)); 2] =
        [("a busy loop", &spin_loop), ("another machine", &meet)];
    for (name, load) in loads {
        let contenders = [barrier("cenju", &machines), std_barrier(&machines)];
        beside(load, || contest(&format!("barrier beside {name}, {pes} PEs"), contenders));
    }
    Ok(())
}

/// Repeats `load` on another thread for as long as `measure` takes.
fn beside(load: &(dyn Fn() + Sync), measure: impl FnOnce()) {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                load()
            }
        });
        measure();
        is_done.store(true, Relaxed);
    });
}

fn barrier<'a>(name: &'static str, machines: &'a Machines) -> Contender<'a> {
    machines.repeat(name, |pe, _| pe.barrier())
}

fn std_barrier(machines: &Machines) -> Contender<'_> {
    let barriers = copies(|| Barrier::new(machines.pes()));
    machines.repeat("std::sync::Barrier", move |_, copy| _ = barriers[copy].wait())
}

/// The limit: every PE stores one counter and spins on the others', with no way to sleep or fail.
fn bare_flags(machines: &Machines) -> Contender<'_> {
    let flags = copies(|| {
        (0..machines.pes()).map(|_| CachePadded::new(AtomicU64::new(0))).collect::<Vec<_>>()
    });
    machines.on_every_pe("bare flags", move |pe, copy, repeats| {
        let (own, flags) = (pe.id(), &flags[copy][..]);
        let mut episode = flags[own].load(Relaxed);
        timed(repeats, || {
            episode += 1;
            flags[own].store(episode, Release);
            for (_, flag) in flags.iter().enumerate().filter(|&(other, _)| other != own) {
                while flag.load(Acquire) < episode {
                    spin_loop();
                }
            }
        })
    })
}

fn hurdles(machines: &Machines) -> Contender<'_> {
    let handles = copies(|| {
        let handles = vec![hurdles::Barrier::new(machines.pes()); machines.pes()];
        handles.into_iter().map(|handle| CachePadded::new(Mutex::new(handle))).collect::<Vec<_>>()
    });
    machines.on_every_pe("hurdles", move |pe, copy, repeats| {
        let mut handle = handles[copy][pe.id()].lock().expect("no PE panics");
        timed(repeats, || _ = handle.wait())
    })
}
