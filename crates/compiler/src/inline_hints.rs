//! Marks the short helpers of regions `#[inline]`.
//!
//! A region gives each function that it calls more callers, some in other units of code generation. The optimiser
//! would then inline less than it did without the attribute, in the original code too.

use quote::ToTokens;
use syn::{Attribute, Block, Ident, ImplItem, Item};

use crate::collections::Set;
use crate::front::names_in;
use crate::names::code;

/// In names. The call of a longer function costs little beside its body.
const LONGEST: usize = 200;

struct Function<'a> {
    attrs: &'a mut Vec<Attribute>,
    name: &'a Ident,
    body: &'a Block,
}

/// `item` has been rewritten. `has_region` is given the name of a function in it.
pub(crate) fn add(item: &mut Item, has_region: impl Fn(&Ident) -> bool) {
    let (mut callers, mut helpers): (Vec<_>, Vec<_>) =
        functions(item).into_iter().partition(|own| has_region(own.name));
    let names = |own: &Function<'_>| names_in(own.body.to_token_stream());
    helpers.retain(|own| {
        own.attrs.iter().all(|attr| attr.path().is_ident("doc")) && names(own).len() <= LONGEST
    });
    while !helpers.is_empty() && !callers.is_empty() {
        let called = Set::from_iter(callers.iter().flat_map(names).map(|own| own.to_string()));
        callers = helpers.extract_if(.., |own| called.contains(&own.name.to_string())).collect();
        let hint = code!(#[inline]);
        callers.iter_mut().for_each(|own| own.attrs.push(syn::parse_quote!(#hint)));
    }
}

fn functions(item: &mut Item) -> Vec<Function<'_>> {
    match item {
        Item::Fn(own) => {
            vec![Function { attrs: &mut own.attrs, name: &own.sig.ident, body: &own.block }]
        }
        Item::Impl(block) => Vec::from_iter(block.items.iter_mut().filter_map(|member| {
            let ImplItem::Fn(own) = member else { return None };
            Some(Function { attrs: &mut own.attrs, name: &own.sig.ident, body: &own.block })
        })),
        Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) => {
            items.iter_mut().flat_map(functions).collect()
        }
        _ => Vec::new(),
    }
}
