//! The `cenju` command.

#![forbid(unsafe_code)]

mod bench;
mod findings;
mod render;
mod schedule;
mod source;

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use walkdir::WalkDir;

use findings::{File, Findings};
use source::{Problem, Source};

/// Parsing recurses, and [`Source`] admits no file that could use all of this.
const STACK_SIZE: usize = 1 << 30;

/// Shows what `#[cenju::parallel]` does with Rust code, schedules arithmetic, and measures this host.
#[derive(Parser)]
#[command(name = "cenju", version)]
enum Command {
    /// Say which loops are parallel, and why the others are not. No attribute is needed yet
    Explain {
        /// Source files, or folders to search for them
        #[arg(required = true)]
        paths: Vec<PathBuf>,
        /// Print JSON, for editors
        #[arg(long)]
        json: bool,
    },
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
        std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || match command {
            Command::Explain { paths, json } => explain(&paths, json),
            Command::Emit { file } => emit(&file),
            Command::Schedule(options) => schedule::run(&options),
            Command::Bench(options) => bench::run(&options),
        })?;
    match worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
        Ok(false) => Ok(ExitCode::FAILURE),
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            eprintln!("error: cannot write the output: {error}");
            Ok(ExitCode::FAILURE)
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Says whether every file could be read.
fn explain(paths: &[PathBuf], json: bool) -> io::Result<bool> {
    let (mut out, mut findings) = (anstream::stdout().lock(), Findings::default());
    for path in paths.iter().flat_map(|path| sources_in(path)) {
        let source = path.and_then(|path| Source::read(&path));
        let functions = source
            .as_ref()
            .map_err(Problem::clone)
            .and_then(|source| Ok(findings::of(source.apply(cenju_compiler::explain)?, source)));
        match (&source, &functions) {
            (_, Err(problem)) => {
                anstream::eprintln!("{}", render::problem(problem, source.as_ref().ok()))
            }
            (Ok(source), Ok(functions)) if !json => functions.iter().try_for_each(|function| {
                writeln!(out, "{}\n", render::function(function, source))
            })?,
            _ => {}
        }
        findings.files.push(File::new(
            source.map_or_else(|problem| problem.path, |source| source.path),
            functions,
        ));
        proc_macro2::extra::invalidate_current_thread_spans();
    }
    writeln!(
        out,
        "{}",
        if json { serde_json::to_string_pretty(&findings)? } else { render::summary(&findings) }
    )?;
    Ok(findings.files.iter().all(|file| file.error.is_none()))
}

/// A file itself, or the `.rs` files in a folder, less those that are hidden or are cargo's output.
fn sources_in(path: &Path) -> Vec<Result<PathBuf, Problem>> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || !entry.file_name().as_encoded_bytes().starts_with(b".")
                && !entry.path().join("CACHEDIR.TAG").exists()
    };
    let source = |entry: walkdir::Result<walkdir::DirEntry>| match entry {
        Ok(entry)
            if entry.path().is_dir()
                || entry.depth() > 0
                    && entry.path().extension().is_none_or(|extension| extension != "rs") =>
        {
            None
        }
        Ok(entry) => Some(Ok(entry.into_path())),
        Err(error) => Some(Err(Problem::unreadable(
            error.path().unwrap_or(path),
            error.io_error().map_or(&error, |cause| cause),
        ))),
    };
    let sources: Vec<_> = WalkDir::new(path)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_wanted)
        .filter_map(source)
        .collect();
    if sources.is_empty() {
        vec![Err(Problem::unreadable(path, &"there is no `.rs` file in this folder"))]
    } else {
        sources
    }
}

fn emit(path: &Path) -> io::Result<bool> {
    let source = Source::read(path);
    let expanded = source.as_ref().map_err(Problem::clone).and_then(|source| {
        source.apply(|file, host| {
            let (tokens, attributes) = cenju_compiler::expand(file, host)?;
            if attributes == 0 {
                anstream::eprintln!(
                    "note: nothing in `{}` has `#[cenju::parallel]`, so nothing changes",
                    source.path
                );
            }
            syn::parse2(tokens)
        })
    });
    match expanded {
        Ok(file) => io::stdout().write_all(prettyplease::unparse(&file).as_bytes()).map(|()| true),
        Err(problem) => {
            anstream::eprintln!("{}", render::problem(&problem, source.as_ref().ok()));
            Ok(false)
        }
    }
}
