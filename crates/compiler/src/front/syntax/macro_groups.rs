//! Makes the invisible brackets around the arguments of a `macro_rules!` visible.
//!
//! rustc ignores those brackets in tokens that an attribute has taken apart. Without this pass,
//! `$w * x` with `1.0 + 2.0` would come back as `1.0 + 2.0 * x`.

use proc_macro2::{Delimiter, Group, Punct, Spacing, TokenStream, TokenTree};
use syn::parse::{ParseStream, Parser};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Item, Pat, Stmt, Type, token};

use super::text::quoted_whole;

pub(crate) fn parse_item(tokens: TokenStream) -> syn::Result<Item> {
    let mut item = syn::parse2(separate(&tokens).unwrap_or(tokens))?;
    Parenthesise.visit_item_mut(&mut item);
    Ok(item)
}

/// For an expression that is made from the arguments of a standard macro.
pub(crate) fn parse_expr(tokens: TokenStream) -> syn::Result<Expr> {
    let mut expr = syn::parse2(separate(&tokens).unwrap_or(tokens))?;
    Parenthesise.visit_expr_mut(&mut expr);
    Ok(expr)
}

struct Parenthesise;

impl VisitMut for Parenthesise {
    fn visit_stmt_mut(&mut self, stmt: &mut Stmt) {
        while let Stmt::Expr(expr, _) = stmt
            && let Expr::Group(group) = expr
            && group.attrs.is_empty()
        {
            *expr = std::mem::replace(&mut group.expr, Expr::PLACEHOLDER);
        }
        visit_mut::visit_stmt_mut(self, stmt);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        let Expr::Group(syn::ExprGroup { attrs, group_token, expr: inner }) = expr else { return };
        let inner = std::mem::replace(&mut **inner, Expr::PLACEHOLDER);
        let is_closed = match &inner {
            Expr::Lit(literal) => !quoted_whole(literal).starts_with('-'),
            Expr::Path(_) | Expr::Paren(_) | Expr::Tuple(_) | Expr::Array(_) => true,
            Expr::Call(_) | Expr::MethodCall(_) | Expr::Index(_) | Expr::Field(_) => true,
            _ => false,
        };
        *expr = match is_closed && attrs.is_empty() {
            true => inner,
            false => Expr::Paren(syn::ExprParen {
                attrs: std::mem::take(attrs),
                paren_token: token::Paren(group_token.span),
                expr: Box::new(inner),
            }),
        };
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        let Type::Group(group) = ty else { return };
        *ty = match &*group.elem {
            Type::TraitObject(_) | Type::ImplTrait(_) => {
                let inner = &group.elem;
                syn::parse_quote_spanned!(group.group_token.span=> (#inner))
            }
            inner => inner.clone(),
        };
    }

    // No brackets may stand in these, and none are needed.
    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}

    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        if !matches!(pattern, Pat::Range(_)) {
            visit_mut::visit_pat_mut(self, pattern);
        }
    }

    fn visit_generic_argument_mut(&mut self, argument: &mut syn::GenericArgument) {
        if !matches!(argument, syn::GenericArgument::Const(Expr::Group(_))) {
            visit_mut::visit_generic_argument_mut(self, argument);
        }
    }
}

/// What syn cannot show: a pattern in invisible brackets, and `$operator &x`, whose symbols would
/// join into `&&`. `None` if nothing changes, since a group that is not rebuilt keeps its meaning.
fn separate(tokens: &TokenStream) -> Option<TokenStream> {
    let mut trees = Vec::from_iter(tokens.clone());
    let mut has_changed = open_lets(&mut trees);
    for place in 0..trees.len() {
        if let [TokenTree::Punct(symbol), next, ..] = &trees[place..]
            && symbol.spacing() == Spacing::Joint
            && symbol.as_char() != '\''
            && is_apart(symbol, next)
        {
            let mut alone = Punct::new(symbol.as_char(), Spacing::Alone);
            alone.set_span(symbol.span());
            (trees[place], has_changed) = (alone.into(), true);
        }
        let TokenTree::Group(group) = &trees[place] else { continue };
        let is_after = |symbol| {
            place > 0
                && matches!(&trees[place - 1], TokenTree::Punct(own) if own.as_char() == symbol)
        };
        let is_open = |pattern| match pattern {
            Pat::Or(_) => true,
            Pat::Range(_) => is_after('&'),
            Pat::Ident(name) => is_after('&') && name.mutability.is_some(),
            _ => false,
        };
        let mut rebuilt = match group.delimiter() {
            Delimiter::None if Pat::parse_multi.parse2(group.stream()).is_ok_and(is_open) => {
                Group::new(Delimiter::Parenthesis, group.stream())
            }
            _ if crate::names::end_in_macro_name(&trees[..place]) => continue,
            delimiter => {
                let Some(inside) = separate(&group.stream()) else { continue };
                Group::new(delimiter, inside)
            }
        };
        rebuilt.set_span(group.span());
        (trees[place], has_changed) = (rebuilt.into(), true);
    }
    has_changed.then(|| trees.into_iter().collect())
}

/// Takes each `let` statement out of its invisible brackets, in which syn would expect an
/// expression. Returns whether there was any.
fn open_lets(trees: &mut Vec<TokenTree>) -> bool {
    let is_end = |tree: Option<&TokenTree>| matches!(tree, Some(TokenTree::Punct(own)) if own.as_char() == ';');
    let is_let = |input: ParseStream<'_>| {
        input.call(syn::Attribute::parse_outer)?;
        input.parse::<token::Let>()?;
        input.parse::<TokenStream>()
    };
    let mut has_opened = false;
    for place in (0..trees.len()).rev() {
        if let TokenTree::Group(group) = &trees[place]
            && group.delimiter() == Delimiter::None
            && is_let.parse2(group.stream()).is_ok()
        {
            let mut inside = Vec::from_iter(group.stream());
            open_lets(&mut inside);
            if !is_end(inside.last()) && !is_end(trees.get(place + 1)) {
                inside.push(Punct::new(';', Spacing::Alone).into());
            }
            trees.splice(place..=place, inside);
            has_opened = true;
        }
    }
    has_opened
}

/// The symbols of one operator lie side by side, unless a macro has given them all one span.
fn is_apart(symbol: &Punct, next: &TokenTree) -> bool {
    let (own, other) = (symbol.span(), next.span());
    match next {
        TokenTree::Punct(_) => own.end() != other.start() && own.start() != other.start(),
        TokenTree::Group(group) => group.delimiter() == Delimiter::None,
        _ => false,
    }
}
