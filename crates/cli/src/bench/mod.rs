//! `cenju bench`: what the primitives cost on this host.

mod advice;
mod barriers;
mod plot;
mod report;
mod sampling;
mod stopwatch;
mod table;
mod transfers;
mod wiring;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use cenju::Machine;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use report::{Host, Report};

#[derive(clap::Args)]
pub struct Options {
    /// About how long to measure for
    #[arg(long, value_name = "N", default_value_t = 20)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=3600))]
    seconds: u16,
    /// Plot the barriers in this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Says whether all went well.
pub fn run(options: &Options) -> io::Result<bool> {
    let failed = |error: anyhow::Error| {
        eprintln!("error: {error:#}");
        false
    };
    let report = match options.measure() {
        Ok(report) => report,
        Err(error) => return Ok(failed(error)),
    };
    // Whichever output fails, the other still has the figures.
    let drawn = options.svg.as_deref().map_or(Ok(()), |path| {
        fs::write(path, plot::of(&report)?).with_context(|| cannot_write(path))
    });
    let is_drawn = drawn.map_or_else(failed, |()| true);
    if options.json {
        writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&report)?)?;
    } else {
        write!(io::stdout(), "{report}")?;
    }
    Ok(is_drawn)
}

impl Options {
    fn measure(&self) -> anyhow::Result<Report> {
        if let Some(path) = &self.svg {
            let early_try = File::options().append(true).create(true).open(path);
            early_try.with_context(|| cannot_write(path))?;
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let sizes = machine_sizes(cores);
        let comparisons = sizes.len() as u32 + 1;
        let share = Duration::from_secs(self.seconds.into()) / comparisons;

        let progress = ProgressBar::new(u64::from(comparisons) * sampling::STEPS)
            .with_style(ProgressStyle::with_template("{msg:20} {wide_bar} {percent:>3}%")?)
            .with_finish(ProgressFinish::AndClear);
        let mut barriers = Vec::new();
        for pes in sizes {
            progress.set_message(format!("barriers, {pes} PEs"));
            let measured = barriers::measure(pes, cores, share, &progress);
            barriers.extend(measured.with_context(|| format!("cannot measure {pes} PEs"))?);
        }
        progress.set_message("transfers");
        let transfers = transfers::measure(share, &progress)?;

        Ok(Report {
            version: env!("CARGO_PKG_VERSION"),
            optimised: !cfg!(debug_assertions),
            host: Host {
                cores,
                architecture: std::env::consts::ARCH,
                system: std::env::consts::OS,
                clock_reading: stopwatch::clock_reading(),
            },
            advice: advice::from(&barriers, cores),
            barriers,
            transfers,
            wiring: wiring::count(),
        })
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write `{}`", path.display())
}

/// The powers of two below the number of cores; then one, two and four PEs to a core.
fn machine_sizes(cores: usize) -> Vec<usize> {
    let roomy = (1..).map(|exponent| 1 << exponent).take_while(|&pes| pes < cores);
    let sizes = roomy.chain([cores, 2 * cores, 4 * cores]);
    sizes.filter(|pes| (2..=Machine::MAX_PES).contains(pes)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_run_from_two_to_beyond_the_cores() {
        assert_eq!(machine_sizes(1), [2, 4]);
        assert_eq!(machine_sizes(2), [2, 4, 8]);
        assert_eq!(machine_sizes(12), [2, 4, 8, 12, 24, 48]);
        assert_eq!(machine_sizes(2000)[9..], [1024, 2000, 4000]);
    }
}
