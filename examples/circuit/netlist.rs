//! Reads a combinational netlist in the ISCAS `.bench` format.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

pub struct Netlist {
    /// In the order of their lines. A gate may come before its inputs.
    pub gates: Vec<Gate>,
}

pub struct Gate {
    pub name: String,
    pub line: usize,
    pub kind: Kind,
    pub inputs: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// The primary input with this index.
    Input(u32),
    /// Observes one signal.
    Output,
    Buffer,
    Not,
    And,
    Nand,
    Or,
    Nor,
    Xor,
    Xnor,
}

impl Netlist {
    pub fn parse(text: &str) -> Result<Self> {
        let (mut gates, mut wanted) = (Vec::<Gate>::new(), Vec::new());
        let (mut drivers, mut primary_inputs) = (HashMap::new(), 0);
        let lines = text.lines().flat_map(|line| line.split('\r'));
        for (source, line) in lines.zip(1..) {
            let source = source.split('#').next().unwrap_or_default().trim();
            if source.is_empty() {
                continue;
            }
            let (name, kind, inputs) =
                statement(source, primary_inputs).with_context(|| format!("line {line}"))?;
            primary_inputs += u32::from(matches!(kind, Kind::Input(_)));
            if kind != Kind::Output
                && let Some(earlier) = drivers.insert(name, gates.len())
            {
                bail!("line {line}: `{name}` is already defined on line {}", gates[earlier].line);
            }
            gates.push(Gate { name: name.to_owned(), line, kind, inputs: Vec::new() });
            wanted.push(inputs);
        }
        for (gate, names) in gates.iter_mut().zip(wanted) {
            for name in names {
                let undefined = || format!("line {}: `{name}` is not defined", gate.line);
                gate.inputs.push(*drivers.get(name).with_context(undefined)?);
            }
        }
        ensure!(gates.iter().any(|gate| gate.kind == Kind::Output), "the netlist has no OUTPUT");
        Ok(Self { gates })
    }

    pub fn count(&self, is_counted: impl Fn(Kind) -> bool) -> usize {
        self.gates.iter().filter(|gate| is_counted(gate.kind)).count()
    }

    /// Each of `gates` reads the next, and the last reads the first.
    pub fn describe_loop(&self, gates: &[usize]) -> String {
        const MOST_NAMED: usize = 12;
        let first = &self.gates[gates[0]];
        let through = |&gate: &usize| {
            let Gate { name, line, .. } = &self.gates[gate];
            format!(", through `{name}` on line {line}")
        };
        let way: String = gates[1..].iter().take(MOST_NAMED).map(through).collect();
        let rest = gates.len().checked_sub(MOST_NAMED + 2).map(|n| format!(" and {} more", n + 1));
        let Gate { name, line, .. } = first;
        format!("line {line}: `{name}` depends on itself{way}{}", rest.unwrap_or_default())
    }
}

/// The signal that a line is about, its gate, and the signals that the gate reads.
fn statement(source: &str, primary_inputs: u32) -> Result<(&str, Kind, Vec<&str>)> {
    const FORMS: &str = "expected `INPUT(a)`, `OUTPUT(a)` or `a = GATE(b, c)`";
    let (target, call) = source.split_once('=').map_or((None, source), |(a, b)| (Some(a), b));
    let (word, list) =
        call.strip_suffix(')').and_then(|call| call.split_once('(')).context(FORMS)?;
    let names: Vec<_> = list.split(',').map(signal).collect::<Result<_>>()?;
    let word = word.trim();
    let (kind, is_unary) = match (target, word.to_ascii_uppercase().as_str()) {
        (None, "INPUT") => (Kind::Input(primary_inputs), true),
        (None, "OUTPUT") => (Kind::Output, true),
        (None, _) => bail!(FORMS),
        (_, "BUF" | "BUFF") => (Kind::Buffer, true),
        (_, "NOT" | "INV") => (Kind::Not, true),
        (_, "AND") => (Kind::And, false),
        (_, "NAND") => (Kind::Nand, false),
        (_, "OR") => (Kind::Or, false),
        (_, "NOR") => (Kind::Nor, false),
        (_, "XOR") => (Kind::Xor, false),
        (_, "XNOR") => (Kind::Xnor, false),
        (_, "DFF") => {
            bail!("`{word}` is a flip-flop, and only combinational circuits are simulated")
        }
        _ => bail!("unknown gate `{word}`: expected AND, NAND, OR, NOR, XOR, XNOR, NOT or BUFF"),
    };
    ensure!(!is_unary || names.len() == 1, "`{word}` takes one signal, not {}", names.len());
    let name = target.map_or(Ok(names[0]), signal)?;
    Ok((name, kind, if matches!(kind, Kind::Input(_)) { Vec::new() } else { names }))
}

fn signal(text: &str) -> Result<&str> {
    let name = text.trim();
    ensure!(!name.is_empty(), "a signal's name is missing");
    let is_foreign = |c: char| c.is_whitespace() || c.is_control() || "(),=".contains(c);
    ensure!(!name.contains(is_foreign), "{name:?} is not the name of one signal");
    Ok(name)
}
