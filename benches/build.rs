//! Puts the kernels in `npb` under each attribute that they are measured with. Calls are inlined
//! only within one inline module, so each build is a copy of the text. Also copies the whole
//! programs, without their attributes or with other options.

use std::path::Path;

/// A module's name, the options of its attribute, and its files.
const BUILDS: [(&str, &str, &[&str]); 5] = [
    ("in_place", "", &["rhs", "solvers"]),
    ("default", "distributed", &["rhs"]),
    ("paper", r#"distributed, strategy = "paper""#, &["rhs"]),
    ("program_order", r#"distributed, strategy = "program_order""#, &["rhs"]),
    ("halos", "distributed", &["jacobi"]),
];

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=npb");
    let folder = std::env::var_os("OUT_DIR").expect("cargo sets it");
    for (name, options, files) in BUILDS {
        let mut items = String::new();
        for file in files {
            let text = std::fs::read_to_string(format!("npb/{file}.rs"))?;
            let is_item =
                |line: &&str| !line.starts_with("//!") && !line.starts_with("use crate::rhs");
            items.extend(text.split_inclusive('\n').filter(is_item));
        }
        let module = format!(
            "#[cenju::parallel({options})]\n#[allow(unused_imports)]\nmod {name} {{{items}}}"
        );
        std::fs::write(Path::new(&folder).join(format!("{name}.rs")), module)?;
    }
    println!("cargo::rerun-if-changed=programs");
    println!("cargo::rerun-if-changed=../examples/gray_scott");
    let mut plain = String::new();
    for entry in std::fs::read_dir("programs")? {
        let entry = entry?;
        if entry.path().is_dir() {
            let items = with_attribute(&entry.path().join("mod.rs"), "")?;
            plain += &format!("pub mod {} {{\n{items}}}\n", entry.file_name().display());
        }
    }
    std::fs::write(Path::new(&folder).join("plain.rs"), plain)?;
    println!("cargo::rerun-if-changed=updates/programs");
    println!("cargo::rerun-if-changed=../examples/molecular_dynamics");
    for (name, attribute) in
        [("updates_plain.rs", ""), ("updates_regrouped.rs", "#[cenju::parallel(reassociate)]")]
    {
        std::fs::write(
            Path::new(&folder).join(name),
            with_attribute(Path::new("updates/programs/mod.rs"), attribute)?,
        )?;
    }
    Ok(())
}

/// The text of a program's file, with the modules that it declares inline, and with `attribute` in place of its own.
fn with_attribute(file: &Path, attribute: &str) -> std::io::Result<String> {
    let (text, mut items, mut path) = (std::fs::read_to_string(file)?, String::new(), None);
    for line in text.lines() {
        if let Some(rest) = line.strip_prefix("#[path = \"") {
            path = rest.strip_suffix("\"]");
        } else if let Some(name) =
            line.strip_prefix("pub mod ").and_then(|rest| rest.strip_suffix(';'))
        {
            let inner =
                file.with_file_name("").join(path.take().unwrap_or(name)).with_extension("rs");
            items += &format!("pub mod {name} {{\n{}}}\n", with_attribute(&inner, attribute)?);
        } else if line.trim_start().starts_with("#[cenju::parallel") {
            items += attribute;
        } else {
            items.extend([line, "\n"]);
        }
    }
    Ok(items)
}
