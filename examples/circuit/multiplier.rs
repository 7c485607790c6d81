//! An array multiplier, as the text of a netlist.

use crate::logic::{PATTERNS, Signal};

pub const BITS: usize = 16;

/// Its inputs are the bits of two factors, and its outputs those of their product, lowest first.
pub fn netlist() -> String {
    let mut lines = Vec::new();
    for factor in ["a", "b"] {
        lines.extend((0..BITS).map(|bit| format!("INPUT({factor}{bit})")));
    }
    let mut gate = |kind: &str, left: &str, right: &str| {
        let name = format!("g{}", lines.len());
        lines.push(format!("{name} = {kind}({left}, {right})"));
        name
    };
    let mut sum: Vec<_> = (0..BITS).map(|bit| gate("AND", &format!("a{bit}"), "b0")).collect();
    for row in 1..BITS {
        let mut carry: Option<String> = None;
        for bit in 0..BITS {
            let mut digit = gate("AND", &format!("a{bit}"), &format!("b{row}"));
            for addend in [sum.get(row + bit).cloned(), carry.take()].into_iter().flatten() {
                // Exclusive or from four NANDs, the first of which also gives the carry.
                let not_both = gate("NAND", &digit, &addend);
                let halves = [&digit, &addend].map(|input| gate("NAND", input, &not_both));
                digit = gate("NAND", &halves[0], &halves[1]);
                let both = gate("NAND", &not_both, &not_both);
                carry = Some(carry.map_or(both.clone(), |other| gate("OR", &other, &both)));
            }
            sum.splice(row + bit..sum.len().min(row + bit + 1), [digit]);
        }
        sum.extend(carry);
    }
    lines.extend(sum.iter().map(|name| format!("OUTPUT({name})")));
    lines.join("\n")
}

/// How many patterns have the wrong product.
pub fn mistakes(inputs: &[Signal], outputs: &[&Signal]) -> usize {
    let [a, b] = [&inputs[..BITS], &inputs[BITS..]].map(|bits| bits.iter().collect::<Vec<_>>());
    let number = |bits: &[&Signal], pattern: usize| {
        let bit = |signal: &Signal| signal.0[pattern / 64] >> (pattern % 64) & 1;
        bits.iter().rev().fold(0, |number, signal| 2 * number + bit(signal))
    };
    (0..PATTERNS).filter(|&k| number(&a, k) * number(&b, k) != number(outputs, k)).count()
}
