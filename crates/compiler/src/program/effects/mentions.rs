//! What some code names. It goes by the tokens, so it takes any syntax.

use crate::program::attributes::{Attributes, Settings};
use crate::program::cursor::Cursor;
use crate::program::lexer::{Kind, Token, Tokens, is_keyword};

#[derive(Clone)]
pub(in crate::program) enum Mention {
    /// `is_borrowed` says that it follows a `&`, and so does not make a value of a type.
    Path {
        names: Vec<&'static str>,
        is_borrowed: bool,
        is_dyn: bool,
        is_called: bool,
    },
    /// With the number of its arguments, if that is plain to see.
    Method(&'static str, Option<usize>),
    /// The `f` of `<T>::f`.
    Associated(&'static str),
    Field(&'static str),
    Macro(Vec<&'static str>, Tokens),
    Unsafe,
    RawPointer,
    FunctionPointer,
}

/// A pair of brackets that is open.
struct Group {
    /// Where it closes.
    end: usize,
    is_braces: bool,
    /// The local variables that are in scope from some place to its end, or to another place.
    locals: Vec<(&'static str, std::ops::Range<usize>)>,
}

/// The names of local variables are left out, where it is certain that they are such.
pub(super) fn mentions(tokens: Tokens, settings: Settings<'_>) -> Vec<Mention> {
    let whole = Group { end: tokens.len(), is_braces: false, locals: Vec::new() };
    let mut scan = Scan { tokens, place: 0, groups: vec![whole], found: Vec::new() };
    while scan.place < tokens.len() {
        while scan.groups.pop_if(|group| group.end <= scan.place).is_some() {}
        scan.step(settings);
    }
    scan.found
}

struct Scan {
    tokens: Tokens,
    place: usize,
    groups: Vec<Group>,
    found: Vec<Mention>,
}

impl Scan {
    fn place_of(&self, cursor: Cursor) -> usize {
        (cursor.0.as_ptr().addr() - self.tokens.as_ptr().addr()) / size_of::<Token>()
    }

    fn before(&self, distance: usize) -> &'static str {
        self.place.checked_sub(distance).map_or("", |place| self.tokens[place].text)
    }

    fn step(&mut self, settings: Settings<'_>) {
        let end = self.groups.last().map_or(self.tokens.len(), |group| group.end);
        let here = Cursor(&self.tokens[self.place..end]);
        let (token, mut next) = (here.0[0], here.after());
        match (token.text, token.kind) {
            (open, Kind::Open) => {
                self.groups.push(Group {
                    end: self.place_of(next) - 1,
                    is_braces: open == "{",
                    locals: Vec::new(),
                });
                next = Cursor(&here.0[1..]);
            }
            ("#", _) => {
                next = here;
                if Attributes::read(&mut next, settings).is_excluded && is_simple_statement(next) {
                    next.statement();
                }
            }
            ("use", _) if next.peek() != "<" => _ = next.statement(),
            ("let", _) if !matches!(self.before(1), "if" | "while" | "&&") => {
                let mut rest = next;
                let (pattern, _) = (rest.until(&["=", ":", ";"]), rest.statement());
                self.bind(pattern, self.place_of(rest)..end);
            }
            ("for", _) if next.peek() != "<" => {
                let mut rest = next;
                let pattern = rest.until(&["in", "{"]);
                // A brace after an operand opens the body, unless it belongs to an `if` or the like.
                let source = { rest }.until(&["{"]);
                if rest.peek() == "in"
                    && !source[1..].iter().any(|own| {
                        is_keyword(own.text) && !matches!(own.text, "as" | "mut") || own.text == "!"
                    })
                {
                    let body = Cursor(&rest.0[source.len()..]);
                    self.bind(pattern, self.place_of(body)..self.place_of(body.after()));
                }
            }
            ("|", _) if matches!(self.before(1), "(" | "," | "=" | "move") => {
                let mut rest = next;
                let (parameters, body) = (rest.until(&["|"]), rest.after());
                rest = body;
                rest.until(&[",", ";"]);
                let is_closure =
                    self.before(1) != "," || !self.groups.last().is_some_and(|own| own.is_braces);
                // After a `<` the comma may be passed over, and the body taken to be too long.
                let is_clear =
                    body.0.iter().take(body.0.len() - rest.0.len()).all(|own| own.text != "<")
                        || body.after().is_empty()
                        || body.peek() == "{";
                let end = if body.peek() == "{" { body.after() } else { rest };
                if is_closure && is_clear {
                    self.bind_parameters(parameters, self.place_of(body)..self.place_of(end));
                }
            }
            ("fn", _) if next.peek() == "(" => self.found.push(Mention::FunctionPointer),
            ("fn", _) => {
                let mut rest = next.after();
                rest.generics();
                let parameters = rest.group("(").unwrap_or_default();
                rest.until(&["{", ";"]);
                self.bind_parameters(parameters, self.place_of(rest)..self.place_of(rest.after()));
                next.tree();
            }
            ("unsafe", _) => self.found.push(Mention::Unsafe),
            ("*", _) if matches!(next.peek(), "const" | "mut") && next.after().peek() != "{" => {
                self.found.push(Mention::RawPointer)
            }
            ("raw", _) if self.before(1) == "&" && matches!(next.peek(), "const" | "mut") => {
                self.found.push(Mention::RawPointer)
            }
            (".", _) if next.kind() == Some(Kind::Word) => {
                let name = next.peek();
                next.tree();
                self.found.push(match (next.peek(), { next }.group("(")) {
                    (_, Some(arguments)) => Mention::Method(name, count(arguments)),
                    ("::", _) => Mention::Method(name, None),
                    _ => Mention::Field(name),
                });
            }
            ("::", _)
                if matches!(self.before(1), ">" | ">>") && next.kind() == Some(Kind::Word) =>
            {
                self.found.push(Mention::Associated(next.peek()));
                next.tree();
            }
            (word, Kind::Word) if is_keyword(word) => {}
            (_, Kind::Word) => next = self.path(here),
            ("::", _) if next.kind() == Some(Kind::Word) => next = self.path(here),
            _ => {}
        }
        // The closing bracket of a group that has just been entered is passed when the group ends.
        self.place = self.place_of(next).max(self.place + 1);
    }

    /// Returns where the scan goes on.
    fn path(&mut self, here: Cursor) -> Cursor {
        let mut next = here;
        let names = next.path();
        if next.peek() == "!"
            && let mut rest = next.after()
            && let Some(arguments) = rest.any_group()
        {
            self.found.push(Mention::Macro(names, arguments));
            // The arguments are scanned as code too, since a library's macro is not expanded.
            return next;
        }
        if let [name] = names[..] {
            let is_in_list = self.groups.last().is_some_and(|own| own.is_braces)
                && matches!(self.before(1), "{" | "," | "ref" | "mut");
            self.found.extend(
                (is_in_list && matches!(next.peek(), "," | ":" | "") && self.before(2) != "let")
                    .then_some(Mention::Field(name)),
            );
            let mut locals = self.groups.iter().flat_map(|group| &group.locals);
            let is_label = next.peek() == ":" && self.before(1) != "=";
            if name == "self"
                || is_label
                || locals.any(|(own, scope)| *own == name && scope.contains(&self.place))
            {
                return next;
            }
        }
        let has_lifetime = self.before(1).starts_with('\'');
        let is_borrowed = self.before(1 + usize::from(has_lifetime)) == "&"
            && !matches!(next.peek(), "(" | "{" | ".");
        let (is_dyn, is_called) = (self.before(1) == "dyn", next.peek() == "(");
        self.found.push(Mention::Path { names, is_borrowed, is_dyn, is_called });
        // Generic arguments in the midst of the path are scanned too.
        let inside = next.since(here).iter().position(|token| token.text.starts_with('<'));
        inside.map_or(next, |place| {
            let mut arguments = Cursor(&here.0[place..]);
            self.found.extend(mentions(arguments.generics(), Settings::Unknown));
            let mut rest = Cursor(next.since(arguments));
            while !rest.is_empty() {
                self.found.extend(mentions(rest.generics(), Settings::Unknown));
                rest.tree();
            }
            next
        })
    }

    fn bind_parameters(&mut self, list: Tokens, scope: std::ops::Range<usize>) {
        for mut parameter in crate::program::cursor::separated(list) {
            self.bind(parameter.until(&[":"]), scope.clone());
        }
    }

    /// A name in a pattern that is in lower case, and no part of a path, is a new variable or a constant.
    fn bind(&mut self, pattern: Tokens, scope: std::ops::Range<usize>) {
        let (start, Some(group)) = (
            self.place_of(Cursor(if pattern.is_empty() { self.tokens } else { pattern })),
            self.groups.last_mut(),
        ) else {
            return;
        };
        for (place, token) in pattern.iter().enumerate() {
            let is_joined =
                |other: Option<&Token>| other.is_some_and(|own| matches!(own.text, "::" | "!"));
            let is_head =
                pattern.get(place + 1).is_some_and(|own| matches!(own.text, "(" | "{" | ":"));
            if token.kind == Kind::Word
                && !token.text.starts_with(char::is_uppercase)
                && !is_head
                && !is_joined(pattern.get(place + 1))
                && !is_joined(pattern[..place].last())
            {
                group.locals.extend([
                    (token.text, scope.clone()),
                    (token.text, start + place..start + place + 1),
                ]);
            }
        }
    }
}

/// Whether it is a `let` or a macro, and so ends at the next `;`.
fn is_simple_statement(mut cursor: Cursor) -> bool {
    cursor.peek() == "let"
        || !cursor.path().is_empty() && cursor.eat("!") && cursor.after().peek() == ";"
}

/// `None` if a comma might belong to a closure's parameters or to generic arguments.
fn count(arguments: Tokens) -> Option<usize> {
    let (mut cursor, mut count) = (Cursor(arguments), usize::from(!arguments.is_empty()));
    while let Some(tree) = cursor.tree() {
        match tree[0].text {
            "|" | "<" => return None,
            "," if !cursor.is_empty() => count += 1,
            _ => {}
        }
    }
    Some(count)
}
