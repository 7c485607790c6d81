//! Finds the functions under the attribute.

use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, ImplItem, Item, Signature};

use crate::front::is_attribute;
use crate::options::Options;
use crate::regions;

/// Returns the errors to report. The item is valid whether or not there are any.
pub(crate) fn rewrite(item: &mut Item, options: &Options) -> Vec<syn::Error> {
    let mut finder = Finder { options, errors: Vec::new() };
    match item {
        Item::Fn(function) => {
            finder.function(&function.attrs, &function.sig, &mut function.block, true)
        }
        Item::Impl(_) | Item::Mod(syn::ItemMod { content: Some(_), .. }) => finder.members(item),
        // A trait's method without a body.
        Item::Verbatim(_) => {}
        _ => {
            let message = "`#[cenju::parallel]` goes on a `fn`, an `impl` or an inline `mod`";
            return vec![syn::Error::new(proc_macro2::Span::call_site(), message)];
        }
    }
    finder.errors
}

struct Finder<'a> {
    options: &'a Options,
    errors: Vec<syn::Error>,
}

impl Finder<'_> {
    fn members(&mut self, item: &mut Item) {
        match item {
            Item::Fn(function) => {
                self.function(&function.attrs, &function.sig, &mut function.block, false)
            }
            Item::Impl(block) if !has(&block.attrs, "parallel") => {
                for member in &mut block.items {
                    if let ImplItem::Fn(function) = member {
                        let attrs = [&block.attrs[..], &function.attrs].concat();
                        self.function(&attrs, &function.sig, &mut function.block, false);
                    }
                }
            }
            Item::Mod(module)
                if !has(&module.attrs, "parallel") && !has(&module.attrs, "sequential") =>
            {
                module
                    .content
                    .iter_mut()
                    .flat_map(|(_, items)| items)
                    .for_each(|item| self.members(item));
            }
            _ => {}
        }
    }

    /// `require` asks nothing of a function without loops, unless it has the attribute `directly`.
    fn function(
        &mut self,
        attrs: &[Attribute],
        signature: &Signature,
        body: &mut Block,
        directly: bool,
    ) {
        // That attribute expands next, with its own options.
        if has(attrs, "parallel") {
            return;
        }
        if !self.options.off && !has(attrs, "sequential") {
            let outcome = regions::rewrite(signature, body);
            if self.options.require && outcome.regions == 0 {
                let name = &signature.ident;
                let refusal = outcome.first_refusal.map(|(span, refusal)| (span, refusal.0));
                let refusal = refusal
                    .or_else(|| directly.then(|| (name.span(), "it has no `for` loop".to_owned())));
                self.errors.extend(refusal.map(|(span, why)| {
                    syn::Error::new(span, format!("`{name}` stays sequential: {why}"))
                }));
            }
        }
        StripExemptions.visit_block_mut(body);
    }
}

fn has(attrs: &[Attribute], name: &str) -> bool {
    attrs.iter().any(|attr| is_attribute(attr, name))
}

/// Stable Rust allows no attribute macro on a loop.
struct StripExemptions;

impl VisitMut for StripExemptions {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::ForLoop(syn::ExprForLoop { attrs, .. })
        | Expr::While(syn::ExprWhile { attrs, .. })
        | Expr::Loop(syn::ExprLoop { attrs, .. }) = expr
        {
            attrs.retain(|attr| !is_attribute(attr, "sequential"));
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_item_fn_mut(&mut self, function: &mut syn::ItemFn) {
        if !has(&function.attrs, "parallel") {
            visit_mut::visit_item_fn_mut(self, function);
        }
    }
}
