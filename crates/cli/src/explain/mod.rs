//! `cenju explain`: which loops are parallel, and what could be done about the others.

mod brief;
mod obstacles;
mod runs;
mod verbose;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

use annotate_snippets::Renderer;
use cenju_compiler::Detail;

use crate::findings::Findings;
use crate::survey::{self, Surveyed};
use crate::workspace::{Crate, Features, Workspace};
use crate::{profile, render};

#[derive(clap::Args)]
pub struct Options {
    /// Source files, or folders to search for them. The default is the cargo package or workspace
    paths: Vec<PathBuf>,
    #[command(flatten)]
    features: Features,
    /// Show every loop and obstacle, with the plan, the guards and the owners
    #[arg(short, long, conflicts_with = "json")]
    verbose: bool,
    /// Print JSON, for editors
    #[arg(long)]
    json: bool,
    /// Sort by the times in a saved profile, and show what happened at run time
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
}

/// Says whether every file could be read.
pub fn run(options: &Options) -> anyhow::Result<bool> {
    let profile = options.profile.as_deref().map(profile::read).transpose()?;
    let detail = if options.verbose || options.json { Detail::Plans } else { Detail::Verdicts };
    let workspace =
        options.paths.is_empty().then(|| Workspace::here(&options.features)).transpose()?;
    let crates = Vec::from_iter(workspace.iter().flat_map(Workspace::crates));
    let mut files = match workspace {
        Some(_) => survey::of_crates(&crates, detail)?,
        None => survey::of_paths(&options.paths, detail)?,
    };
    for Surveyed { findings, source, .. } in &files {
        let problem = findings.error.as_ref().map(|own| render::problem(own, source.as_ref()));
        problem.inspect(|problem| anstream::eprintln!("{problem}"));
    }
    if profile.is_some_and(|profile| !runs::attach(&profile, &mut files)) {
        eprintln!("note: the profile has none of these functions, and may be another program's");
    }

    let mut out = anstream::stdout().lock();
    let findings = Findings { files: files.iter().map(|file| &file.findings).collect() };
    if options.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&findings)?)?;
    } else {
        options.write(&mut out, &files)?;
        if findings.files.iter().any(|file| file.error.is_none()) {
            writeln!(out, "{}", brief::summary(&findings.files))?;
        }
        let wanting = files
            .iter()
            .filter(|file| file.findings.functions.iter().any(|own| own.lacks_attribute()));
        let owners = BTreeSet::from_iter(wanting.flat_map(|file| file.owners.first().copied()));
        if owners.into_iter().filter_map(|owner| crates.get(owner)).any(Crate::has_std) {
            writeln!(out, "`cenju apply` adds the attributes")?;
        }
    }
    Ok(findings.files.iter().all(|file| file.error.is_none()))
}

impl Options {
    fn write(&self, out: &mut impl Write, files: &[Surveyed]) -> std::io::Result<()> {
        let mut functions = Vec::new();
        for Surveyed { findings, source, .. } in files {
            let own =
                findings.functions.iter().filter_map(|own| Some((findings, own, source.as_ref()?)));
            functions.extend(own);
        }
        functions
            .sort_by_key(|(_, own, _)| Reverse(own.run.as_ref().map_or(0, |run| run.nanoseconds)));
        for (file, function, _) in &functions {
            writeln!(out, "{}", brief::line(file, function))?;
        }
        let mut details = Vec::new();
        for (_, function, source) in &functions {
            if self.verbose {
                details.push(verbose::function(function, source));
                continue;
            }
            for (inner, obstacle) in obstacles::actionable(function) {
                details
                    .push(Renderer::styled().render(&[obstacles::group(inner, obstacle, source)]));
            }
        }
        if !details.is_empty() {
            writeln!(out, "\n{}\n", details.join("\n\n"))?;
        }
        Ok(())
    }
}
