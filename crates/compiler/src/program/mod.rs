//! The program around the attribute: the user's crate and its dependencies, read from their source.
//!
//! It is indexed once in each process, from tokens alone. A dependency is read when a name leads into it.
//! Whatever could not be read is a *gap*, and every answer that a gap could change is "unknown".
//! Each module here imports only from those before it: `lexer`, `cursor`, `macros`, `attributes`, `items`,
//! `files`, `libraries`, `read`, `resolve`, `impls`, `effects`, `lookup`, `transplant`.

mod attributes;
mod cursor;
mod effects;
mod files;
mod impls;
mod items;
mod lexer;
mod libraries;
mod lookup;
mod macros;
mod read;
mod resolve;
mod transplant;

use std::collections::{HashMap, HashSet};
use std::ops::Index;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use effects::{Effect, Fragment, Summary};
pub(crate) use files::{Built, Dependencies};
pub use files::{Dependency, Location};
pub(crate) use items::{ItemId, ModuleId};
pub(crate) use libraries::has_vectors;
pub(crate) use lookup::{Definition, FieldAccess};
pub(crate) use resolve::Namespace;

use items::{Crate, CrateId, Item, Module, Visibility};
use resolve::{Key, Meaning};

#[derive(Default)]
pub(crate) struct Program {
    /// `None` for a tool that is not told of them.
    dependencies: Option<Dependencies>,
    /// The values of `--cfg`, likewise.
    settings: Option<Vec<String>>,
    /// No other crate can depend on the user's.
    is_program: bool,
    files: files::Files,
    /// The user's is the first.
    crates: Vec<Crate>,
    modules: Vec<Module>,
    items: Vec<Item>,
    functions: HashMap<&'static str, Vec<ItemId>>,
    /// By the file of each crate's root.
    roots: HashMap<PathBuf, ModuleId>,
    /// See [`Program::impls_of`].
    impls: HashMap<ItemId, Vec<ItemId>>,

    /// Of the user's crate, with links resolved. Some may be missing.
    own_files: Vec<PathBuf>,
    /// The capitalised names that the user's code gives to macros in expressions, which are not expanded.
    macro_arguments: HashSet<&'static str>,

    // What is under way.
    reading: Option<CrateId>,
    calls: Vec<read::Call>,
    expanding: usize,
    pending: resolve::Pending,
    aliases: Vec<ItemId>,

    // Answers that are kept.
    names: HashSet<&'static str>,
    externs: HashMap<(&'static str, bool), Vec<Meaning>>,
    members: HashMap<Key, Vec<(Meaning, Visibility)>>,
    provisional: resolve::Provisional,
    likely_types: HashMap<ItemId, Vec<ItemId>>,
    implementations: HashMap<ItemId, Vec<ItemId>>,
    operator_types: Option<Vec<ItemId>>,
    scopes: HashMap<ModuleId, Result<Vec<ItemId>, String>>,
    headers: HashMap<ItemId, impls::Header>,
    mentions: HashMap<(usize, usize), Arc<[effects::Mention]>>,
    summaries: HashMap<(ItemId, Fragment, bool), Result<Summary, Effect>>,
}

impl Program {
    /// The crate that rustc is building.
    pub(crate) fn of_build(
        name: &str,
        root: &Path,
        is_program: bool,
        settings: Vec<String>,
        dependencies: Dependencies,
    ) -> Self {
        let mut program = Self {
            dependencies: Some(dependencies),
            settings: Some(settings),
            is_program,
            ..Self::default()
        };
        program.read_crate(name.to_owned().leak(), root);
        program
    }

    /// The crate at `root`, in which the file `path` has `text`. `None` if it has no such file.
    pub(crate) fn around(root: &Path, path: &Path, text: &str) -> Option<Self> {
        let mut program = Self { is_program: !root.ends_with("lib.rs"), ..Self::default() };
        program.files.supply(path, text.to_owned());
        program.read_crate("crate", root);
        (root == path || program.files.has_read(path)).then_some(program)
    }

    pub(crate) fn files(&self) -> Vec<PathBuf> {
        self.own_files.clone()
    }

    pub(crate) fn has_read(&self, path: &Path) -> bool {
        self.files.has_read(path)
    }

    pub(crate) fn name(&self, item: ItemId) -> &'static str {
        self[item].name
    }

    pub(crate) fn location(&self, item: ItemId) -> Option<Location> {
        self.files.location(self[item].tokens)
    }

    fn is_own(&self, module: ModuleId) -> bool {
        self[module].krate == CrateId(0)
    }

    fn settings(&self, module: ModuleId) -> attributes::Settings<'_> {
        match self.is_own(module) {
            true => self
                .settings
                .as_deref()
                .map_or(attributes::Settings::Unknown, attributes::Settings::Given),
            false => attributes::Settings::OfDependency,
        }
    }
}

impl Index<ItemId> for Program {
    type Output = Item;

    fn index(&self, id: ItemId) -> &Item {
        &self.items[id.0]
    }
}

impl Index<ModuleId> for Program {
    type Output = Module;

    fn index(&self, id: ModuleId) -> &Module {
        &self.modules[id.0]
    }
}
