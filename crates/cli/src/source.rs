//! A user's file: its text, its syntax tree, and places in it.

use std::fmt::Display;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use proc_macro2::{Delimiter, LineColumn, Span, TokenStream, TokenTree};
use serde::Serialize;
use syn::spanned::Spanned;

/// Parsing recurses, and [`Source`] admits no file that could use all of this.
pub const STACK_SIZE: usize = 1 << 30;
const LARGEST_FILE: u64 = 16 << 20;
/// Brackets, and tokens that no `;` or `,` separates, may each be one more level of the tree.
const DEEPEST_TREE: usize = 10_000;

pub struct Source {
    pub path: String,
    pub text: String,
    line_starts: Vec<usize>,
    /// What the spans of its syntax tree give as their file.
    parsed_as: OnceLock<String>,
}

/// Lines and columns count from 1, columns in characters. The end is not included.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
    #[serde(skip)]
    pub bytes: (usize, usize),
}

/// Why a file cannot be used.
#[derive(Clone, Serialize)]
pub struct Problem {
    #[serde(skip)]
    pub path: String,
    pub message: String,
    pub span: Option<Place>,
}

impl Problem {
    pub fn unreadable(path: &Path, cause: &dyn Display) -> Self {
        let path = path.display().to_string();
        Self { message: format!("cannot read `{path}`: {cause}"), path, span: None }
    }
}

impl Place {
    pub fn range(&self) -> Range<usize> {
        self.bytes.0..self.bytes.1
    }
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path)
            .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes));
        if read.map_err(|error| Problem::unreadable(path, &error))? as u64 > LARGEST_FILE {
            return Err(Problem::unreadable(
                path,
                &format_args!("it is larger than {} MiB", LARGEST_FILE >> 20),
            ));
        }
        let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            let line = 1 + text
                .split('\n')
                .take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER))
                .count();
            return Err(Problem::unreadable(
                path,
                &format_args!("line {line} is not valid {}; rustc needs UTF-8", encoding.name()),
            ));
        }
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let line_starts =
            [0].into_iter().chain(text.match_indices('\n').map(|(offset, _)| offset + 1)).collect();
        Ok(Self { path: path.display().to_string(), text, line_starts, parsed_as: OnceLock::new() })
    }

    /// Parses the file, and gives it to the compiler. Call it once.
    pub fn apply<T>(&self, pass: impl FnOnce(syn::File) -> syn::Result<T>) -> Result<T, Problem> {
        let shallow = self.text.parse().map_or(Ok(()), |tokens| check_depth(tokens, 0));
        let pass = |file: syn::File| {
            file.items.first().inspect(|item| _ = self.parsed_as.set(item.span().file()));
            pass(file)
        };
        shallow.and_then(|()| syn::parse_file(&self.text)).and_then(pass).map_err(|error| {
            let message = match error.to_string() {
                lexing if lexing.starts_with("cannot parse string") => {
                    "a bracket, a quote or a comment is unmatched, or a character is not Rust's"
                        .to_owned()
                }
                message => message,
            };
            // An error at the end of the file has no span.
            let last =
                self.text.trim_end().lines().enumerate().last().map(|(index, line)| LineColumn {
                    line: index + 1,
                    column: line.chars().count(),
                });
            let span = self.place(error.span()).or(last.map(|last| self.between(last, last)));
            Problem { path: self.path.clone(), message, span }
        })
    }

    /// `None` for a span that the compiler has made up, or has from another text.
    pub fn place(&self, span: Span) -> Option<Place> {
        let file = span.file();
        let is_here = self
            .parsed_as
            .get()
            .map_or_else(|| file != Span::call_site().file(), |own| *own == file);
        is_here.then(|| self.between(span.start(), span.end()))
    }

    fn between(&self, start: LineColumn, end: LineColumn) -> Place {
        let offset = |LineColumn { line, column }| {
            let first = self.line_starts.get(line - 1).copied().unwrap_or(self.text.len());
            self.text[first..]
                .char_indices()
                .nth(column)
                .map_or(self.text.len(), |(offset, _)| first + offset)
        };
        Place {
            line: start.line,
            column: start.column + 1,
            end_line: end.line,
            end_column: end.column + 1,
            bytes: (offset(start), offset(end)),
        }
    }
}

fn check_depth(tokens: TokenStream, outer: usize) -> syn::Result<()> {
    let (mut depth, mut follows_block) = (outer, false);
    for tree in tokens {
        depth = match &tree {
            TokenTree::Punct(punct) if matches!(punct.as_char(), ';' | ',' | '#') => outer,
            TokenTree::Ident(word) if follows_block && word != "else" && word != "as" => outer + 1,
            _ => depth + 1,
        };
        if depth > DEEPEST_TREE {
            return Err(syn::Error::new(
                tree.span(),
                format!("the code is nested more than {DEEPEST_TREE} tokens deep"),
            ));
        }
        follows_block =
            matches!(&tree, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
        if let TokenTree::Group(group) = tree {
            check_depth(group.stream(), depth)?;
        }
    }
    Ok(())
}
