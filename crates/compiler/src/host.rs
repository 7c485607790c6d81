//! What the attribute knows of the build that it is part of.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use proc_macro2::Ident;

use crate::collections::Map;
use crate::program::{Built, Dependencies, Dependency, ItemId, Location, Program};

/// What the attribute knows of the build that it is part of. An editor may tell it nothing.
///
/// Making one takes time in proportion to the crate. A clone is cheap.
#[derive(Clone, Default)]
pub struct Host {
    /// The command line of the compiler, with its own name first.
    arguments: Arc<[String]>,
    program: Option<Arc<Mutex<Program>>>,
    /// The file of the tokens, for a tool whose spans name none.
    file: Option<PathBuf>,
    /// Set if each `impl` that could lend a container's fields is taken to do so. It has those that
    /// were needed, by their containers.
    planned_exports: Option<Arc<Mutex<Map<ItemId, ItemId>>>>,
}

/// One crate of a cargo package, as a tool knows it without a build.
pub struct Package<'a> {
    /// Of the crate.
    pub name: &'a str,
    /// Its `lib.rs` or `main.rs`.
    pub root: &'a Path,
    /// Such as "2021".
    pub edition: &'a str,
    /// Whether other crates can depend on it.
    pub is_library: bool,
    /// Those that are on.
    pub features: Vec<String>,
    /// Direct or not.
    pub dependencies: Vec<Dependency>,
}

impl Host {
    /// `arguments` are those of the process that runs the macro. If that is rustc, it reads the crate.
    pub fn of_process(arguments: Vec<String>) -> Self {
        let host = Self { arguments: arguments.into(), ..Self::default() };
        let is_root = |own: &&String| {
            own.ends_with(".rs") && !own.starts_with('-') && Path::new(own).is_file()
        };
        let Some(root) = host.arguments.iter().skip(1).find(is_root).map(Path::new) else {
            return host;
        };
        let stem = root.file_stem().unwrap_or_default().to_string_lossy().replace('-', "_");
        let name = host.values("--crate-name").next().unwrap_or(&stem);
        let is_test = host.arguments.iter().any(|own| own == "--test");
        let is_program = is_test
            || host.values("--crate-type").all(|own| !matches!(own, "lib" | "rlib" | "dylib"));
        let settings =
            host.values("--cfg").chain(is_test.then_some("test")).map(str::to_owned).collect();
        let direct = host.externs().map(|(name, file)| (name.to_owned(), file.into())).collect();
        let folders = host
            .values("-L")
            .filter_map(|own| own.strip_prefix("dependency="))
            .map(PathBuf::from)
            .collect();
        let dependencies =
            Dependencies::Built(Built { direct, folders, is_in_workspace: root.is_relative() });
        let program = Program::of_build(name, root, is_program, settings, dependencies);
        Self { program: Some(Arc::new(Mutex::new(program))), ..host }
    }

    /// Reads the crate as the attribute would in a build. Also returns its files, some of which may be
    /// missing. Each needs a host [of its own](Self::in_file).
    pub fn of_package(package: Package<'_>) -> (Self, Vec<PathBuf>) {
        let Package { name, root, edition, is_library, features, dependencies } = package;
        let runtime = dependencies
            .iter()
            .filter(|own| own.name == "cenju")
            .find_map(|own| own.alias.as_ref());
        let arguments = ["rustc".to_owned(), format!("--edition={edition}")].into_iter();
        let arguments = arguments
            .chain(runtime.map(|alias| format!("--extern={alias}=libcenju.rlib")))
            .collect();
        let settings = features.iter().map(|feature| format!("feature={feature:?}")).collect();
        let program = Program::of_build(
            name,
            root,
            !is_library,
            settings,
            Dependencies::Listed(dependencies),
        );
        let files = program.files();
        (Self { arguments, program: Some(Arc::new(Mutex::new(program))), ..Self::default() }, files)
    }

    /// For the tokens of one file of the same crate. `None` if the crate has no such file.
    pub fn in_file(&self, path: &Path) -> Option<Self> {
        self.program()?.has_read(path).then(|| Self { file: Some(path.to_owned()), ..self.clone() })
    }

    /// For a tool that has parsed `text` from the file `path`. It looks for the crate's root in the
    /// folders above that, and otherwise takes the file for the root.
    pub fn of_file(path: &Path, text: &str) -> Self {
        let absolute = path.canonicalize().unwrap_or_default();
        let mut folders = Vec::new();
        for folder in absolute.ancestors().skip(1) {
            folders.push(folder);
            if folder.join("Cargo.toml").exists() {
                break;
            }
        }
        let roots = folders
            .into_iter()
            .flat_map(|folder| ["lib.rs", "main.rs"].map(|own| folder.join(own)));
        let mut roots = roots.filter(|root| root.is_file()).chain([path.to_owned()]);
        let program = roots.find_map(|root| Program::around(&root, path, text));
        Self {
            program: program.map(|own| Arc::new(Mutex::new(own))),
            file: Some(path.to_owned()),
            ..Self::default()
        }
    }

    /// The values of an option, whether it is spelt `-C value`, `-Cvalue` or `--extern=value`.
    fn values(&self, option: &'static str) -> impl Iterator<Item = &str> {
        self.arguments.iter().enumerate().filter_map(move |(place, argument)| {
            match argument.strip_prefix(option)? {
                "" => self.arguments.get(place + 1).map(String::as_str),
                joined => Some(joined.trim_start_matches('=')),
            }
        })
    }

    /// The name and the file of each dependency.
    fn externs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values("--extern").filter_map(|value| {
            let (name, path) = value.split_once('=')?;
            Some((name.rsplit(':').next()?, path))
        })
    }

    /// The name by which the user's crate knows cenju.
    pub fn runtime_name(&self) -> &str {
        let library = |path: &str| {
            Some(path.rsplit(['/', '\\']).next()?.split(['-', '.']).next()? == "libcenju")
        };
        self.externs()
            .find(|(_, path)| library(path) == Some(true))
            .map_or("cenju", |(name, _)| name)
    }

    /// `None` if overflow is checked just when debug assertions are on. Code that is printed may be
    /// built in any way, so it is taken to be checked.
    pub(crate) fn checks_overflow(&self) -> Option<bool> {
        if self.arguments.is_empty() {
            return Some(true);
        }
        let settings = self.values("-C").chain(self.values("--codegen")).filter_map(|value| {
            value.strip_prefix("overflow-checks").or(value.strip_prefix("overflow_checks"))
        });
        settings.last().map(|setting| !matches!(setting, "=off" | "=no" | "=n" | "=false"))
    }

    /// Clippy makes no program, and should judge the user's code alone.
    pub(crate) fn is_clippy(&self) -> bool {
        self.arguments.first().is_some_and(|program| program.contains("clippy-driver"))
    }

    pub(crate) fn is_before_2021(&self) -> bool {
        !self.arguments.is_empty() && self.values("--edition").all(|edition| edition < "2021")
    }

    /// Cargo hides the warnings of a crate that is not the user's own.
    pub(crate) fn hides_warnings(&self) -> bool {
        self.values("--cap-lints").any(|level| level == "allow")
    }

    /// An editor's macro server is given no crate, so it cannot tell what the build will divide.
    pub(crate) fn is_editor(&self) -> bool {
        let is_compiler = |own: &String| {
            ["--edition", "--crate-", "--sysroot"].iter().any(|start| own.starts_with(start))
        };
        self.program.is_none()
            && !self.arguments.is_empty()
            && !self.arguments.iter().any(is_compiler)
    }

    /// Whether it knows which items the build leaves out.
    pub(crate) fn knows_settings(&self) -> bool {
        !self.arguments.is_empty()
    }

    /// Whether the crate has the function with this name in its signature, once or more.
    pub(crate) fn builds(&self, name: &proc_macro2::Ident) -> bool {
        let (start, file) = (name.span().start(), self.file.as_deref());
        let all = self.program().zip(file).and_then(|(mut program, file)| {
            program.functions_at(&name.to_string(), file, start.line, start.column)
        });
        all.is_some_and(|all| !all.is_empty())
    }

    pub(crate) fn planning_exports(&self) -> Self {
        Self { planned_exports: Some(Arc::default()), ..self.clone() }
    }

    /// Whether `block` is taken to have the attribute, and so to lend the fields of `container`.
    pub(crate) fn plans_export(&self, container: ItemId, block: ItemId) -> bool {
        let planned = self.planned_exports.as_ref();
        planned
            .map(|own| own.lock().unwrap_or_else(PoisonError::into_inner).insert(container, block))
            .is_some()
    }

    /// The name of each container whose fields were wanted, and where the attribute would go. `None`
    /// if that is inside a macro.
    pub(crate) fn planned_exports(&self) -> Option<Vec<(String, Location)>> {
        let planned = self.planned_exports.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner);
        let describe = |(&container, &block): (&ItemId, &ItemId)| {
            let program = self.program()?;
            Some((program.name(container).to_owned(), program.location(block)?))
        };
        planned.iter().map(describe).collect()
    }

    pub(crate) fn program(&self) -> Option<MutexGuard<'_, Program>> {
        Some(self.program.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The function that has this name in its signature.
    pub(crate) fn locate(&self, name: &Ident) -> Option<ItemId> {
        let (span, mut program) = (name.span(), self.program()?);
        let file = self.file.clone().or_else(|| span.local_file())?;
        program.locate(&name.to_string(), &file, span.start().line, span.start().column)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(command: &str) -> Host {
        Host { arguments: command.split(' ').map(str::to_owned).collect(), ..Host::default() }
    }

    #[test]
    fn it_finds_a_renamed_runtime() {
        let others = "rustc --extern cenju=deps/libcenju_like-1f.rlib --extern proc_macro";
        assert_eq!(
            host(&format!("{others} --extern par=a/libcenju-2e.rmeta")).runtime_name(),
            "par"
        );
        assert_eq!(host(r"rustc --extern=priv:par=C:\a\libcenju.rlib").runtime_name(), "par");
        assert_eq!(host("rustc").runtime_name(), "cenju");
    }

    #[test]
    fn the_last_setting_of_overflow_checks_counts() {
        let commands = [
            "rustc -O",
            "rustc -C overflow-checks",
            "rustc -Coverflow-checks=on -C overflow-checks=off",
        ];
        assert_eq!(
            commands.map(|line| host(line).checks_overflow()),
            [None, Some(true), Some(false)]
        );
    }
}
