//! Runs the program once, and collects what it has put out.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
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
    /// Further files and folders that it may write.
    pub watched: &'a [PathBuf],
}

pub struct Run {
    pub time: Duration,
    pub status: ExitStatus,
    pub errors: String,
    pub outputs: BTreeMap<Output, Content>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Output {
    Stdout,
    Stderr,
    File(PathBuf),
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdout => f.write_str("the standard output"),
            Self::Stderr => f.write_str("the standard error"),
            Self::File(path) => write!(f, "`{}`", path.display()),
        }
    }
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

        let mut outputs = BTreeMap::from([
            (Output::Stdout, content(stdout)?),
            (Output::Stderr, content(stderr.try_clone()?)?),
        ]);
        for (path, stamp) in self.files() {
            if before.get(&path) != Some(&stamp)
                && let Ok(file) = File::open(&path)
            {
                outputs.insert(Output::File(path), content(file)?);
            }
        }
        let mut errors = Vec::new();
        stderr.seek(SeekFrom::Start(stderr.metadata()?.len().saturating_sub(ERROR_BYTES)))?;
        stderr.read_to_end(&mut errors)?;
        Ok(Run { time, status, errors: String::from_utf8_lossy(&errors).into_owned(), outputs })
    }

    /// Those that the program may write: at or below the current folder, an argument or a watched path.
    fn files(&self) -> BTreeMap<PathBuf, (SystemTime, u64)> {
        let is_searched = |entry: &walkdir::DirEntry| {
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            // cargo's own folders are skipped, but examples often write beside them.
            let is_cargos =
                entry.file_type().is_dir() && entry.path().join(".fingerprint").exists();
            entry.depth() == 0 || !(is_hidden || is_cargos)
        };
        let named =
            self.arguments.iter().filter_map(|own| own.to_str()?.rsplit('=').next().map(Path::new));
        // An argument such as `/` is likelier an operator than a folder for results.
        let named = named.filter(|own| own.parent().is_some());
        let roots = self.watched.iter().map(PathBuf::as_path).chain(named).chain([Path::new(".")]);
        let below = roots
            .flat_map(|root| {
                WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_searched)
            })
            .flatten()
            .map(|own| own.into_path());

        let stamp = |path: PathBuf| {
            let metadata = path.metadata().ok().filter(|own| own.is_file())?;
            let name = path.strip_prefix(".").unwrap_or(&path).to_owned();
            Some((name, (metadata.modified().ok()?, metadata.len())))
        };
        below.filter_map(stamp).collect()
    }
}

fn content(mut file: File) -> io::Result<Content> {
    if file.metadata()?.len() <= LONGEST_TEXT {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        if let Ok(text) = String::from_utf8(bytes) {
            // cenju's own remarks, as under `require`, are not the program's.
            let lines = text.split_inclusive('\n').filter(|line| !line.starts_with("cenju: "));
            return Ok(Content::Text(lines.collect()));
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
