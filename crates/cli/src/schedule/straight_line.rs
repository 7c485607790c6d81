//! Checks that a function has no control flow, and takes out what the simulator does not count.

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Error, Expr, Result, Stmt};

/// `body` without its assertions and items, and without a `return` at its end.
pub fn of(body: &Block) -> Result<Block> {
    let (mut body, mut check) = (body.clone(), Check(None));
    if let Some(Stmt::Expr(last, _)) = body.stmts.last_mut()
        && let Expr::Return(exit) = last
    {
        *last = exit.expr.take().map_or(unit(exit.return_token.span), |value| *value);
    }
    check.visit_block_mut(&mut body);
    check.0.map_or(Ok(body), Err)
}

pub fn not_straight(span: Span, what: &str) -> Error {
    Error::new(span, format!("cannot schedule {what}: only straight-line arithmetic is taken"))
}

/// Keeps the first error.
struct Check(Option<Error>);

impl Check {
    fn refuse(&mut self, span: Span, what: &str) {
        self.0.get_or_insert_with(|| not_straight(span, what));
    }
}

impl VisitMut for Check {
    fn visit_block_mut(&mut self, block: &mut Block) {
        block.stmts.retain(|stmt| !matches!(stmt, Stmt::Item(_)) && !is_empty(stmt));
        visit_mut::visit_block_mut(self, block);
        block.stmts.retain(|stmt| !matches!(stmt, Stmt::Macro(_)));
    }

    fn visit_local_init_mut(&mut self, init: &mut syn::LocalInit) {
        init.diverge.iter().for_each(|(keyword, _)| self.refuse(keyword.span, "a branch"));
        self.visit_expr_mut(&mut init.expr);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::ForLoop(it) => self.refuse(it.for_token.span, "a loop"),
            Expr::While(it) => self.refuse(it.while_token.span, "a loop"),
            Expr::Loop(it) => self.refuse(it.loop_token.span, "a loop"),
            Expr::If(it) => self.refuse(it.if_token.span, "a branch"),
            Expr::Match(it) => self.refuse(it.match_token.span, "a branch"),
            Expr::Try(it) => self.refuse(it.question_token.span, "a branch"),
            Expr::Return(it) => self.refuse(it.return_token.span, "an early `return`"),
            Expr::Break(_) | Expr::Continue(_) => self.refuse(expr.span(), "a jump"),
            Expr::Closure(_) => self.refuse(expr.span(), "a closure"),
            Expr::Range(_) => self.refuse(expr.span(), "a range"),
            Expr::Call(it) if !matches!(*it.func, Expr::Path(_)) => {
                self.refuse(it.func.span(), "a call of anything but a name")
            }
            Expr::Index(it) if matches!(&*it.index, Expr::Range(range) if range.start.is_none()) => {
                self.visit_expr_mut(&mut it.expr)
            }
            Expr::Const(_) | Expr::Macro(_) => {
                if let Expr::Macro(it) = expr {
                    self.visit_macro_mut(&mut it.mac);
                }
                *expr = unit(expr.span());
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    /// Like bounds checks, assertions are not counted.
    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        if !matches!(name.trim_start_matches("debug_"), "assert" | "assert_eq" | "assert_ne") {
            self.refuse(call.path.span(), &format!("the macro `{name}!`"));
        }
    }

    // What is in these is evaluated at compile time.
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_expr_repeat_mut(&mut self, repeat: &mut syn::ExprRepeat) {
        self.visit_expr_mut(&mut repeat.expr);
    }
}

/// `()`, which stands for any constant.
fn unit(span: Span) -> Expr {
    syn::parse_quote_spanned!(span=> ())
}

/// A lone `;`.
fn is_empty(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Expr(Expr::Verbatim(tokens), _) if tokens.is_empty())
}
