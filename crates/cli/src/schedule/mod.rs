//! `cenju schedule`: the arithmetic of one function, on a simulated clocked machine.

mod chart;
mod dataflow;
mod outline;
mod report;
mod straight_line;
mod times;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cenju::clocked::Simulator;
use outline::Outline;
use report::{Operation, Report, Schedule};

use crate::render;
use crate::source::{Problem, Source};

#[derive(clap::Args)]
pub struct Options {
    /// A source file
    file: PathBuf,
    /// The function, if there are several: its name, the end of its path, or its line
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// The number of PEs
    #[arg(long, value_name = "N", default_value_t = 4)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=cenju::Machine::MAX_PES as i64))]
    pes: u16,
    /// The time of a barrier
    #[arg(long, value_name = "CYCLES", default_value_t = 1)]
    barrier: u32,
    /// The time to send a value, and the time to receive it
    #[arg(long, value_name = "CYCLES", default_value_t = 1)]
    transfer: u32,
    /// The least and greatest cycles of a class of operations, such as `multiply=3..5`
    #[arg(long = "time", value_name = "CLASS=CYCLES")]
    times: Vec<times::Time>,
    /// Draw a Gantt chart in this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Print JSON, with every operation and each PE's timeline
    #[arg(long)]
    json: bool,
}

/// Says whether all went well.
pub fn run(options: &Options) -> io::Result<bool> {
    let source = Source::read(&options.file);
    let schedule = source.as_ref().map_err(Problem::clone).and_then(|source| {
        let schedule = options.schedule(source)?;
        if let Some(path) = &options.svg {
            options.draw(&schedule, path).map_err(|cause| {
                without_place(source, format!("cannot write `{}`: {cause}", path.display()))
            })?;
        }
        Ok(schedule)
    });
    let (error, schedule) = (schedule.as_ref().err(), schedule.as_ref().ok());
    if let Some(problem) = error {
        anstream::eprintln!("{}", render::problem(problem, source.as_ref().ok()));
    }
    if options.json {
        let report = Report { path: options.file.display().to_string(), error, schedule };
        writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&report)?)?;
    } else if let Some(schedule) = schedule {
        write!(io::stdout(), "{schedule}")?;
    }
    Ok(error.is_none())
}

impl Options {
    fn schedule(&self, source: &Source) -> Result<Schedule, Problem> {
        let found = source.apply(|file| {
            let outline = Outline::of(&file);
            let function = match outline.choose(self.function.as_deref()) {
                Ok(function) => function,
                Err(lack) => return Ok(Err(format!("`{}` {lack}", source.path))),
            };
            // Syn counts bytes from the end of a `#!` line.
            let text = &source.text[file.shebang.as_ref().map_or(0, String::len)..];
            let describe = |operation: dataflow::Operation| {
                let cycles = operation.class.cycles(&self.times);
                Operation::new(operation, cycles, text)
            };
            let operations = dataflow::operations(function, &outline)?.into_iter().map(describe);
            Ok(Ok((outline.name(&function), Vec::from_iter(operations))))
        })?;
        let (function, operations) = found.map_err(|message| without_place(source, message))?;
        let (mut graph, mut times) = (cenju::Graph::new(), Vec::new());
        for Operation { inputs, cycles, .. } in &operations {
            graph.add(0.0, inputs.iter().copied());
            times.push(cycles.least..=cycles.greatest);
        }
        let simulator =
            Simulator::new(self.pes.into()).barrier(self.barrier).transfer(self.transfer);
        let simulation = (simulator.simulate(&graph, &times))
            .map_err(|error| without_place(source, error.to_string()))?;
        Ok(Schedule::new(function, operations, &simulation))
    }

    fn draw(&self, schedule: &Schedule, path: &Path) -> io::Result<()> {
        if path.canonicalize().is_ok_and(|path| self.file.canonicalize().ok() == Some(path)) {
            return Err(io::Error::other("it is the source file"));
        }
        if schedule.operations.len() > chart::MOST_OPERATIONS {
            let most = chart::MOST_OPERATIONS;
            return Err(io::Error::other(format!("a chart has at most {most} operations")));
        }
        std::fs::write(path, format!("{}\n", chart::of(schedule)))
    }
}

fn without_place(source: &Source, message: String) -> Problem {
    Problem { path: source.path.clone(), message, span: None }
}
