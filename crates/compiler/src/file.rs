//! Does for a whole source file what rustc and the attribute do together.

use std::mem::take;
use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Item, Meta, Signature};

use crate::Host;
use crate::front::{ImplHeader, ModuleItems, is_attribute};
use crate::items::Driver;
use crate::options::Options;
use crate::report::{Attribute, Function};

/// Reports on every function, whether or not it has the attribute yet.
pub fn explain(mut file: syn::File, host: Host) -> syn::Result<Vec<Function>> {
    let mut expander = Expander {
        explains: true,
        module: ModuleItems::of(&file.items),
        host,
        ..Expander::default()
    };
    expander.visit_file_mut(&mut file);
    expander.error.map_or(Ok(expander.functions), Err)
}

/// Expands every `#[cenju::parallel]`. Also says how many there were.
pub fn expand(mut file: syn::File, host: Host) -> syn::Result<(TokenStream, usize)> {
    let mut expander = Expander { host, ..Expander::default() };
    expander.visit_file_mut(&mut file);
    // In print, generated code has lost the spans that keep lints away from it.
    file.attrs.extend(
        (expander.attributes > 0).then(|| syn::parse_quote!(#![allow(unused, clippy::all)])),
    );
    expander.error.map_or(Ok((file.into_token_stream(), expander.attributes)), Err)
}

#[derive(Default)]
struct Expander {
    host: Host,
    explains: bool,
    /// Whether an attribute around the current item has dealt with it.
    is_covered: bool,
    module: Rc<ModuleItems>,
    block: Option<(ImplHeader, Rc<ModuleItems>)>,
    attributes: usize,
    functions: Vec<Function>,
    error: Option<syn::Error>,
}

impl Expander {
    /// Takes the attribute away, if it is there.
    fn options(&mut self, attrs: &mut Vec<syn::Attribute>) -> Option<Options> {
        let attr = attrs.remove(attrs.iter().position(is_ours)?);
        let tokens =
            if let Meta::List(list) = attr.meta { list.tokens } else { TokenStream::new() };
        let options = Options::parse(tokens, self.host.clone());
        self.attributes += 1;
        options.map_err(|error| self.error.get_or_insert(error)).ok()
    }

    fn apply(&mut self, options: &Options, find: impl FnOnce(&mut Driver<'_>)) {
        let mut driver = Driver::new(options, self.explains);
        find(&mut driver);
        self.functions.extend(driver.functions);
        // `explain` has more to say about an unmet `require` than the error has.
        self.error =
            self.error.take().or(driver.errors.into_iter().next().filter(|_| !self.explains));
    }

    fn function(
        &mut self,
        attrs: &mut Vec<syn::Attribute>,
        signature: &Signature,
        body: &mut Block,
    ) {
        if let Some(options) = self.options(attrs) {
            self.apply(&options, |driver| driver.lone_function(attrs, signature, body));
        } else if self.explains && !self.is_covered {
            self.explain_without_attribute(attrs, signature, body);
        }
        let outer = (take(&mut self.is_covered), self.block.take(), take(&mut self.module));
        self.visit_block_mut(body);
        (self.is_covered, self.block, self.module) = outer;
    }

    /// Reports on the narrowest place for the attribute that gains the most.
    fn explain_without_attribute(
        &mut self,
        attrs: &[syn::Attribute],
        signature: &Signature,
        body: &Block,
    ) {
        let (options, (owner, block)) =
            (Options::within(self.host.clone()), self.block.clone().unzip());
        let places = [
            (Attribute::OnModule, Some(self.module.clone())),
            (Attribute::OnImpl, block),
            (Attribute::OnFunction, Some(Rc::default())),
        ];
        let reports = places.into_iter().filter_map(|(attribute, visible)| {
            let mut driver = Driver::new(&options, true);
            let owner = owner.clone().filter(|_| attribute != Attribute::OnFunction);
            driver.function(attrs, signature, &mut body.clone(), &visible?, owner);
            Some(Function { attribute, ..driver.functions.pop()? })
        });
        // If none gains anything, the widest has looked furthest for the reason.
        let reports: Vec<_> = reports.collect();
        let most = reports.iter().map(Function::parallel_loops).max();
        let mut best = reports.into_iter().filter(|report| Some(report.parallel_loops()) == most);
        self.functions.extend(if most == Some(0) { best.next() } else { best.next_back() });
    }
}

/// Other crates have an attribute of this name too.
fn is_ours(attr: &syn::Attribute) -> bool {
    let path = &attr.path().segments;
    is_attribute(attr, "parallel")
        && (path.len() == 1 || path.iter().any(|own| own.ident == "cenju"))
}

impl VisitMut for Expander {
    fn visit_item_mut(&mut self, item: &mut Item) {
        let outer = (self.is_covered, self.block.take(), self.module.clone());
        match &*item {
            Item::Impl(block) if self.explains => {
                self.block = Some((ImplHeader::of(block), ModuleItems::of([&*item])))
            }
            Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) if self.explains => {
                self.module = ModuleItems::of(items)
            }
            // Such a macro most likely gives its items back.
            Item::Macro(call) if self.explains => {
                if let Ok(mut inside) = syn::parse2(call.mac.tokens.clone()) {
                    self.visit_file_mut(&mut inside)
                }
            }
            _ => {}
        }
        if let Item::Impl(syn::ItemImpl { attrs, .. }) | Item::Mod(syn::ItemMod { attrs, .. }) =
            item
            && let Some(options) = self.options(attrs)
        {
            self.apply(&options, |driver| driver.item(item));
            self.is_covered = true;
        }
        visit_mut::visit_item_mut(self, item);
        (self.is_covered, self.block, self.module) = outer;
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
