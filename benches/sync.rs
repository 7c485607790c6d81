//! Barriers and empty runs against their peers, interleaved.

mod common;

use std::hint::spin_loop;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Barrier, Mutex};
use std::time::Duration;

use cenju::{BarrierKind, Machine, Pe};
use common::{Contender, contest, timed};
use crossbeam_utils::CachePadded;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let machine = Machine::builder().build()?;
    let pes = machine.pes();
    let of_kind = |kind| Machine::builder().barrier(kind).build();
    let (master_slave, tree) = (of_kind(BarrierKind::MasterSlave)?, of_kind(BarrierKind::Tree)?);
    contest(
        &format!("barrier, {pes} PEs"),
        [
            barrier("cenju", &machine),
            bare_flags(&machine),
            hurdles(&machine),
            std_barrier(&machine),
            barrier("cenju, master/slave", &master_slave),
            barrier("cenju, tree", &tree),
            on_every_pe("cenju, all_reduce of an f64", &machine, |pe| {
                std::hint::black_box(pe.all_reduce(pe.id() as f64, |a, b| a + b));
            }),
        ],
    );

    let pool = rayon::ThreadPoolBuilder::new().num_threads(pes).build()?;
    contest(
        &format!("empty run, {pes} PEs"),
        [
            Contender::new("cenju", |repeats| timed(repeats, || drop(machine.run(|_| ())))),
            bare_flags(&machine),
            // From inside the pool the caller is one of the threads, as it is in cenju.
            Contender::new("rayon::broadcast", |repeats| {
                pool.install(|| timed(repeats, || drop(rayon::broadcast(|_| ()))))
            }),
        ],
    );

    let crowded = Machine::new(16)?;
    contest("barrier, 16 PEs", [barrier("cenju", &crowded), std_barrier(&crowded)]);
    Ok(())
}

/// Runs `time` on the machine's own threads, once they have all started, and gives PE 0's answer.
fn time_on(machine: &Machine, time: impl Fn(&Pe) -> Duration + Sync) -> Duration {
    let times = machine.run(|pe| {
        pe.barrier();
        time(pe)
    });
    times.expect("the benchmark is a valid job")[0]
}

fn on_every_pe<'a>(
    name: &'static str,
    machine: &'a Machine,
    operation: impl Fn(&Pe) + Sync + 'a,
) -> Contender<'a> {
    Contender::new(name, move |repeats| time_on(machine, |pe| timed(repeats, || operation(pe))))
}

fn barrier<'a>(name: &'static str, machine: &'a Machine) -> Contender<'a> {
    on_every_pe(name, machine, |pe| pe.barrier())
}

fn std_barrier(machine: &Machine) -> Contender<'_> {
    let barrier = Barrier::new(machine.pes());
    on_every_pe("std::sync::Barrier", machine, move |_| {
        barrier.wait();
    })
}

/// The limit: every PE stores one counter and spins on the others', with no way to sleep or fail.
fn bare_flags(machine: &Machine) -> Contender<'_> {
    let flags: Vec<CachePadded<AtomicU64>> =
        (0..machine.pes()).map(|_| Default::default()).collect();
    Contender::new("bare flags", move |repeats| {
        time_on(machine, |pe| {
            let (own, flags) = (pe.id(), &flags[..]);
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
    })
}

fn hurdles(machine: &Machine) -> Contender<'_> {
    let handles = vec![hurdles::Barrier::new(machine.pes()); machine.pes()];
    let handles: Vec<_> =
        handles.into_iter().map(|handle| CachePadded::new(Mutex::new(handle))).collect();
    Contender::new("hurdles", move |repeats| {
        time_on(machine, |pe| {
            let mut handle = handles[pe.id()].lock().expect("no PE panics");
            timed(repeats, || {
                handle.wait();
            })
        })
    })
}
