//! The functions and constants of a file.

use std::collections::HashMap;

use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, Signature, Type};

#[derive(Default)]
pub struct Outline<'a> {
    functions: Vec<Function<'a>>,
    /// The value of each `const`, if it is an integer literal and no other has its name.
    pub constants: HashMap<String, Option<i64>>,
    /// Whether any method of each name takes `&mut self`.
    pub changes_receiver: HashMap<String, bool>,
    /// Each module, type or function: its name and the index of the one around it.
    scopes: Vec<(String, Option<usize>)>,
    scope: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub signature: &'a Signature,
    pub body: &'a Block,
    scope: usize,
    is_harness: bool,
}

impl<'a> Outline<'a> {
    pub fn of(file: &'a syn::File) -> Self {
        let mut outline = Self::default();
        outline.visit_file(file);
        outline
    }

    /// `wanted` is the end of a function's path, or the line of its name. Without it, `main` and
    /// tests count only if there is nothing else.
    pub fn choose(&self, wanted: Option<&str>) -> Result<Function<'a>, String> {
        let has_others = self.functions.iter().any(|function| !function.is_harness);
        let is_wanted = |function: &&Function<'_>| match wanted {
            None => !(function.is_harness && has_others),
            Some(wanted) => {
                let mut path = self.path(function);
                wanted.parse() == Ok(function.line())
                    || wanted.rsplit("::").all(|segment| path.next() == Some(segment))
            }
        };
        let found = Vec::from_iter(self.functions.iter().filter(is_wanted));
        match (&found[..], wanted) {
            ([function], _) => Ok(**function),
            ([], Some(wanted)) if !self.functions.is_empty() => {
                Err(format!("has no function `{wanted}`, only {}", self.list(&self.functions)))
            }
            ([], _) => Err("has no function".to_owned()),
            _ => Err(format!(
                "has {}; choose one with `--function`, by its name or its line",
                self.list(found)
            )),
        }
    }

    pub fn name(&self, function: &Function<'_>) -> String {
        let mut path = Vec::from_iter(self.path(function));
        path.reverse();
        path.join("::")
    }

    /// From the function's own name outwards.
    fn path(&self, function: &Function<'_>) -> impl Iterator<Item = &str> {
        std::iter::successors(Some(function.scope), |&scope| self.scopes[scope].1)
            .map(|scope| self.scopes[scope].0.as_str())
    }

    fn list<'f>(&self, functions: impl IntoIterator<Item = &'f Function<'f>>) -> String {
        const MOST_NAMED: usize = 12;
        let mut functions = functions.into_iter();
        let name = |function| format!("`{}` (line {})", self.name(function), function.line());
        let named = Vec::from_iter(functions.by_ref().take(MOST_NAMED).map(name)).join(", ");
        match functions.count() {
            0 => named,
            more => format!("{named} and {more} more"),
        }
    }

    fn within(&mut self, name: String, visit: impl FnOnce(&mut Self, usize)) {
        let scope = self.scopes.len();
        self.scopes.push((name, self.scope.replace(scope)));
        visit(self, scope);
        self.scope = self.scopes[scope].1;
    }

    fn add(&mut self, attributes: &[Attribute], signature: &'a Signature, body: Option<&'a Block>) {
        let name = signature.ident.to_string();
        if let Some(receiver) = signature.receiver() {
            *self.changes_receiver.entry(name.clone()).or_default() |=
                borrows_mutably(receiver) == Some(true);
        }
        let Some(body) = body else { return };
        let is_harness =
            name == "main" || attributes.iter().any(|attribute| attribute.path().is_ident("test"));
        self.within(name, |outline, scope| {
            outline.functions.push(Function { signature, body, scope, is_harness });
            outline.visit_block(body);
        });
    }
}

impl Function<'_> {
    fn line(&self) -> usize {
        self.signature.ident.span().start().line
    }
}

/// `None` if `self` is taken by value.
pub fn borrows_mutably(receiver: &syn::Receiver) -> Option<bool> {
    match &receiver.kind {
        syn::ReceiverKind::Reference(_, _, mutability) => Some(mutability.is_some()),
        syn::ReceiverKind::Typed(_, ty) => points_mutably(ty),
        _ => None,
    }
}

/// `None` unless a value of the type leads to memory that no other argument can change.
pub fn points_mutably(ty: &Type) -> Option<bool> {
    match ty {
        Type::Reference(reference) => Some(reference.mutability.is_some()),
        _ => matches!(type_name(ty).as_str(), "Vec" | "Box").then_some(true),
    }
}

/// The last segment of a type's path, or `_`.
fn type_name(ty: &Type) -> String {
    match ty {
        Type::Path(ty) => {
            ty.path.segments.last().map_or("_".to_owned(), |last| last.ident.to_string())
        }
        Type::Reference(reference) => type_name(&reference.elem),
        _ => "_".to_owned(),
    }
}

impl<'a> Visit<'a> for Outline<'a> {
    fn visit_item_fn(&mut self, item: &'a syn::ItemFn) {
        self.add(&item.attrs, &item.sig, Some(&item.block));
    }

    fn visit_impl_item_fn(&mut self, item: &'a syn::ImplItemFn) {
        self.add(&item.attrs, &item.sig, Some(&item.block));
    }

    fn visit_trait_item_fn(&mut self, item: &'a syn::TraitItemFn) {
        self.add(&item.attrs, &item.sig, item.default.as_ref());
    }

    fn visit_item_mod(&mut self, item: &'a syn::ItemMod) {
        self.within(item.ident.to_string(), |outline, _| visit::visit_item_mod(outline, item));
    }

    fn visit_item_impl(&mut self, item: &'a syn::ItemImpl) {
        self.within(type_name(&item.self_ty), |outline, _| visit::visit_item_impl(outline, item));
    }

    fn visit_item_trait(&mut self, item: &'a syn::ItemTrait) {
        self.within(item.ident.to_string(), |outline, _| visit::visit_item_trait(outline, item));
    }

    fn visit_item_const(&mut self, item: &'a syn::ItemConst) {
        let value = match &*item.expr {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(value), .. }) => value.base10_parse().ok(),
            _ => None,
        };
        let entry = self.constants.entry(item.ident.to_string());
        entry.and_modify(|value| *value = None).or_insert(value);
    }
}
