//! Shows that some code ends: that it has no recursion, and no loop or allocation whose size could be bad input.

use crate::collections::Set;
use crate::program::cursor::Cursor;
use crate::program::items::ItemId;
use crate::program::lexer::{Kind, Token, Tokens, is_keyword, lex};
use crate::program::{Program, libraries};

/// What makes a loop, an iterator or an allocation of any size.
const UNBOUNDED: &str = "cycle loop repeat repeat_n repeat_with reserve resize resize_with successors unfold while \
    with_capacity zeros";

/// `reached` has all the functions that `code` may call.
pub(super) fn ends(program: &Program, code: &str, reached: &[ItemId]) -> bool {
    let bodies = reached.iter().map(|&id| Some(program[id].body));
    let is_finite =
        bodies.chain([lex(code.to_owned().leak())]).all(|own| own.is_some_and(is_finite));
    // A function is taken to call each one whose name it spells. Those that call none of the others are set aside.
    let mut left = reached.to_vec();
    loop {
        let names = Set::from_iter(left.iter().map(|&id| program[id].name));
        let count = left.len();
        left.retain(|&id| program[id].body.iter().any(|token| names.contains(token.text)));
        if left.len() == count {
            return is_finite
                && left.is_empty()
                && reached.iter().all(|&id| program[id].name != "next");
        }
    }
}

fn is_finite(tokens: Tokens) -> bool {
    let text = |place: usize| tokens.get(place).map_or("", |token| token.text);
    (0..tokens.len()).all(|place| {
        let is_long = matches!(text(place), ".." | "..=")
            && !is_short_range(&tokens[place + 1..], text(place.wrapping_sub(1)))
            || text(place) == "vec"
                && Cursor(&tokens[place..]).until(&[";"]).iter().any(|own| own.text == ";");
        let is_generator = (text(place), text(place + 2)) == ("iter", "from_fn");
        let is_macro = text(place + 1) == "!"
            && matches!(text(place + 2), "(" | "[" | "{")
            && !is_keyword(text(place))
            && text(place).starts_with(char::is_alphabetic)
            && !libraries::is_standard_macro(text(place));
        !(UNBOUNDED.split(' ').any(|own| own == text(place)) || is_long || is_generator || is_macro)
    })
}

/// Whether the end of a range is a constant, a length, or a variable from outside the loop. `rest` follows the dots.
fn is_short_range(rest: Tokens, before: &str) -> bool {
    let mut length = 0;
    while let Some(token) =
        rest.get(length).filter(|own| !matches!(own.text, ")" | "]" | "}" | "{" | ";" | ","))
    {
        length += if token.kind == Kind::Open { token.width as usize } else { 1 };
    }
    let (end, is_subscript) =
        (&rest[..length], rest.get(length).is_some_and(|own| own.text == "]"));
    let is_fixed = |token: &Token| match token.kind {
        Kind::Word => {
            matches!(token.text, "__operand" | "as")
                || libraries::is_primitive(token.text)
                || token.text.starts_with(char::is_uppercase)
        }
        _ => !matches!(token.text, "[" | "."),
    };
    match end {
        [] => is_subscript || matches!(before, "," | "(" | "{" | "__start"),
        _ => is_subscript || end.iter().all(is_fixed) || end.iter().any(|own| own.text == "len"),
    }
}
