//! `cenju apply`: adds the dependency, and the attribute wherever it gains.

mod change;
mod manifest;
mod vcs;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, ensure};

use crate::backup::Backup;
use crate::render::{self, counted};
use crate::survey::{self, Surveyed};
use crate::workspace::{Crate, Workspace, cargo};
use change::Change;

#[derive(clap::Args)]
pub struct Options {
    /// Print the diff, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    permissions: vcs::Permissions,
    #[command(flatten)]
    origin: manifest::Origin,
}

/// The attributes for one file. Each has its line and column, and whether it only lends private fields.
type Attributes = BTreeMap<(usize, usize), bool>;

pub fn run(options: &Options) -> anyhow::Result<bool> {
    let workspace = Workspace::here()?;
    let mut crates = workspace.crates();
    crates.retain(has_std);
    let files = survey::of_crates(&crates, cenju_compiler::Detail::Verdicts)?;
    let problems = files.iter().filter_map(|file| {
        Some(render::problem(file.findings.error.as_ref()?, file.source.as_ref()))
    });
    problems.for_each(|problem| anstream::eprintln!("{problem}"));

    let planned = plan(&files);
    if planned.is_empty() {
        eprintln!(
            "Nothing to change: no function would gain from another attribute. `cenju explain` says why."
        );
        return Ok(files.iter().all(|file| file.findings.error.is_none()));
    }
    let owners = BTreeSet::from_iter(planned.iter().map(|(file, _)| file.owner));
    let changed = Vec::from_iter(owners.into_iter().map(|owner| &crates[owner]));
    let mut changes = options.manifests(&workspace, &changed)?;
    for (file, attributes) in &planned {
        let runtime = crates[file.owner].runtime_name().unwrap_or("cenju".to_owned());
        changes.push(Change::new(&file.absolute, |text| {
            Ok(with_attributes(text, attributes, &runtime))
        })?);
    }
    changes.retain(|change| !change.is_empty());

    if !options.dry_run {
        options
            .permissions
            .check(workspace.root(), workspace.metadata.target_directory.as_std_path())?;
    }
    let root = workspace.root().canonicalize()?;
    let diff = String::from_iter(changes.iter().map(|change| change.diff(&root)));
    // A reader that stops early, such as `head`, is no reason to do nothing.
    _ = std::io::stdout().write_all(diff.as_bytes());
    let count = counted(planned.iter().map(|(_, own)| own.len()).sum(), "attribute");
    if options.dry_run {
        eprintln!("It would add {count}. Nothing has been changed.");
    } else {
        carry_out(&changes, &root, &crates, &changed)?;
        eprintln!(
            "Added {count}. `cenju compare -- ARGS` checks the outputs and measures the speed-up."
        );
    }
    Ok(true)
}

/// cenju needs the standard library, which some user of a `no_std` crate may lack.
fn has_std(own: &Crate<'_>) -> bool {
    let root =
        fs::read_to_string(&own.target.src_path).ok().and_then(|text| syn::parse_file(&text).ok());
    let lacks_it = |attr: &syn::Attribute| match &attr.meta {
        syn::Meta::List(list) if list.path.is_ident("cfg_attr") => {
            list.tokens.to_string().ends_with("no_std")
        }
        other => other.path().is_ident("no_std"),
    };
    let has_std = root.is_none_or(|root| !root.attrs.iter().any(lacks_it));
    if !has_std {
        eprintln!(
            "note: `{}` is left as it is, since it can be built without `std`, and cenju cannot",
            own.target.name
        );
    }
    has_std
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
                    .or_insert(true);
            }
        }
        let wanted =
            file.findings.functions.iter().filter(|own| !own.has_attribute() && own.gains());
        for item in wanted.map(|function| &function.item) {
            places.entry(&file.absolute).or_default().insert((item.line, item.column - 1), false);
        }
    }
    files.iter().filter_map(|file| Some((file, places.remove(&*file.absolute)?))).collect()
}

fn with_attributes(text: &str, attributes: &Attributes, runtime: &str) -> String {
    let mut text = text.to_owned();
    for (&place, &only_lends) in attributes.iter().rev() {
        let options = if only_lends { "(quiet)" } else { "" };
        change::insert(&mut text, place, &format!("#[{runtime}::parallel{options}]"));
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
) -> anyhow::Result<()> {
    let paths = changes.iter().map(|change| change.path.clone());
    let backup = Backup::of(paths.chain([root.join("Cargo.lock")]))?;
    // Ctrl-C then stops only cargo, whose failure restores the files.
    ctrlc::set_handler(|| {})?;
    for Change { path, after, .. } in changes {
        fs::write(path, after).with_context(|| {
            format!("cannot write `{}`, so nothing has been changed", path.display())
        })?;
    }
    for crates in changed.chunk_by(|one, other| one.package.id == other.package.id) {
        let programs =
            all.iter().filter(|own| own.package.id == crates[0].package.id && own.target.is_bin());
        let selection =
            BTreeSet::from_iter(crates.iter().copied().chain(programs).flat_map(Crate::selection));
        let status = cargo()
            .args(["build", "--release"])
            .args(selection)
            .status()
            .context("cannot run `cargo`")?;
        ensure!(
            status.success(),
            "the build has failed, so every file has been put back as it was"
        );
    }
    backup.discard();
    Ok(())
}
