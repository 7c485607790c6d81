//! Random valid programs, checked against a model that takes their steps one at a time.
//!
//! A program is one list of steps, and each PE does its own part of each. Every PE thus keeps to one
//! global order, so the program cannot deadlock, while the PEs drift as far apart as they like.

use std::collections::VecDeque;

use cenju::{Machine, Pe};
use fastrand::Rng;

use crate::KINDS;

const WIDEST: usize = 40;

#[derive(Debug)]
enum Step {
    Barrier,
    Settle,
    /// One of six collectives, among the PEs that are alike modulo `classes`.
    Collective {
        kind: usize,
        classes: usize,
        pick: usize,
    },
    SendAsync(Link),
    /// Of the oldest message outstanding on the link, in one of three ways.
    Receive(Link, usize),
    Send(Link),
    PutSignal(Link),
    Get(Link),
    Call(Link),
    /// Whose handler posts onward to a third PE.
    Post(Link, usize),
    Nap(usize),
}

#[derive(Clone, Copy, Debug)]
struct Link {
    from: usize,
    to: usize,
    length: usize,
}

fn mix(state: u64, value: u64) -> u64 {
    (state ^ value).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29).wrapping_add(1)
}

fn data(state: u64, length: usize) -> Vec<u64> {
    (0..length as u64).map(|index| mix(state, index)).collect()
}

fn absorb(state: &mut u64, values: &[u64]) {
    *state = values.iter().copied().fold(*state, mix);
}

fn generate(random: &mut Rng, pes: usize) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut outstanding: Vec<Link> = Vec::new();
    let oldest = |outstanding: &[Link], link: Link| {
        outstanding.iter().position(|sent| (sent.from, sent.to) == (link.from, link.to))
    };
    for _ in 0..random.usize(..300) {
        let link = Link {
            from: random.usize(..pes),
            to: random.usize(..pes),
            length: random.usize(..WIDEST),
        };
        match (random.usize(..20), oldest(&outstanding, link)) {
            (0, _) => steps.push(if random.bool() { Step::Barrier } else { Step::Settle }),
            (1, _) => steps.push(Step::Collective {
                kind: random.usize(..6),
                classes: random.usize(1..=2),
                pick: random.usize(..),
            }),
            (2, _) => steps.push(Step::Nap(link.from)),
            (3..=5, Some(index)) => {
                steps.push(Step::Receive(outstanding.remove(index), random.usize(..3)))
            }
            (3..=5, None) if link.from != link.to => steps.push(Step::Send(link)),
            (3..=7, _) => {
                for _ in 0..[1, 1, 1, 50][random.usize(..4)] {
                    outstanding.push(link);
                    steps.push(Step::SendAsync(link));
                }
            }
            (8..=10, _) => steps.push(Step::PutSignal(link)),
            (11..=12, _) => steps.push(Step::Get(link)),
            (13..=15, _) => steps.push(Step::Call(link)),
            _ => steps.push(Step::Post(link, random.usize(..pes))),
        }
    }
    steps.extend(outstanding.into_iter().map(|link| Step::Receive(link, random.usize(..3))));
    steps
}

/// A PE's object: a hash of each sender's requests in order, and a sum of those relayed to it.
#[derive(Clone, Debug, PartialEq)]
struct Ledger {
    by_sender: Vec<u64>,
    relayed: u64,
}

impl Ledger {
    fn new(pes: usize) -> Self {
        Self { by_sender: vec![0; pes], relayed: 0 }
    }

    fn enter(&mut self, from: usize, value: u64) -> u64 {
        absorb(&mut self.by_sender[from], &[value]);
        self.by_sender[from]
    }

    fn relay(&mut self, value: u64) {
        self.relayed = self.relayed.wrapping_add(value);
    }
}

fn model(steps: &[Step], pes: usize) -> Vec<(u64, Ledger)> {
    let mut states: Vec<u64> = (0..pes as u64).collect();
    let mut ledgers = vec![Ledger::new(pes); pes];
    let mut queues = vec![VecDeque::new(); pes * pes];
    // What each PE last put on each other.
    let mut rows = vec![[0; WIDEST]; pes * pes];
    for step in steps {
        match *step {
            Step::Barrier | Step::Nap(_) => {}
            Step::Settle => states
                .iter_mut()
                .zip(&ledgers)
                .for_each(|(state, ledger)| absorb(state, &[ledger.relayed])),
            Step::Collective { kind, classes, pick } => {
                let before = states.clone();
                for (pe, state) in states.iter_mut().enumerate() {
                    let values: Vec<_> =
                        before.iter().copied().skip(pe % classes).step_by(classes).collect();
                    let (rank, root) = (pe / classes, pick % values.len());
                    let fold = |values: &[u64]| Vec::from_iter(values.iter().copied().reduce(mix));
                    let result = match kind {
                        0 => fold(&values),
                        1 => fold(&values[..=rank]),
                        2 => vec![values[root]],
                        3 => vec![data(values[root], values.len())[rank]],
                        _ if rank != root => Vec::new(),
                        4 => fold(&values),
                        _ => values,
                    };
                    absorb(state, &result);
                }
            }
            Step::SendAsync(Link { from, to, length }) => {
                queues[from * pes + to].push_back(data(states[from], length))
            }
            Step::Receive(Link { from, to, .. }, _) => {
                absorb(&mut states[to], &queues[from * pes + to].pop_front().unwrap())
            }
            Step::Send(Link { from, to, length }) => {
                let sent = data(states[from], length);
                absorb(&mut states[to], &sent);
            }
            Step::PutSignal(Link { from, to, length }) => {
                rows[from * pes + to][..length].copy_from_slice(&data(states[from], length));
                absorb(&mut states[to], &rows[from * pes + to]);
            }
            Step::Get(Link { from, to, length }) => {
                absorb(&mut states[from], &rows[from * pes + to][..length])
            }
            Step::Call(Link { from, to, .. }) => {
                let answer = ledgers[to].enter(from, states[from]);
                absorb(&mut states[from], &[answer]);
            }
            Step::Post(Link { from, to, .. }, third) => {
                let entered = ledgers[to].enter(from, states[from]);
                ledgers[third].relay(entered);
            }
        }
    }
    states.into_iter().zip(ledgers).collect()
}

fn execute(steps: &[Step], pe: &Pe) -> (u64, Ledger) {
    let (own, pes) = (pe.id(), pe.count());
    let mut state = own as u64;
    let (ledger, rows) = (pe.object(Ledger::new(pes)), pe.alloc::<u64>(pes * WIDEST));
    let groups = [pe.group(0), pe.group(own % 2)];
    // One signal of each kind for each sender, with the count that has been seen.
    let signals = || Vec::from_iter((0..pes).map(|_| (pe.signal(), 0)));
    let (mut arrivals, mut receipts) = (signals(), signals());
    let await_next = |(signal, seen): &mut (cenju::Signal<'_>, u64)| {
        *seen += 1;
        signal.wait_until(|count| count >= *seen);
    };

    for step in steps {
        let mut received = Vec::new();
        match *step {
            Step::Barrier => pe.barrier(),
            Step::Settle => {
                pe.settle();
                // The barrier holds back the next posts until everyone has read its sum.
                received.push(ledger.with(|ledger| ledger.relayed));
                pe.barrier();
            }
            Step::Collective { kind, classes, pick } => {
                let group = &groups[classes - 1];
                let root = group.members()[pick % group.members().len()];
                received = match kind {
                    0 => vec![group.all_reduce(state, mix)],
                    1 => vec![group.scan(state, mix)],
                    2 => vec![group.broadcast(root, state)],
                    3 => vec![group.scatter(root, &data(state, group.members().len()))],
                    4 => Vec::from_iter(group.reduce(root, state, mix)),
                    _ => group.gather(root, state).unwrap_or_default(),
                };
            }
            Step::SendAsync(link) if link.from == own => {
                pe.send_async(link.to, &data(state, link.length))
            }
            Step::Send(link) if link.from == own => pe.send(link.to, &data(state, link.length)),
            Step::Receive(link, _) | Step::Send(link) if link.to == own => {
                received = vec![0; link.length];
                match step {
                    Step::Receive(_, 1) => pe.recv_async(link.from).wait(&mut received),
                    Step::Receive(_, 2) => while !pe.try_recv(link.from, &mut received) {},
                    _ => pe.recv(link.from, &mut received),
                }
            }
            Step::PutSignal(Link { from, to, length }) => {
                if from == own {
                    rows.put_signal(to, from * WIDEST, &data(state, length), &arrivals[from].0);
                }
                if to == own {
                    await_next(&mut arrivals[from]);
                    received = vec![0; WIDEST];
                    rows.read(from * WIDEST, &mut received);
                    receipts[to].0.add(from, 1);
                }
                if from == own {
                    await_next(&mut receipts[to]);
                }
            }
            Step::Get(link) if link.from == own => {
                received = vec![0; link.length];
                rows.get(link.to, own * WIDEST, &mut received);
            }
            Step::Call(link) if link.from == own => {
                received.push(ledger.call(link.to, move |ledger| ledger.enter(own, state)))
            }
            Step::Post(link, third) if link.from == own => {
                let handle = ledger.handle();
                ledger.post(link.to, move |ledger| {
                    let entered = ledger.enter(own, state);
                    handle.post(third, move |ledger| ledger.relay(entered));
                });
            }
            Step::Nap(sleeper) if sleeper == own => {
                std::thread::sleep(std::time::Duration::from_micros(state % 700))
            }
            _ => {}
        }
        absorb(&mut state, &received);
    }
    pe.settle();
    (state, ledger.with(|ledger| ledger.clone()))
}

/// `CENJU_TEST_PROGRAMS` sets how many programs to try.
#[test]
fn random_programs_agree_with_the_model() {
    let count = std::env::var("CENJU_TEST_PROGRAMS").map_or(400, |count| count.parse().unwrap());
    let of_kind =
        |kind| [1, 2, 3, 7].map(|pes| Machine::builder().pes(pes).barrier(kind).build().unwrap());
    let machines: Vec<_> = KINDS.into_iter().flat_map(of_kind).collect();
    for (seed, machine) in (0..count).zip(machines.iter().cycle()) {
        let steps = generate(&mut Rng::with_seed(seed), machine.pes());
        let outcome = machine.run(|pe| execute(&steps, pe));
        assert_eq!(
            outcome.map_err(|error| error.to_string()),
            Ok(model(&steps, machine.pes())),
            "seed {seed}"
        );
    }
}
