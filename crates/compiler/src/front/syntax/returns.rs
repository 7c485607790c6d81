//! Rewrites the body of a function that is inlined, so that it has no `return`.

use syn::visit_mut::{self, VisitMut};
use syn::{Block, Type};

use crate::names::{code, numbered};

pub(crate) fn without_returns(body: Block, result: Option<&Type>) -> Block {
    let (mut body, mut jumps) = (as_branches(body), ReturnsToBreaks { count: 0 });
    jumps.visit_block_mut(&mut body);
    if jumps.count == 0 {
        return body;
    }
    let (name, ty) = (numbered("returned", 0), result.iter());
    syn::parse2(
        code!({ let #name #(: #ty)*; '__return: loop { #name = #body; break '__return; } #name }),
    )
    .unwrap_or(body)
}

/// Turns each `return` into a `break`.
struct ReturnsToBreaks {
    count: usize,
}

impl VisitMut for ReturnsToBreaks {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        if !matches!(expr, syn::Expr::Closure(_) | syn::Expr::Async(_)) {
            visit_mut::visit_expr_mut(self, expr);
        }
        if let syn::Expr::Return(exit) = expr {
            let name = numbered("returned", 0);
            let value = exit.expr.take().map_or(code!(()), |value| code!(#value));
            *expr =
                syn::parse2(code!({ #name = #value; break '__return; })).expect("it is a block");
            self.count += 1;
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// `if c { return x; } rest` is `if c { x } else { rest }`.
pub(crate) fn as_branches(mut block: Block) -> Block {
    let ends_in_return = |block: &Block| {
        matches!(block.stmts.last(), Some(syn::Stmt::Expr(syn::Expr::Return(_), _)))
    };
    let early = block.stmts.iter().position(|stmt| {
        matches!(stmt, syn::Stmt::Expr(syn::Expr::If(branch), _) if branch.else_branch.is_none() && ends_in_return(&branch.then_branch))
    });
    if let Some(index) = early {
        let rest = Block { stmts: block.stmts.split_off(index + 1), ..block.clone() };
        if let Some(syn::Stmt::Expr(syn::Expr::If(branch), semicolon)) = block.stmts.last_mut() {
            *semicolon = None;
            let rest = syn::ExprBlock { attrs: Vec::new(), label: None, block: rest };
            branch.else_branch = Some((Default::default(), Box::new(syn::Expr::Block(rest))));
        }
    }
    match block.stmts.pop() {
        Some(syn::Stmt::Expr(syn::Expr::Return(exit), _)) => {
            block.stmts.extend(exit.expr.map(|value| syn::Stmt::Expr(*value, None)))
        }
        Some(syn::Stmt::Expr(tail, None)) => block.stmts.push(syn::Stmt::Expr(in_tail(tail), None)),
        last => block.stmts.extend(last),
    }
    block
}

fn in_tail(tail: syn::Expr) -> syn::Expr {
    match tail {
        syn::Expr::If(mut branch) if branch.else_branch.is_some() => {
            branch.then_branch = as_branches(branch.then_branch);
            branch.else_branch =
                branch.else_branch.map(|(token, rest)| (token, Box::new(in_tail(*rest))));
            syn::Expr::If(branch)
        }
        syn::Expr::Block(inner) => {
            syn::Expr::Block(syn::ExprBlock { block: as_branches(inner.block), ..inner })
        }
        _ => tail,
    }
}
