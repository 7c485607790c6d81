//! Makes sure that git could undo what `apply` does.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, bail};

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
    pub fn check(&self, root: &Path, target: &Path) -> anyhow::Result<()> {
        if self.allow_dirty {
            return Ok(());
        }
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
        if !changes.is_empty() {
            let listed = Vec::from_iter(changes.lines().take(MOST_LISTED)).join("\n");
            bail!(
                "there are uncommitted changes: commit them first, or pass `--allow-dirty`\n{listed}"
            );
        }
        Ok(())
    }
}
