//! Shows that some code ends: that it has no loop but over finite iterators, and no recursion.

use std::collections::BTreeSet;

use crate::program::items::ItemId;
use crate::program::lexer::{Tokens, is_keyword, lex};
use crate::program::{Program, libraries};

/// What makes a loop or an iterator that may have no end.
const ENDLESS: [&str; 7] =
    ["cycle", "loop", "repeat", "repeat_with", "successors", "while", "unfold"];

/// `reached` has all the functions that `code` may call.
pub(super) fn ends(program: &Program, code: &str, reached: &[ItemId]) -> bool {
    let bodies = reached.iter().map(|&id| Some(program[id].body));
    let is_finite =
        bodies.chain([lex(code.to_owned().leak())]).all(|own| own.is_some_and(is_finite));
    // A function is taken to call each one whose name it spells. Those that call none of the others are set aside.
    let mut left = reached.to_vec();
    loop {
        let names = BTreeSet::from_iter(left.iter().map(|&id| program[id].name));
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
        let is_open_range = text(place) == ".."
            && matches!(text(place + 1), ")" | "{" | ";")
            && !matches!(text(place.wrapping_sub(1)), "," | "(" | "__start");
        let is_generator = (text(place), text(place + 2)) == ("iter", "from_fn");
        let is_macro = text(place + 1) == "!"
            && matches!(text(place + 2), "(" | "[" | "{")
            && !is_keyword(text(place))
            && text(place).starts_with(char::is_alphabetic)
            && !libraries::is_standard_macro(text(place));
        !(ENDLESS.contains(&text(place)) || is_open_range || is_generator || is_macro)
    })
}
