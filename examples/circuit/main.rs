//! Simulates a circuit on 4,096 patterns at once, with one task for each gate.
//!
//! `cargo run --release --example circuit -- FILE.bench` reads an ISCAS netlist. With no argument,
//! it generates a multiplier and checks its products.

mod logic;
mod multiplier;
mod netlist;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use cenju::{Graph, Machine, Schedule, Scheduler};

use logic::{PATTERNS, Signal};
use netlist::{Kind, Netlist};

fn main() -> ExitCode {
    let outcome = match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => multiply(),
        [path] if !path.as_encoded_bytes().starts_with(b"-") => {
            read(path.as_ref()).with_context(|| path.display().to_string())
        }
        _ => Err(anyhow!("usage: circuit [FILE.bench]")),
    };
    outcome
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn read(path: &Path) -> Result<()> {
    let bytes = std::fs::read(path)?;
    Simulator::new(Netlist::parse(&encoding_rs::UTF_8.decode(&bytes).0)?)?.race()
}

fn multiply() -> Result<()> {
    let simulator = Simulator::new(Netlist::parse(&multiplier::netlist())?)?;
    // After one pass, an output's signature is its value.
    let signals = simulator.simulate(&simulator.schedule, 1)?;
    let mistakes = multiplier::mistakes(&simulator.stimuli[0], &simulator.outputs(&signals));
    ensure!(mistakes == 0, "{mistakes} products are wrong");
    println!("all {PATTERNS} products of {}-bit numbers are right", multiplier::BITS);
    simulator.race()
}

struct Simulator {
    machine: Machine,
    kinds: Vec<Kind>,
    /// The passes take turns with these.
    stimuli: [Vec<Signal>; 2],
    schedule: Schedule<Signal>,
    on_one_pe: Schedule<Signal>,
}

impl Simulator {
    fn new(netlist: Netlist) -> Result<Self> {
        let mut graph = Graph::new();
        for gate in &netlist.gates {
            graph.add(logic::cost(gate), gate.inputs.iter().copied());
        }
        let machine = Machine::builder().build()?;
        let schedule = graph.schedule(&machine).map_err(|error| match error.cycle() {
            Some(gates) => anyhow!(netlist.describe_loop(gates)),
            None => error.into(),
        })?;
        let on_one_pe = Scheduler::new().pes(1).schedule(&graph, &machine)?;

        let inputs = netlist.count(|kind| matches!(kind, Kind::Input(_)));
        let outputs = netlist.count(|kind| kind == Kind::Output);
        println!("inputs: {inputs}, outputs: {outputs}, gates: {}", graph.len() - inputs - outputs);
        println!(
            "PEs: {}, edges between them: {}, with a wait of their own: {}",
            schedule.pes(),
            schedule.crossing_edges(),
            schedule.synchronised_edges()
        );
        let mut random = fastrand::Rng::with_seed(1);
        let stimuli = [(); 2].map(|()| (0..inputs).map(|_| Signal::random(&mut random)).collect());
        let kinds = netlist.gates.iter().map(|gate| gate.kind).collect();
        Ok(Self { machine, kinds, stimuli, schedule, on_one_pe })
    }

    fn simulate(&self, schedule: &Schedule<Signal>, passes: usize) -> Result<Vec<Signal>> {
        let mut signals = vec![Signal::LOW; self.kinds.len()];
        schedule.repeat(
            &self.machine,
            passes,
            &mut signals,
            #[inline(always)]
            |pass, gate, own, inputs| {
                logic::evaluate(self.kinds[gate], &self.stimuli[pass % 2], own, inputs.iter());
            },
        )?;
        Ok(signals)
    }

    fn outputs<'a>(&self, signals: &'a [Signal]) -> Vec<&'a Signal> {
        let gates = signals.iter().zip(&self.kinds);
        gates.filter(|(_, kind)| **kind == Kind::Output).map(|(signal, _)| signal).collect()
    }

    fn race(&self) -> Result<()> {
        const ROUNDS: usize = 7;
        const GATES_IN_ROUND: usize = if cfg!(debug_assertions) { 20_000 } else { 2_000_000 };
        // An odd number, since a signature of two alternating values vanishes every 128 passes.
        let passes = (GATES_IN_ROUND / self.kinds.len()) | 1;
        let (mut times, mut results) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
        for _ in 0..ROUNDS {
            for (turn, schedule) in [&self.on_one_pe, &self.schedule].into_iter().enumerate() {
                let start = Instant::now();
                results[turn] = self.simulate(schedule, passes)?;
                times[turn].push(start.elapsed() / passes as u32);
            }
            ensure!(results[0] == results[1], "the results differ");
        }
        // Netlists that compute the same get the same, whatever their size.
        let signals = self.simulate(&self.schedule, 2)?;
        let words = self.outputs(&signals).into_iter().flat_map(|signal| signal.0);
        let signature = words.fold(0_u64, |sum, word| sum.wrapping_mul(31).wrapping_add(word));
        println!("signature of the outputs: {signature:016x}");
        let [before, after] = times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
        println!("a pass on one PE:  {before:>8.1?}");
        println!(
            "as scheduled:      {after:>8.1?}  ({:.2}× as fast)",
            before.div_duration_f64(after)
        );
        Ok(())
    }
}
