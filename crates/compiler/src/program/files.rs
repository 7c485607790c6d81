//! Finds and reads source files. It is the only part of the compiler that does I/O.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::lexer::{Tokens, lex};

/// Each is read once, so that one place in it has one address.
#[derive(Default)]
pub(super) struct Files(HashMap<PathBuf, Option<File>>);

struct File {
    text: &'static str,
    tokens: Tokens,
    /// Whether it is a part of some crate.
    is_read: bool,
    /// Empty until it is needed.
    lines: Vec<&'static str>,
}

/// The libraries that the user's crate can reach.
pub(crate) enum Dependencies {
    Built(Built),
    /// A tool has asked cargo for them.
    Listed(Vec<Dependency>),
}

/// The libraries that the build has made, as rustc's arguments show them.
pub(crate) struct Built {
    /// From `--extern`: the name in the user's code, and the library's file.
    pub(crate) direct: Vec<(String, PathBuf)>,
    /// From `-L`: where the dependencies of those are.
    pub(crate) folders: Vec<PathBuf>,
    /// Cargo runs rustc in the workspace's root for its members, and gives their files relative paths.
    pub(crate) is_in_workspace: bool,
}

/// A library that the user's crate depends on, directly or not.
#[derive(Clone)]
pub struct Dependency {
    /// Its own.
    pub name: String,
    /// Its name in the user's code, if that can name it.
    pub alias: Option<String>,
    /// Its `lib.rs`.
    pub root: PathBuf,
    /// Whether it is a crate of procedural macros.
    pub is_procedural: bool,
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    /// With links resolved.
    pub file: PathBuf,
    /// From 1.
    pub line: usize,
    /// In characters, from 0.
    pub column: usize,
}

/// What the `.d` file beside a library says of it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Library {
    pub(super) name: String,
    pub(super) root: Option<PathBuf>,
    pub(super) is_procedural: bool,
}

impl Files {
    /// `text` stands for what is at `path`.
    pub(super) fn supply(&mut self, path: &Path, text: String) {
        self.0.insert(key(path), File::of(text));
    }

    pub(super) fn tokens(&mut self, path: &Path) -> Option<Tokens> {
        let file =
            self.0.entry(key(path)).or_insert_with(|| File::of(fs::read_to_string(path).ok()?));
        let file = file.as_mut()?;
        file.is_read = true;
        Some(file.tokens)
    }

    /// The text from a place to the end of its line. Lines count from 1, and characters from 0.
    pub(super) fn text_at(
        &mut self,
        path: &Path,
        line: usize,
        column: usize,
    ) -> Option<&'static str> {
        let file = self.0.get_mut(&key(path))?.as_mut()?;
        if file.lines.is_empty() {
            file.lines = file.text.trim_start_matches('\u{feff}').lines().collect();
        }
        let line = file.lines.get(line.checked_sub(1)?)?;
        Some(&line[line.char_indices().nth(column)?.0..])
    }

    /// Where some tokens begin, unless a macro has put them together.
    pub(super) fn location(&self, tokens: Tokens) -> Option<Location> {
        let mut files = self.0.iter().filter_map(|(path, file)| Some((path, file.as_ref()?)));
        let (path, file) =
            files.find(|(_, file)| file.tokens.as_ptr_range().contains(&tokens.as_ptr()))?;
        let before = &file.text[..tokens.first()?.text.as_ptr().addr() - file.text.as_ptr().addr()];
        let line = before.rsplit('\n').next()?.trim_start_matches('\u{feff}');
        Some(Location {
            file: path.clone(),
            line: 1 + before.matches('\n').count(),
            column: line.chars().count(),
        })
    }

    pub(super) fn has_read(&self, path: &Path) -> bool {
        matches!(self.0.get(&key(path)), Some(Some(File { is_read: true, .. })))
    }
}

impl File {
    fn of(text: String) -> Option<Self> {
        let text = &*text.leak();
        Some(Self { text, tokens: lex(text)?, is_read: false, lines: Vec::new() })
    }
}

fn key(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl Dependencies {
    /// The libraries that `name` may mean, to the user's crate if `is_direct`, or else to some dependency.
    pub(super) fn find(&self, name: &str, is_direct: bool) -> Vec<Library> {
        let mut libraries = match self {
            Self::Built(built) => built.find(name, is_direct),
            Self::Listed(all) => {
                let is_meant = |own: &&Dependency| {
                    if is_direct { own.alias.as_deref() == Some(name) } else { own.name == name }
                };
                let library = |Dependency { name, root, is_procedural, .. }: &Dependency| Library {
                    name: name.clone(),
                    root: Some(root.clone()),
                    is_procedural: *is_procedural,
                };
                all.iter().filter(is_meant).map(library).collect()
            }
        };
        libraries.sort();
        libraries.dedup();
        libraries
    }
}

impl Built {
    fn find(&self, name: &str, is_direct: bool) -> Vec<Library> {
        let mut libraries = Vec::new();
        if is_direct {
            for (_, file) in self.direct.iter().filter(|(own, _)| own == name) {
                let stem = file.file_stem().unwrap_or_default().to_string_lossy();
                let stem = stem.strip_prefix("lib").unwrap_or(&stem);
                libraries.push(self.library(&file.with_file_name(format!("{stem}.d"))));
            }
        } else {
            let files = self.folders.iter().flat_map(fs::read_dir).flatten().flatten();
            let files = files
                .map(|entry| entry.path())
                .filter(|file| file.extension() == Some("d".as_ref()));
            libraries.extend(
                files.filter(|file| library_name(file) == name).map(|file| self.library(&file)),
            );
        }
        libraries
    }

    /// Its first line is a rule for `make`, whose first prerequisite is the crate's root.
    fn library(&self, rules: &Path) -> Library {
        let text = fs::read_to_string(rules).unwrap_or_default().replace("\\ ", "\0");
        let root = text.split_once(": ").and_then(|(_, files)| files.split_whitespace().next());
        let root = root.map(|root| PathBuf::from(root.replace('\0', " ")));
        let shared = format!("{}: ", std::env::consts::DLL_SUFFIX);
        Library {
            name: library_name(rules),
            root: root.filter(|root| root.is_absolute() || self.is_in_workspace),
            is_procedural: text.contains(&shared) && !text.contains(".rlib: "),
        }
    }
}

impl Library {
    /// Whether it is a published crate of its name, and not someone's own that is named alike.
    pub(super) fn is_published(&self) -> bool {
        let folders =
            self.root.iter().flat_map(|root| root.iter().map(|own| own.to_string_lossy()));
        let mut folders = folders.map(|folder| folder.replace('-', "_"));
        folders.any(|folder| {
            let version = folder.strip_prefix(&self.name).and_then(|rest| rest.strip_prefix('_'));
            folder == "vendor"
                || version.is_some_and(|own| own.starts_with(char::is_numeric) && own.contains('.'))
        })
    }
}

/// The part of a file's name before its hash.
fn library_name(file: &Path) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    stem.split('-').next().unwrap_or_default().to_owned()
}
