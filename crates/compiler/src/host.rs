//! What the attribute knows of the build that it is part of.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What the attribute knows of the build that it is part of. An editor may tell it nothing.
///
/// Making one takes time in proportion to the file. A clone is cheap, and no query reads the text.
#[derive(Clone, Default)]
pub struct Host {
    /// The command line of the compiler, with its own name first.
    arguments: Arc<[String]>,
    file: Arc<FileIndex>,
    path: PathBuf,
}

/// The declarations in the file that has the item. They are found from its tokens without parsing,
/// so that those inside macros count too.
#[derive(Default)]
struct FileIndex {
    words: BTreeSet<String>,
    macros: BTreeSet<String>,
    trait_methods: BTreeSet<String>,
    /// By name: for each struct or enum, the tokens of each of its `derive` attributes.
    derives: BTreeMap<String, Vec<Vec<Vec<String>>>>,
    inline_modules: Vec<String>,
}

impl Host {
    /// `file` is the text at `path`, where the item is. `arguments` begin with the compiler's name.
    pub fn new(arguments: Vec<String>, path: PathBuf, file: &str) -> Self {
        Self { arguments: arguments.into(), file: Arc::new(FileIndex::of(file)), path }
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

    /// Cargo hides the warnings of a crate that is not the user's own.
    pub(crate) fn hides_warnings(&self) -> bool {
        self.values("--cap-lints").any(|level| level == "allow")
    }

    /// Whether the file may define a macro of this name.
    pub(crate) fn defines_macro(&self, name: &str) -> bool {
        self.file.macros.contains(name)
    }

    /// Whether a trait in the file may have a method of this name.
    pub(crate) fn has_trait_method(&self, name: &str) -> bool {
        self.file.trait_methods.contains(name)
    }

    /// The structs and enums of the file that derive all of `traits`, wherever one has that name.
    pub(crate) fn types_deriving(&self, traits: &[&str]) -> Vec<&str> {
        // Only in one list do `Clone` and `Copy` make a `clone` that calls no other.
        let has_all =
            |list: &Vec<String>| traits.iter().all(|name| list.iter().any(|own| own == name));
        let types = self
            .file
            .derives
            .iter()
            .filter(|(_, all)| all.iter().all(|lists| lists.iter().any(has_all)));
        types.map(|(name, _)| name.as_str()).collect()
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
    pub(crate) fn inline_modules(&self) -> &[String] {
        &self.file.inline_modules
    }

    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.file.words.contains(name)
    }
}

impl FileIndex {
    fn of(text: &str) -> Self {
        let (tokens, mut index) = (tokenise(text), Self::default());
        let is_boundary = |token: &&str| matches!(*token, ";" | "{" | "}");
        for (position, &token) in tokens.iter().enumerate() {
            let (before, rest) = (&tokens[..position], &tokens[position + 1..]);
            match token {
                "macro_rules" => _ = index.macros.insert(first_name(rest)),
                "trait" => {
                    let functions = braces(rest).split(|&token| token == "fn").skip(1);
                    index.trait_methods.extend(functions.map(first_name));
                }
                "struct" | "enum" => {
                    let header = before.rsplit(is_boundary).next().unwrap_or_default();
                    let attributes = header.split(|&token| token == "#");
                    let lists = attributes.filter(|own| first_name(own) == "derive").map(|list| {
                        list.iter().take_while(|&&own| own != "]").map(|&own| own.into()).collect()
                    });
                    index.derives.entry(first_name(rest)).or_default().push(lists.collect());
                }
                "mod" if rest.iter().copied().find(is_boundary) == Some("{") => {
                    index.inline_modules.push(first_name(rest))
                }
                _ => {}
            }
        }
        let words: HashSet<_> =
            tokens.into_iter().filter(|own| own.starts_with(is_in_name)).collect();
        Self { words: words.into_iter().map(str::to_owned).collect(), ..index }
    }
}

fn is_in_name(char: char) -> bool {
    char.is_alphanumeric() || char == '_'
}

/// The words and the symbols, without comments, strings and characters. rustc's own lexer would
/// report what the macro's edition reserves as errors in the user's crate.
fn tokenise(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let length = match comment_or_literal(text) {
            Some(length) => length,
            None if first.is_whitespace() => text.len() - text.trim_start().len(),
            None => {
                let word = text.find(|char| !is_in_name(char)).unwrap_or(text.len());
                let length = word.max(first.len_utf8());
                tokens.push(&text[..length]);
                length
            }
        };
        text = &text[length..];
    }
    tokens
}

/// The length of the one that `text` begins with.
fn comment_or_literal(text: &str) -> Option<usize> {
    let past = |from: usize, end: &str| Some(text[from..].find(end)? + from + end.len());

    let mut chars = text.char_indices().skip(1);
    match text.as_bytes() {
        [b'/', b'/', ..] => past(0, "\n").or(Some(text.len())),
        [b'/', b'*', ..] => {
            let mut place = 2;
            while !text[place..].starts_with("*/") {
                let rest = &text[place..];
                let inner = rest.starts_with("/*").then(|| comment_or_literal(rest));
                place += inner.unwrap_or(rest.chars().next().map(char::len_utf8))?;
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
        [b'r', ..] | [b'b' | b'c', b'r', ..] => {
            let (_, rest) = text.split_once('r')?;
            let (hashes, quoted) = rest.split_at(rest.find(|char| char != '#')?);
            past(text.len() - quoted.strip_prefix('"')?.len(), &format!("\"{hashes}"))
        }
        _ => None,
    }
}

fn first_name(tokens: &[&str]) -> String {
    tokens.iter().copied().find(|token| token.starts_with(is_in_name)).unwrap_or_default().into()
}

/// The tokens up to the brace that closes the first one.
fn braces<'t>(tokens: &'t [&str]) -> &'t [&'t str] {
    let mut depth = 0;
    let end = tokens.iter().position(|&token| {
        depth += i32::from(token == "{") - i32::from(token == "}");
        token == "}" && depth <= 0
    });
    &tokens[..end.unwrap_or(0)]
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
        assert_eq!(tokenise(text).concat(), "abcd&'efr#type");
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
