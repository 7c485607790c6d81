//! Writes files so that each can be put back, and none is ever left half written.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;

/// Restores its files when it is dropped.
#[derive(Default)]
pub struct Backup(Vec<Entry>);

struct Entry {
    path: PathBuf,
    /// `None` if there was no such file.
    before: Option<Vec<u8>>,
    /// What this process has written, unless the file is cargo's to write.
    written: Option<Vec<u8>>,
}

impl Backup {
    /// For a file that cargo may change.
    pub fn watch(&mut self, path: &Path) -> anyhow::Result<()> {
        let before = contents(path).with_context(|| format!("cannot read `{}`", path.display()))?;
        self.0.push(Entry { path: path.to_owned(), before, written: None });
        Ok(())
    }

    pub fn write(&mut self, path: &Path, before: &str, after: &str) -> anyhow::Result<()> {
        let is_unchanged = contents(path)?.as_deref() == Some(before.as_bytes());
        anyhow::ensure!(is_unchanged, "`{}` has been edited meanwhile", path.display());
        replace(path, after.as_bytes())
            .with_context(|| format!("cannot write `{}`", path.display()))?;
        self.0.push(Entry {
            path: path.to_owned(),
            before: Some(before.into()),
            written: Some(after.into()),
        });
        Ok(())
    }

    pub fn discard(mut self) {
        self.0.clear();
    }
}

impl Drop for Backup {
    fn drop(&mut self) {
        for entry in &self.0 {
            if let Err(error) = entry.restore() {
                eprintln!("error: `{}` has not been put back: {error}", entry.path.display());
            }
        }
    }
}

impl Entry {
    fn restore(&self) -> io::Result<()> {
        let now = contents(&self.path)?;
        match &self.before {
            // Writing would make cargo build it again.
            _ if now == self.before => Ok(()),
            _ if self.written.is_some() && now != self.written => {
                Err(io::Error::other("it has been edited since, and keeps those edits"))
            }
            Some(bytes) => replace(&self.path, bytes),
            None => fs::remove_file(&self.path),
        }
    }
}

fn contents(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

/// A full disk then leaves the old file whole.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or(path.to_owned());
    let mut new = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
    new.write_all(bytes)?;
    if let Ok(old) = path.metadata() {
        if old.permissions().readonly() {
            return Err(ErrorKind::PermissionDenied.into());
        }
        new.as_file().set_permissions(old.permissions())?;
    }
    new.persist(path)?;
    Ok(())
}
