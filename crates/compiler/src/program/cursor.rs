//! Steps through tokens, a tree at a time. It finds where things end, and checks no syntax.

use super::lexer::{Kind, Tokens, is_keyword};

#[derive(Clone, Copy, Default)]
pub(super) struct Cursor(pub(super) Tokens);

impl Cursor {
    pub(super) fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The text of the next token, or nothing at the end.
    pub(super) fn peek(self) -> &'static str {
        if let [first, ..] = self.0 { first.text } else { "" }
    }

    pub(super) fn kind(self) -> Option<Kind> {
        self.0.first().map(|token| token.kind)
    }

    /// The cursor after one more tree.
    pub(super) fn after(mut self) -> Self {
        self.tree();
        self
    }

    /// What it has passed since it was at `start`.
    pub(super) fn since(self, start: Self) -> Tokens {
        &start.0[..start.0.len() - self.0.len()]
    }

    pub(super) fn tree(&mut self) -> Option<Tokens> {
        let tree;
        (tree, self.0) = self.0.split_at(self.0.first()?.width as usize);
        Some(tree)
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        self.peek() == text && self.tree().is_some()
    }

    pub(super) fn word(&mut self) -> Option<&'static str> {
        (self.kind()? == Kind::Word).then(|| self.tree())?.map(|tree| tree[0].text)
    }

    /// The contents of a group with any brackets.
    pub(super) fn any_group(&mut self) -> Option<Tokens> {
        (self.kind()? == Kind::Open).then(|| self.tree())?.map(|tree| &tree[1..tree.len() - 1])
    }

    pub(super) fn group(&mut self, open: &str) -> Option<Tokens> {
        (self.peek() == open).then(|| self.any_group())?
    }

    /// What is between `<` and `>`, if they come next.
    pub(super) fn generics(&mut self) -> Tokens {
        let (start, mut depth) = (*self, 0);
        while (depth > 0 || self.0.len() == start.0.len() && angles(self.peek()) > 0)
            && let Some(tree) = self.tree()
        {
            depth += angles(tree[0].text);
        }
        let all = self.since(start);
        // A `>>` that ends two lists stays, to end the inner one.
        let end =
            all.len().saturating_sub(usize::from(all.last().is_some_and(|own| own.text == ">")));
        all.get(1..end).unwrap_or_default()
    }

    /// In a type or a signature: the tokens before the first of `ends` that is in no brackets.
    pub(super) fn until(&mut self, ends: &[&str]) -> Tokens {
        let (start, mut depth) = (*self, 0);
        while (depth > 0 || !ends.contains(&self.peek()))
            && let Some(tree) = self.tree()
        {
            depth += angles(tree[0].text);
        }
        self.since(start)
    }

    /// The tokens before the next `;`, which is passed too.
    pub(super) fn statement(&mut self) -> Tokens {
        let start = *self;
        while self.peek() != ";" && self.tree().is_some() {}
        let tokens = self.since(start);
        self.tree();
        tokens
    }

    /// The names of a path, without its generic arguments. A leading `::` is an empty name.
    pub(super) fn path(&mut self) -> Vec<&'static str> {
        let mut names = Vec::from_iter(self.eat("::").then_some(""));
        while let Some(name) = self.word() {
            names.push(name);
            if self.peek() == "::" && angles(self.after().peek()) > 0 {
                self.tree();
                self.generics();
            }
            if self.after().kind() != Some(Kind::Word) || !self.eat("::") {
                break;
            }
        }
        names
    }

    pub(super) fn skip_type(&mut self) -> Option<()> {
        loop {
            match (self.peek(), self.kind()?) {
                ("&" | "&&" | "*" | "?" | "mut" | "const" | "dyn" | "impl" | "unsafe", _)
                | (_, Kind::Lifetime) => {
                    self.tree();
                    continue;
                }
                ("!" | "(" | "[" | "", _) => _ = self.tree(),
                (word, Kind::Word) if is_keyword(word) && word != "fn" => return None,
                ("<" | "::", _) | (_, Kind::Word) => loop {
                    self.generics();
                    self.path();
                    self.generics();
                    if self.peek() != "::" || self.after().kind() != Some(Kind::Word) {
                        self.eat("!");
                        self.group("(");
                        break;
                    }
                },
                _ => return None,
            }
            if !self.eat("->") && !self.eat("+") {
                return Some(());
            }
        }
    }

    /// An expression ends at a separator, or where one operand follows another.
    pub(super) fn skip_expression(&mut self) -> Option<()> {
        let (start, mut has_operand) = (*self, false);
        while let Some(kind) = self.kind() {
            has_operand = match (self.peek(), kind) {
                ("," | ";" | "=>" | "@" | ":" | "$", _) => break,
                ("let" | "=" | "." | "_", _) if self.0.len() == start.0.len() => break,
                ("|", _) if !has_operand => {
                    self.tree();
                    self.until(&["|"]);
                    false
                }
                ("as" | "->", _) => {
                    self.tree();
                    self.skip_type()?;
                    has_operand = true;
                    continue;
                }
                ("<", _) if !has_operand => {
                    self.generics();
                    has_operand = true;
                    continue;
                }
                ("else" | "in", _) => false,
                ("", _) | (_, Kind::Word | Kind::Literal) if has_operand => break,
                (word, Kind::Word) => {
                    !is_keyword(word) || matches!(word, "true" | "false" | "await")
                }
                (text, _) => kind != Kind::Symbol && kind != Kind::Lifetime || text == "?",
            };
            self.tree();
        }
        (self.0.len() < start.0.len()).then_some(())
    }
}

/// The parts of a list of types, fields or parameters.
pub(super) fn separated(tokens: Tokens) -> impl Iterator<Item = Cursor> {
    let mut cursor = Cursor(tokens);
    std::iter::from_fn(move || {
        let part = (!cursor.is_empty()).then(|| Cursor(cursor.until(&[","])));
        cursor.tree();
        part
    })
}

/// With a space between any two.
pub(super) fn printed(tokens: Tokens) -> String {
    Vec::from_iter(tokens.iter().map(|token| token.text)).join(" ")
}

/// How many lists of generic arguments a symbol opens.
fn angles(symbol: &str) -> i32 {
    match symbol.as_bytes() {
        [b'<'] => 1,
        [b'<', b'<'] => 2,
        [b'>'] | [b'>', b'='] => -1,
        [b'>', b'>', ..] => -2,
        _ => 0,
    }
}
