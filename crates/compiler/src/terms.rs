//! A read-only view of the IR of a function without control flow, for `cenju schedule`.

use proc_macro2::Span;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Error, Pat, Result};

use crate::front::{Source, lower_function, unbracketed};
use crate::ir::{Apply, Expr, Form, Node, Stmt};

/// A statement or an expression.
pub struct Term {
    /// What it does with its operands.
    pub kind: Kind,
    /// Its own, or else that of the term around it.
    pub span: Span,
    /// In the order of evaluation.
    pub operands: Vec<Term>,
}

/// The kinds of [`Term`]. A variable, a field, an index and a dereference are places, and only what
/// is around them says whether they are read.
#[derive(Clone)]
pub enum Kind {
    /// A literal or the path of an item, and its value if it is an integer literal.
    Constant(String, Option<i64>),
    /// By number. The first ones hold the arguments.
    Variable(usize),
    /// By name or by number.
    Field(String),
    /// An array and a subscript, or the array alone for `a[..n]`.
    Index,
    /// `*pointer`
    Deref,
    /// `&place`, or `&mut place` if it is set.
    Borrow(bool),
    /// With one operand or with two.
    Operator(&'static str),
    /// To this type.
    Cast(String),
    /// The segments of the function's path.
    Call(Vec<String>),
    /// The first operand is the receiver.
    Method(String),
    /// Also an array.
    Tuple,
    /// `[operand; length]`
    Repeat,
    /// The names of the fields. One more operand gives the others.
    Struct(Vec<String>),
    /// A tuple of what a pattern binds, each as the fields and dereferences that lead to it.
    Destructure(Vec<Vec<Kind>>),
    /// It has the value of its last operand.
    Block,
    /// An expression whose value is not used.
    Statement,
    /// A variable, and whether it may be assigned. The operand, if any, is its value.
    Let(usize, bool),
    /// `=`, `+=` and so on. The value comes before the place.
    Assign(&'static str),
}

/// Lowers a function, or says where the front end does not understand it.
pub fn of(signature: &syn::Signature, body: &syn::Block) -> Result<Term> {
    let (body, source) = lower_function(signature, body).map_err(|refusal| {
        Error::new(refusal.span(), refusal.reason.replacen("the loop", "the function", 1))
    })?;
    term(Node::Expr(&body), signature.ident.span(), &source)
}

fn term(node: Node<'_>, outer: Span, source: &Source) -> Result<Term> {
    let info = source.debug_info.as_ref().expect("`lower_function` records it");
    let (node, token) = match node {
        Node::Expr(value) => (Node::Expr(value.bare()), value.bare().token()),
        Node::Stmt(Stmt::Assign { operator, .. }) => (node, Some(operator.token)),
        Node::Stmt(_) => (node, None),
    };
    let span = token.and_then(|token| info.spans.get(&token).copied()).unwrap_or(outer);
    let mut operands = node.children();
    let kind = match node {
        Node::Stmt(Stmt::Let { variable, value, .. }) => {
            Kind::Let(variable.0, value.is_none() || info.mutable.contains(variable))
        }
        Node::Stmt(Stmt::Assign { operator, .. }) => Kind::Assign(operator.symbol),
        Node::Stmt(Stmt::Eval(_)) => Kind::Statement,
        Node::Expr(Expr::Block(..)) => Kind::Block,
        Node::Expr(Expr::Literal { text, integer, .. }) => Kind::Constant(text.clone(), *integer),
        Node::Expr(Expr::Variable(id)) => Kind::Variable(id.0),
        Node::Expr(Expr::Unary(own, _) | Expr::Binary(_, own, _)) => Kind::Operator(own.symbol),
        Node::Expr(Expr::Apply(Apply { form, template, .. })) => match form {
            Form::Borrow { is_mutable } => Kind::Borrow(*is_mutable),
            Form::Part(name) if name == "*" => Kind::Deref,
            Form::Part(name) if name.starts_with('[') => {
                operands.truncate(if name.starts_with("[..") { 1 } else { 2 });
                Kind::Index
            }
            Form::Part(name) => Kind::Field(name.clone()),
            _ => of_template(&syn::parse2(source[*template].clone())?, span)?,
        },
        _ => return Err(Error::new(span, "the function has control flow")),
    };
    let operands = operands.into_iter().map(|operand| term(operand, span, source));
    Ok(Term { kind, span, operands: operands.collect::<Result<_>>()? })
}

fn of_template(template: &syn::Expr, span: Span) -> Result<Kind> {
    Ok(match unbracketed(template) {
        syn::Expr::Path(variant) => Kind::Constant(text(variant), None),
        syn::Expr::Cast(cast) => Kind::Cast(text(&cast.ty)),
        syn::Expr::MethodCall(call) => Kind::Method(text(&call.method)),
        syn::Expr::Call(call) => match &*call.func {
            syn::Expr::Path(callee) => {
                Kind::Call(callee.path.segments.iter().map(|own| text(&own.ident)).collect())
            }
            _ => return Err(Error::new(span, "this expression is not understood")),
        },
        syn::Expr::Tuple(_) | syn::Expr::Array(_) => Kind::Tuple,
        syn::Expr::Repeat(_) => Kind::Repeat,
        syn::Expr::Struct(own) => {
            Kind::Struct(own.fields.iter().map(|own| text(&own.member)).collect())
        }
        syn::Expr::Block(own) => match own.block.stmts.first() {
            Some(syn::Stmt::Local(local)) => Kind::Destructure(projections(&local.pat)?),
            _ => Kind::Block,
        },
        _ => return Err(Error::new(span, "this expression is not understood")),
    })
}

fn projections(pattern: &Pat) -> Result<Vec<Vec<Kind>>> {
    let parts: Vec<(Kind, &Pat)> = match pattern {
        Pat::Ident(name) if name.subpat.is_none() => return Ok(vec![Vec::new()]),
        Pat::Paren(syn::PatParen { pat, .. }) | Pat::Type(syn::PatType { pat, .. }) => {
            return projections(pat);
        }
        Pat::Wild(_) | Pat::Rest(_) => Vec::new(),
        Pat::Reference(own) => vec![(Kind::Deref, &own.pat)],
        Pat::Struct(own) => {
            own.fields.iter().map(|own| (Kind::Field(text(&own.member)), &*own.pat)).collect()
        }
        Pat::Tuple(syn::PatTuple { elems, .. })
        | Pat::TupleStruct(syn::PatTupleStruct { elems, .. })
        | Pat::Slice(syn::PatSlice { elems, .. }) => {
            // Without types, there is no telling how many parts it stands for.
            if let Some(rest) = elems.iter().rev().skip(1).find(|own| matches!(own, Pat::Rest(_))) {
                return Err(Error::new(rest.span(), "cannot tell which parts follow `..`"));
            }
            (0_usize..).map(|number| Kind::Field(number.to_string())).zip(elems).collect()
        }
        _ => return Err(Error::new(pattern.span(), "this pattern is not understood")),
    };
    let mut paths = Vec::new();
    for (step, part) in parts {
        paths
            .extend(projections(part)?.into_iter().map(|rest| [vec![step.clone()], rest].concat()));
    }
    Ok(paths)
}

fn text(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string()
}
