//! The identifiers that the front end and code generation both use.
//!
//! Each begins with `__` and ends with a number, so that even printed code needs no hygiene.

use proc_macro2::{Ident, Span};

use crate::ir::{ArrayId, Brackets, Region, TypeId};

/// `quote!` with the hygiene of `macro_rules!`. Lints leave such tokens alone.
macro_rules! code {
    // An error in these tokens is shown at the user's `span`.
    (at $span:expr => $($tokens:tt)*) => {
        quote::quote_spanned!(proc_macro2::Span::mixed_site().located_at($span)=> $($tokens)*)
    };
    // These tokens count as the user's, so that a panic in them names the line of `span`.
    (as $span:expr => $($tokens:tt)*) => {
        quote::quote_spanned!($span=> $($tokens)*)
    };
    ($($tokens:tt)*) => {
        quote::quote_spanned!(proc_macro2::Span::mixed_site()=> $($tokens)*)
    };
}
pub(crate) use code;

/// In a template, this stands for the next operand.
pub(crate) const OPERAND: &str = "__operand";

pub(crate) fn numbered(stem: &str, number: usize) -> Ident {
    let words: Vec<_> =
        stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    Ident::new(&format!("__{}_{number}", words.join("_").to_lowercase()), Span::mixed_site())
}

/// Holds a `Type`.
pub(crate) fn witness(ty: TypeId) -> Ident {
    Ident::new(&format!("__type_{}", ty.0), Span::mixed_site())
}

/// Holds the proof that the type is a number.
pub(crate) fn known(ty: TypeId) -> Ident {
    numbered("known", ty.0)
}

/// Holds the proof that the type is an integer.
pub(crate) fn integer(ty: TypeId) -> Ident {
    numbered("integer", ty.0)
}

/// Holds the proof that values of the type can be copied to other threads.
pub(crate) fn copyable(ty: TypeId) -> Ident {
    numbered("copyable", ty.0)
}

/// Holds a PE's way to the elements of an array.
pub(crate) fn view(region: &Region, array: ArrayId) -> Ident {
    numbered(&format!("view {}", region[array].name), array.0)
}

/// The runtime's name for it.
pub(crate) fn brackets(brackets: Brackets) -> proc_macro2::TokenStream {
    let name = Ident::new(&format!("{brackets:?}"), Span::mixed_site());
    code!(__cenju::Brackets::#name)
}

/// Hides from rustc's type checker that a value diverges, since it would warn of the code after it.
/// The borrow checker still knows.
pub(crate) fn seemingly_finite(value: proc_macro2::TokenStream) -> proc_macro2::TokenStream {
    code!((if true || __cenju::never() { #value } else { __cenju::Type::UNKNOWN.__cenju_sample() }))
}

/// Whether the group that follows these tokens holds the arguments of a macro.
pub(crate) fn end_in_macro_name(tokens: &[proc_macro2::TokenTree]) -> bool {
    use proc_macro2::TokenTree;
    const KEYWORDS: [&str; 8] = ["break", "else", "if", "in", "let", "match", "return", "while"];
    match tokens {
        [.., TokenTree::Punct(tick), _, _] if tick.as_char() == '\'' => false,
        [.., TokenTree::Ident(name), TokenTree::Punct(bang)] => {
            bang.as_char() == '!' && !KEYWORDS.iter().any(|keyword| name == keyword)
        }
        _ => false,
    }
}
