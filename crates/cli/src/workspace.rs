//! The cargo package or workspace in the current folder, as `cargo metadata` describes it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use cargo_metadata::{
    DependencyKind, Metadata, MetadataCommand, Node, NodeDep, Package, PackageId, Target,
};
use cenju_compiler::{Dependency, Host};

use crate::backup::Backup;

pub struct Workspace {
    pub metadata: Metadata,
    /// Of the package around the current folder, or of the workspace.
    manifest: PathBuf,
}

#[derive(clap::Args)]
pub struct Features {
    /// Features to switch on, as for cargo
    #[arg(short = 'F', long, value_name = "FEATURES")]
    features: Vec<String>,
}

impl Features {
    pub fn options(&self) -> impl Iterator<Item = String> {
        self.features.iter().map(|own| format!("--features={own}"))
    }
}

/// A library, a program, an example or a build script.
pub struct Crate<'a> {
    workspace: &'a Workspace,
    pub package: &'a Package,
    pub target: &'a Target,
}

/// The cargo that has started this command, if one has.
pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// The one line that a tool prints. Its errors go to the user.
fn answer(command: &mut Command) -> anyhow::Result<String> {
    let name = command.get_program().display().to_string();
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run `{name}`"))?;
    ensure!(output.status.success(), "`{name}` has failed");
    Ok(String::from_utf8(output.stdout)?.trim_end().to_owned())
}

impl Workspace {
    /// It may download the dependencies, but leaves `Cargo.lock` as it is.
    pub fn here(features: &Features) -> anyhow::Result<Self> {
        let locate = |options: &[&str]| {
            let path =
                answer(cargo().args(["locate-project", "--message-format=plain"]).args(options));
            path.map(PathBuf::from).context("this folder is in no cargo package that can be read")
        };
        let manifest = locate(&[])?;
        let mut lock = Backup::default();
        lock.watch(&locate(&["--workspace"])?.with_file_name("Cargo.lock"))?;
        let rustc = std::env::var_os("RUSTC").unwrap_or("rustc".into());
        let platform = answer(Command::new(rustc).arg("--print=host-tuple"))?;
        let metadata = MetadataCommand::new()
            .other_options(Vec::from_iter(
                features.options().chain([format!("--filter-platform={platform}")]),
            ))
            .exec()?;
        Ok(Self { metadata, manifest })
    }

    pub fn root(&self) -> &Path {
        self.metadata.workspace_root.as_std_path()
    }

    /// All the members in the workspace's own folder, and otherwise the one around the current folder.
    pub fn packages(&self) -> Vec<&Package> {
        let is_root = self.manifest.parent() == Some(self.root());
        let mut members = self.metadata.workspace_packages();
        members.retain(|package| is_root || package.manifest_path == self.manifest);
        members
    }

    pub fn build_scripts(&self) -> Vec<Crate<'_>> {
        let all = self.packages().into_iter().flat_map(|package| {
            package.targets.iter().map(move |target| Crate { workspace: self, package, target })
        });
        all.filter(|own| own.target.is_custom_build()).collect()
    }

    /// Those that the features allow, with each package's library first.
    pub fn crates(&self) -> Vec<Crate<'_>> {
        let mut crates = Vec::new();
        for package in self.packages() {
            let features = self.features(&package.id);
            let targets = package.targets.iter().filter(|target| {
                (is_library(target) || target.is_bin() || target.is_example())
                    && target.required_features.iter().all(|own| features.contains(own))
            });
            crates.extend(targets.map(|target| Crate { workspace: self, package, target }));
        }
        crates
    }

    fn node(&self, id: &PackageId) -> Option<&Node> {
        self.metadata.resolve.as_ref()?.nodes.iter().find(|node| node.id == *id)
    }

    fn features(&self, id: &PackageId) -> Vec<String> {
        self.node(id).iter().flat_map(|node| &node.features).map(ToString::to_string).collect()
    }

    /// With the dev-dependencies if `is_example`.
    fn direct(&self, id: &PackageId, is_example: bool) -> Vec<&NodeDep> {
        let is_linked = |kind| {
            kind == DependencyKind::Normal || is_example && kind == DependencyKind::Development
        };
        let all = self.node(id).into_iter().flat_map(|node| &node.deps);
        all.filter(|own| own.dep_kinds.iter().any(|info| is_linked(info.kind))).collect()
    }

    fn library(&self, id: &PackageId, alias: Option<&str>) -> Option<Dependency> {
        let target =
            self.metadata[id].targets.iter().find(|own| is_library(own) || own.is_proc_macro())?;
        Some(Dependency {
            name: target.name.replace('-', "_"),
            alias: alias.map(|own| own.replace('-', "_")),
            root: target.src_path.clone().into(),
            is_procedural: target.is_proc_macro(),
        })
    }
}

fn is_library(target: &Target) -> bool {
    target.is_lib()
        || target.is_rlib()
        || target.is_dylib()
        || target.is_cdylib()
        || target.is_staticlib()
}

impl Crate<'_> {
    /// Indexes it, and lists its files.
    pub fn read(&self) -> (Host, Vec<PathBuf>) {
        Host::of_package(cenju_compiler::Package {
            name: &self.target.name.replace('-', "_"),
            root: self.target.src_path.as_std_path(),
            edition: self.target.edition.as_str(),
            is_library: self.target.is_lib() || self.target.is_rlib() || self.target.is_dylib(),
            features: self.workspace.features(&self.package.id),
            dependencies: self.dependencies(),
        })
    }

    /// Direct or not.
    pub fn dependencies(&self) -> Vec<Dependency> {
        let (workspace, id) = (self.workspace, &self.package.id);
        let direct = workspace.direct(id, self.target.is_example());
        let mut all = Vec::from_iter(
            direct.iter().filter_map(|own| workspace.library(&own.pkg, Some(&own.name))),
        );
        if !is_library(self.target) {
            all.extend(
                workspace
                    .library(id, None)
                    .map(|own| Dependency { alias: Some(own.name.clone()), ..own }),
            );
        }
        let (mut pending, mut seen) = (direct, BTreeSet::new());
        while let Some(NodeDep { pkg, .. }) = pending.pop() {
            if seen.insert(pkg) {
                all.extend(workspace.library(pkg, None));
                pending.extend(workspace.direct(pkg, false));
            }
        }
        all
    }

    /// cenju needs the standard library, which some user of a `no_std` crate may lack.
    pub fn has_std(&self) -> bool {
        let root = std::fs::read_to_string(&self.target.src_path)
            .ok()
            .and_then(|text| syn::parse_file(&text).ok());
        let lacks_it = |attr: &syn::Attribute| match &attr.meta {
            syn::Meta::List(list) if list.path.is_ident("cfg_attr") => {
                list.tokens.to_string().ends_with("no_std")
            }
            other => other.path().is_ident("no_std"),
        };
        root.is_none_or(|root| !root.attrs.iter().any(lacks_it))
    }

    /// The options of `cargo build` that select it.
    pub fn selection(&self) -> [String; 2] {
        let target = match () {
            _ if self.target.is_bin() => format!("--bin={}", self.target.name),
            _ if self.target.is_example() => format!("--example={}", self.target.name),
            _ => "--lib".to_owned(),
        };
        [format!("--manifest-path={}", self.package.manifest_path), target]
    }
}
