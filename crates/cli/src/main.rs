//! The `cenju` command.

#![forbid(unsafe_code)]

mod apply;
mod backup;
mod bench;
mod compare;
mod emit;
mod explain;
mod findings;
mod nesting;
mod profile;
mod render;
mod schedule;
mod source;
mod survey;
mod workspace;

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::ExitCode;

use annotate_snippets::{Group, Level, Renderer};
use clap::Parser;

/// Makes the loops of a crate parallel with `#[cenju::parallel]`, and shows what that does.
///
/// To begin, run `cenju apply` and then `cenju compare` in the crate's folder.
#[derive(Parser)]
#[command(name = "cenju", version)]
enum Command {
    /// Say which loops are parallel, and why the others are not. No attribute is needed yet
    Explain(explain::Options),
    /// Add the dependency, and the attribute wherever it gains
    Apply(apply::Options),
    /// Run the program as it was written and in parallel, and compare its outputs and times
    Compare(compare::Options),
    /// Print a file with each `#[cenju::parallel]` expanded
    Emit {
        /// A source file
        file: PathBuf,
    },
    /// Schedule the straight-line arithmetic of a function for a simulated clocked machine
    Schedule(schedule::Options),
    /// Measure barriers and transfers on this host, and say which kind of barrier suits it
    Bench(bench::Options),
}

fn main() -> io::Result<ExitCode> {
    let command = Command::parse();
    let worker =
        std::thread::Builder::new().stack_size(source::STACK_SIZE).spawn(
            move || match command {
                Command::Explain(options) => explain::run(&options),
                Command::Apply(options) => apply::run(&options),
                Command::Compare(options) => compare::run(&options),
                Command::Emit { file } => Ok(emit::run(&file)?),
                Command::Schedule(options) => Ok(schedule::run(&options)?),
                Command::Bench(options) => Ok(bench::run(&options)?),
            },
        )?;
    let is_unread = |error: &io::Error| error.kind() == ErrorKind::BrokenPipe;
    Ok(match worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) if error.downcast_ref().is_some_and(is_unread) => ExitCode::SUCCESS,
        Err(error) => {
            let title = Level::ERROR.primary_title(format!("{error:#}"));
            anstream::eprintln!("{}", Renderer::styled().render(&[Group::with_title(title)]));
            ExitCode::FAILURE
        }
    })
}
