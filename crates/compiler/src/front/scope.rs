//! What is known of the function's locals at the start of a region.
//!
//! Declaring a name that is not really in scope only hides facts, so it is always safe.

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit::Visit;
use syn::{BinOp, Expr, FnArg, Ident, Lit, Pat, Signature, Stmt, Type, UnOp};

use super::place::Place;
use super::unbracketed;

pub(crate) struct Scope {
    /// Oldest first.
    bindings: Vec<Binding>,
    /// Here a name might be a `static mut`.
    pub(crate) is_unsafe: bool,
}

pub(super) struct Binding {
    pub(super) name: Ident,
    /// Its value, spelt with literals alone, if it can never change.
    pub(super) constant: Option<Expr>,
    /// Whether it might hold a borrow of another local.
    pub(super) may_borrow: bool,
    /// The locals that its value was made from, at first or second hand.
    pub(super) origins: BTreeSet<String>,
    /// Whether all that it owns or points to can be borrowed mutably, if any part can.
    pub(super) is_mutable: bool,
}

/// These declare nothing.
const PLAIN_MACROS: &[&str] = &[
    "assert",
    "assert_eq",
    "assert_ne",
    "debug_assert",
    "debug_assert_eq",
    "debug_assert_ne",
    "dbg",
    "eprint",
    "eprintln",
    "print",
    "println",
];
const NUMBERS: &[&str] = &["f32", "f64", "i32", "i64", "isize", "u32", "u64", "usize"];
const LONGEST_CONSTANT: usize = 200;

impl Scope {
    pub(crate) fn of(signature: &Signature) -> Self {
        let mut scope = Self {
            bindings: Vec::new(),
            is_unsafe: matches!(signature.safety, syn::Safety::Unsafe(_)),
        };
        for input in &signature.inputs {
            match input {
                FnArg::Receiver(receiver) => {
                    let is_mutable = receiver.mutability.is_some()
                        || matches!(receiver.kind, syn::ReceiverKind::Reference(_, _, Some(_)));
                    scope.bindings.push(Binding {
                        is_mutable,
                        ..Binding::unknown(receiver.self_token.into())
                    });
                }
                FnArg::Typed(typed) => scope.declare(&typed.pat, Some(&typed.ty), None),
            }
        }
        // Whatever a parameter borrows outlives the call.
        scope.bindings.iter_mut().for_each(|binding| binding.may_borrow = false);
        scope
    }

    pub(crate) fn mark(&self) -> usize {
        self.bindings.len()
    }

    pub(crate) fn restore(&mut self, mark: usize) {
        self.bindings.truncate(mark);
    }

    pub(super) fn find(&self, name: &Ident) -> Option<&Binding> {
        self.bindings.iter().rev().find(|binding| is_spelt_alike(&binding.name, name))
    }

    /// An item hides a local of an outer block throughout its own.
    pub(crate) fn declare_items(&mut self, stmts: &[Stmt]) {
        for stmt in stmts {
            match stmt {
                Stmt::Item(
                    syn::Item::Const(syn::ItemConst { ident, .. })
                    | syn::Item::Static(syn::ItemStatic { ident, .. }),
                ) => {
                    self.forget(ident.to_token_stream());
                }
                Stmt::Item(syn::Item::Use(import))
                    if import.tree.to_token_stream().to_string().contains('*') =>
                {
                    let names = self
                        .bindings
                        .iter()
                        .filter(|binding| binding.constant.is_some())
                        .map(|binding| &binding.name);
                    self.forget(quote::quote!(#(#names)*));
                }
                Stmt::Item(syn::Item::Use(import)) => self.forget(import.tree.to_token_stream()),
                _ => {}
            }
        }
    }

    pub(crate) fn declare_stmt(&mut self, stmt: &Stmt) {
        let value = if let Stmt::Local(local) = stmt {
            local.init.as_ref().map(|init| &*init.expr)
        } else {
            None
        };
        self.made_from(value, |scope| scope.declare_names_of(stmt));
    }

    /// Notes the origins of all that `declare` declares.
    pub(crate) fn made_from(&mut self, value: Option<&Expr>, declare: impl FnOnce(&mut Self)) {
        let mut origins = BTreeSet::new();
        for binding in names_in(value.to_token_stream()).iter().filter_map(|name| self.find(name)) {
            origins.insert(binding.name.unraw().to_string());
            origins.extend(binding.origins.iter().filter(|_| binding.may_borrow).cloned());
        }
        let first = self.mark();
        declare(self);
        self.bindings[first..].iter_mut().for_each(|binding| binding.origins = origins.clone());
    }

    fn declare_names_of(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Local(local)
                if local.init.as_ref().is_some_and(|init| init.diverge.is_some()) =>
            {
                self.declare_refutable(&local.pat)
            }
            Stmt::Local(local)
                if local.attrs.iter().all(|attr| {
                    !attr.path().is_ident("cfg") && !attr.path().is_ident("cfg_attr")
                }) =>
            {
                self.declare(&local.pat, None, local.init.as_ref().map(|init| &*init.expr));
            }
            Stmt::Local(local) => self.declare_pattern(&local.pat),
            Stmt::Macro(call) if !PLAIN_MACROS.iter().any(|name| call.mac.path.is_ident(name)) => {
                self.forget(call.mac.tokens.clone());
            }
            _ => {}
        }
    }

    pub(crate) fn declare_counter(&mut self, for_loop: &syn::ExprForLoop) {
        let first = self.mark();
        self.made_from(Some(&for_loop.expr), |scope| scope.declare_pattern(&for_loop.pat));
        let may_borrow = !matches!(unbracketed(&for_loop.expr), Expr::Range(_));
        self.bindings[first..].iter_mut().for_each(|binding| binding.may_borrow = may_borrow);
    }

    /// For the pattern of a `match` or an `if let`, in which a name such as `None` binds nothing.
    pub(crate) fn declare_refutable(&mut self, pattern: &Pat) {
        let first = self.mark();
        self.declare_pattern(pattern);
        for binding in self.bindings.split_off(first) {
            if !is_camel_case(&binding.name) || self.find(&binding.name).is_some() {
                self.bindings.push(binding);
            }
        }
    }

    fn declare_pattern(&mut self, pattern: &Pat) {
        struct Names<'a>(&'a mut Scope);

        impl Visit<'_> for Names<'_> {
            fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
                let is_mutable = pattern.mutability.is_some();
                self.0
                    .bindings
                    .push(Binding { is_mutable, ..Binding::unknown(pattern.ident.clone()) });
                syn::visit::visit_pat_ident(self, pattern);
            }

            fn visit_macro(&mut self, call: &syn::Macro) {
                self.0.forget(call.tokens.clone());
            }
        }

        Names(self).visit_pat(pattern);
    }

    fn declare(&mut self, pattern: &Pat, ty: Option<&Type>, value: Option<&Expr>) {
        match pattern {
            Pat::Type(typed) => self.declare(&typed.pat, Some(&typed.ty), value),
            Pat::Ident(simple) if simple.by_ref.is_none() && simple.subpat.is_none() => {
                let value = value.map(unbracketed);
                let is_exclusive_reference = ty.is_some_and(is_exclusive_reference)
                    || matches!(value, Some(Expr::Reference(reference)) if reference.mutability.is_some());
                let constant = value
                    .filter(|_| simple.mutability.is_none())
                    .and_then(|value| self.constant(value));
                self.bindings.push(Binding {
                    name: simple.ident.clone(),
                    constant: constant.filter(|value| {
                        value.to_token_stream().to_string().len() <= LONGEST_CONSTANT
                    }),
                    may_borrow: !value.is_some_and(|value| {
                        is_plainly_owned(value)
                            || (ty.is_none() && self.is_copied_from_owners(value))
                    }),
                    origins: BTreeSet::new(),
                    is_mutable: simple.mutability.is_some() || is_exclusive_reference,
                });
            }
            Pat::Tuple(names)
                if let (None, Some(Expr::Tuple(values))) = (ty, value.map(unbracketed))
                    && names.elems.len() == values.elems.len() =>
            {
                // Every value is read before any of the names is in scope.
                let (outer, mut declared) = (self.mark(), Vec::new());
                for (name, value) in names.elems.iter().zip(&values.elems) {
                    self.declare(name, None, Some(value));
                    declared.append(&mut self.bindings.split_off(outer));
                }
                self.bindings.append(&mut declared);
            }
            _ => self.declare_pattern(pattern),
        }
    }

    /// With no type to coerce it to, `let n = self.n - 1` copies or moves, and borrows nothing new.
    fn is_copied_from_owners(&self, value: &Expr) -> bool {
        if let Expr::Binary(binary) = unbracketed(value) {
            return [&binary.left, &binary.right]
                .iter()
                .all(|part| is_plainly_owned(part) || self.is_copied_from_owners(part));
        }
        let root = Place::of(value).and_then(|place| self.find(place.root.path.get_ident()?));
        root.is_some_and(|root| !root.may_borrow)
    }

    /// Drops the facts about each local that `tokens` name, since they may declare it again.
    fn forget(&mut self, tokens: TokenStream) {
        for name in names_in(tokens) {
            if self.find(&name).is_some() {
                self.bindings.push(Binding::unknown(name));
            }
        }
    }

    /// Only arithmetic is followed, since there every literal has the type of the result.
    fn constant(&self, value: &Expr) -> Option<Expr> {
        Some(match unbracketed(value) {
            Expr::Lit(literal) if matches!(literal.lit, Lit::Int(_) | Lit::Float(_)) => {
                Expr::Lit(literal.clone())
            }
            Expr::Path(path) => {
                let name = path.path.get_ident()?;
                self.find(name)
                    .filter(|binding| is_same_hygiene(&binding.name, name))?
                    .constant
                    .clone()?
            }
            Expr::Unary(syn::ExprUnary { op: op @ UnOp::Neg(_), expr, .. }) => {
                let operand = self.constant(expr)?;
                syn::parse_quote!((#op #operand))
            }
            Expr::Binary(syn::ExprBinary { left, op, right, .. })
                if matches!(op, BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Div(_)) =>
            {
                let (left, right) = (self.constant(left)?, self.constant(right)?);
                syn::parse_quote!((#left #op #right))
            }
            _ => return None,
        })
    }
}

impl Binding {
    fn unknown(name: Ident) -> Self {
        Self { name, constant: None, may_borrow: true, origins: BTreeSet::new(), is_mutable: false }
    }
}

fn names_in(tokens: TokenStream) -> Vec<Ident> {
    let names = |tree| match tree {
        TokenTree::Group(group) => names_in(group.stream()),
        TokenTree::Ident(name) => vec![name],
        TokenTree::Punct(_) | TokenTree::Literal(_) => Vec::new(),
    };
    tokens.into_iter().flat_map(names).collect()
}

fn is_exclusive_reference(ty: &Type) -> bool {
    match ty {
        Type::Group(group) => is_exclusive_reference(&group.elem),
        Type::Reference(reference) => reference.mutability.is_some(),
        _ => false,
    }
}

fn is_plainly_owned(value: &Expr) -> bool {
    match unbracketed(value) {
        Expr::Lit(_) => true,
        Expr::MethodCall(call) => call.method == "len",
        Expr::Cast(cast) => {
            matches!(&*cast.ty, Type::Path(path) if NUMBERS.iter().any(|name| path.path.is_ident(name)))
        }
        Expr::Binary(binary) => is_plainly_owned(&binary.left) && is_plainly_owned(&binary.right),
        Expr::Repeat(repeat) => is_plainly_owned(&repeat.expr),
        Expr::Macro(call) if call.mac.path.is_ident("vec") => {
            let items = &call.mac.tokens;
            syn::parse2(quote::quote!([#items])).is_ok_and(|items| is_plainly_owned(&items))
        }
        _ => false,
    }
}

/// Such a name is a variant or a unit struct, whose type only its context may tell.
fn is_camel_case(name: &Ident) -> bool {
    let name = name.to_string();
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
}

pub(super) fn is_spelt_alike(left: &Ident, right: &Ident) -> bool {
    left.unraw() == right.unraw()
}

/// In the output of `macro_rules!`, two names that are spelt alike may be different variables.
/// Stable Rust shows a span's hygiene only through `Debug`.
pub(super) fn is_same_hygiene(left: &Ident, right: &Ident) -> bool {
    let hygiene = |name: &Ident| format!("{:?}", name.span().located_at(Span::call_site()));
    hygiene(left) == hygiene(right)
}
