//! What the attribute knows of the build that it is part of.

use std::rc::Rc;

/// What the attribute knows of the build that it is part of. An editor may tell it nothing.
#[derive(Clone, Default)]
pub struct Host {
    /// The command line of the compiler, with its own name first.
    pub arguments: Rc<[String]>,
    /// The text of the file that has the attribute.
    pub file: Rc<str>,
}

impl Host {
    /// The values of an option, whether it is spelt `-C value`, `-Cvalue` or `--extern=value`.
    fn values(&self, option: &'static str) -> impl Iterator<Item = &str> {
        self.arguments.iter().enumerate().filter_map(move |(place, argument)| {
            match argument.strip_prefix(option)? {
                "" => self.arguments.get(place + 1).map(String::as_str),
                joined => Some(joined.trim_start_matches('=')),
            }
        })
    }

    /// The name by which the user's crate knows cenju.
    pub(crate) fn runtime_name(&self) -> &str {
        let name = self.values("--extern").find_map(|value| {
            let (name, path) = value.split_once('=')?;
            let library = path.rsplit(['/', '\\']).next()?.split(['-', '.']).next()?;
            (library == "libcenju").then(|| name.rsplit(':').next())?
        });
        name.unwrap_or("cenju")
    }

    /// `None` if overflow is checked just when debug assertions are on.
    pub(crate) fn checks_overflow(&self) -> Option<bool> {
        let settings = self.values("-C").chain(self.values("--codegen")).filter_map(|value| {
            value.strip_prefix("overflow-checks").or(value.strip_prefix("overflow_checks"))
        });
        settings.last().map(|setting| !matches!(setting, "=off" | "=no" | "=n" | "=false"))
    }

    /// Clippy makes no program, and should judge the user's code alone.
    pub(crate) fn is_clippy(&self) -> bool {
        self.arguments.first().is_some_and(|program| program.contains("clippy-driver"))
    }

    /// Cargo hides the warnings of a crate that is not the user's own.
    pub(crate) fn hides_warnings(&self) -> bool {
        self.values("--cap-lints").any(|level| level == "allow")
    }

    /// Whether the file may define a macro of this name.
    pub(crate) fn defines_macro(&self, name: &str) -> bool {
        after(&self.file, "macro_rules").any(|rest| first_name(rest) == name)
    }

    /// Whether a trait in the file may have a method of this name.
    pub(crate) fn has_trait_method(&self, name: &str) -> bool {
        let mut traits = after(&self.file, "trait").filter_map(braces);
        traits.any(|body| after(body, "fn").any(|rest| first_name(rest) == name))
    }

    pub(crate) fn mentions(&self, name: &str) -> bool {
        after(&self.file, name).next().is_some()
    }
}

fn is_in_name(char: char) -> bool {
    char.is_alphanumeric() || char == '_'
}

/// What follows each use of a word, outside line comments.
fn after<'t>(text: &'t str, word: &str) -> impl Iterator<Item = &'t str> {
    text.match_indices(word).filter_map(move |(start, _)| {
        let (line, rest) = (text[..start].rsplit('\n').next()?, &text[start + word.len()..]);
        let is_word = !line.ends_with(is_in_name) && !rest.starts_with(is_in_name);
        (is_word && !line.trim_start().starts_with("//")).then_some(rest)
    })
}

fn first_name(text: &str) -> &str {
    text.split(|char| !is_in_name(char)).find(|name| !name.is_empty()).unwrap_or_default()
}

/// The text up to the brace that closes the first one.
fn braces(text: &str) -> Option<&str> {
    let mut depth = 0;
    let (end, _) = text.match_indices(['{', '}']).find(|&(_, brace)| {
        depth += if brace == "{" { 1 } else { -1 };
        depth <= 0
    })?;
    Some(&text[..end])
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
    fn it_finds_the_macros_and_the_methods_of_traits() {
        let file = "// a trait { fn size
            macro_rules ! assert { () => {} } trait Tail { fn tail() { {} } fn len(&self); } fn size() {}";
        let host = Host { file: file.into(), ..Host::default() };
        assert_eq!(["assert", "vec"].map(|name| host.defines_macro(name)), [true, false]);
        assert_eq!(["len", "size"].map(|name| host.has_trait_method(name)), [true, false]);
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
