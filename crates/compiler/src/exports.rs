//! Lends the private fields of a container to the regions in other modules.
//!
//! A region reaches a container's elements through its fields, and generated code can name only what the
//! user's could. So the attribute on an `impl` of the container adds hidden methods for them.

use proc_macro2::TokenStream;
use syn::{Ident, ImplItem, Item, ItemImpl};

use crate::front::field_name;
use crate::names::{code, exported};
use crate::options::Options;

/// What is to follow an item, or to end it if it is a module. Modules inside it get theirs too.
pub(crate) fn beside(item: &mut Item, options: &Options) -> TokenStream {
    match item {
        Item::Impl(block) => of_impl(block, options).unwrap_or_default(),
        Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) => {
            let has_own_attribute = |item: &&mut Item| matches!(item, Item::Impl(ItemImpl { attrs, .. }) | Item::Mod(syn::ItemMod { attrs, .. }) if crate::items::has(attrs, "parallel"));
            let added = TokenStream::from_iter(
                items
                    .iter_mut()
                    .filter(|own| !has_own_attribute(own))
                    .map(|own| beside(own, options)),
            );
            items.extend((!added.is_empty()).then_some(Item::Verbatim(added)));
            TokenStream::new()
        }
        _ => TokenStream::new(),
    }
}

fn of_impl(block: &ItemImpl, options: &Options) -> Option<TokenStream> {
    let names = block
        .items
        .iter()
        .filter_map(|item| if let ImplItem::Fn(own) = item { Some(&own.sig.ident) } else { None });
    let functions = Vec::from_iter(names.filter_map(|name: &Ident| options.host.locate(name)));
    let (mut program, private) = (options.host.program()?, options.private());
    let ty = program.owner(*functions.first()?)?;
    functions.contains(&program.exporter(ty)?).then_some(())?;
    let definition: syn::ItemStruct = syn::parse_str(&program.text(ty)).ok()?;
    let (name, (parameters, arguments, bounds)) =
        (&definition.ident, definition.generics.split_for_impl());
    let methods = definition.fields.members().zip(&definition.fields).map(|(member, field)| {
        let ([shared, mutable], ty) = ([false, true].map(|own| exported(&field_name(&member), own)), &field.ty);
        code! {
            #[doc(hidden)] #[inline(always)]
            pub(crate) fn #shared(&self) -> &[#ty; 1] { #private::std::array::from_ref(&self.#member) }
            #[doc(hidden)] #[inline(always)]
            pub(crate) fn #mutable(&mut self) -> &mut [#ty; 1] { #private::std::array::from_mut(&mut self.#member) }
        }
    });
    Some(code!(impl #parameters #name #arguments #bounds { #(#methods)* }))
}
