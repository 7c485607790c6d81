//! Facts about expressions that need no values.

use std::collections::HashMap;

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr};

use crate::schedule::times::Class;

/// The spans of expressions. Syn prints a whole expression to find one, which for each link of a
/// chain would take quadratic time.
#[derive(Default)]
pub struct Spans(HashMap<*const Expr, Span>);

impl Spans {
    pub fn of(&mut self, expr: &Expr) -> Span {
        if let Some(&span) = self.0.get(&std::ptr::from_ref(expr)) {
            return span;
        }
        let whole = |span| (span, span);
        let (first, last) = match expr {
            Expr::Assign(it) => (self.of(&it.left), self.of(&it.right)),
            Expr::Binary(it) => (self.of(&it.left), self.of(&it.right)),
            Expr::Call(it) => (self.of(&it.func), it.paren_token.span.close()),
            Expr::Cast(it) => (self.of(&it.expr), it.ty.span()),
            Expr::Field(it) => (self.of(&it.base), it.member.span()),
            Expr::Index(it) => (self.of(&it.expr), it.bracket_token.span.close()),
            Expr::MethodCall(it) => (self.of(&it.receiver), it.paren_token.span.close()),
            Expr::Reference(it) => (it.and_token.span, self.of(&it.expr)),
            Expr::Struct(it) => (it.path.span(), it.brace_token.span.close()),
            Expr::Unary(it) => (it.op.span(), self.of(&it.expr)),
            Expr::Unsafe(it) => (it.unsafe_token.span, it.block.brace_token.span.close()),
            Expr::Array(it) => whole(it.bracket_token.span.join()),
            Expr::Block(it) => whole(it.block.brace_token.span.join()),
            Expr::Paren(it) => whole(it.paren_token.span.join()),
            Expr::Repeat(it) => whole(it.bracket_token.span.join()),
            Expr::Tuple(it) => whole(it.paren_token.span.join()),
            _ => whole(expr.span()),
        };
        let span = first.join(last).unwrap_or(first);
        self.0.insert(expr, span);
        span
    }
}

/// Its class, its name without any `=` that assigns, and whether it has one.
pub fn operator(operator: &BinOp) -> Option<(Class, &'static str, bool)> {
    let (class, name) = match operator {
        BinOp::Add(_) | BinOp::AddAssign(_) => (Class::Add, "+"),
        BinOp::Sub(_) | BinOp::SubAssign(_) => (Class::Add, "-"),
        BinOp::Mul(_) | BinOp::MulAssign(_) => (Class::Multiply, "*"),
        BinOp::Div(_) | BinOp::DivAssign(_) => (Class::Divide, "/"),
        BinOp::Rem(_) | BinOp::RemAssign(_) => (Class::Divide, "%"),
        BinOp::BitAnd(_) | BinOp::BitAndAssign(_) => (Class::Logic, "&"),
        BinOp::BitOr(_) | BinOp::BitOrAssign(_) => (Class::Logic, "|"),
        BinOp::BitXor(_) | BinOp::BitXorAssign(_) => (Class::Logic, "^"),
        BinOp::Shl(_) | BinOp::ShlAssign(_) => (Class::Logic, "<<"),
        BinOp::Shr(_) | BinOp::ShrAssign(_) => (Class::Logic, ">>"),
        BinOp::And(_) => (Class::Logic, "&&"),
        BinOp::Or(_) => (Class::Logic, "||"),
        BinOp::Eq(_) => (Class::Logic, "=="),
        BinOp::Ne(_) => (Class::Logic, "!="),
        BinOp::Lt(_) => (Class::Logic, "<"),
        BinOp::Le(_) => (Class::Logic, "<="),
        BinOp::Gt(_) => (Class::Logic, ">"),
        BinOp::Ge(_) => (Class::Logic, ">="),
        _ => return None,
    };
    let assigns = matches!(
        operator,
        BinOp::AddAssign(_)
            | BinOp::SubAssign(_)
            | BinOp::MulAssign(_)
            | BinOp::DivAssign(_)
            | BinOp::RemAssign(_)
            | BinOp::BitAndAssign(_)
            | BinOp::BitOrAssign(_)
            | BinOp::BitXorAssign(_)
            | BinOp::ShlAssign(_)
            | BinOp::ShrAssign(_)
    );
    Some((class, name, assigns))
}

/// Like bounds checks, assertions are not counted.
pub fn skip_assertion(call: &syn::Macro) -> syn::Result<()> {
    let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    match name.strip_prefix("debug_").unwrap_or(&name) {
        "assert" | "assert_eq" | "assert_ne" => Ok(()),
        _ => Err(not_straight(call.path.span(), &format!("the macro `{name}!`"))),
    }
}

pub fn refusal(expr: &Expr) -> Error {
    let (span, what) = match expr {
        Expr::ForLoop(it) => (it.for_token.span, "a loop"),
        Expr::While(it) => (it.while_token.span, "a loop"),
        Expr::Loop(it) => (it.loop_token.span, "a loop"),
        Expr::If(it) => (it.if_token.span, "a branch"),
        Expr::Match(it) => (it.match_token.span, "a branch"),
        Expr::Try(it) => (it.question_token.span, "a branch"),
        Expr::Return(it) => (it.return_token.span, "an early `return`"),
        Expr::Break(_) | Expr::Continue(_) => (expr.span(), "a jump"),
        Expr::Closure(_) => (expr.span(), "a closure"),
        Expr::Range(_) => (expr.span(), "a range"),
        _ => (expr.span(), "this expression"),
    };
    not_straight(span, what)
}

pub fn not_straight(span: Span, what: &str) -> Error {
    Error::new(span, format!("cannot schedule {what}: only straight-line arithmetic is taken"))
}
