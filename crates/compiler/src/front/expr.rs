//! Lowers expressions.

use syn::{BinOp, Lit, UnOp};

use super::place::Place;
use super::{Lowerer, check_attributes, methods, quoted};
use crate::ir::{Expr, MethodCall, Operator, Refusal, refuse};

impl Lowerer<'_> {
    pub(super) fn expr(&mut self, expr: &syn::Expr) -> Result<Expr, Refusal> {
        self.nested(|this| this.expr_here(expr))
    }

    fn boxed(&mut self, expr: &syn::Expr) -> Result<Box<Expr>, Refusal> {
        self.expr(expr).map(Box::new)
    }

    fn expr_here(&mut self, expr: &syn::Expr) -> Result<Expr, Refusal> {
        Ok(match expr {
            syn::Expr::Lit(syn::ExprLit {
                lit: literal @ (Lit::Int(_) | Lit::Float(_) | Lit::Bool(_)),
                ..
            }) => {
                let integer = match literal {
                    Lit::Int(integer) if !integer.suffix().starts_with('f') => {
                        integer.base10_parse().ok()
                    }
                    _ => None,
                };
                Expr::Literal { token: self.keep(literal), integer }
            }
            syn::Expr::Path(_) | syn::Expr::Field(_) | syn::Expr::Unary(_)
                if let Some(place) = Place::of(expr) =>
            {
                Expr::Variable(self.variable(&place)?)
            }
            syn::Expr::Index(index) => Expr::Element(self.access(index, false)?),
            syn::Expr::Paren(syn::ExprParen { expr, .. })
            | syn::Expr::Group(syn::ExprGroup { expr, .. }) => Expr::Paren(self.boxed(expr)?),
            syn::Expr::Unary(syn::ExprUnary {
                op: op @ (UnOp::Neg(_) | UnOp::Not(_)),
                expr,
                ..
            }) => {
                let symbol = if matches!(op, UnOp::Neg(_)) { "-" } else { "!" };
                Expr::Unary(Operator { symbol, token: self.keep(op) }, self.boxed(expr)?)
            }
            syn::Expr::Binary(binary) if let Some(symbol) = value_symbol(&binary.op) => {
                let operator = Operator { symbol, token: self.keep(&binary.op) };
                Expr::Binary(self.boxed(&binary.left)?, operator, self.boxed(&binary.right)?)
            }
            syn::Expr::Cast(cast) => self.cast(cast)?,
            syn::Expr::MethodCall(call) => self.method_call(call)?,
            syn::Expr::If(syn::ExprIf {
                cond,
                then_branch,
                else_branch: Some((_, otherwise)),
                ..
            }) => Expr::If {
                condition: self.boxed(cond)?,
                then: Box::new(self.block(then_branch)?),
                otherwise: self.boxed(otherwise)?,
            },
            syn::Expr::Block(block) => self.block(&block.block)?,
            syn::Expr::Call(call) => refuse!("the loop calls `{}`", quoted(&call.func)),
            _ => refuse!("the loop contains `{}`", quoted(expr)),
        })
    }

    fn block(&mut self, block: &syn::Block) -> Result<Expr, Refusal> {
        let unsupported =
            || Refusal(format!("`{}` is more than `let`s and a value", quoted(block)));
        let Some((syn::Stmt::Expr(tail, None), stmts)) = block.stmts.split_last() else {
            return Err(unsupported());
        };
        self.nested(|this| {
            let binding = |stmt: &syn::Stmt| match stmt {
                syn::Stmt::Local(local) => this.bindings(local),
                _ => Err(unsupported()),
            };
            let bindings: Vec<_> = stmts.iter().map(binding).collect::<Result<_, _>>()?;
            Ok(Expr::Block(bindings.into_iter().flatten().collect(), this.boxed(tail)?))
        })
    }

    fn cast(&mut self, cast: &syn::ExprCast) -> Result<Expr, Refusal> {
        let mut target = &*cast.ty;
        while let syn::Type::Group(group) = target {
            target = &group.elem;
        }
        let name = quoted(target);
        if !matches!(target, syn::Type::Path(path) if path.path.segments.iter().all(|segment| segment.arguments.is_none()))
        {
            refuse!("the loop casts to `{name}`");
        }
        let (target, ty) = (self.keep(target), self.new_type(format!("`{name}`")));
        self.lowered.source.casts.push((ty, target));
        Ok(Expr::Cast {
            operand: self.boxed(&cast.expr)?,
            target,
            ty,
            is_to_float: name == "f32" || name == "f64",
        })
    }

    fn method_call(&mut self, call: &syn::ExprMethodCall) -> Result<Expr, Refusal> {
        check_attributes(&call.attrs)?;
        let name = call.method.to_string();
        if let ("len", true, None, Some(receiver)) =
            (&*name, call.args.is_empty(), &call.turbofish, Place::of(&call.receiver))
        {
            return self.length(&receiver, &call.method).map(Expr::Variable);
        }
        if name == "len" {
            refuse!("`{}` is not the length of a variable or a field", quoted(call));
        }
        let Some(method) = methods::named(&name).filter(|_| call.turbofish.is_none()) else {
            refuse!("the loop calls the method `{name}`");
        };
        Ok(Expr::Method(Box::new(MethodCall {
            receiver: self.expr(&call.receiver)?,
            receiver_type: self.new_type(format!("the method `{name}`")),
            settled_type: self.new_type(String::new()),
            method,
            name: self.keep(&call.method),
            spelling: name,
            arguments: call
                .args
                .iter()
                .map(|argument| self.expr(argument))
                .collect::<Result<_, _>>()?,
        })))
    }
}

fn value_symbol(operator: &BinOp) -> Option<&'static str> {
    spelt_among(
        operator,
        &[
            "+", "-", "*", "/", "%", "&&", "||", "^", "&", "|", "<<", ">>", "==", "<", "<=", "!=",
            ">=", ">",
        ],
    )
}

pub(super) fn assignment_symbol(operator: &BinOp) -> Option<&'static str> {
    spelt_among(operator, &["+=", "-=", "*=", "/=", "%=", "^=", "&=", "|=", "<<=", ">>="])
}

fn spelt_among(operator: &BinOp, symbols: &[&'static str]) -> Option<&'static str> {
    let spelling = quoted(operator);
    symbols.iter().copied().find(|&symbol| symbol == spelling)
}
