//! Cuts a loop's body into a prefix that changes nothing outside it, and so can run ahead, and the rest.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Expr, ExprForLoop, Lifetime, Pat, Stmt};

use super::{Cost, Reader};
use crate::front::resolve::{ApproxTy, Binding};
use crate::front::syntax::{
    assignment_symbol, has_unknown_macro, is_mentioned, is_place, unbracketed,
};
use crate::names::code;

/// Each costs an analysis of effects.
const MOST_ATTEMPTS: usize = 8;

pub(super) struct Cut {
    /// A loop that adds a tuple of values to `__list` for each iteration of the innermost loop.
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
        let mut loops = vec![inner];
        while let Some(Stmt::Expr(Expr::ForLoop(nested), _)) =
            loops[loops.len() - 1].body.stmts.last()
            && nested.label.is_none()
            && nested.attrs.is_empty()
            && !Exits::of(&nested.body.stmts).breaks
        {
            loops.push(nested);
        }
        let stmts = &loops[loops.len() - 1].body.stmts;
        let mut cuts = Vec::new();
        for end in (0..=stmts.len()).rev() {
            let plain = (stmts[..end].to_vec(), stmts[end..].to_vec());
            for (prefix, rest) in with_first_operand(&plain).into_iter().chain([plain]) {
                let outer = self.scope.snapshot();
                cuts.extend(self.cut(&loops, prefix, rest, items, withheld));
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
        loops: &[&ExprForLoop],
        prefix: Vec<Stmt>,
        rest: Vec<Stmt>,
        items: &TokenStream,
        withheld: &[Ident],
    ) -> Option<Cut> {
        let (last, around) = loops.split_last()?;
        let leading = |own: &ExprForLoop| own.body.stmts[..own.body.stmts.len() - 1].to_vec();
        let ahead = [around.iter().flat_map(|own| leading(own)).collect(), prefix.clone()].concat();
        let (exits, taken) = (Exits::of(&ahead), quote::quote!(#(#rest)*));
        let ranges = loops[1..].iter().map(|own| &own.expr);
        let computed = quote::quote!(#(#ranges;)* #(#ahead)*);
        // A loop in the rest may be a region, which is worth more.
        let is_fit = !rest.is_empty()
            && !exits.any()
            && !exits.declares
            && !Exits::of(&rest).has_loop
            && Cost::of_stmts(&ahead) > Cost::Slight
            && !has_unknown_macro(taken.clone())
            && !withheld.iter().any(|name| is_mentioned(name, computed.clone()));
        (is_fit && !self.may_conflict(computed, taken.clone())).then_some(())?;

        let first = self.scope.bindings.len();
        for own in around {
            self.scope.declare_counter(own);
            leading(own).iter().for_each(|stmt| self.scope.declare_stmt(stmt));
        }
        let innermost = self.scope.bindings.len();
        self.scope.declare_counter(last);
        let declared = self.scope.bindings.len();
        prefix.iter().for_each(|stmt| self.scope.declare_stmt(stmt));
        let (used, mut names) = (places(taken.clone()), Vec::new());
        for (position, binding) in self.scope.bindings.iter().enumerate().skip(first) {
            let is_used = used.iter().any(|(root, _)| *root == binding.key)
                || is_quoted(&binding.name, &rest);
            if !is_used || self.scope.position(&binding.name) != Some(position) {
                continue;
            }
            // It is moved out of its iteration, so it must borrow from no other local.
            let is_alone = position < declared && around.is_empty()
                || self.scope.bindings[first..]
                    .iter()
                    .all(|other| std::ptr::eq(other, binding) || is_copy(other));
            let is_shared = position < innermost && (!is_copy(binding) || binding.can_be_assigned);
            let is_movable = matches!(binding.approx, ApproxTy::Number(_))
                || binding.key == OWNED_TERM
                || (is_alone || is_owned(&binding.approx)) && !rebinds(&rest, &binding.name);
            (is_movable && !is_shared && !binding.is_uninitialised).then_some(())?;
            names.push((binding.can_be_assigned.then(|| code!(mut)), &binding.name));
        }
        let (mutabilities, names): (Vec<_>, Vec<_>) = names.into_iter().unzip();
        let mut stage = code!(#(#prefix)* __cenju::std::vec::Vec::push(__list, (#(#names,)*)););
        for (depth, own) in loops.iter().enumerate().rev() {
            let (pattern, source) =
                (&own.pat, if depth == 0 { items.clone() } else { own.expr.to_token_stream() });
            let before = if depth == around.len() { Vec::new() } else { leading(own) };
            stage = code!(for #pattern in #source { #(#before)* #stage });
        }
        let uses = names.iter().map(
            |name| syn::parse_quote_spanned!(proc_macro2::Span::mixed_site()=> let _ = &#name;),
        );
        Some(Cut {
            stage,
            pattern: code!((#(#mutabilities #names,)*)),
            rest: uses.chain(rest).collect(),
        })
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
            let parts = |all: &BTreeSet<(String, Option<Ident>)>| {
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
    (is_typed && !is_place(operand)).then_some(())?;
    let name =
        Ident::new(if is_owned { OWNED_TERM } else { "__term" }, proc_macro2::Span::mixed_site());
    let value = std::mem::replace(operand, syn::parse_quote!(#name));
    Some(([&prefix[..], &[syn::parse2(code!(let #name = #value;)).ok()?]].concat(), rest))
}

/// The name of an operand that is the result of an operator, or is a `bool`.
const OWNED_TERM: &str = "__value";

fn is_copy(binding: &Binding) -> bool {
    matches!(binding.approx, ApproxTy::Number(_) | ApproxTy::Reference { is_mutable: false, .. })
}

fn is_owned(approx: &ApproxTy) -> bool {
    match approx {
        ApproxTy::Number(_) => true,
        ApproxTy::Named(named) => named.item.is_some() && named.arguments.iter().all(is_owned),
        ApproxTy::List(item) => is_owned(item),
        ApproxTy::Tuple(parts) => parts.iter().all(is_owned),
        _ => false,
    }
}

/// Each name that is no field and no method, with the field that follows it.
fn places(tokens: TokenStream) -> BTreeSet<(String, Option<Ident>)> {
    let trees = Vec::from_iter(tokens);
    let is = |place: Option<usize>, symbol| matches!(place.and_then(|own| trees.get(own)), Some(TokenTree::Punct(own)) if own.as_char() == symbol);
    let mut found = BTreeSet::new();
    for (place, tree) in trees.iter().enumerate() {
        match tree {
            TokenTree::Group(group) => found.append(&mut places(group.stream())),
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
