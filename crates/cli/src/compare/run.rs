//! Runs the program once, and collects what it has put out.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Context;
use walkdir::WalkDir;

use super::outputs::Content;
use super::program::Program;

/// Longer output is compared by its hash, and so only as a whole.
const LONGEST_TEXT: u64 = 8 << 20;
/// How much of the end of the standard error is shown if the program fails.
const ERROR_BYTES: u64 = 4 << 10;

#[derive(Clone, Copy)]
pub enum Version<'a> {
    Original,
    Parallel,
    /// In parallel, saving a profile there.
    Profiled(&'a Path),
}

pub struct Runner<'a> {
    pub program: &'a Program,
    pub arguments: &'a [OsString],
    pub stdin: Option<&'a Path>,
}

pub struct Run {
    pub time: Duration,
    pub status: ExitStatus,
    pub errors: String,
    /// The standard output under `None`, and the files that it has written.
    pub outputs: BTreeMap<Option<PathBuf>, Content>,
}

impl Runner<'_> {
    pub fn run(&self, version: Version<'_>) -> anyhow::Result<Run> {
        let mut command = Command::new(&self.program.executable);
        command.args(self.arguments).env("CARGO_MANIFEST_DIR", &self.program.folder);
        command
            .env_remove("CENJU_PROFILE")
            .env_remove("CENJU_PROFILE_FILE")
            .env_remove("CENJU_TRACE");
        if std::env::var("CENJU_PES").is_ok_and(|pes| pes.trim() == "0") {
            command.env_remove("CENJU_PES");
        }
        match version {
            Version::Original => _ = command.env("CENJU_PES", "0"),
            Version::Parallel => {}
            Version::Profiled(path) => _ = command.env("CENJU_PROFILE_FILE", path),
        }
        command.stdin(match self.stdin {
            Some(path) => File::open(path)
                .with_context(|| format!("cannot read `{}`", path.display()))?
                .into(),
            None => Stdio::null(),
        });
        // Unlike a pipe, a file needs no reader to compete with the program for a core.
        let (stdout, mut stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);

        let (before, start) = (self.files(), Instant::now());
        let status =
            command.status().with_context(|| format!("cannot run `{}`", self.program.name))?;
        let time = start.elapsed();

        let mut outputs = BTreeMap::from([(None, content(stdout)?)]);
        for (path, stamp) in self.files() {
            if before.get(&path) != Some(&stamp)
                && let Ok(file) = File::open(&path)
            {
                outputs.insert(Some(path), content(file)?);
            }
        }
        let mut errors = Vec::new();
        stderr.seek(SeekFrom::Start(stderr.metadata()?.len().saturating_sub(ERROR_BYTES)))?;
        stderr.read_to_end(&mut errors)?;
        Ok(Run { time, status, errors: String::from_utf8_lossy(&errors).into_owned(), outputs })
    }

    /// Those that the program may write: below the current folder, and named by an argument.
    fn files(&self) -> BTreeMap<PathBuf, (SystemTime, u64)> {
        let is_searched = |entry: &walkdir::DirEntry| {
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            // cargo's own folders are skipped, but examples often write beside them.
            let is_cargos =
                entry.file_type().is_dir() && entry.path().join(".fingerprint").exists();
            entry.depth() == 0 || !(is_hidden || is_cargos)
        };
        let below = WalkDir::new(".")
            .into_iter()
            .filter_entry(is_searched)
            .flatten()
            .map(|own| own.into_path());
        let named = self
            .arguments
            .iter()
            .filter_map(|own| own.to_str()?.rsplit('=').next().map(PathBuf::from));
        let stamp = |path: PathBuf| {
            let metadata = path.metadata().ok().filter(|own| own.is_file())?;
            let name = path.strip_prefix(".").unwrap_or(&path).to_owned();
            Some((name, (metadata.modified().ok()?, metadata.len())))
        };
        below.chain(named).filter_map(stamp).collect()
    }
}

fn content(mut file: File) -> io::Result<Content> {
    if file.metadata()?.len() <= LONGEST_TEXT {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        if let Ok(text) = String::from_utf8(bytes) {
            return Ok(Content::Text(text));
        }
    }
    file.rewind()?;
    let (mut reader, mut hasher) = (BufReader::new(file), DefaultHasher::new());
    while let length @ 1.. = reader.fill_buf()?.len() {
        hasher.write(reader.buffer());
        reader.consume(length);
    }
    Ok(Content::Hash(hasher.finish()))
}
