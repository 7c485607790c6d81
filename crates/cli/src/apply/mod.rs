//! `cenju apply`: adds the dependency, and the attribute wherever it gains.

mod change;
mod manifest;
mod vcs;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, ensure};

use crate::backup::Backup;
use crate::render::{self, counted};
use crate::survey::{self, Surveyed};
use crate::workspace::{Crate, Features, Workspace, cargo};
use change::Change;
use manifest::Runtime;

#[derive(clap::Args)]
pub struct Options {
    /// Print the diff, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    features: Features,
    #[command(flatten)]
    permissions: vcs::Permissions,
    #[command(flatten)]
    origin: manifest::Origin,
}

/// The attributes for one file, by line and column.
type Attributes = BTreeMap<(usize, usize), Purpose>;

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Loops,
    /// It only lends a container's private fields, so it must not warn that no loop is parallel.
    Fields,
}

pub fn run(options: &Options) -> anyhow::Result<bool> {
    let workspace = Workspace::here(&options.features)?;
    let (crates, mut spared): (Vec<_>, Vec<_>) =
        workspace.crates().into_iter().partition(Crate::has_std);
    for own in &spared {
        eprintln!(
            "note: `{}` is left as it is, since it can be built without `std`, and cenju cannot",
            own.target.name
        );
    }
    spared.extend(workspace.build_scripts());
    let spared = BTreeSet::from_iter(spared.iter().flat_map(|own| own.read().1));
    let files = survey::of_crates(&crates, cenju_compiler::Detail::Verdicts)?;
    let problems = files.iter().filter_map(|file| {
        Some(render::problem(file.findings.error.as_ref()?, file.source.as_ref()))
    });
    problems.for_each(|problem| anstream::eprintln!("{problem}"));

    let mut planned = plan(&files);
    planned.retain(|(file, _)| !spared.contains(&file.absolute));
    if planned.is_empty() {
        eprintln!(
            "Nothing to change: no function would gain from another attribute. `cenju explain` says why."
        );
        return Ok(files.iter().all(|file| file.findings.error.is_none()));
    }
    let owners =
        BTreeSet::from_iter(planned.iter().flat_map(|(file, _)| file.owners.iter().copied()));
    let changed = Vec::from_iter(owners.into_iter().map(|owner| &crates[owner]));
    let mut changes = options.manifests(&workspace, &changed)?;
    for (file, attributes) in &planned {
        let runtime = Runtime::of(crates[file.owners[0]].package)?;
        changes.push(Change::new(&file.absolute, |text| {
            Ok(with_attributes(text, attributes, &runtime))
        })?);
    }
    changes.retain(|change| !change.is_empty());

    if !options.dry_run {
        options.permissions.check(
            workspace.root(),
            workspace.metadata.target_directory.as_std_path(),
            changes.iter().map(|own| &*own.path),
        )?;
    }
    let root = workspace.root().canonicalize()?;
    let diff = String::from_iter(changes.iter().map(|change| change.diff(&root)));
    // A reader that stops early, such as `head`, is no reason to do nothing.
    _ = std::io::stdout().write_all(diff.as_bytes());
    let count = counted(planned.iter().map(|(_, own)| own.len()).sum(), "attribute");
    if options.dry_run {
        eprintln!("It would add {count}. Nothing has been changed.");
    } else {
        carry_out(&changes, &root, &crates, &changed, &options.features)?;
        eprintln!(
            "Added {count}. `cenju compare -- ARGS` checks the outputs and measures the speed-up."
        );
    }
    Ok(true)
}

fn plan(files: &[Surveyed]) -> Vec<(&Surveyed, Attributes)> {
    let mut places = BTreeMap::<&Path, Attributes>::new();
    for file in files {
        for function in file.findings.functions.iter().filter(|own| own.lacks_attribute()) {
            for exporter in &function.exporters {
                places
                    .entry(&exporter.file)
                    .or_default()
                    .entry((exporter.line, exporter.column))
                    .or_insert(Purpose::Fields);
            }
        }
        let wanted =
            file.findings.functions.iter().filter(|own| !own.has_attribute() && own.gains());
        for item in wanted.map(|function| &function.item) {
            places
                .entry(&file.absolute)
                .or_default()
                .insert((item.line, item.column - 1), Purpose::Loops);
        }
    }
    files.iter().filter_map(|file| Some((file, places.remove(&*file.absolute)?))).collect()
}

fn with_attributes(text: &str, attributes: &Attributes, runtime: &Runtime) -> String {
    let mut text = text.to_owned();
    for (&place, &purpose) in attributes.iter().rev() {
        let options = if purpose == Purpose::Fields { "(quiet)" } else { "" };
        change::insert(&mut text, place, &runtime.attribute(options));
    }
    text
}

impl Options {
    fn manifests(
        &self,
        workspace: &Workspace,
        changed: &[&Crate<'_>],
    ) -> anyhow::Result<Vec<Change>> {
        let shared = fs::read_to_string(workspace.root().join("Cargo.toml"))?;
        let entry = self.origin.entry(shared.trim_start_matches('\u{feff}'))?;
        let change = |crates: &[&Crate<'_>]| {
            let package = crates[0].package;
            let libraries = Vec::from_iter(
                crates.iter().flat_map(|own| own.dependencies()).map(|own| own.name),
            );
            let least = env!("CARGO_PKG_RUST_VERSION");
            if package
                .rust_version
                .as_ref()
                .is_some_and(|own| format!("{least}.0").parse().is_ok_and(|least| *own < least))
            {
                eprintln!(
                    "note: cenju needs Rust {least}, which is later than the `rust-version` of `{}`",
                    package.name
                );
            }
            let path = package.manifest_path.canonicalize()?;
            Change::new(&path, |text| manifest::with_cenju(text, package, &libraries, &entry))
        };
        changed.chunk_by(|one, other| one.package.id == other.package.id).map(change).collect()
    }
}

/// Builds in release mode, which `cenju compare` then need not do again.
fn carry_out(
    changes: &[Change],
    root: &Path,
    all: &[Crate<'_>],
    changed: &[&Crate<'_>],
    features: &Features,
) -> anyhow::Result<()> {
    let mut backup = Backup::default();
    backup.watch(&root.join("Cargo.lock"))?;
    // A signal must not end this process before the files are restored.
    static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
    ctrlc::set_handler(|| IS_INTERRUPTED.store(true, Ordering::Relaxed))?;
    for Change { path, before, after } in changes {
        backup.write(path, before, after).context("nothing has been changed")?;
    }
    for crates in changed.chunk_by(|one, other| one.package.id == other.package.id) {
        let programs =
            all.iter().filter(|own| own.package.id == crates[0].package.id && own.target.is_bin());
        let selection =
            BTreeSet::from_iter(crates.iter().copied().chain(programs).flat_map(Crate::selection));
        let needed = Runtime::of(crates[0].package)?.feature.map(|own| format!("--features={own}"));
        let mut build = cargo()
            .args(["build", "--release"])
            .args(selection)
            .args(features.options())
            .args(needed)
            .spawn()
            .context("cannot run `cargo`")?;
        let status = loop {
            if IS_INTERRUPTED.load(Ordering::Relaxed) {
                build.kill()?;
            }
            match build.try_wait()? {
                Some(status) => break status,
                None => std::thread::sleep(Duration::from_millis(50)),
            }
        };
        ensure!(
            status.success(),
            "the build has failed or been stopped, so the changes have been undone"
        );
    }
    backup.discard();
    Ok(())
}
