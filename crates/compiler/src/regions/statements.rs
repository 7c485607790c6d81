//! What part each statement of a block could play in a region.

use proc_macro2::Span;
use quote::ToTokens;
use syn::visit::Visit;
use syn::{BinOp, Expr, Ident, Pat, PatIdent, Stmt};

use crate::front::{is_consumer, is_mentioned, unbracketed, ungrouped};
use crate::names::numbered;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// A loop or a method that is one, with the span of its keyword or name.
    Loop(Span),
    /// It may hold loops. Alone it is no region, since the callee has its own.
    Call,
    /// A swap or an assignment, which a region may take in on its way to the next loop.
    Glue,
    /// A `let` of a number that is spelt out.
    Literal,
    Other,
}

impl Kind {
    pub(super) fn of(stmts: &[Stmt], index: usize) -> Self {
        let (expr, is_value) = match &stmts[index] {
            Stmt::Expr(expr, semicolon) => (ungrouped(expr), semicolon.is_none()),
            stmt if literal_name(stmt).is_some() => return Self::Literal,
            _ => return Self::Other,
        };
        match expr {
            Expr::ForLoop(inner) => Self::Loop(inner.for_token.span),
            Expr::While(inner) => Self::Loop(inner.while_token.span),
            Expr::Loop(inner) => Self::Loop(inner.loop_token.span),
            Expr::MethodCall(call) if call.method == "for_each" && is_consumer(call) => {
                Self::Loop(call.method.span())
            }
            _ if is_value => Self::Other,
            Expr::MethodCall(call) if call.method == "fill" || call.method == "copy_from_slice" => {
                Self::Loop(call.method.span())
            }
            Expr::Call(call) if call.func.to_token_stream().to_string().ends_with("swap") => {
                Self::Glue
            }
            Expr::Call(_) | Expr::MethodCall(_) => Self::Call,
            Expr::Assign(_)
            | Expr::Binary(syn::ExprBinary {
                op:
                    BinOp::AddAssign(_)
                    | BinOp::SubAssign(_)
                    | BinOp::MulAssign(_)
                    | BinOp::DivAssign(_),
                ..
            }) => Self::Glue,
            _ => Self::Other,
        }
    }

    pub(super) fn may_divide(self) -> bool {
        matches!(self, Self::Loop(_) | Self::Call)
    }
}

/// The keyword of each `for` loop.
pub(super) fn loops_in(expr: &Expr) -> Vec<Span> {
    struct Loops(Vec<Span>);

    impl Visit<'_> for Loops {
        fn visit_expr_for_loop(&mut self, inner: &syn::ExprForLoop) {
            self.0.push(inner.for_token.span);
            syn::visit::visit_expr_for_loop(self, inner);
        }
    }

    let mut loops = Loops(Vec::new());
    loops.visit_expr(expr);
    loops.0
}

fn literal_name(stmt: &Stmt) -> Option<&Ident> {
    let Stmt::Local(syn::Local {
        attrs,
        pat,
        init: Some(syn::LocalInit { expr, diverge: None, .. }),
        ..
    }) = stmt
    else {
        return None;
    };
    let Pat::Ident(name) = (if let Pat::Type(typed) = pat { &typed.pat } else { pat }) else {
        return None;
    };
    (attrs.is_empty() && name.subpat.is_none() && matches!(unbracketed(expr), Expr::Lit(_)))
        .then_some(&name.ident)
}

/// The names of a `let` that has a value, and no pattern but a name or a tuple of names.
pub(super) fn bindings(stmt: &Stmt) -> Option<Vec<&PatIdent>> {
    fn name(pattern: &Pat) -> Option<&PatIdent> {
        match pattern {
            Pat::Ident(name @ PatIdent { by_ref: None, subpat: None, .. }) => Some(name),
            _ => None,
        }
    }
    let Stmt::Local(syn::Local { attrs, pat, init: Some(init), .. }) = stmt else { return None };
    (attrs.is_empty() && init.diverge.is_none()).then_some(())?;
    match if let Pat::Type(typed) = pat { &typed.pat } else { pat } {
        Pat::Tuple(names) => names.elems.iter().map(name).collect(),
        single => Some(vec![name(single)?]),
    }
}

/// Whether it is a `let` whose value is made of literals alone.
pub(super) fn is_constant(stmt: &Stmt) -> bool {
    fn is_literal(value: &Expr) -> bool {
        match unbracketed(value) {
            Expr::Lit(_) => true,
            Expr::Unary(unary) => is_literal(&unary.expr),
            Expr::Binary(binary) => is_literal(&binary.left) && is_literal(&binary.right),
            Expr::Tuple(tuple) => tuple.elems.iter().all(is_literal),
            Expr::Array(array) => array.elems.iter().all(is_literal),
            Expr::Repeat(repeat) => is_literal(&repeat.expr),
            _ => false,
        }
    }
    matches!(stmt, Stmt::Local(syn::Local { init: Some(init), .. }) if is_literal(&init.expr))
}

/// Moves each `let mut sum = 0.0` that would cut a run of loops short to `start`, and counts them.
pub(super) fn hoist_literals(stmts: &mut [Stmt], start: usize) -> usize {
    let mut count = 0;
    for index in start + 1..stmts.len() {
        let is_free = |name| {
            !stmts[start + count..index]
                .iter()
                .any(|stmt| is_mentioned(name, stmt.to_token_stream()))
        };
        match (Kind::of(stmts, index), literal_name(&stmts[index])) {
            (_, Some(name)) if is_free(name) => {
                stmts[start + count..=index].rotate_right(1);
                count += 1;
            }
            (Kind::Literal | Kind::Other, _) => break,
            _ => {}
        }
    }
    count
}

/// A loop over a range, with names in place of its bounds. Also returns those, and the bounds.
pub(super) fn name_bounds(
    expr: &Expr,
    even_if_plain: bool,
) -> Option<(Vec<Ident>, Vec<Expr>, Expr)> {
    let mut named = ungrouped(expr).clone();
    let mut inner = &mut named;
    let range = loop {
        inner = match inner {
            Expr::Range(range) => break range,
            Expr::MethodCall(syn::ExprMethodCall { receiver: expr, .. })
            | Expr::ForLoop(syn::ExprForLoop { expr, .. })
            | Expr::Paren(syn::ExprParen { expr, .. }) => expr,
            _ => return None,
        };
    };
    if !even_if_plain && range.start.iter().chain(&range.end).all(|bound| is_plain(bound)) {
        return None;
    }
    let (mut names, mut bounds) = (Vec::new(), Vec::new());
    for bound in range
        .start
        .iter_mut()
        .chain(&mut range.end)
        .filter(|bound| !matches!(***bound, Expr::Lit(_)))
    {
        let name = numbered("bound", names.len());
        bounds.push(std::mem::replace(&mut **bound, syn::parse_quote!(#name)));
        names.push(name);
    }
    Some((names, bounds, named))
}

fn is_plain(bound: &Expr) -> bool {
    match unbracketed(bound) {
        Expr::Lit(_) | Expr::Path(_) => true,
        Expr::Binary(binary) => {
            matches!(binary.op, BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_))
                && is_plain(&binary.left)
                && is_plain(&binary.right)
        }
        _ => false,
    }
}
