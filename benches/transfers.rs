//! Messages, RPC and puts between two PEs against their peers, interleaved.

mod common;
#[expect(dead_code, reason = "shared with the other benchmarks")]
mod machines;

use std::hint::black_box;
use std::sync::Mutex;
use std::time::Duration;

use cenju::{Machine, Pe, Pod};
use common::{Contender, contest, timed};
use crossbeam_channel::{Receiver, Sender};
use machines::{Machines, copies};

fn main() -> Result<(), cenju::Error> {
    let machines = Machines::of(Machine::builder().pes(2))?;
    let channels = || {
        let bounded =
            channel("crossbeam-channel, bounded", &machines, || crossbeam_channel::bounded(32));
        (bounded, channel("crossbeam-channel, unbounded", &machines, crossbeam_channel::unbounded))
    };

    let (bounded, unbounded) = channels();
    let messages = machines.repeat("cenju", |pe, _| {
        let mut word = [0_u64];
        if pe.id() == 0 {
            pe.send_async(1, &word);
            pe.recv(1, &mut word);
        } else {
            pe.recv(0, &mut word);
            pe.send_async(0, &word);
        }
    });
    contest("8-byte round trip", [messages, bounded, unbounded]);

    let (bounded, unbounded) = channels();
    let calls = machines.on_every_pe("cenju", |pe, _, repeats| {
        let (total, term) = (pe.object(0_u64), black_box(1));
        timed(if pe.id() == 0 { repeats } else { 0 }, || {
            _ = total.call(1, move |total| std::mem::replace(total, term))
        })
    });
    contest("call round trip", [calls, bounded, unbounded]);

    let buffers = [1, 2].map(|byte| Mutex::new(vec![byte; 32 << 20]));
    let send = machines.on_every_pe("cenju", |pe, _, repeats| {
        let buffer: &mut [u8] = &mut buffers[pe.id()].lock().expect("no PE panics");
        timed(repeats, || if pe.id() == 0 { pe.send(1, buffer) } else { pe.recv(0, buffer) })
    });
    contest("32 MiB send", [send, memcpy(32 << 20)]);

    contest("1 MiB put of f64", [put::<f64>(&machines), memcpy(1 << 20)]);
    contest("1 MiB put of u8", [put::<u8>(&machines), memcpy(1 << 20)]);
    Ok(())
}

/// A round trip through two channels, on cenju's threads.
fn channel<'a>(
    name: &'static str,
    machines: &'a Machines,
    make: fn() -> (Sender<u64>, Receiver<u64>),
) -> Contender<'a> {
    let channels = copies(|| [make(), make()]);
    machines.repeat(name, move |pe, copy| {
        let (outgoing, incoming) = (&channels[copy][pe.id()].0, &channels[copy][1 - pe.id()].1);
        let word = if pe.id() == 0 { Ok(0) } else { incoming.recv() };
        outgoing.send(word.expect("the channel is open")).expect("the channel is open");
        if pe.id() == 0 {
            incoming.recv().expect("the channel is open");
        }
    })
}

fn memcpy(bytes: usize) -> Contender<'static> {
    let (from, mut to) = (vec![1_u8; bytes], vec![2_u8; bytes]);
    Contender::new("memcpy", move |repeats| {
        timed(repeats, || black_box(&mut to).copy_from_slice(&from))
    })
}

fn put<T: Pod + Sync>(machines: &Machines) -> Contender<'_> {
    let data = bytemuck::pod_collect_to_vec::<u8, T>(&vec![1; 1 << 20]);
    machines.on_every_pe("cenju", move |pe: &Pe, _, repeats| {
        let block = pe.alloc::<T>(data.len());
        if pe.id() == 1 {
            return Duration::ZERO;
        }
        // memcpy's pages are mapped already, so these must be too.
        block.put(1, 0, &data);
        timed(repeats, || block.put(1, 0, &data))
    })
}
