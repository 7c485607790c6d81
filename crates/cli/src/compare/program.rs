//! Chooses the user's program, and builds it.

use std::io::BufReader;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, bail, ensure};
use cargo_metadata::{Message, Package, Target};

use crate::render::listed;
use crate::workspace::{Features, Workspace, cargo};

#[derive(clap::Args)]
pub struct Choice {
    /// The package that has the program, if the workspace has several
    #[arg(short, long, value_name = "NAME")]
    package: Option<String>,
    /// The program, if there are several
    #[arg(long, value_name = "NAME", conflicts_with = "example")]
    bin: Option<String>,
    /// An example to run instead
    #[arg(long, value_name = "NAME")]
    example: Option<String>,
    #[command(flatten)]
    pub features: Features,
}

pub struct Program {
    pub name: String,
    pub executable: PathBuf,
    /// Of its package.
    pub folder: PathBuf,
}

impl Choice {
    pub fn build(&self, workspace: &Workspace) -> anyhow::Result<Program> {
        let (package, target) = self.target(workspace)?;
        let kind = if target.is_example() { "--example" } else { "--bin" };
        let mut build = cargo();
        build.args(["build", "--release", "--message-format=json-render-diagnostics"]);
        build.args(["--manifest-path", package.manifest_path.as_str(), kind, &target.name]);
        build.args(self.features.options());
        let mut build = build.stdout(Stdio::piped()).spawn().context("cannot run `cargo`")?;
        let (mut executable, mut has_cenju) = (None, false);
        for message in
            Message::parse_stream(BufReader::new(build.stdout.take().expect("it is piped")))
        {
            if let Message::CompilerArtifact(artifact) = message? {
                has_cenju |= artifact.target.name == "cenju";
                executable = artifact.executable.or(executable);
            }
        }
        ensure!(build.wait()?.success(), "`{}` does not build", target.name);
        ensure!(has_cenju, "`{}` does not use cenju yet: run `cenju apply` first", target.name);
        Ok(Program {
            name: target.name.clone(),
            executable: executable
                .with_context(|| format!("`{}` is not a program", target.name))?
                .into(),
            folder: package.manifest_path.with_file_name("").into(),
        })
    }

    /// As `cargo run` would choose, except that an only example will do.
    fn target<'a>(&self, workspace: &'a Workspace) -> anyhow::Result<(&'a Package, &'a Target)> {
        let mut packages = workspace.packages();
        if let Some(name) = &self.package {
            packages = workspace.metadata.workspace_packages();
            packages.retain(|own| own.name == *name);
            ensure!(!packages.is_empty(), "the workspace has no package `{name}`");
        }
        let all = packages
            .into_iter()
            .flat_map(|package| package.targets.iter().map(move |own| (package, own)));
        let all = Vec::from_iter(all.filter(|(_, target)| target.is_bin() || target.is_example()));
        let has_bin = all.iter().any(|(_, target)| target.is_bin());
        let is_chosen = |(package, target): &&(&Package, &Target)| match (&self.bin, &self.example)
        {
            (Some(name), _) => target.is_bin() && target.name == *name,
            (_, Some(name)) => target.is_example() && target.name == *name,
            _ => {
                target.is_bin() == has_bin
                    && package.default_run.as_ref().is_none_or(|own| *own == target.name)
            }
        };
        let option = |(package, target): &(&Package, &Target)| {
            let is_alone = all.iter().all(|(own, _)| own.id == package.id);
            let package =
                if is_alone { String::new() } else { format!("--package {} ", package.name) };
            format!(
                "{package}--{} {}",
                if target.is_bin() { "bin" } else { "example" },
                target.name
            )
        };
        match Vec::from_iter(all.iter().filter(is_chosen))[..] {
            [&only] => Ok(only),
            _ if all.is_empty() => bail!("there is no program or example to run"),
            [] => bail!(
                "there is no such program; the choices are {}",
                listed(all.iter().map(option))
            ),
            _ => bail!(
                "there are several programs; the choices are {}",
                listed(all.iter().map(option))
            ),
        }
    }
}
