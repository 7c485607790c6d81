//! Sets a random program among macros, types and traits that change what its words mean.

use fastrand::Rng;

use crate::generator::PARAMETERS;

/// It applies to a body that has `old` and none of `unless`.
struct Change {
    old: &'static str,
    new: &'static str,
    unless: &'static [&'static str],
    /// In the function's file.
    items: &'static str,
    /// At the start of the function.
    prologue: &'static str,
}

/// Leaves the body as it is.
const fn around(old: &'static str, items: &'static str, prologue: &'static str) -> Change {
    Change { old, new: old, unless: &[], items, prologue }
}

const fn respelt(old: &'static str, new: &'static str, items: &'static str) -> Change {
    Change { new, ..around(old, items, "") }
}

/// The types and `used` are in `rivals.rs`. Every function is written by a macro whose `$half` is a sum.
const CHANGES: &[Change] = &[
    respelt("0.5 * ", "$half * ", ""),
    respelt("0.1 * ", "0.2 * $half * ", ""),
    respelt("0.5 * (", "halved!(", "macro_rules! halved { ($x:expr) => { used(0.5 * $x) } }"),
    respelt("0.5 * (", "Half * (", ""),
    respelt("0.5 * (", "Half.clone().of(", ""),
    Change { new: "half(", ..around("0.5 * (", "", "fn half(x: f64) -> f64 { 0.5 * x }") },
    Change {
        new: "half(",
        ..around(
            "0.5 * (",
            "fn half(x: f64) -> f64 { x } macro_rules! hide { () => { fn half(x: f64) -> f64 { used(x / 3.0) } } }",
            "hide!();",
        )
    },
    around("assert!(", "macro_rules! assert { ($($any:tt)*) => { used(()) } }", ""),
    around("a[", "", "let mut a = Pivoted(a);"),
    around("a[", "", "let a = std::cell::RefCell::new(a); let mut a = a.borrow_mut();"),
    around("a[", "", "let mut a = Watched(a);"),
    around("p[", "", "let mut p = Box::new(p);"),
    around("q[", "", "let mut q = Vec::from_iter(q.iter_mut().map(Watched));"),
    Change {
        unless: &["swap(&mut state", "push"],
        ..around("state.", "", "let mut state = Watched(state);")
    },
    around("b.iter_mut()", "use crate::Backwards;", ""),
    around(".max(", "use crate::Extremes;", ""),
    around("std::mem::swap", "use crate::lookalike as std;", ""),
    respelt("1..n * m", "1..b.len()", ""),
    respelt(
        "1..n * m",
        "1..b.len()",
        "trait Short { fn len(&self) -> usize { 3 } } impl Short for &mut Vec<f64> {}",
    ),
];

/// The text of a file with the function `run_SEED`. Its lines do not depend on `attribute`.
pub fn file(attribute: &str, body: &str, seed: u64) -> String {
    let mut random = Rng::with_seed(seed.rotate_left(32));
    let applies = |change: &&Change| {
        body.contains(change.old) && !change.unless.iter().any(|form| body.contains(form))
    };
    let change = random.choice(Vec::from_iter(CHANGES.iter().filter(applies)));
    let Change { old, new, items, prologue, .. } =
        *change.filter(|_| random.usize(..3) == 0).unwrap_or(&CHANGES[0]);
    let body = body.replace(old, new).replace(';', ";\n");
    format!(
        "use crate::{{Half, Pivoted, State, Watched, used}};\n{items}
        macro_rules! written {{ ($half:expr) => {{
            {attribute} pub fn run_{seed}({PARAMETERS}) {{ {prologue}\n{body} }}
        }} }}
        written!(0.25 + 0.25);"
    )
}
