//! Finds the functions under the attribute.

use std::rc::Rc;

use proc_macro2::Span;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, ImplItem, Item, Signature};

use crate::collections::Set;
use crate::front::{ImplHeader, ModuleItems, Scope, is_attribute};
use crate::options::Options;
use crate::refusal::Refusal;
use crate::report::Function;
use crate::{inline_hints, regions};

/// The work of one attribute.
pub(crate) struct Driver<'a> {
    options: &'a Options,
    explains: bool,
    pub(crate) functions: Vec<Function>,
    /// The item is valid whether or not there are any.
    pub(crate) errors: Vec<syn::Error>,
    /// Whether any code has been generated.
    pub(crate) has_changed: bool,
    has_impl: bool,
}

impl<'a> Driver<'a> {
    pub(crate) fn new(options: &'a Options, explains: bool) -> Self {
        Self {
            options,
            explains,
            functions: Vec::new(),
            errors: Vec::new(),
            has_changed: false,
            has_impl: false,
        }
    }

    /// For the item that has the attribute.
    pub(crate) fn item(&mut self, item: &mut Item) {
        match item {
            Item::Fn(function) => {
                self.lone_function(&function.attrs, &function.sig, &mut function.block);
            }
            Item::Impl(_) | Item::Mod(syn::ItemMod { content: Some(_), .. }) => {
                let visible = ModuleItems::of([&*item]);
                self.members(item, &visible);
                let divided = self.functions.iter().filter(|own| !own.regions.is_empty());
                let divided = Set::from_iter(divided.map(|own| &*own.name));
                inline_hints::add(item, |name| divided.contains(&*name.to_string()));
            }
            // A trait's method without a body.
            Item::Verbatim(_) => {}
            _ => {
                let message = "`#[cenju::parallel]` goes on a `fn`, an `impl` or an inline `mod`";
                self.errors.push(syn::Error::new(Span::call_site(), message));
            }
        }
    }

    /// For a function that has the attribute itself.
    pub(crate) fn lone_function(
        &mut self,
        attrs: &[Attribute],
        signature: &Signature,
        body: &mut Block,
    ) {
        self.function(attrs, signature, body, &Rc::default(), None);
        if let [Function { name, span, regions, obstacle: None, .. }] = &self.functions[..]
            && regions.is_empty()
            && self.options.require
        {
            self.errors
                .push(syn::Error::new(*span, format!("`{name}` stays sequential: it has no loop")));
        }
    }

    fn members(&mut self, item: &mut Item, visible: &Rc<ModuleItems>) {
        match item {
            Item::Fn(function) => {
                self.function(&function.attrs, &function.sig, &mut function.block, visible, None)
            }
            Item::Impl(block) => {
                let owner = ImplHeader::of(block);
                self.has_impl = true;
                for member in &mut block.items {
                    if let ImplItem::Fn(syn::ImplItemFn { attrs, sig, block: body, .. }) = member {
                        let attrs = [&block.attrs[..], attrs].concat();
                        self.function(&attrs, sig, body, visible, Some(owner.clone()));
                    }
                }
            }
            Item::Mod(syn::ItemMod { attrs, content: Some((_, items)), .. })
                if !has(attrs, "parallel") && !has(attrs, "sequential") =>
            {
                let visible = ModuleItems::of(&*items);
                items.iter_mut().for_each(|item| self.members(item, &visible));
            }
            _ => {}
        }
    }

    pub(crate) fn function(
        &mut self,
        attrs: &[Attribute],
        signature: &Signature,
        body: &mut Block,
        visible: &Rc<ModuleItems>,
        owner: Option<ImplHeader>,
    ) {
        // That attribute expands next, with its own options.
        if has(attrs, "parallel") {
            return;
        }
        if !self.options.off && !has(attrs, "sequential") {
            let mut scope = Scope::of(signature, body, visible.clone(), owner, &self.options.host);
            scope.tracks_caller = attrs.iter().any(|attr| attr.path().is_ident("track_caller"));
            let report = regions::rewrite(signature, body, scope, self.options, self.explains);
            if let Some(refusal) = &report.obstacle
                && self.options.require
                && report.regions.is_empty()
                && !self.options.host.is_editor()
            {
                self.errors.push(syn::Error::new(refusal.span(), describe(&report, refusal).1));
            }
            if let Some(error) = report.error.as_ref().filter(|_| !self.options.host.is_editor()) {
                let advice =
                    error.advice.as_ref().map(|own| format!("\nhelp: {own}")).unwrap_or_default();
                self.errors
                    .push(syn::Error::new(error.span(), format!("{}{advice}", error.reason)));
            }
            self.has_changed |= !(report.regions.is_empty() && report.loops.is_empty());
            self.functions.push(report);
        }
        StripSequential::default().visit_block_mut(body);
    }

    /// The macro prints these itself. As lints they could be denied, and so break a build.
    pub(crate) fn warnings(&self) -> Vec<(Span, String)> {
        let is_quiet = self.options.quiet
            || self.options.host.is_editor()
            || self.options.host.hides_warnings();
        let Some(first) = self.functions.first().filter(|_| !is_quiet && self.errors.is_empty())
        else {
            return Vec::new();
        };

        let limits = |own: &Function| Vec::from_iter(own.limits.iter().map(|it| describe(own, it)));
        let mut messages = Vec::from_iter(self.functions.iter().flat_map(limits));
        // Each loop of a nest may pass the same limit.
        messages.dedup_by(|one, other| one.1 == other.1);
        if messages.is_empty() && self.functions.iter().all(|function| function.regions.is_empty())
        {
            let obstacle =
                self.functions.iter().find_map(|own| Some(describe(own, own.obstacle.as_ref()?)));
            let no_loop = (first.span, "there is no loop under `#[cenju::parallel]`".to_owned());
            // An `impl` may have the attribute only to export its fields.
            messages.extend(obstacle.or((!self.has_impl).then_some(no_loop)));
        }
        messages
    }
}

fn describe(function: &Function, refusal: &Refusal) -> (Span, String) {
    let (name, reason) = (&function.name, &refusal.reason);
    let message = match (function.regions.is_empty(), &refusal.advice) {
        (true, Some(advice)) => format!("`{name}` stays sequential: {reason}\nhelp: {advice}"),
        (true, None) => format!("`{name}` stays sequential: {reason}"),
        (false, _) => format!("a loop of `{name}` stays sequential: {reason}"),
    };
    (refusal.span(), message)
}

pub(crate) fn has(attrs: &[Attribute], name: &str) -> bool {
    attrs.iter().any(|attr| is_attribute(attr, name))
}

/// Takes `#[cenju::sequential]` off loops, where stable Rust allows no attribute macro. Returns
/// whether there was any.
pub(crate) fn strip_sequential(item: &mut Item) -> bool {
    let mut strip = StripSequential::default();
    strip.visit_item_mut(item);
    strip.has_stripped
}

#[derive(Default)]
struct StripSequential {
    has_stripped: bool,
}

impl VisitMut for StripSequential {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::ForLoop(syn::ExprForLoop { attrs, .. })
        | Expr::While(syn::ExprWhile { attrs, .. })
        | Expr::Loop(syn::ExprLoop { attrs, .. }) = expr
        {
            self.has_stripped |= has(attrs, "sequential");
            attrs.retain(|attr| !is_attribute(attr, "sequential"));
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_item_fn_mut(&mut self, function: &mut syn::ItemFn) {
        if !has(&function.attrs, "parallel") {
            visit_mut::visit_item_fn_mut(self, function);
        }
    }

    fn visit_impl_item_fn_mut(&mut self, function: &mut syn::ImplItemFn) {
        if !has(&function.attrs, "parallel") {
            visit_mut::visit_impl_item_fn_mut(self, function);
        }
    }

    fn visit_item_mod_mut(&mut self, module: &mut syn::ItemMod) {
        if !has(&module.attrs, "parallel") {
            visit_mut::visit_item_mod_mut(self, module);
        }
    }
}
