//! Cuts a loop's body into a prefix that changes nothing outside it, and so can run ahead, and the rest.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprForLoop, Lifetime, Pat, Stmt};

use super::{Cost, Reader};
use crate::collections::Set;
use crate::front::resolve::{ApproxTy, Binding};
use crate::front::syntax::{
    assignment_symbol, has_unknown_macro, is_mentioned, is_place, names_in, quoted_whole,
    unbracketed,
};
use crate::names::code;

/// Each costs an analysis of effects.
const MOST_ATTEMPTS: usize = 8;

pub(super) struct Cut {
    /// A loop that adds a tuple of values to `__list` for each iteration.
    pub(super) stage: TokenStream,
    /// It binds their names again.
    pub(super) pattern: TokenStream,
    pub(super) rest: Vec<Stmt>,
}

impl Reader<'_> {
    /// The ways to cut `inner`, the longest prefix first. Its items come from `items`. The prefix may not use `withheld`.
    pub(super) fn cuts(
        &mut self,
        inner: &ExprForLoop,
        items: &TokenStream,
        withheld: &[Ident],
    ) -> Vec<Cut> {
        let stmts = &inner.body.stmts;
        let mut cuts = Vec::new();
        for end in (0..=stmts.len()).rev() {
            let plain = (stmts[..end].to_vec(), stmts[end..].to_vec());
            for (prefix, rest) in with_first_operand(&plain).into_iter().chain([plain]) {
                let outer = self.scope.snapshot();
                cuts.extend(self.cut(inner, prefix, rest, items, withheld));
                self.scope.restore(outer);
            }
            if cuts.len() >= MOST_ATTEMPTS {
                break;
            }
        }
        cuts
    }

    fn cut(
        &mut self,
        inner: &ExprForLoop,
        mut prefix: Vec<Stmt>,
        rest: Vec<Stmt>,
        items: &TokenStream,
        withheld: &[Ident],
    ) -> Option<Cut> {
        let (exits, computed, taken) =
            (Exits::of(&prefix), quote::quote!(#(#prefix)*), quote::quote!(#(#rest)*));
        // A loop in the rest may be a region, which is worth more.
        let is_fit = !rest.is_empty()
            && !exits.any()
            && !exits.declares
            && !Exits::of(&rest).has_loop
            && Cost::of_stmts(&prefix) > Cost::Slight
            && !has_unknown_macro(taken.clone())
            && !names_in(inner.pat.to_token_stream()).iter().any(|name| name == "ref")
            && !withheld.iter().any(|name| is_mentioned(name, computed.clone()));
        (is_fit && !self.may_conflict(computed, taken.clone())).then_some(())?;

        let first = self.scope.bindings.len();
        self.scope.declare_counter(inner);
        // By binding: whether it can outlive the other locals of its iteration.
        let mut can_leave = vec![true; self.scope.bindings.len() - first];
        for stmt in &prefix {
            let is_free = matches!(stmt, Stmt::Local(local) if self.borrows_no_local(local, first));
            self.scope.declare_stmt(stmt);
            can_leave.resize(self.scope.bindings.len() - first, is_free);
        }
        let (used, mut names) = (places(taken.clone()), Vec::new());
        for (position, binding) in self.scope.bindings.iter().enumerate().skip(first) {
            let is_used = used.iter().any(|(root, _)| *root == binding.key)
                || is_quoted(&binding.name, &rest);
            if !is_used || self.scope.position(&binding.name) != Some(position) {
                continue;
            }
            let is_movable = matches!(binding.approx, ApproxTy::Number(_))
                || binding.key == OWNED_TERM
                || (can_leave[position - first] || is_owned(&binding.approx))
                    && !rebinds(&rest, &binding.name);
            (is_movable && !binding.is_uninitialised).then_some(())?;
            names.push((binding.can_be_assigned.then(|| code!(mut)), &binding.name));
        }
        let (mutabilities, names): (Vec<_>, Vec<_>) = names.into_iter().unzip();
        // What needs a `mut` may be in the rest.
        let mut pattern = (*inner.pat).clone();
        HideMut.visit_pat_mut(&mut pattern);
        prefix.iter_mut().for_each(|stmt| HideMut.visit_stmt_mut(stmt));
        let uses = names
            .iter()
            .map(|name| syn::parse_quote_spanned!(Span::mixed_site()=> let _ = &#name;));
        Some(Cut {
            stage: code!(for #pattern in #items { #(#prefix)* __cenju::std::vec::Vec::push(__list, (#(#names,)*)); }),
            pattern: code!((#(#mutabilities #names,)*)),
            rest: uses.chain(rest).collect(),
        })
    }

    /// Whether its value is that of a call which is lent nothing of the iteration's. Those bindings begin at `first`.
    fn borrows_no_local(&self, local: &syn::Local, first: usize) -> bool {
        let Some(value) = local.init.as_ref().map(|own| unbracketed(&own.expr)) else {
            return false;
        };
        let position = |name: &Ident| self.scope.position(name);
        let is_passed_whole = |name: &Ident| {
            position(name).is_none_or(|own| own < first || is_copy(&self.scope.bindings[own]))
        };
        let is_outer = |name: &Ident| position(name).is_some_and(|own| own < first);
        matches!(value, Expr::Call(_) | Expr::MethodCall(_))
            && !names_in(local.pat.to_token_stream()).iter().any(|name| name == "ref")
            && names_in(value.to_token_stream()).iter().all(is_passed_whole)
            && borrows_only(value, &is_outer)
    }

    /// Whether `taken` may change something from outside that `computed` uses.
    fn may_conflict(&self, computed: TokenStream, taken: TokenStream) -> bool {
        let (computed, taken) = (places(computed), places(taken));
        self.scope.bindings.iter().any(|binding| {
            let is_fixed = !binding.can_be_assigned
                && !binding.is_mutable
                && binding.approx != ApproxTy::Unknown
                && !matches!(binding.approx, ApproxTy::Reference { is_mutable: true, .. });
            let is_own = |field: &Ident| {
                self.scope.module.sight.field(&binding.approx, &field.clone().into()).is_some()
            };
            let parts = |all: &Set<(String, Option<Ident>)>| {
                Vec::from_iter(
                    all.iter()
                        .filter(|own| own.0 == binding.key)
                        .map(|own| own.1.clone().filter(is_own)),
                )
            };
            // A closure stands for all that it captures.
            let captures =
                binding.closure.iter().flat_map(|(closure, _)| places(closure.to_token_stream()));
            let may_capture_changed = { captures }.any(|(root, _)| {
                self.scope.bindings.iter().any(|own| own.key == root && own.is_mutable)
            });
            let (read, changed) = (parts(&computed), parts(&taken));
            !read.is_empty() && may_capture_changed
                || !is_fixed
                    && read.iter().any(|one| {
                        changed.iter().any(|other| one.is_none() || other.is_none() || one == other)
                    })
        })
    }
}

/// Moves the call that the rest begins with to the prefix, as in `total += energy(i)`.
fn with_first_operand((prefix, rest): &(Vec<Stmt>, Vec<Stmt>)) -> Option<(Vec<Stmt>, Vec<Stmt>)> {
    let mut rest = rest.clone();
    let is_plain =
        |place: &Expr| is_place(place) && Cost::of(|cost| cost.visit_expr(place)) == Cost::Slight;
    let (mut operand, is_owned) = match rest.first_mut()? {
        Stmt::Local(syn::Local { init: Some(init), .. }) if matches!(*init.expr, Expr::Try(_)) => {
            (&mut *init.expr, false)
        }
        Stmt::Expr(Expr::If(branch), _) if !matches!(*branch.cond, Expr::Let(_)) => {
            (&mut *branch.cond, true)
        }
        Stmt::Expr(Expr::Assign(assign), _) => (&mut *assign.right, false),
        Stmt::Expr(Expr::Binary(update), _)
            if assignment_symbol(&update.op).is_some() && is_plain(&update.left) =>
        {
            let is_arithmetic = matches!(*update.right, Expr::Binary(_) | Expr::Cast(_));
            (&mut *update.right, is_arithmetic)
        }
        Stmt::Expr(Expr::MethodCall(call), _)
            if call.method == "push" && is_plain(&call.receiver) =>
        {
            (call.args.first_mut()?, false)
        }
        Stmt::Expr(attempt @ Expr::Try(_), _) => (attempt, false),
        _ => return None,
    };
    if let Expr::Try(attempt) = operand {
        operand = &mut attempt.expr;
    }
    let is_typed = matches!(
        unbracketed(operand),
        Expr::Call(_) | Expr::MethodCall(_) | Expr::Binary(_) | Expr::Cast(_) | Expr::Unary(_)
    );
    // What is inside a `Box`, or a reference inside a variant, may be coerced to the type that the place expects.
    let may_be_coerced = names_in(operand.to_token_stream())
        .iter()
        .any(|name| ["Arc", "Box", "Rc"].iter().any(|own| name == own))
        || matches!(unbracketed(operand), Expr::Call(call) if quoted_whole(&call.func).starts_with(char::is_uppercase) && !borrows_only(operand, &|_| false));
    (is_typed && !is_place(operand) && !may_be_coerced).then_some(())?;
    let name = Ident::new(if is_owned { OWNED_TERM } else { "__term" }, Span::mixed_site());
    let value = std::mem::replace(operand, syn::parse_quote!(#name));
    Some(([&prefix[..], &[syn::parse2(code!(let #name = #value;)).ok()?]].concat(), rest))
}

/// The name of an operand that is the result of an operator, or is a `bool`.
const OWNED_TERM: &str = "__value";

/// Whether it has no closure, and each `&` in it is of a place in a variable that `is_allowed`.
fn borrows_only(value: &Expr, is_allowed: &dyn Fn(&Ident) -> bool) -> bool {
    struct Search<'a>(&'a dyn Fn(&Ident) -> bool, bool);
    impl Visit<'_> for Search<'_> {
        fn visit_expr(&mut self, expr: &Expr) {
            self.1 &= match expr {
                Expr::Reference(own) => {
                    is_place(&own.expr)
                        && names_in(own.expr.to_token_stream()).first().is_some_and(self.0)
                }
                other => !matches!(other, Expr::Closure(_) | Expr::Macro(_)),
            };
            visit::visit_expr(self, expr);
        }
    }
    let mut search = Search(is_allowed, true);
    search.visit_expr(value);
    search.1
}

/// Keeps lints away from each `mut` of a binding.
struct HideMut;

impl VisitMut for HideMut {
    fn visit_pat_ident_mut(&mut self, name: &mut syn::PatIdent) {
        name.mutability
            .iter_mut()
            .for_each(|own| own.span = Span::mixed_site().located_at(own.span));
    }
}

fn is_copy(binding: &Binding) -> bool {
    matches!(binding.approx, ApproxTy::Number(_) | ApproxTy::Reference { is_mutable: false, .. })
}

fn is_owned(approx: &ApproxTy) -> bool {
    match approx {
        ApproxTy::Number(_) => true,

        ApproxTy::List(item) => is_owned(item),
        ApproxTy::Tuple(parts) => parts.iter().all(is_owned),
        _ => false,
    }
}

/// Each name that is no field and no method, with the field that follows it.
fn places(tokens: TokenStream) -> Set<(String, Option<Ident>)> {
    let trees = Vec::from_iter(tokens);
    let is = |place: Option<usize>, symbol| matches!(place.and_then(|own| trees.get(own)), Some(TokenTree::Punct(own)) if own.as_char() == symbol);
    let mut found = Set::new();
    for (place, tree) in trees.iter().enumerate() {
        match tree {
            TokenTree::Group(group) => found.extend(places(group.stream())),
            TokenTree::Ident(name)
                if !is(place.checked_sub(1), '.') || is(place.checked_sub(2), '.') =>
            {
                let is_call = is(Some(place + 3), ':')
                    || matches!(trees.get(place + 3), Some(TokenTree::Group(own)) if own.delimiter() == proc_macro2::Delimiter::Parenthesis);
                let field = match trees.get(place + 2) {
                    Some(TokenTree::Ident(field)) if is(Some(place + 1), '.') && !is_call => {
                        Some(field.clone())
                    }
                    _ => None,
                };
                found.insert((syn::ext::IdentExt::unraw(name).to_string(), field));
            }
            _ => {}
        }
    }
    found
}

/// Whether a format string may name it.
fn is_quoted(name: &Ident, stmts: &[Stmt]) -> bool {
    fn literals(tokens: TokenStream) -> TokenStream {
        let own = |tree| match tree {
            TokenTree::Group(group) => literals(group.stream()),
            TokenTree::Literal(_) => tree.into(),
            _ => TokenStream::new(),
        };
        tokens.into_iter().map(own).collect()
    }
    is_mentioned(name, literals(quote::quote!(#(#stmts)*)))
}

fn rebinds(stmts: &[Stmt], name: &Ident) -> bool {
    stmts.iter().any(|stmt| bound_names(|names| names.visit_stmt(stmt)).contains(name))
}

pub(super) struct Names(Vec<Ident>);

impl Visit<'_> for Names {
    fn visit_pat(&mut self, pattern: &Pat) {
        self.0.extend(if let Pat::Ident(own) = pattern { Some(own.ident.clone()) } else { None });
        visit::visit_pat(self, pattern);
    }
}

pub(super) fn bound_names(visit: impl FnOnce(&mut Names)) -> Vec<Ident> {
    let mut names = Names(Vec::new());
    visit(&mut names);
    names.0
}

/// The ways out of some statements of a loop's body, but for a plain `continue`.
#[derive(Default)]
pub(super) struct Exits {
    /// Out of that loop, without a label.
    breaks: bool,
    /// By `return`, by `?` or by a label from outside.
    pub(super) leaves: bool,
    has_loop: bool,
    /// Whether one of them is an item, which the others may name.
    declares: bool,
    /// Of the loops and blocks that are open.
    labels: Vec<Option<Lifetime>>,
}

impl Exits {
    pub(super) fn of(stmts: &[Stmt]) -> Self {
        let mut exits = Self::default();
        stmts.iter().for_each(|stmt| exits.visit_stmt(stmt));
        exits
    }

    pub(super) fn any(&self) -> bool {
        self.breaks || self.leaves
    }
}

impl Visit<'_> for Exits {
    fn visit_expr(&mut self, expr: &Expr) {
        let open = self.labels.len();
        match expr {
            Expr::Closure(_) | Expr::Async(_) => return,
            Expr::Return(_) | Expr::Try(_) => self.leaves = true,
            Expr::Break(syn::ExprBreak { label: None, .. }) => {
                self.breaks |= !self.labels.contains(&None)
            }
            Expr::Break(syn::ExprBreak { label: label @ Some(_), .. })
            | Expr::Continue(syn::ExprContinue { label: label @ Some(_), .. }) => {
                self.leaves |= !self.labels.contains(label)
            }
            Expr::ForLoop(ExprForLoop { label, .. })
            | Expr::While(syn::ExprWhile { label, .. })
            | Expr::Loop(syn::ExprLoop { label, .. }) => {
                self.has_loop = true;
                self.labels.extend([None, label.clone().map(|own| own.name)]);
            }
            Expr::Block(syn::ExprBlock { label: Some(label), .. }) => {
                self.labels.push(Some(label.name.clone()))
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
        self.labels.truncate(open);
    }

    fn visit_item(&mut self, _: &syn::Item) {
        self.declares = true;
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        fn may_leave(tree: TokenTree) -> bool {
            match tree {
                TokenTree::Group(group) => group.stream().into_iter().any(may_leave),
                TokenTree::Ident(word) => word == "return" || word == "break" || word == "continue",
                TokenTree::Punct(symbol) => symbol.as_char() == '?',
                TokenTree::Literal(_) => false,
            }
        }
        self.leaves |= call.tokens.clone().into_iter().any(may_leave);
    }
}
