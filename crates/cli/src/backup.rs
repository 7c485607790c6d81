//! Puts files back as they were, unless told to keep the changes.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Context;

/// Each path has its bytes, or `None` if there was no such file.
pub struct Backup(Vec<(PathBuf, Option<Vec<u8>>)>);

impl Backup {
    pub fn of(paths: impl IntoIterator<Item = PathBuf>) -> anyhow::Result<Self> {
        let save = |path: PathBuf| {
            let bytes =
                contents(&path).with_context(|| format!("cannot read `{}`", path.display()))?;
            Ok((path, bytes))
        };
        paths.into_iter().map(save).collect::<anyhow::Result<_>>().map(Self)
    }

    pub fn discard(mut self) {
        self.0.clear();
    }
}

impl Drop for Backup {
    fn drop(&mut self) {
        for (path, bytes) in &self.0 {
            let outcome = match bytes {
                // Writing would make cargo build it again.
                _ if contents(path).is_ok_and(|now| now == *bytes) => Ok(()),
                Some(bytes) => fs::write(path, bytes),
                None => fs::remove_file(path),
            };
            if let Err(error) = outcome {
                eprintln!("error: cannot restore `{}`: {error}", path.display());
            }
        }
    }
}

fn contents(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}
