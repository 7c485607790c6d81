//! Expands the attributes of a whole source file, as rustc would.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Item, Signature};

use crate::Host;
use crate::items::Driver;
use crate::options::Options;

/// Expands every `#[cenju::parallel]`. Also says how many there were.
pub fn expand(mut file: syn::File, host: Host) -> syn::Result<(TokenStream, usize)> {
    let mut expander = Expander { host, attributes: 0, error: None };
    expander.visit_file_mut(&mut file);
    // In print, generated code has lost the spans that keep lints away from it.
    file.attrs.extend(
        (expander.attributes > 0).then(|| syn::parse_quote!(#![allow(unused, clippy::all)])),
    );
    expander.error.map_or(Ok((file.into_token_stream(), expander.attributes)), Err)
}

struct Expander {
    host: Host,
    attributes: usize,
    error: Option<syn::Error>,
}

impl Expander {
    /// Takes the attribute away, if it is there.
    fn options(&mut self, attrs: &mut Vec<Attribute>) -> Option<Options> {
        let (place, options) = Options::among(attrs, &self.host)?;
        attrs.remove(place);
        self.attributes += 1;
        options.map_err(|error| self.error.get_or_insert(error)).ok()
    }

    fn apply(&mut self, options: &Options, find: impl FnOnce(&mut Driver<'_>)) {
        let mut driver = Driver::new(options, false);
        find(&mut driver);
        self.error = self.error.take().or(driver.errors.into_iter().next());
    }

    fn function(&mut self, attrs: &mut Vec<Attribute>, signature: &Signature, body: &mut Block) {
        if let Some(options) = self.options(attrs) {
            self.apply(&options, |driver| driver.lone_function(attrs, signature, body));
        }
        self.visit_block_mut(body);
    }
}

impl VisitMut for Expander {
    fn visit_item_mut(&mut self, item: &mut Item) {
        if let Item::Impl(syn::ItemImpl { attrs, .. }) | Item::Mod(syn::ItemMod { attrs, .. }) =
            item
            && let Some(options) = self.options(attrs)
        {
            self.apply(&options, |driver| driver.item(item));
        }
        visit_mut::visit_item_mut(self, item);
    }

    fn visit_item_fn_mut(&mut self, function: &mut syn::ItemFn) {
        self.function(&mut function.attrs, &function.sig, &mut function.block);
    }

    fn visit_impl_item_fn_mut(&mut self, function: &mut syn::ImplItemFn) {
        self.function(&mut function.attrs, &function.sig, &mut function.block);
    }

    fn visit_trait_item_fn_mut(&mut self, function: &mut syn::TraitItemFn) {
        if let Some(body) = &mut function.default {
            self.function(&mut function.attrs, &function.sig, body);
        }
    }
}
