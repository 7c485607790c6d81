//! Adds cenju to a package's `Cargo.toml`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use cargo_metadata::{Dependency, DependencyKind, Package};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Value};

/// Each is named for the crate whose types it lets a loop use.
const FEATURES: [&str; 3] = ["glam", "nalgebra", "ndarray"];

/// Where the library comes from.
#[derive(clap::Args)]
pub struct Origin {
    /// Take the library from this folder. The default is wherever this command came from
    #[arg(long, value_name = "FOLDER", conflicts_with = "git")]
    path: Option<PathBuf>,
    /// Take the library from this git repository
    #[arg(long, value_name = "URL")]
    git: Option<String>,
}

impl Origin {
    /// `workspace` is the text of the workspace's manifest.
    pub fn entry(&self, workspace: &str) -> anyhow::Result<InlineTable> {
        let path = |folder: &Path| {
            let folder = std::path::absolute(folder)?;
            ensure!(
                folder.join("Cargo.toml").exists(),
                "`{}` has no `Cargo.toml`, so it is not cenju's folder",
                folder.display()
            );
            anyhow::Ok(InlineTable::from_iter([(
                "path",
                folder.to_str().context("the library's path is not UTF-8")?,
            )]))
        };
        let shared = workspace.parse::<DocumentMut>()?;
        let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
        if let Some(folder) = &self.path {
            path(folder)
        } else if let Some(url) = &self.git {
            Ok(InlineTable::from_iter([("git", url)]))
        } else if shared
            .get("workspace")
            .and_then(|own| own.get("dependencies")?.get("cenju"))
            .is_some()
        {
            Ok(InlineTable::from_iter([("workspace", true)]))
        } else if let Some((url, commit)) = installed_from_git() {
            Ok(InlineTable::from_iter([("git", url), ("rev", commit)]))
        } else if let Some(folder) =
            checkout.filter(|own| own.join("crates/cli/Cargo.toml").exists())
        {
            path(folder)
        } else {
            Ok(InlineTable::from_iter([("version", env!("CARGO_PKG_VERSION"))]))
        }
    }
}

/// `cargo install` keeps a list above its `bin` folder, with keys such as `name 1.0 (git+URL?tag=v1#COMMIT)`.
fn installed_from_git() -> Option<(String, String)> {
    let list = std::env::current_exe().ok()?.parent()?.with_file_name(".crates.toml");
    let list = std::fs::read_to_string(list).ok()?.parse::<DocumentMut>().ok()?;
    let start = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"), " (git+");
    let source = list.get("v1")?.as_table()?.iter().find_map(|(key, _)| key.strip_prefix(start))?;
    let (url, commit) = source.strip_suffix(')')?.rsplit_once('#')?;
    Some((url.split('?').next()?.to_owned(), commit.to_owned()))
}

fn known(package: &Package) -> Option<&Dependency> {
    package
        .dependencies
        .iter()
        .find(|own| own.name == "cenju" && own.kind == DependencyKind::Normal)
}

/// How a package reaches cenju, or will.
pub struct Runtime {
    name: String,
    /// The one that switches it on, if it is optional.
    pub feature: Option<String>,
}

impl Runtime {
    pub fn of(package: &Package) -> anyhow::Result<Self> {
        let known = known(package);
        ensure!(
            known.is_none_or(|own| own.target.is_none()),
            "`{}` has cenju only on some targets, so its attributes need `cfg_attr` by hand",
            package.name
        );
        let name = known.and_then(|own| own.rename.as_deref()).unwrap_or("cenju");
        let enables = |(_, all): &(&String, &Vec<String>)| {
            all.iter().any(|own| own.strip_prefix("dep:") == Some(name))
        };
        let feature = package.features.iter().find(enables).map(|(feature, _)| feature.clone());
        Ok(Self { name: name.replace('-', "_"), feature })
    }

    pub fn attribute(&self, options: &str) -> String {
        let attribute = format!("{}::parallel{options}", self.name);
        match &self.feature {
            Some(feature) => format!("#[cfg_attr(feature = {feature:?}, {attribute})]"),
            None => format!("#[{attribute}]"),
        }
    }
}

/// `libraries` are the names of all that the package depends on. An entry that is there gains only features.
pub fn with_cenju(
    text: &str,
    package: &Package,
    libraries: &[String],
    entry: &InlineTable,
) -> anyhow::Result<String> {
    let mut manifest = text.parse::<DocumentMut>()?;
    let known = known(package);
    let is_missing = |feature: &&str| {
        libraries.iter().any(|own| own == feature)
            && known.is_none_or(|own| own.features.iter().all(|on| on != feature))
    };
    let mut features = Vec::from_iter(FEATURES.into_iter().filter(is_missing));
    features.extend(
        known
            .filter(|own| {
                !own.uses_default_features && own.features.iter().all(|on| on != "macros")
            })
            .map(|_| "macros"),
    );
    if known.is_some() && features.is_empty() {
        return Ok(text.to_owned());
    }

    let all = manifest.entry("dependencies").or_insert(toml_edit::table());
    if let Some(table) = all.as_table_mut() {
        table.set_implicit(table.is_implicit() && known.is_some());
    }
    let all = all.as_table_like_mut().context("`dependencies` is not a table")?;
    let name = known.and_then(|own| own.rename.as_deref()).unwrap_or("cenju");
    // A version stands alone, as `cargo add` writes it.
    let entry = entry.get("version").cloned().unwrap_or_else(|| entry.clone().into());
    let own = all.entry(name).or_insert(Item::Value(entry));
    if !features.is_empty() {
        if let Item::Value(version @ Value::String(_)) = own {
            let mut table = Value::from(InlineTable::from_iter([(
                "version",
                version.as_str().unwrap_or_default(),
            )]));
            *table.decor_mut() = version.decor().clone();
            *version = table;
        }
        let list = own["features"].or_insert(toml_edit::value(Array::new())).as_array_mut();
        list.context("cenju's `features` is not a list")?.extend(features);
        own.as_inline_table_mut().into_iter().for_each(InlineTable::fmt);
    }
    Ok(manifest.to_string())
}
