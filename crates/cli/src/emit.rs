//! `cenju emit`: a file with its attributes expanded.

use std::io::{self, Write};
use std::path::Path;

use cenju_compiler::Host;

use crate::render;
use crate::source::{Problem, Source};

/// Says whether the file could be read.
pub fn run(path: &Path) -> io::Result<bool> {
    let source = Source::read(path);
    let expanded = source.as_ref().map_err(Problem::clone).and_then(|source| {
        source.apply(|file| {
            let host = Host::of_file(path, &source.text);
            let (tokens, attributes) = cenju_compiler::expand(file, host)?;
            if attributes == 0 {
                anstream::eprintln!(
                    "note: nothing in `{}` has `#[cenju::parallel]`, so nothing changes",
                    source.path
                );
            }
            syn::parse2(tokens)
        })
    });
    match expanded {
        Ok(file) => io::stdout().write_all(prettyplease::unparse(&file).as_bytes()).map(|()| true),
        Err(problem) => {
            anstream::eprintln!("{}", render::problem(&problem, source.as_ref().ok()));
            Ok(false)
        }
    }
}
