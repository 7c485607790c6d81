//! The algebra of the expressions that accessors expand to.

use proc_macro2::{Span, TokenStream, TokenTree};

use syn::visit::{self, Visit};
use syn::{BinOp, Block, Expr, Lit, Member, Stmt, Type, UnOp};

use crate::front::resolve::number_named;
use crate::front::syntax::{base_of, is_arithmetic, quoted_whole, unbracketed};
use crate::names::code;

/// Fit to be an operand.
pub(super) fn bracketed(expr: Expr) -> Expr {
    match expr {
        Expr::Array(_)
        | Expr::Call(_)
        | Expr::Field(_)
        | Expr::Index(_)
        | Expr::Lit(_)
        | Expr::MethodCall(_)
        | Expr::Paren(_)
        | Expr::Path(_)
        | Expr::Tuple(_) => expr,
        _ => Expr::Paren(syn::ExprParen {
            attrs: Vec::new(),
            paren_token: syn::token::Paren(Span::mixed_site()),
            expr: Box::new(expr),
        }),
    }
}

/// `x` for `&x`, where it is dereferenced of itself.
pub(super) fn without_borrow(expr: Expr) -> Expr {
    if let Expr::Reference(reference) = unbracketed(&expr) {
        (*reference.expr).clone()
    } else {
        expr
    }
}

/// What a reference points to.
pub(super) fn target(reference: Expr) -> Expr {
    match unbracketed(&reference) {
        Expr::Reference(reference) => unbracketed(&reference.expr).clone(),
        _ => {
            let reference = bracketed(reference);
            syn::parse_quote_spanned!(Span::mixed_site()=> *#reference)
        }
    }
}

/// Takes a part of a tuple or an array that is spelt out, and cancels a `&` that is dereferenced at once.
pub(super) fn simplified(mut expr: Expr) -> Expr {
    match &mut expr {
        Expr::Field(syn::ExprField { base, member: Member::Unnamed(place), .. })
            if matches!(unbracketed(base), Expr::Tuple(_)) =>
        {
            let Expr::Tuple(tuple) = unbracketed(base) else {
                unreachable!("the guard has matched")
            };
            return tuple.elems.iter().nth(place.index as usize).cloned().unwrap_or(expr);
        }
        Expr::Index(index) if matches!(unbracketed(&index.expr), Expr::Array(_)) => {
            let Expr::Array(array) = unbracketed(&index.expr) else {
                unreachable!("the guard has matched")
            };
            let part = quoted_whole(&index.index)
                .parse()
                .ok()
                .and_then(|place| array.elems.iter().nth(place));
            return part.cloned().unwrap_or(expr);
        }
        Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr: inner, .. }) => {
            return target((**inner).clone());
        }
        Expr::Field(syn::ExprField { base, .. })
        | Expr::Index(syn::ExprIndex { expr: base, .. })
        | Expr::MethodCall(syn::ExprMethodCall { receiver: base, .. }) => {
            **base = bracketed(without_borrow((**base).clone()));
            if let Expr::Index(whole) = unbracketed(base)
                && quoted_whole(&whole.index) == ".."
            {
                **base = (*whole.expr).clone();
            }
        }
        _ => {}
    }
    expr
}

/// Puts some conditions into the last subscript of a place, or else before a value. `None` if neither can be done.
pub(super) fn with_requirements(mut expr: Expr, required: Vec<Expr>) -> Option<Expr> {
    if !required.is_empty() {
        let slot = slot_for_requirements(&mut expr)?;
        *slot = syn::parse2(code!(({ #(__cenju::require(#required);)* #slot }))).ok()?;
    }
    Some(expr)
}

fn slot_for_requirements(expr: &mut Expr) -> Option<&mut Expr> {
    let has_element = match &*expr {
        Expr::Assign(syn::ExprAssign { left, .. }) | Expr::Binary(syn::ExprBinary { left, .. }) => {
            is_element(left)
        }
        Expr::MethodCall(call) => is_element(&call.receiver),
        other => is_element(other),
    };
    if !has_element {
        return (!matches!(unbracketed(expr), Expr::Reference(_) | Expr::Field(_) | Expr::Path(_)))
            .then_some(expr);
    }
    match expr {
        Expr::Index(index) => match &mut *index.index {
            Expr::Range(range) => range.start.as_deref_mut().or(range.end.as_deref_mut()),
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => elems.last_mut(),
            key => Some(key),
        },
        Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Reference(syn::ExprReference { expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. })
        | Expr::Field(syn::ExprField { base: expr, .. })
        | Expr::Assign(syn::ExprAssign { left: expr, .. })
        | Expr::Binary(syn::ExprBinary { left: expr, .. })
        | Expr::MethodCall(syn::ExprMethodCall { receiver: expr, .. }) => {
            slot_for_requirements(expr)
        }
        _ => None,
    }
}

/// Whether a subscript lies on the way to a place.
pub(super) fn is_element(place: &Expr) -> bool {
    match unbracketed(place) {
        Expr::Index(_) => true,
        Expr::Reference(reference) => is_element(&reference.expr),
        other => base_of(other).is_some_and(is_element),
    }
}

/// Gives a value that is made of literals alone the type that it is declared with. `None` if that is needed, and is
/// not known.
pub(super) fn with_types(mut value: Expr, ty: Option<&Type>) -> Option<Expr> {
    if let Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) =
        &mut value
    {
        for (place, part) in elems.iter_mut().enumerate() {
            *part = with_types(part.clone(), part_type(ty, place))?;
        }
        return Some(value);
    }
    let literals = untyped_literals(&mut value).unwrap_or_default();
    // One small integer means the same in every type.
    let is_harmless = matches!(&literals[..], [] | [Lit::Int(_)]);
    let Some(ty) = ty.and_then(primitive).map(quoted_whole) else {
        return is_harmless.then_some(value);
    };
    for literal in literals {
        let (spelt, span) = (quoted_whole(&*literal), literal.span());
        *literal =
            syn::parse_str(&format!("{spelt}{}{ty}", if spelt.ends_with('.') { "0" } else { "" }))
                .ok()?;
        literal.set_span(span);
    }
    Some(value)
}

/// The literals that have the value's own type, if nothing in it says what that is.
fn untyped_literals(value: &mut Expr) -> Option<Vec<&mut Lit>> {
    fn of_block(block: &mut Block) -> Option<Vec<&mut Lit>> {
        if let Stmt::Expr(tail, None) = block.stmts.last_mut()? {
            untyped_literals(tail)
        } else {
            None
        }
    }
    let both = |mut one: Vec<_>, other| {
        one.extend::<Vec<_>>(other);
        Some(one)
    };
    match value {
        Expr::Lit(syn::ExprLit { lit: literal @ (Lit::Int(_) | Lit::Float(_)), .. }) => {
            literal.suffix().is_empty().then(|| vec![literal])
        }
        Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. })
        | Expr::Binary(syn::ExprBinary { left: expr, op: BinOp::Shl(_) | BinOp::Shr(_), .. }) => {
            untyped_literals(expr)
        }
        Expr::Binary(syn::ExprBinary { left, op, right, .. }) if is_arithmetic(op) => {
            both(untyped_literals(left)?, untyped_literals(right)?)
        }
        Expr::Block(inner) => of_block(&mut inner.block),
        Expr::If(branch) => both(
            of_block(&mut branch.then_branch)?,
            untyped_literals(&mut branch.else_branch.as_mut()?.1)?,
        ),
        _ => None,
    }
}

pub(super) fn part_type(ty: Option<&Type>, place: usize) -> Option<&Type> {
    match ty? {
        Type::Tuple(tuple) => tuple.elems.iter().nth(place),
        Type::Array(array) => Some(&array.elem),
        _ => None,
    }
}

pub(super) fn primitive(ty: &Type) -> Option<&Type> {
    number_named(&quoted_whole(ty)).map(|_| ty)
}

pub(super) fn tail(block: &Block) -> Option<&Expr> {
    if let [Stmt::Expr(value, None)] = &block.stmts[..] { Some(value) } else { None }
}

pub(super) fn negated(condition: &Expr) -> Option<Expr> {
    let Expr::Binary(syn::ExprBinary { left, op, right, .. }) = unbracketed(condition) else {
        return None;
    };
    let symbol = match op {
        BinOp::Or(_) => {
            let (left, right) = (negated(left)?, negated(right)?);
            return Some(syn::parse_quote!((#left) && (#right)));
        }
        BinOp::Lt(_) => code!(>=),
        BinOp::Le(_) => code!(>),
        BinOp::Ge(_) => code!(<),
        BinOp::Gt(_) => code!(<=),
        BinOp::Ne(_) => code!(==),
        _ => return None,
    };
    Some(syn::parse_quote!((#left) #symbol (#right)))
}

pub(super) fn may_panic(value: &Expr) -> bool {
    match unbracketed(value) {
        Expr::Lit(_) | Expr::Path(_) => false,
        Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Cast(syn::ExprCast { expr: inner, .. }) => may_panic(inner),
        Expr::Unary(unary) if matches!(unbracketed(&unary.expr), Expr::Lit(_)) => false,
        _ => true,
    }
}

/// Whether `part` is spelt in `whole`, outside any arm.
pub(super) fn always_evaluates(whole: &Expr, part: &Expr) -> bool {
    struct Search(String, bool);
    impl Visit<'_> for Search {
        fn visit_expr(&mut self, expr: &Expr) {
            self.1 |= quoted_whole(unbracketed(expr)) == self.0;
            match expr {
                Expr::If(branch) => self.visit_expr(&branch.cond),
                _ => visit::visit_expr(self, expr),
            }
        }
    }
    let mut search = Search(quoted_whole(unbracketed(part)), false);
    search.visit_expr(whole);
    search.1
}

pub(super) fn size(tokens: TokenStream) -> usize {
    tokens
        .into_iter()
        .map(|tree| if let TokenTree::Group(group) = tree { 1 + size(group.stream()) } else { 1 })
        .sum()
}
