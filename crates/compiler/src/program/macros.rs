//! Expands `macro_rules!`. Hygiene is ignored, since it does not apply to items.

use super::cursor::Cursor;
use super::lexer::{Kind, Token, Tokens, paired};

/// What a metavariable has matched.
#[derive(Clone)]
enum Matched {
    /// With whether it stays one tree when it is passed on.
    One(Tokens, bool),
    Many(Vec<Matched>),
}

type Bindings = Vec<(&'static str, Matched)>;

/// `$(body) separator operator`.
struct Repetition {
    body: Tokens,
    separator: Option<Token>,
    operator: &'static str,
}

/// `home` is what `$crate` becomes. Each token that is matched or made is paid from `budget`.
/// `None` if that runs out, or no rule matches.
pub(super) fn expand(
    rules: Tokens,
    input: Tokens,
    home: &'static str,
    budget: &mut usize,
) -> Option<Tokens> {
    let (mut rules, mut expander) = (Cursor(rules), Expander { home, budget, output: Vec::new() });
    loop {
        let matcher = rules.any_group()?;
        rules.eat("=>");
        let transcriber = rules.any_group()?;
        rules.eat(";");
        // A `>>` may end a type and the list around it.
        let has_shift = input.iter().any(|own| own.text == ">>");
        for input in [Some(input), has_shift.then(|| with_shifts_split(input)).flatten()]
            .into_iter()
            .flatten()
        {
            let mut bindings = Bindings::new();
            if expander.matches(Cursor(matcher), Cursor(input), true, &mut bindings).is_some() {
                expander.transcribe(Cursor(transcriber), &bindings, &mut Vec::new())?;
                return paired(expander.output);
            }
        }
        expander.pay(1)?;
    }
}

/// Only outside braces, where the operator is unlikely.
fn with_shifts_split(tokens: Tokens) -> Option<Tokens> {
    let (mut cursor, mut split) = (Cursor(tokens), Vec::new());
    while let Some(tree) = cursor.tree() {
        split.extend_from_slice(if tree[0].text == ">>" {
            &[Token { text: ">", kind: Kind::Symbol, width: 1 }; 2]
        } else {
            tree
        });
    }
    paired(split)
}

/// Takes the invisible brackets away, except from the arguments of macros.
pub(super) fn flattened(tokens: Tokens) -> Tokens {
    let (mut flat, mut place) = (Vec::with_capacity(tokens.len()), 0);
    while let Some(token) = tokens.get(place) {
        let is_call = matches!(flat[..], [.., Token { kind: Kind::Word, text, .. }, Token { text: "!", .. }]
            if !super::lexer::is_keyword(text));
        let width = if is_call && !token.text.is_empty() { token.width as usize } else { 1 };
        if !token.text.is_empty() {
            flat.extend(&tokens[place..place + width]);
        }
        place += width;
    }
    paired(flat).unwrap_or_default()
}

struct Expander<'a> {
    home: &'static str,
    budget: &'a mut usize,
    output: Vec<Token>,
}

impl Expander<'_> {
    fn pay(&mut self, count: usize) -> Option<()> {
        let left = self.budget.checked_sub(count);
        *self.budget = left.unwrap_or(0);
        left.map(drop)
    }

    /// Returns what is left of the input, which must be nothing if `is_whole`.
    fn matches(
        &mut self,
        mut matcher: Cursor,
        mut input: Cursor,
        is_whole: bool,
        bindings: &mut Bindings,
    ) -> Option<Cursor> {
        while !matcher.is_empty() {
            self.pay(1)?;
            if let Some(repetition) = repetition(&mut matcher) {
                return self.repeats(&repetition, matcher, input, is_whole, bindings);
            } else if matcher.after().after().peek() == ":" && matcher.eat("$") {
                let (name, _, kind, start) =
                    (matcher.word()?, matcher.tree(), matcher.word()?, input);
                fragment(kind, &mut input)?;
                let is_opaque = !matches!(kind, "tt" | "ident" | "lifetime");
                bindings.push((name, Matched::One(input.since(start), is_opaque)));
            } else if matcher.peek() != input.peek() || input.is_empty() {
                return None;
            } else if let Some(inside) = matcher.any_group() {
                self.matches(Cursor(inside), Cursor(input.any_group()?), true, bindings)?;
            } else {
                (matcher, input) = (matcher.after(), input.after());
            }
        }
        (!is_whole || input.is_empty()).then_some(input)
    }

    /// Takes as many rounds as still let the `rest` of the matcher match.
    fn repeats(
        &mut self,
        Repetition { body, separator, operator }: &Repetition,
        rest: Cursor,
        input: Cursor,
        is_whole: bool,
        bindings: &mut Bindings,
    ) -> Option<Cursor> {
        let (mut ends, mut rounds) = (vec![input], Vec::new());
        while *operator != "?" || rounds.is_empty() {
            let (mut next, mut round) = (ends[rounds.len()], Bindings::new());
            if !rounds.is_empty() && separator.is_some_and(|own| !next.eat(own.text)) {
                break;
            }
            match self.matches(Cursor(body), next, false, &mut round) {
                Some(end) if end.0.len() < ends[rounds.len()].0.len() => ends.push(end),
                _ => break,
            }
            rounds.push(round);
        }
        (usize::from(*operator == "+")..ends.len()).rev().find_map(|count| {
            let mut later = Bindings::new();
            let left = self.matches(rest, ends[count], is_whole, &mut later)?;
            bindings.extend(metavariables(body).map(|name| {
                let all = rounds[..count].iter().filter_map(|round| find(round, name).cloned());
                (name, Matched::Many(all.collect()))
            }));
            bindings.append(&mut later);
            Some(left)
        })
    }

    /// `rounds` says which round each enclosing repetition is in.
    fn transcribe(
        &mut self,
        mut text: Cursor,
        bindings: &Bindings,
        rounds: &mut Vec<usize>,
    ) -> Option<()> {
        while let [first, rest @ ..] = text.0 {
            self.pay(1)?;
            let name = if first.text == "$" { Cursor(rest).peek() } else { "" };
            let mut after = text;
            if let Some(Repetition { body, separator, .. }) = repetition(&mut after)
                && let Some(count) =
                    metavariables(body).find_map(|name| match current(bindings, name, rounds)? {
                        Matched::Many(all) => Some(all.len()),
                        Matched::One(..) => None,
                    })
            {
                for round in 0..count {
                    self.output.extend(separator.filter(|_| round > 0));
                    rounds.push(round);
                    self.transcribe(Cursor(body), bindings, rounds)?;
                    rounds.pop();
                }
                text = after;
            } else if let Some(&Matched::One(tokens, is_opaque)) = current(bindings, name, rounds) {
                self.pay(tokens.len())?;
                self.output.extend(is_opaque.then(|| Token::new("", Kind::Open)));
                self.output.extend(tokens);
                self.output.extend(is_opaque.then(|| Token::new("", Kind::Close)));
                text = Cursor(&rest[1..]);
            } else if name == "crate" {
                self.output.push(Token::new(self.home, Kind::Word));
                text = Cursor(&rest[1..]);
            } else {
                self.output.push(*first);
                text = Cursor(rest);
            }
        }
        Some(())
    }
}

fn repetition(cursor: &mut Cursor) -> Option<Repetition> {
    let mut after = *cursor;
    let body = after.eat("$").then(|| after.group("("))??;
    let is_operator = |text| matches!(text, "*" | "+" | "?");
    let has_separator =
        !is_operator(after.peek()) || after.peek() != "*" && after.after().peek() == "*";
    let separator = if has_separator { Some(after.tree()?[0]) } else { None };
    let operator = Some(after.tree()?[0].text).filter(|own| is_operator(own))?;
    *cursor = after;
    Some(Repetition { body, separator, operator })
}

fn metavariables(tokens: Tokens) -> impl Iterator<Item = &'static str> {
    tokens
        .windows(2)
        .filter(|pair| pair[0].text == "$" && pair[1].kind == Kind::Word)
        .map(|pair| pair[1].text)
}

fn find<'b>(bindings: &'b Bindings, name: &str) -> Option<&'b Matched> {
    bindings.iter().find(|(own, _)| *own == name).map(|(_, matched)| matched)
}

fn current<'b>(bindings: &'b Bindings, name: &str, rounds: &[usize]) -> Option<&'b Matched> {
    rounds.iter().try_fold(find(bindings, name)?, |matched, &round| match matched {
        Matched::Many(all) => all.get(round),
        one => Some(one),
    })
}

/// Passes over one fragment of that kind.
fn fragment(kind: &str, input: &mut Cursor) -> Option<()> {
    let is_passed_on = input.kind() == Some(Kind::Open) && input.peek().is_empty();
    match kind {
        "ident" => input.word().filter(|&word| word != "_").map(drop),
        "lifetime" => (input.kind()? == Kind::Lifetime).then(|| _ = input.tree()),
        "tt" => input.tree().map(drop),
        "expr" | "expr_2021" => input.skip_expression(),
        "ty" => input.skip_type(),
        "vis" => {
            let is_visibility = is_passed_on && matches!(input.0[1].text, "" | "pub");
            if is_visibility {
                input.tree();
            } else if input.eat("pub") {
                input.group("(");
            }
            Some(())
        }
        "literal" => {
            input.eat("-");
            let token = input.tree()?.iter().find(|own| !matches!(own.text, "" | "-"))?;
            (token.kind == Kind::Literal || matches!(token.text, "true" | "false")).then_some(())
        }
        _ if is_passed_on => input.tree().map(drop),
        "block" => input.group("{").map(drop),
        "path" => (!input.path().is_empty()).then(|| _ = input.generics()),
        "meta" => {
            (!input.path().is_empty()).then_some(())?;
            if input.eat("=") { input.skip_expression() } else { Some(_ = input.any_group()) }
        }
        "item" => {
            let start = *input;
            // In a function's signature, `=` and `use` are parts of types.
            let has_value = |cursor: Cursor| {
                let head = Cursor(cursor.since(start)).until(&["=", "use"]);
                head.len() < cursor.since(start).len()
                    && !head.windows(2).any(|pair| pair[0].text == "fn" && pair[1].text != "(")
            };
            input.until(&["{", ";"]);
            if has_value(*input) { Some(_ = input.statement()) } else { input.tree().map(drop) }
        }
        "stmt" => (!input.until(&[";", ",", "=>"]).is_empty()).then_some(()),
        "pat" => (!input.until(&[",", "=>", "=", "if", "in"]).is_empty()).then_some(()),
        "pat_param" => (!input.until(&[",", "=>", "=", "|", "if", "in"]).is_empty()).then_some(()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::super::cursor::printed;
    use super::super::lexer::lex;
    use super::*;

    fn expanded(rules: &'static str, input: &'static str) -> Option<String> {
        let tokens = expand(lex(rules)?, lex(input)?, "home", &mut 10_000)?;
        Some(printed(flattened(tokens)).replace(' ', ""))
    }

    #[test]
    fn repetitions_nest() {
        let rules = "($($t:ty: [$($f:ident),* $(,)?])*) => { $($($crate::f::<$t>($f);)*)* }";
        let expected = "home::f::<Vec<u8>>(a);home::f::<Vec<u8>>(b);home::f::<&'aT>(c);";
        assert_eq!(expanded(rules, "Vec<u8>: [a, b,] f64: [] &'a T: [c]").unwrap(), expected);
    }

    #[test]
    fn the_first_rule_that_matches_is_taken() {
        let rules =
            "(@ $x:tt) => { inner }; ($x:ident) => { name }; ($($x:expr),+) => { $([$x])+ };";
        let cases = [
            ("@ 1", "inner"),
            ("a", "name"),
            ("|a, b| a < b, f::<A, B>()", "[|a,b|a<b][f::<A,B>()]"),
        ];
        for (input, expected) in cases {
            assert_eq!(expanded(rules, input).unwrap(), expected);
        }
        assert_eq!(expanded(rules, "a; b"), None);
    }
}
