//! What is known of the function's locals at the start of a region.
//!
//! A name that is not really in scope may be declared all the same, so a `false` here means only
//! that a thing is not known to be true.

use std::rc::Rc;

use proc_macro2::Span;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit::Visit;
use syn::{BinOp, Block, Expr, FnArg, Ident, Item, Lit, Pat, Signature, Stmt, Type, UnOp};

use super::approx_types::{ApproxTy, number_named};
use super::field_loans::{FieldLoans, StoredLoan, element_root, field_loans, stored_loans};
use super::liveness::temporaries;
use super::module_items::{ImplHeader, ModuleItems, float_parameters};
use super::sight::Sight;
use super::type_env::TypeEnv;
use crate::Host;
use crate::collections::Set;
use crate::front::syntax::{
    as_name, is_camel_case, is_standard_macro, names_in, quoted_whole, unbracketed, vec_items,
};

#[derive(Default)]
pub(crate) struct Scope {
    /// Oldest first.
    pub(in crate::front) bindings: Vec<Binding>,
    pub(in crate::front) module: Rc<ModuleItems>,
    pub(in crate::front) owner: Option<ImplHeader>,
    /// The items of the enclosing blocks, which would hide those that an inlined function means.
    pub(in crate::front) items: Vec<Ident>,
    /// See [`float_parameters`].
    pub(in crate::front) floats: Vec<Ident>,
    /// See [`temporaries`].
    temporaries: Set<Ident>,
    /// See [`stored_loans`].
    stored_loans: Vec<StoredLoan>,
    /// Here a field might be a union's, and a pointer might be raw.
    pub(crate) is_unsafe: bool,
    /// Of the function's name.
    pub(in crate::front) span: Option<Span>,
    /// The function has `#[track_caller]`.
    pub(crate) tracks_caller: bool,
}

/// The state of a [`Scope`] when a block begins, which is restored when it ends.
pub(crate) struct Snapshot {
    bindings: usize,
    items: usize,
    module: Rc<ModuleItems>,
}

pub(in crate::front) struct Binding {
    pub(in crate::front) name: Ident,
    /// The name without any `r#`. Comparing `Ident`s would print them, which is slow.
    pub(in crate::front) key: String,
    pub(in crate::front) approx: ApproxTy,
    /// Its value, spelt with literals alone, if it can never change.
    pub(in crate::front) constant: Option<Expr>,
    /// Its value if that is a closure, and how many of [`Scope::items`] the closure sees.
    pub(in crate::front) closure: Option<(Rc<syn::ExprClosure>, usize)>,
    /// Whether it might hold a borrow of another local.
    pub(in crate::front) may_borrow: bool,
    /// The locals that its value was made from, directly or through other locals.
    pub(in crate::front) origins: Set<String>,
    /// Whether all that it owns or points to is known to be mutable, if any part is.
    pub(in crate::front) is_mutable: bool,
    pub(in crate::front) can_be_assigned: bool,
    /// It is known to be a number, where `approx` only guesses.
    pub(in crate::front) is_primitive: bool,
    /// See [`field_loans`].
    field_loans: FieldLoans,
    /// Set if its pattern has a `ref`, to whether that is mutable.
    by_ref: Option<bool>,
    /// Its `let` has no value.
    pub(in crate::front) is_uninitialised: bool,
}

const LONGEST_CONSTANT: usize = 200;

impl Scope {
    pub(crate) fn of(
        signature: &Signature,
        body: &Block,
        mut module: Rc<ModuleItems>,
        owner: Option<ImplHeader>,
        host: &Host,
    ) -> Self {
        Rc::make_mut(&mut module).sight = Sight::of(host, &signature.ident);
        let is_unsafe = matches!(signature.safety, syn::Safety::Unsafe(_));
        let items = signature.generics.type_params().map(|generic| generic.ident.clone());
        let items =
            items.chain(signature.generics.const_params().map(|generic| generic.ident.clone()));
        let mut floats = float_parameters(&signature.generics);
        floats.extend(owner.iter().flat_map(|owner| owner.floats.clone()));
        let mut scope = Self {
            floats,
            module,
            owner,
            items: items.collect(),
            temporaries: temporaries(signature, body),
            stored_loans: stored_loans(body),
            span: Some(signature.ident.span()),
            is_unsafe,
            ..Self::default()
        };
        for input in &signature.inputs {
            match input {
                FnArg::Receiver(receiver) => {
                    let own = scope.module.own_type(scope.owner());
                    let (approx, is_exclusive) = match &receiver.kind {
                        syn::ReceiverKind::Reference(_, _, mutability) => {
                            (own.borrowed(mutability.is_some()), mutability.is_some())
                        }
                        syn::ReceiverKind::Value => (own, false),
                        _ => (ApproxTy::Unknown, false),
                    };
                    scope.bindings.push(Binding {
                        approx,
                        is_mutable: receiver.mutability.is_some() || is_exclusive,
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

    pub(crate) fn snapshot(&self) -> Snapshot {
        let module = self.module.clone();
        Snapshot { bindings: self.bindings.len(), items: self.items.len(), module }
    }

    pub(crate) fn restore(&mut self, mark: Snapshot) {
        self.bindings.truncate(mark.bindings);
        self.items.truncate(mark.items);
        self.module = mark.module;
    }

    pub(in crate::front) fn position(&self, name: &Ident) -> Option<usize> {
        let key = name.unraw().to_string();
        self.bindings.iter().rposition(|binding| binding.key == key)
    }

    /// Whether nothing reads the value that a loop leaves in a binding.
    pub(in crate::front) fn is_temporary(&self, position: usize) -> bool {
        self.temporaries.contains(&self.bindings[position].name.unraw())
    }

    pub(in crate::front) fn find(&self, name: &Ident) -> Option<&Binding> {
        self.position(name).map(|position| &self.bindings[position])
    }

    /// A variable that may keep a field of an element of `root` from being used as the region would.
    pub(in crate::front) fn borrower_of_field(
        &self,
        root: &str,
        is_written: bool,
    ) -> Option<String> {
        let bindings = self.bindings.iter().map(|own| (own.name.to_string(), &own.field_loans));
        let may_hold = |place: &str| {
            let binding = self.bindings.iter().rfind(|own| own.name == place);
            binding.is_some_and(|own| !matches!(own.approx, ApproxTy::Number(_)))
        };
        let assigned =
            self.stored_loans.iter().filter(|own| own.is_reference || may_hold(&own.place));
        let assigned = assigned.map(|own| (own.place.clone(), &own.loans));
        let conflicts =
            |(owner, is_mutable): &(String, bool)| owner == root && (is_written || *is_mutable);
        bindings
            .chain(assigned)
            .find(|(_, field_loans)| field_loans.iter().any(conflicts))
            .map(|(name, _)| name)
    }

    /// Declares the items of a block. An item hides a local of an outer block throughout its own.
    pub(crate) fn declare_items(&mut self, stmts: &[Stmt]) {
        for stmt in stmts {
            if may_declare_anything(stmt) {
                Rc::make_mut(&mut self.module).forget(None);
                let has_facts =
                    |binding: &&Binding| binding.constant.is_some() || binding.closure.is_some();
                let names = self.bindings.iter().filter(has_facts).map(|own| own.name.clone());
                self.forget(names.collect());
            }
            let Stmt::Item(item) = stmt else { continue };
            let names = match item {
                Item::ForeignMod(_) | Item::ExternCrate(_) | Item::Verbatim(_) => {
                    names_in(item.to_token_stream())
                }
                Item::Use(import) => names_in(import.tree.to_token_stream()),
                Item::Const(syn::ItemConst { ident, .. })
                | Item::Static(syn::ItemStatic { ident, .. })
                | Item::Struct(syn::ItemStruct { ident, .. })
                | Item::Enum(syn::ItemEnum { ident, .. })
                | Item::Type(syn::ItemType { ident, .. })
                | Item::Mod(syn::ItemMod { ident, .. })
                | Item::Trait(syn::ItemTrait { ident, .. })
                | Item::Union(syn::ItemUnion { ident, .. })
                | Item::Macro(syn::ItemMacro { ident: Some(ident), .. })
                | Item::Fn(syn::ItemFn { sig: Signature { ident, .. }, .. }) => vec![ident.clone()],
                _ => Vec::new(),
            };
            self.forget(names.clone());
            names.iter().for_each(|name| Rc::make_mut(&mut self.module).forget(Some(name)));
            self.items.extend(names);
        }
        for stmt in stmts {
            if let Stmt::Item(item) = stmt {
                Rc::make_mut(&mut self.module).add(item, self.items.len());
            }
        }
    }

    fn owner(&self) -> Option<&Type> {
        self.owner.as_ref().map(|owner| &owner.ty)
    }

    pub(in crate::front) fn approx(&self, value: &Expr) -> ApproxTy {
        let local = |name: &Ident| self.find(name).map(|binding| binding.approx.clone());
        TypeEnv { module: &self.module, owner: self.owner(), local: &local }.approx(value)
    }

    /// Whether the source shows that it is one.
    pub(crate) fn is_dist_array(&self, value: &Expr) -> bool {
        self.approx(value).is_dist_array()
    }

    pub(crate) fn declare_stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Local(local) => {
                let (first, value) =
                    (self.bindings.len(), local.init.as_ref().map(|own| &*own.expr));
                let is_cfg = |attr: &syn::Attribute| {
                    attr.path().is_ident("cfg") || attr.path().is_ident("cfg_attr")
                };
                self.made_from(value, |scope| match &local.init {
                    Some(init) if init.diverge.is_some() => scope.declare_refutable(&local.pat),
                    _ if local.attrs.iter().any(is_cfg) => scope.declare_pattern(&local.pat),
                    _ => scope.declare(&local.pat, None, value),
                });
                self.bindings[first..]
                    .iter_mut()
                    .for_each(|own| own.is_uninitialised = value.is_none());
            }
            Stmt::Macro(call) if !is_standard_macro(&call.mac.path) => {
                self.forget(names_in(call.mac.tokens.clone()))
            }
            _ => {}
        }
    }

    /// Notes the origins of all that `declare` declares.
    pub(crate) fn made_from(&mut self, value: Option<&Expr>, declare: impl FnOnce(&mut Self)) {
        let mut origins = Set::new();
        for binding in names_in(value.to_token_stream()).iter().filter_map(|name| self.find(name)) {
            origins.insert(binding.key.clone());
            origins.extend(binding.origins.iter().filter(|_| binding.may_borrow).cloned());
        }
        let first = self.bindings.len();
        declare(self);
        let borrows_mutably = value.is_some_and(borrows_mutably);
        let field_loans = value.map(field_loans).unwrap_or_default();
        for binding in &mut self.bindings[first..] {
            binding.origins = origins.clone();
            if binding.may_borrow && !matches!(binding.approx, ApproxTy::Number(_)) {
                let by_pattern = value.filter(|_| binding.by_ref.is_some()).and_then(element_root);
                binding.field_loans = field_loans.clone();
                binding.field_loans.extend(by_pattern.zip(binding.by_ref));
            }
            binding.is_mutable |= borrows_mutably && binding.approx == ApproxTy::Unknown;
        }
    }

    pub(crate) fn declare_counter(&mut self, for_loop: &syn::ExprForLoop) {
        let first = self.bindings.len();
        self.made_from(Some(&for_loop.expr), |scope| scope.declare_pattern(&for_loop.pat));
        let may_borrow = !matches!(unbracketed(&for_loop.expr), Expr::Range(_));
        self.bindings[first..].iter_mut().for_each(|binding| binding.may_borrow = may_borrow);
        let item = if may_borrow { self.items_of(&for_loop.expr) } else { ApproxTy::INTEGER };
        self.describe(first, &for_loop.pat, item);
    }

    /// Of `&list`, `list.iter_mut()` and the like.
    pub(in crate::front) fn items_of(&self, iterator: &Expr) -> ApproxTy {
        let (list, is_mutable) = match unbracketed(iterator) {
            Expr::MethodCall(call) if call.method == "enumerate" => {
                return ApproxTy::Tuple(vec![ApproxTy::INTEGER, self.items_of(&call.receiver)]);
            }
            Expr::MethodCall(call) if call.method == "iter" || call.method == "iter_mut" => {
                (&call.receiver, call.method == "iter_mut")
            }
            Expr::Reference(reference) => (&reference.expr, reference.mutability.is_some()),
            Expr::MethodCall(call) if call.method == "zip" && call.args.len() == 1 => {
                return ApproxTy::tuple(
                    [&call.receiver, &call.args[0]].into_iter().map(|own| self.items_of(own)),
                );
            }
            Expr::MethodCall(call)
                if ["rev", "skip", "step_by", "take"].iter().any(|own| call.method == own) =>
            {
                return self.items_of(&call.receiver);
            }
            Expr::Range(_) => return ApproxTy::INTEGER,
            _ => return ApproxTy::Unknown,
        };
        Some(self.approx(list).item())
            .filter(|item| *item != ApproxTy::Unknown)
            .map(|item| item.borrowed(is_mutable))
            .unwrap_or_default()
    }

    /// Gives types to the names of a pattern, which begin at `first`.
    fn describe(&mut self, first: usize, pattern: &Pat, approx: ApproxTy) {
        match pattern {
            Pat::Ident(name) if name.by_ref.is_none() => {
                let binding = self.bindings[first..].iter_mut().find(|own| own.name == name.ident);
                if let Some(binding) = binding {
                    binding.is_mutable |=
                        matches!(approx, ApproxTy::Reference { is_mutable: true, .. });
                    binding.approx = approx;
                }
            }
            Pat::Reference(inner) => self.describe(first, &inner.pat, approx.pointee().clone()),
            Pat::Struct(fields) => {
                for field in &fields.fields {
                    let own = self.module.sight.field(&approx, &field.member).unwrap_or_default();
                    let own = match approx {
                        ApproxTy::Reference { is_mutable, .. } if own != ApproxTy::Unknown => {
                            own.borrowed(is_mutable)
                        }
                        _ => own,
                    };
                    self.describe(first, &field.pat, own);
                }
            }
            Pat::Tuple(names) if matches!(&approx, ApproxTy::Tuple(parts) if parts.len() == names.elems.len()) => {
                names
                    .elems
                    .iter()
                    .enumerate()
                    .for_each(|(place, name)| self.describe(first, name, approx.part(place)))
            }
            _ => {}
        }
    }

    /// Of a closure.
    pub(crate) fn declare_parameter(&mut self, pattern: &Pat) {
        self.declare(pattern, None, None);
    }

    /// For the pattern of a `match` or an `if let`, in which a name such as `None` binds nothing.
    pub(crate) fn declare_refutable(&mut self, pattern: &Pat) {
        let first = self.bindings.len();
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
                self.0.bindings.push(Binding {
                    is_mutable,
                    can_be_assigned: is_mutable,
                    by_ref: pattern.by_ref.map(|_| is_mutable),
                    ..Binding::unknown(pattern.ident.clone())
                });
                syn::visit::visit_pat_ident(self, pattern);
            }

            fn visit_macro(&mut self, call: &syn::Macro) {
                self.0.forget(names_in(call.tokens.clone()));
            }
        }

        Names(self).visit_pat(pattern);
    }

    fn declare(&mut self, pattern: &Pat, ty: Option<&Type>, value: Option<&Expr>) {
        match (pattern, ty, value.map(unbracketed)) {
            (Pat::Type(typed), ..) => self.declare(&typed.pat, Some(&typed.ty), value),
            (Pat::Ident(simple), _, value)
                if simple.by_ref.is_none() && simple.subpat.is_none() =>
            {
                let is_exclusive_reference = ty.is_some_and(is_exclusive_reference)
                    || matches!(value, Some(Expr::Reference(reference)) if reference.mutability.is_some());
                let constant = value
                    .filter(|_| simple.mutability.is_none())
                    .and_then(|value| self.constant(value));
                let closure = match value {
                    Some(Expr::Closure(closure)) if simple.mutability.is_none() && ty.is_none() => {
                        Some((Rc::new(closure.clone()), self.items.len()))
                    }
                    _ => None,
                };
                let written = ty.map(|ty| self.module.approx(ty, self.owner())).unwrap_or_default();
                let is_number = ty.map(|ty| number_named(&quoted_whole(ty)).is_some());
                let is_owned = |value| {
                    is_plainly_owned(value) || ty.is_none() && self.is_copied_from_owners(value)
                };
                let is_short =
                    |value: &Expr| value.to_token_stream().to_string().len() <= LONGEST_CONSTANT;
                self.bindings.push(Binding {
                    closure,
                    approx: written
                        .or(|| value.map(|value| self.approx(value)).unwrap_or_default()),
                    can_be_assigned: simple.mutability.is_some(),
                    is_primitive: is_number
                        .unwrap_or(value.is_some_and(|own| self.is_primitive(own))),
                    constant: constant.filter(is_short),
                    may_borrow: is_number != Some(true) && !value.is_some_and(is_owned),
                    is_mutable: simple.mutability.is_some() || is_exclusive_reference,
                    ..Binding::unknown(simple.ident.clone())
                });
            }
            (Pat::Tuple(names), Some(Type::Tuple(types)), None)
                if names.elems.len() == types.elems.len() =>
            {
                for (name, ty) in names.elems.iter().zip(&types.elems) {
                    self.declare(name, Some(ty), None);
                }
            }
            (Pat::Tuple(names), None, Some(Expr::Tuple(values)))
                if names.elems.len() == values.elems.len() =>
            {
                // Every value is read before any of the names is in scope.
                let (outer, mut declared) = (self.bindings.len(), Vec::new());
                for (name, value) in names.elems.iter().zip(&values.elems) {
                    self.declare(name, None, Some(value));
                    declared.append(&mut self.bindings.split_off(outer));
                }
                self.bindings.append(&mut declared);
            }
            _ => {
                let written = ty.map(|ty| self.module.approx(ty, self.owner()));
                let (first, approx) = (
                    self.bindings.len(),
                    written.or(value.map(|own| self.approx(own))).unwrap_or_default(),
                );
                self.declare_pattern(pattern);
                self.describe(first, pattern, approx);
                let is_owned =
                    matches!(value, Some(size @ Expr::MethodCall(_)) if is_plainly_owned(size));
                self.bindings[first..].iter_mut().for_each(|own| own.may_borrow = !is_owned);
            }
        }
    }

    /// With no type to coerce it to, `let n = self.n - 1` copies or moves, and borrows nothing new.
    fn is_copied_from_owners(&self, value: &Expr) -> bool {
        match unbracketed(value) {
            Expr::Binary(binary) => [&binary.left, &binary.right]
                .iter()
                .all(|part| is_plainly_owned(part) || self.is_copied_from_owners(part)),
            Expr::Field(syn::ExprField { base, .. })
            | Expr::Unary(syn::ExprUnary { expr: base, .. }) => self.is_copied_from_owners(base),
            _ => as_name(value).and_then(|name| self.find(name)).is_some_and(|own| !own.may_borrow),
        }
    }

    fn is_primitive(&self, value: &Expr) -> bool {
        match unbracketed(value) {
            Expr::Binary(binary) => {
                self.is_primitive(&binary.left) && self.is_primitive(&binary.right)
            }
            Expr::Unary(unary) => self.is_primitive(&unary.expr),
            Expr::Path(path) => path
                .path
                .get_ident()
                .and_then(|name| self.find(name))
                .is_some_and(|binding| binding.is_primitive),
            Expr::MethodCall(call) => call.method == "len",
            Expr::Lit(_) | Expr::Cast(_) | Expr::Field(_) | Expr::Index(_) => {
                matches!(self.approx(value), ApproxTy::Number(_))
            }
            _ => false,
        }
    }

    /// Drops the facts about the locals with these names, which may have been declared again.
    fn forget(&mut self, names: Vec<Ident>) {
        for name in names {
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
                self.find(name).filter(|own| is_same_hygiene(&own.name, name))?.constant.clone()?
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
        Self {
            key: name.unraw().to_string(),
            name,
            approx: ApproxTy::Unknown,
            constant: None,
            closure: None,
            may_borrow: true,
            origins: Set::new(),
            is_mutable: false,
            can_be_assigned: true,
            field_loans: FieldLoans::new(),
            by_ref: None,
            is_uninitialised: false,
            is_primitive: false,
        }
    }
}

/// Whether it is a glob import or an unknown macro, either of which may declare any name.
fn may_declare_anything(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::Item(Item::Use(import)) => quoted_whole(&import.tree).contains('*'),
        Stmt::Item(Item::Macro(syn::ItemMacro { ident: None, mac, .. }))
        | Stmt::Macro(syn::StmtMacro { mac, .. })
        | Stmt::Expr(Expr::Macro(syn::ExprMacro { mac, .. }), _) => !is_standard_macro(&mac.path),
        _ => false,
    }
}

/// For `a.iter_mut().enumerate()` and `a.split_at_mut(n)`, but not if it is zipped with a shared one.
fn borrows_mutably(value: &Expr) -> bool {
    match unbracketed(value) {
        Expr::Reference(reference) => reference.mutability.is_some(),
        Expr::MethodCall(call) => match call.method.to_string().as_str() {
            "zip" => borrows_mutably(&call.receiver) && call.args.iter().all(borrows_mutably),
            "enumerate" | "skip" | "take" | "rev" | "step_by" => borrows_mutably(&call.receiver),
            name => ["iter_mut", "chunks_mut", "chunks_exact_mut", "split_at_mut", "as_mut_slice"]
                .contains(&name),
        },
        _ => false,
    }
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
        Expr::MethodCall(call) => {
            ["len", "dim", "nrows", "ncols"].iter().any(|size| call.method == size)
        }
        Expr::Index(syn::ExprIndex { expr, .. }) => {
            matches!(&**expr, Expr::MethodCall(call) if call.method == "shape")
        }
        Expr::Cast(cast) => number_named(&quoted_whole(&cast.ty)).is_some(),
        Expr::Binary(binary) => is_plainly_owned(&binary.left) && is_plainly_owned(&binary.right),
        Expr::Repeat(repeat) => is_plainly_owned(&repeat.expr),
        Expr::Macro(call) => vec_items(&call.mac).is_some_and(|items| is_plainly_owned(&items)),
        _ => false,
    }
}

/// In the output of `macro_rules!`, two names that are spelt alike may be different variables.
/// Stable Rust shows a span's hygiene only through `Debug`.
pub(in crate::front) fn is_same_hygiene(left: &Ident, right: &Ident) -> bool {
    let hygiene = |name: &Ident| format!("{:?}", name.span().located_at(Span::call_site()));
    hygiene(left) == hygiene(right)
}
