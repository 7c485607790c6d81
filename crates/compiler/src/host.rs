//! What the attribute knows of the build that it is part of.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// What the attribute knows of the build that it is part of. An editor may tell it nothing.
#[derive(Clone, Default)]
pub struct Host {
    /// The command line of the compiler, with its own name first.
    arguments: Rc<[String]>,
    /// The text of the file that has the item, without comments and literals.
    file: Rc<str>,
    path: PathBuf,
}

impl Host {
    /// `file` is the text at `path`, where the item is. `arguments` begin with the compiler's name.
    pub fn new(arguments: Vec<String>, path: PathBuf, file: &str) -> Self {
        Self { arguments: arguments.into(), file: code_of(file).into(), path }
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

    /// The structs and enums of the file that derive all of `traits`, wherever one has that name.
    pub(crate) fn types_deriving(&self, traits: &[&str]) -> Vec<&str> {
        let mut verdicts = BTreeMap::new();
        for rest in after(&self.file, "struct").chain(after(&self.file, "enum")) {
            let before = &self.file[..self.file.len() - rest.len()];
            let attributes = &before[before.rfind([';', '{', '}']).unwrap_or(0)..];
            let lists = attributes.split('#').filter(|attribute| first_name(attribute) == "derive");
            let lists = Vec::from_iter(lists.filter_map(|list| list.split(']').next()));
            // Only in one list do `Clone` and `Copy` make a `clone` that calls no other.
            let has_all =
                |list: &&str| traits.iter().all(|name| after(list, name).next().is_some());
            *verdicts.entry(first_name(rest)).or_insert(true) &= lists.iter().any(has_all);
        }
        verdicts.into_iter().filter_map(|(name, derives)| derives.then_some(name)).collect()
    }

    /// The name of the file's module. It is empty for the crate's root.
    pub(crate) fn module_name(&self) -> String {
        let is_root = self.arguments.iter().any(|argument| self.path == Path::new(argument));
        let is_mod = self.path.ends_with("mod.rs");
        let path = if is_mod { self.path.parent() } else { Some(&*self.path) };
        let name = path.and_then(Path::file_stem).filter(|_| !is_root);
        name.unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The modules whose items are in the file.
    pub(crate) fn inline_modules(&self) -> Vec<&str> {
        let is_inline = |rest: &&str| rest.matches([';', '{']).next() == Some("{");
        after(&self.file, "mod").filter(is_inline).map(first_name).collect()
    }

    pub(crate) fn mentions(&self, name: &str) -> bool {
        after(&self.file, name).next().is_some()
    }
}

fn is_in_name(char: char) -> bool {
    char.is_alphanumeric() || char == '_'
}

/// The text with a space in place of each comment, string and character. rustc's own lexer would
/// report what the macro's edition reserves as errors in the user's crate.
fn code_of(mut text: &str) -> String {
    let mut code = String::new();
    while let Some(first) = text.chars().next() {
        let skipped = comment_or_literal(text, code.ends_with(is_in_name));
        code.push(if skipped.is_some() { ' ' } else { first });
        text = &text[skipped.unwrap_or(first.len_utf8())..];
    }
    code
}

/// The length of the one that `text` begins with.
fn comment_or_literal(text: &str, follows_name: bool) -> Option<usize> {
    let past = |from: usize, end: &str| Some(text[from..].find(end)? + from + end.len());
    let raw = ["r", "br", "cr"].iter().find_map(|prefix| text.strip_prefix(prefix));
    let hashes = raw.map(|rest| &rest[..rest.len() - rest.trim_start_matches('#').len()]);
    let mut chars = text.char_indices().skip(1);
    match text.as_bytes() {
        [b'/', b'/', ..] => past(0, "\n").or(Some(text.len())),
        [b'/', b'*', ..] => {
            let mut place = 2;
            while !text[place..].starts_with("*/") {
                let inner = text[place..]
                    .starts_with("/*")
                    .then(|| comment_or_literal(&text[place..], false));
                place += inner.unwrap_or(text[place..].chars().next().map(char::len_utf8))?;
            }
            Some(place + 2)
        }
        [b'"', ..] => loop {
            match chars.next()? {
                (place, '"') => return Some(place + 1),
                (_, '\\') => _ = chars.next(),
                _ => {}
            }
        },
        [b'\'', b'\\', ..] => past(3, "'"),
        [b'\'', ..] => chars.nth(1).filter(|&(_, end)| end == '\'').map(|(place, _)| place + 1),
        _ => {
            let (hashes, rest) = hashes.zip(raw).filter(|_| !follows_name)?;
            let inside = rest[hashes.len()..].strip_prefix('"')?;
            past(text.len() - inside.len(), &format!("\"{hashes}"))
        }
    }
}

/// What follows each use of a word.
fn after<'t>(text: &'t str, word: &str) -> impl Iterator<Item = &'t str> {
    text.match_indices(word).filter_map(move |(start, _)| {
        let (before, rest) = (&text[..start], &text[start + word.len()..]);
        (!before.ends_with(is_in_name) && !rest.starts_with(is_in_name)).then_some(rest)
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
        let host = Host::new(Vec::new(), PathBuf::new(), file);
        assert_eq!(["assert", "vec"].map(|name| host.defines_macro(name)), [true, false]);
        assert_eq!(["len", "size"].map(|name| host.has_trait_method(name)), [true, false]);
    }

    #[test]
    fn a_name_derives_a_trait_only_if_all_its_types_do() {
        let file = "#[derive(Clone, PartialEq)] #[repr(u8)] pub enum Cell { Wall } struct Other;
            #[derive(PartialEq)] struct Twice; mod inner { enum Twice {} }
            #[cfg_attr(test, derive(PartialEq))] struct Sometimes;
            // #[derive(PartialEq)]
            struct Once; #[derive(Clone)] #[derive(Copy)] struct Apart;";
        let host = Host::new(Vec::new(), PathBuf::new(), file);
        assert_eq!(host.types_deriving(&["PartialEq"]), ["Cell"]);
        assert_eq!(host.types_deriving(&["Clone", "Copy"]), [""; 0]);
    }

    #[test]
    fn comments_and_literals_are_not_code() {
        let text = r###"a /* é /* " */ */ b "\" }" c br#"" }"# d '"' '\'' &'e f r#type // g"###;
        assert_eq!(code_of(text).split_whitespace().collect::<String>(), "abcd&'efr#type");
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
