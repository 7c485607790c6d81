//! Takes the files of some crates, or some files alone, through the compiler.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cenju_compiler::{Detail, Host};
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::findings::{self, File, Loop, Verdict};
use crate::nesting::Calls;
use crate::source::{Problem, STACK_SIZE, Source};
use crate::workspace::Crate;

/// More would mostly wait for the crate's index, and each reserves a large stack.
const MOST_THREADS: usize = 8;

pub struct Surveyed {
    /// With links resolved.
    pub absolute: PathBuf,
    /// `None` if it could not be read.
    pub source: Option<Source>,
    pub findings: File,
    /// The indices of the crates that have it. The report is for the first.
    pub owners: Vec<usize>,
}

/// A file to be read.
struct Job {
    absolute: PathBuf,
    input: Result<(Source, Host), Problem>,
    owners: Vec<usize>,
}

/// Follows `mod` and `include!` from each root.
pub fn of_crates(crates: &[Crate<'_>], detail: Detail) -> anyhow::Result<Vec<Surveyed>> {
    let here = std::env::current_dir()?.canonicalize()?;
    let (mut places, mut jobs) = (BTreeMap::new(), Vec::<Job>::new());
    for (owner, own) in crates.iter().enumerate() {
        let (host, mut paths) = own.read();
        paths.sort();
        for absolute in paths {
            let place = *places.entry(absolute.clone()).or_insert(jobs.len());
            if let Some(job) = jobs.get_mut(place) {
                job.owners.push(owner);
                continue;
            }
            let source = Source::read(absolute.strip_prefix(&here).unwrap_or(&absolute));
            // One that the index lacks will not parse either, which says why.
            let input = source.map(|source| (source, host.in_file(&absolute).unwrap_or_default()));
            jobs.push(Job { absolute, input, owners: vec![owner] });
        }
    }
    run(jobs, detail)
}

/// Each file's crate is read for what it calls, but not that crate's dependencies.
pub fn of_paths(paths: &[PathBuf], detail: Detail) -> anyhow::Result<Vec<Surveyed>> {
    let mut latest = Host::default();
    let mut job = |path: Result<PathBuf, Problem>| {
        let absolute =
            path.as_ref().ok().and_then(|path| path.canonicalize().ok()).unwrap_or_default();
        let input = path.and_then(|path| {
            let source = Source::read(&path)?;
            latest = latest.in_file(&path).unwrap_or_else(|| Host::of_file(&path, &source.text));
            Ok((source, latest.clone()))
        });
        Job { absolute, input, owners: Vec::new() }
    };
    run(paths.iter().flat_map(|path| sources_in(path)).map(&mut job).collect(), detail)
}

fn run(jobs: Vec<Job>, detail: Detail) -> anyhow::Result<Vec<Surveyed>> {
    let survey = |Job { absolute, input, owners }| {
        let mut calls = Calls::default();
        let (source, findings) = match input {
            Ok((source, host)) => {
                let functions = source.apply(|file| cenju_compiler::explain(file, host, detail));
                calls = functions.as_deref().map(Calls::of).unwrap_or_default();
                let findings =
                    File::new(source.path.clone(), functions.map(|own| findings::of(own, &source)));
                (Some(source), findings)
            }
            Err(problem) => (None, File::new(problem.path.clone(), Err(problem))),
        };
        proc_macro2::extra::invalidate_current_thread_spans();
        (Surveyed { absolute, source, findings, owners }, calls)
    };
    let threads =
        std::thread::available_parallelism()?.get().min(MOST_THREADS).min(jobs.len().max(1));
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).build()?;
    let (mut files, each): (Vec<_>, Vec<_>) =
        pool.install(|| jobs.into_par_iter().with_max_len(1).map(survey).unzip());
    let mut calls = Calls::default();
    each.into_iter().for_each(|own| calls.merge(own));
    let inside = calls.only_inside();
    for function in files.iter_mut().flat_map(|file| &mut file.findings.functions) {
        function.nested = inside.contains(&*function.name);
    }
    mark_delegating(&mut files);
    Ok(files)
}

/// A caller that has no loop of its own around its callees' loops would only have those compiled twice.
fn mark_delegating(files: &mut [Surveyed]) {
    let functions = files.iter().flat_map(|file| &file.findings.functions);
    let gaining =
        BTreeSet::from_iter(functions.filter(|own| own.gains()).map(|own| own.name.clone()));
    let is_covered = |inner: &Loop| {
        matches!(inner.verdict, Verdict::Inside | Verdict::Sequential)
            || inner.callee.as_ref().is_some_and(|own| gaining.contains(own))
    };
    for function in files.iter_mut().flat_map(|file| &mut file.findings.functions) {
        function.delegates = !function.has_attribute()
            && function.parallel_loops() > 0
            && function.loops.iter().all(is_covered);
    }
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
