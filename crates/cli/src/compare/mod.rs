//! `cenju compare`: runs the user's program as the original code and in parallel.

mod outputs;
mod program;
mod run;
mod timeline;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::profile;
use crate::render::counted;
use crate::workspace::Workspace;
use outputs::{Agreement, Content, Samples};
use run::{Output, Runner, Version};

/// Without `--runs`, there are as many rounds as fit in this time, within these limits.
const BUDGET: Duration = Duration::from_secs(15);
const ROUNDS: [u32; 2] = [3, 15];
const MOST_LISTED: usize = 8;
const SHORTEST_RUN: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    program: program::Choice,
    /// How often to run each version. The default is from 3 to 15 times, by how long a run takes
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=10_000))]
    runs: Option<u32>,
    /// A file that the program reads as its standard input
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// A file or folder that the program writes, outside the current folder and its arguments
    #[arg(long, value_name = "PATH")]
    watch: Vec<PathBuf>,
    /// Draw a timeline of each thread's work and waiting in this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

/// All the timed runs.
#[derive(Default)]
struct Rounds {
    /// In seconds, for the original and for the parallel version.
    times: Vec<[f64; 2]>,
    outputs: BTreeMap<Output, Samples>,
}

/// Says whether the outputs agree, as far as they can be compared.
pub fn run(options: &Options) -> anyhow::Result<bool> {
    options.svg.as_deref().map(check_chart).transpose()?;
    let workspace = Workspace::here(&options.program.features)?;
    let program = options.program.build(&workspace)?;
    let runner = Runner {
        program: &program,
        arguments: &options.arguments,
        stdin: options.stdin.as_deref(),
        watched: &options.watch,
    };
    let saved = workspace
        .metadata
        .target_directory
        .as_std_path()
        .join(format!("cenju/{}.profile", program.name));
    let progress = ProgressBar::new(2 * u64::from(options.runs.unwrap_or(ROUNDS[0])) + 1)
        .with_style(ProgressStyle::with_template(
            "{msg:9} {wide_bar} run {pos} of {len}, {elapsed}",
        )?)
        .with_finish(ProgressFinish::AndClear);
    progress.enable_steady_tick(Duration::from_secs(1));
    let rounds = Rounds::measure(&runner, options.runs, &progress)?;
    let profile = profiled(&runner, &saved, &progress);
    progress.finish_and_clear();

    let mut report = Vec::new();
    let agrees = rounds.write_outputs(&mut report)?;
    rounds.write_times(&mut report)?;
    let profile = profile.inspect_err(|_| _ = std::io::stdout().write_all(&report))?;
    match &profile {
        Some(profile) => {
            let here = std::env::current_dir()?;
            let saved = saved.strip_prefix(here).unwrap_or(&saved).display();
            writeln!(
                report,
                "\n{profile}\n`cenju explain --profile {saved}` shows this beside the source"
            )?
        }
        None => {
            writeln!(report, "\nno parallel loop has run: `cenju explain` says which there are")?
        }
    }
    // A reader that stops early must not change the verdict.
    _ = std::io::stdout().write_all(&report);
    if let Some(path) = &options.svg {
        let chart = timeline::of(&profile.context("there is no timeline to draw")?, &program.name)?;
        fs::write(path, chart).with_context(|| format!("cannot write `{}`", path.display()))?;
    }
    Ok(agrees)
}

/// Before the runs, which may be long.
fn check_chart(path: &Path) -> anyhow::Result<()> {
    let name = path.display();
    let is_chart = path.extension().is_some_and(|own| own.eq_ignore_ascii_case("svg"));
    ensure!(is_chart || !path.is_file(), "`{name}` exists, and is not an `.svg` file");
    let has_folder = std::path::absolute(path)?.parent().is_some_and(Path::is_dir);
    ensure!(
        has_folder && !path.is_dir(),
        "cannot write `{name}`: it is a folder, or is in none that exists"
    );
    Ok(())
}

/// Timing every call slows the program, so the profile has a run of its own.
fn profiled(
    runner: &Runner<'_>,
    path: &Path,
    progress: &ProgressBar,
) -> anyhow::Result<Option<cenju::__private::Profile>> {
    fs::create_dir_all(path.with_file_name(""))?;
    if path.exists() {
        fs::remove_file(path)?;
    }
    checked(runner, Version::Profiled(path), progress)?;
    path.exists().then(|| profile::read(path)).transpose()
}

fn checked(
    runner: &Runner<'_>,
    version: Version<'_>,
    progress: &ProgressBar,
) -> anyhow::Result<run::Run> {
    let (label, how) = match version {
        Version::Original => ("original", "as the original code"),
        Version::Parallel => ("parallel", "in parallel, but not as the original code"),
        Version::Profiled(_) => ("profile", "while it was profiled"),
    };
    progress.set_message(label);
    progress.inc(1);
    let run = runner.run(version)?;
    ensure!(
        run.status.success(),
        "`{}` has failed {how} ({})\n{}",
        runner.program.name,
        run.status,
        run.errors.trim_end()
    );
    Ok(run)
}

impl Rounds {
    fn measure(
        runner: &Runner<'_>,
        runs: Option<u32>,
        progress: &ProgressBar,
    ) -> anyhow::Result<Self> {
        let (mut rounds, start, mut count) =
            (Self::default(), Instant::now(), runs.unwrap_or(ROUNDS[0]));
        while rounds.times.len() < count as usize {
            let mut times = [0.0; 2];
            // Each goes first in turn, so that a host whose speed drifts treats them alike.
            for place in [0, 1].map(|turn| (turn + rounds.times.len()) % 2) {
                let run = checked(runner, [Version::Original, Version::Parallel][place], progress)?;
                times[place] = run.time.as_secs_f64();
                rounds.add(place == 0, run.outputs);
            }
            rounds.times.push(times);
            if runs.is_none() && rounds.times.len() == 1 {
                count =
                    (BUDGET.div_duration_f64(start.elapsed()) as u32).clamp(ROUNDS[0], ROUNDS[1]);
                progress.set_length(2 * u64::from(count) + 1);
            }
        }
        Ok(rounds)
    }

    fn add(&mut self, is_original: bool, mut outputs: BTreeMap<Output, Content>) {
        for (path, samples) in &mut self.outputs {
            samples.add(is_original, outputs.remove(path).unwrap_or(Content::Missing));
        }
        let is_first = self.outputs.is_empty();
        for (path, content) in outputs {
            let samples = self.outputs.entry(path).or_default();
            if !is_first {
                samples.add(true, Content::Missing);
            }
            if !self.times.is_empty() {
                samples.add(false, Content::Missing);
            }
            samples.add(is_original, content);
        }
    }

    fn write_outputs(&self, out: &mut Vec<u8>) -> anyhow::Result<bool> {
        let outputs = self.outputs.iter().filter(|(_, samples)| !samples.is_empty());
        let mut all =
            Vec::from_iter(outputs.map(|(output, samples)| (output, samples.agreement())));
        let has = |test: fn(&Agreement) -> bool| all.iter().any(|(_, own)| test(own));
        let differs = has(|own| matches!(own, Agreement::Differs(_)));
        let verdict = match () {
            _ if all.is_empty() => "none found; `--watch` names a file elsewhere",
            _ if differs => "DIFFER",
            _ if has(|own| *own == Agreement::Unknown) => "could not all be compared",
            _ if has(|own| *own != Agreement::Same) => {
                "agree, apart from what varies from run to run"
            }
            _ => "agree, byte for byte",
        };
        writeln!(out, "outputs   {verdict}")?;
        all.sort_by_key(|(_, own)| {
            (!matches!(own, Agreement::Differs(_)), *own == Agreement::Same)
        });
        for (output, agreement) in all.iter().take(MOST_LISTED) {
            match agreement {
                Agreement::Same => writeln!(out, "  {output} is the same"),
                Agreement::Reordered => {
                    writeln!(out, "  {output} has the same lines, in an order that varies")
                }
                Agreement::Except(lines, first) => writeln!(
                    out,
                    "  {output} is the same but for timings or other varying words on {}, such as:\n    {first:.200}",
                    counted(*lines, "line")
                ),
                Agreement::Unknown => writeln!(
                    out,
                    "  {output} varies among the original runs, and cannot be compared"
                ),
                Agreement::Differs(None) => writeln!(out, "  {output} differs"),
                Agreement::Differs(Some((line, [original, parallel]))) => writeln!(
                    out,
                    "  {output} differs at line {line}:\n    original: {original:.200}\n    parallel: {parallel:.200}"
                ),
            }?;
        }
        if all.len() > MOST_LISTED {
            writeln!(out, "  and {} more", all.len() - MOST_LISTED)?;
        }
        Ok(!differs)
    }

    fn write_times(&self, out: &mut Vec<u8>) -> anyhow::Result<()> {
        // The least, the median and the greatest.
        let spread = |figure: fn(&[f64; 2]) -> f64| {
            let mut all = Vec::from_iter(self.times.iter().map(figure));
            all.sort_by(f64::total_cmp);
            [
                all[0],
                f64::midpoint(all[(all.len() - 1) / 2], all[all.len() / 2]),
                all[all.len() - 1],
            ]
        };
        let (original, parallel) = (spread(|own| own[0]), spread(|own| own[1]));
        for (name, times) in [("original", original), ("parallel", parallel)] {
            let [least, median, greatest] = times.map(Duration::from_secs_f64);
            writeln!(out, "{name}  {median:.2?} (from {least:.2?} to {greatest:.2?})")?;
        }
        let ([least, _, greatest], rounds) = (spread(|own| own[0] / own[1]), self.times.len());
        writeln!(
            out,
            "speed-up  {:.2}x (from {least:.2}x to {greatest:.2}x in {rounds} rounds)",
            original[1] / parallel[1]
        )?;
        if original[1] < SHORTEST_RUN.as_secs_f64() {
            writeln!(
                out,
                "  so short a run mostly times the start of a process: give it more work"
            )?;
        }
        Ok(())
    }
}
