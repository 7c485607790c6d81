//! The identifiers that the front end and code generation both use.
//!
//! Each begins with `__` and ends with a number, so that even printed code needs no hygiene.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;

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
pub(crate) fn brackets(brackets: Brackets) -> TokenStream {
    let name = Ident::new(&format!("{brackets:?}"), Span::mixed_site());
    code!(__cenju::Brackets::#name)
}

/// Hides from rustc's type checker that a value diverges, since it would warn of the code after it.
/// The borrow checker still knows.
pub(crate) fn seemingly_finite(value: TokenStream) -> TokenStream {
    code!((if true || __cenju::never() { #value } else { __cenju::Type::UNKNOWN.__cenju_sample() }))
}

/// A witness for the same type, whose lifetimes are free. That matters for a type such as
/// `Box<dyn Iterator + 'a>`, which cannot be shortened. The borrow checker skips the unreachable arm.
pub(crate) fn with_any_lifetimes(witness: impl ToTokens) -> TokenStream {
    code!((if false && __cenju::never() { #witness } else { __unknown() }))
}

/// Whether the group that follows these tokens holds the arguments of a macro.
pub(crate) fn end_in_macro_name(tokens: &[TokenTree]) -> bool {
    const KEYWORDS: [&str; 8] = ["break", "else", "if", "in", "let", "match", "return", "while"];
    match tokens {
        [.., TokenTree::Punct(tick), _, _] if tick.as_char() == '\'' => false,
        [.., TokenTree::Ident(name), TokenTree::Punct(bang)] => {
            bang.as_char() == '!' && !KEYWORDS.iter().any(|keyword| name == keyword)
        }
        _ => false,
    }
}

/// Replaces the placeholders of a template, in order.
pub(crate) fn fill(
    template: TokenStream,
    operands: &mut dyn Iterator<Item = TokenStream>,
) -> TokenStream {
    let fill_tree = |tree| match tree {
        TokenTree::Ident(name) if name == OPERAND => {
            operands.next().expect("each placeholder has an operand")
        }
        TokenTree::Group(group) => {
            let mut filled = Group::new(group.delimiter(), fill(group.stream(), operands));
            filled.set_span(group.span());
            filled.into_token_stream()
        }
        tree => tree.into_token_stream(),
    };
    template.into_iter().map(fill_tree).collect()
}

/// What an accessor's expansion says of a field, in the field's name. [`unmarked`] takes it away again.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct FieldMark {
    /// It is private, and is reached through the methods that its `impl` exports.
    pub(crate) is_exported: bool,
    /// It holds the items of a row, and so does not end the subscripts of an array.
    pub(crate) is_row: bool,
}

impl FieldMark {
    const ALL: [(&str, Self); 3] = [
        ("__exported_row_", Self { is_exported: true, is_row: true }),
        ("__exported_", Self { is_exported: true, is_row: false }),
        ("__row_", Self { is_exported: false, is_row: true }),
    ];

    pub(crate) fn on(self, member: &syn::Member) -> syn::Member {
        let (name, prefix) =
            (member.to_token_stream().to_string(), Self::ALL.iter().find(|own| own.1 == self));
        prefix.map_or(member.clone(), |(prefix, _)| {
            Ident::new(&format!("{prefix}{}", name.trim_start_matches("r#")), Span::mixed_site())
                .into()
        })
    }

    /// Also returns the field's own name.
    pub(crate) fn of(name: &str) -> (Self, &str) {
        let marked =
            Self::ALL.iter().find_map(|&(prefix, mark)| Some((mark, name.strip_prefix(prefix)?)));
        marked.unwrap_or((Self::default(), name))
    }
}

/// The method that lends a private field, as an array of one item. Subscripting that is a place.
pub(crate) fn exported(field: &str, is_mutable: bool) -> Ident {
    Ident::new(
        &format!("__cenju_{}_{field}", if is_mutable { "mutable" } else { "shared" }),
        Span::mixed_site(),
    )
}

/// The field that a library's array is taken to have: all its elements, in the order of its own iterators.
pub(crate) fn elements_field(is_matrix: bool) -> Ident {
    let name = if is_matrix { "__exported_as_columns" } else { "__exported_as_rows" };
    Ident::new(name, Span::mixed_site())
}

/// Spells each marked field as Rust.
pub(crate) fn unmarked(tokens: TokenStream, is_mutable: bool) -> TokenStream {
    let spell = |tree: TokenTree| match &tree {
        TokenTree::Ident(name) => match FieldMark::of(&name.to_string()) {
            _ if *name == elements_field(true) && is_mutable => code!(as_mut_slice()[..]),
            _ if *name == elements_field(true) => code!(as_slice()[..]),
            // An ndarray in any other order has none, and then a guard fails.
            _ if *name == elements_field(false) => {
                let method = if is_mutable { code!(as_slice_mut) } else { code!(as_slice) };
                code!(#method().unwrap_or_default()[..])
            }
            (FieldMark { is_exported: true, .. }, field) => {
                let method = exported(field, is_mutable);
                code!(#method()[0])
            }
            (FieldMark { is_row: true, .. }, field) => match field.parse::<usize>() {
                Ok(place) => syn::Index::from(place).into_token_stream(),
                Err(_) => Ident::new_raw(field, name.span()).into_token_stream(),
            },
            _ => tree.into(),
        },
        TokenTree::Group(group) => {
            let mut spelt = Group::new(group.delimiter(), unmarked(group.stream(), is_mutable));
            spelt.set_span(group.span());
            spelt.into_token_stream()
        }
        _ => tree.into(),
    };
    tokens.into_iter().map(spell).collect()
}
