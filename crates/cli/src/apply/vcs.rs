//! Makes sure that git could undo what `apply` does.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, bail, ensure};

/// How many files a refusal names.
const MOST_LISTED: usize = 10;

#[derive(clap::Args)]
pub struct Permissions {
    /// Go ahead although there are uncommitted changes
    #[arg(long, alias = "allow-staged")]
    allow_dirty: bool,
    /// Go ahead although the package is not in a git repository
    #[arg(long)]
    allow_no_vcs: bool,
}

impl Permissions {
    /// What cargo has made does not count, even if git does not ignore it.
    pub fn check<'a>(
        &self,
        root: &Path,
        target: &Path,
        files: impl Iterator<Item = &'a Path>,
    ) -> anyhow::Result<()> {
        let mut git = Command::new("git");
        git.current_dir(root).args([
            "status",
            "--short",
            "--untracked-files=normal",
            "--",
            ".",
            ":(exclude)Cargo.lock",
        ]);
        let inside = target.strip_prefix(root).ok().filter(|own| !own.as_os_str().is_empty());
        git.args(inside.map(|own| format!(":(exclude,literal){}", own.display())));
        let changes = match git.output().context("cannot run `git`") {
            Ok(output) if output.status.success() => {
                String::from_utf8_lossy(&output.stdout).into_owned()
            }
            _ if self.allow_no_vcs && !root.ancestors().any(|own| own.join(".git").exists()) => {
                return Ok(());
            }
            Ok(output) => bail!(
                "git could not undo the changes, so none is made: {}\ncommit the package first, or pass `--allow-no-vcs`",
                String::from_utf8_lossy(&output.stderr).trim()
            ),
            Err(error) => return Err(error),
        };
        if self.allow_dirty {
            return Ok(());
        }
        if !changes.is_empty() {
            let listed = Vec::from_iter(changes.lines().take(MOST_LISTED)).join("\n");
            bail!(
                "there are uncommitted changes: commit them first, or pass `--allow-dirty`\n{listed}"
            );
        }
        for file in files {
            let mut git = Command::new("git");
            git.current_dir(file.with_file_name(""))
                .args(["--literal-pathspecs", "ls-files", "--error-unmatch", "--"])
                .args(file.file_name());
            let is_inside = file.starts_with(root.canonicalize()?);
            ensure!(
                is_inside && git.output()?.status.success(),
                "`{}` is ignored by git or lies outside the workspace: pass `--allow-dirty` to change it anyway",
                file.display()
            );
        }
        Ok(())
    }
}
