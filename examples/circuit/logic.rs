//! Evaluates one gate on many patterns at once.

use crate::netlist::{Gate, Kind};

pub const PATTERNS: usize = 4096;
const WORDS: usize = PATTERNS / 64;

/// One bit for each pattern. The alignment keeps two signals off one cache line.
#[derive(Clone, PartialEq)]
#[repr(align(64))]
pub struct Signal(pub [u64; WORDS]);

impl Signal {
    pub const LOW: Self = Self([0; WORDS]);

    pub fn random(random: &mut fastrand::Rng) -> Self {
        Self(std::array::from_fn(|_| random.u64(..)))
    }
}

/// Nanoseconds.
pub fn cost(gate: &Gate) -> f64 {
    4.0 + 3.0 * gate.inputs.len().max(1) as f64
}

/// `stimulus` has a signal for each primary input. An output folds what it sees into a signature.
#[inline(always)]
pub fn evaluate<'a>(
    kind: Kind,
    stimulus: &[Signal],
    own: &mut Signal,
    inputs: impl ExactSizeIterator<Item = &'a Signal>,
) {
    let inversion =
        if matches!(kind, Kind::Not | Kind::Nand | Kind::Nor | Kind::Xnor) { !0 } else { 0 };
    match kind {
        Kind::Input(index) => combine(own, [&stimulus[index as usize]].into_iter(), 0, |a, _| a),
        Kind::Output => inputs.for_each(|input| fold(own, input, |a, b| a.rotate_left(1) ^ b)),
        Kind::Buffer | Kind::Not | Kind::And | Kind::Nand => {
            combine(own, inputs, inversion, |a, b| a & b)
        }
        Kind::Or | Kind::Nor => combine(own, inputs, inversion, |a, b| a | b),
        Kind::Xor | Kind::Xnor => combine(own, inputs, inversion, |a, b| a ^ b),
    }
}

#[inline(always)]
fn combine<'a>(
    own: &mut Signal,
    mut inputs: impl ExactSizeIterator<Item = &'a Signal>,
    inversion: u64,
    join: impl Fn(u64, u64) -> u64,
) {
    let first = inputs.next().expect("a gate has an input");
    let Some(second) = inputs.next() else { return fold(own, first, |_, a| a ^ inversion) };
    let mask = if inputs.len() == 0 { inversion } else { 0 };
    for word in 0..WORDS {
        own.0[word] = join(first.0[word], second.0[word]) ^ mask;
    }
    while let Some(input) = inputs.next() {
        let mask = if inputs.len() == 0 { inversion } else { 0 };
        fold(own, input, |a, b| join(a, b) ^ mask);
    }
}

#[inline(always)]
fn fold(own: &mut Signal, input: &Signal, join: impl Fn(u64, u64) -> u64) {
    for word in 0..WORDS {
        own.0[word] = join(own.0[word], input.0[word]);
    }
}
