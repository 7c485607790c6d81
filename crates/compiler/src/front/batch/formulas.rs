//! Arithmetic on whole ndarrays, as a formula for one element.
//!
//! The operands are evaluated in order and given names. The formula then has none of the user's code in it, and
//! the runtime uses it only if they all turn out to be floats, or ndarrays of them.

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprMethodCall, Lit, Pat, UnOp};

use crate::front::resolve::{ApproxTy, Scope};
use crate::front::syntax::{
    as_name, assignment_symbol, base_of, is_mentioned, is_place, names_in, quoted_whole, tail_of,
    unbracketed,
};
use crate::names::{code, numbered};

/// More would not fit in the registers, and each has a strip on the stack.
const MOST_OPERANDS: usize = 32;

/// The methods of floats that a fused `mapv` may call, by their number of arguments.
const METHODS: [&str; 2] = [
    "abs cbrt ceil cos cosh exp floor ln log10 log2 recip round signum sin sinh sqrt tan tanh",
    "atan2 hypot max min",
];

pub(crate) struct Formula {
    /// Of the operator or the method that comes last.
    pub(crate) span: Span,
    /// A mutable view, which is named `__target`. Without one, the value is a new array.
    pub(crate) target: Option<TokenStream>,
    pub(crate) operands: Vec<(Ident, TokenStream)>,
    /// The user's code on those names.
    pub(crate) original: TokenStream,
    /// Of `__old`, and of the array `__x` with one element of each operand.
    pub(crate) element: TokenStream,
}

/// `None` if it is no such arithmetic.
pub(crate) fn formula(expr: &Expr, scope: &Scope) -> Option<Formula> {
    let mut builder = Builder { scope, operands: Vec::new() };
    // rustc lets an operand borrow what the receiver is about to, but a view would come too early for that.
    let is_target = |target: &Expr, value: &dyn ToTokens| {
        scope.approx(target).is_ndarray() && !may_overlap(target, value.to_token_stream())
    };
    let (span, target, original, element) = match unbracketed(expr) {
        Expr::Binary(syn::ExprBinary { left, op, right, .. })
            if assignment_symbol(op).is_some() =>
        {
            let symbol: TokenStream = assignment_symbol(op)?.trim_end_matches('=').parse().ok()?;
            (is_target(left, right) && is_fused(&syn::parse2(symbol.clone()).ok()?))
                .then_some(())?;
            let (value, element) = builder.term(right);
            let name = Ident::new("__target", Span::mixed_site());
            let place = code!(as left.span() => (#name));
            (op.span(), Some(&**left), code!(#place #op #value), code!(__old #symbol #element))
        }
        Expr::MethodCall(call @ ExprMethodCall { receiver, method, args, .. })
            if ["assign", "fill", "scaled_add"].iter().any(|own| method == own) =>
        {
            is_target(receiver, args).then_some(())?;
            let is_borrowed = |place: usize, own: &Expr| {
                method != "fill" && place + 1 == args.len() && is_place(own)
            };
            let terms = args.iter().enumerate().map(|(place, own)| match is_borrowed(place, own) {
                true => builder.operand(code!(&*#own)),
                false => builder.term(own),
            });
            let (values, elements): (Vec<_>, Vec<_>) = terms.unzip();
            let element = match &elements[..] {
                [value] => code!(#value),
                [factor, value] => code!(__old + #factor * #value),
                _ => return None,
            };
            let (receiver, args) = (
                Box::new(Expr::Verbatim(code!(__target))),
                values.into_iter().map(Expr::Verbatim).collect(),
            );
            (
                method.span(),
                Some(&*call.receiver),
                ExprMethodCall { receiver, args, ..call.clone() }.into_token_stream(),
                element,
            )
        }
        value @ (Expr::Binary(_) | Expr::Unary(_) | Expr::MethodCall(_))
            if scope.approx(value).is_ndarray() =>
        {
            let (original, element) = builder.operation(value)?;
            (value.span(), None, original, element)
        }
        _ => return None,
    };
    let target = target.map(|own| code!((#own).view_mut()));
    (builder.operands.len() <= MOST_OPERANDS).then_some(Formula {
        span,
        target,
        operands: builder.operands,
        original,
        element,
    })
}

/// Whether `value` names the variable that `target` is a part of, but for another of its fields.
fn may_overlap(mut target: &Expr, value: TokenStream) -> bool {
    let mut field = None;
    while as_name(target).is_none() {
        field = if let Expr::Field(own) = unbracketed(target) {
            Some(quoted_whole(&own.member))
        } else {
            None
        };
        target = match (unbracketed(target), base_of(target)) {
            // What a method has returned borrows its receiver already.
            (Expr::MethodCall(_) | Expr::Call(_), _) => return false,
            (_, Some(base)) => base,
            _ => return true,
        };
    }
    let (root, names) = (as_name(target).expect("the loop has ended"), names_in(value.clone()));
    let is_other_field = |place: usize| {
        field.as_ref().zip(names.get(place + 1)).is_some_and(|(own, next)| next != own)
    };
    let has_only_fields = !quoted_whole(&value).split(&root.to_string()).skip(1).any(|rest| {
        let next = rest.strip_prefix('.').map(|own| {
            own.trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_')
        });
        next.is_none_or(|next| next.starts_with(['(', ':']))
    });
    let mut uses = (0..names.len()).filter(|&place| names[place] == *root).peekable();
    is_mentioned(root, value)
        && uses.peek().is_some()
        && !(has_only_fields && uses.all(is_other_field))
}

fn is_fused(operator: &BinOp) -> bool {
    matches!(operator, BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Div(_))
}

struct Builder<'a> {
    scope: &'a Scope,
    operands: Vec<(Ident, TokenStream)>,
}

/// Some code with names for its operands, and the same for one element.
type Term = (TokenStream, TokenStream);

impl Builder<'_> {
    fn operand(&mut self, value: TokenStream) -> Term {
        let (place, mut name) = (self.operands.len(), numbered("operand", self.operands.len()));
        name.set_span(name.span().located_at(value.span()));
        self.operands.push((name.clone(), value));
        (name.into_token_stream(), code!(__x[#place]))
    }

    fn term(&mut self, expr: &Expr) -> Term {
        let count = self.operands.len();
        self.scope
            .approx(expr)
            .is_ndarray()
            .then(|| self.operation(unbracketed(expr)))
            .flatten()
            .unwrap_or_else(|| {
                self.operands.truncate(count);
                self.operand(expr.to_token_stream())
            })
    }

    fn operation(&mut self, expr: &Expr) -> Option<Term> {
        let bracketed = |tokens: TokenStream| code!(at expr.span() => (#tokens));
        let (original, element) = match expr {
            Expr::Binary(syn::ExprBinary { left, op, right, .. }) if is_fused(op) => {
                let [(left, one), (right, other)] = [self.term(left), self.term(right)];
                (code!(#left #op #right), code!(#one #op #other))
            }
            Expr::Unary(syn::ExprUnary { op: op @ UnOp::Neg(_), expr, .. }) => {
                let (inner, element) = self.term(expr);
                (code!(#op #inner), code!(#op #element))
            }
            Expr::Reference(syn::ExprReference { mutability: None, expr, .. }) => {
                let (inner, element) = self.operation(unbracketed(expr))?;
                (code!(&#inner), element)
            }
            Expr::MethodCall(call)
                if (call.method == "mapv" || call.method == "mapv_into")
                    && call.args.len() == 1 =>
            {
                let (count, by_value) = (self.operands.len(), call.method == "mapv_into");
                let (inner, element) =
                    self.operation(unbracketed(&call.receiver)).unwrap_or_else(|| {
                        self.operands.truncate(count);
                        let receiver = &call.receiver;
                        self.operand(if by_value {
                            receiver.to_token_stream()
                        } else {
                            code!(&#receiver)
                        })
                    });
                let element = match unbracketed(&call.args[0]) {
                    Expr::Closure(closure) if closure.inputs.len() == 1 => {
                        let Pat::Ident(parameter) = &closure.inputs[0] else { return None };
                        let body = self.scalar(tail_of(&closure.body), &parameter.ident)?;
                        code!({ let __element = #element; #body })
                    }
                    path => {
                        let spelling = quoted_whole(path);
                        let name =
                            spelling.strip_prefix("f64::").or(spelling.strip_prefix("f32::"))?;
                        let name = Ident::new(
                            METHODS[0].split(' ').find(|own| *own == name)?,
                            Span::mixed_site(),
                        );
                        code!((#element).#name())
                    }
                };
                (
                    ExprMethodCall { receiver: Box::new(Expr::Verbatim(inner)), ..call.clone() }
                        .into_token_stream(),
                    element,
                )
            }
            _ => return None,
        };
        Some((bracketed(original), code!((#element))))
    }

    /// Arithmetic on `parameter` that compiles for either type of float.
    fn scalar(&mut self, expr: &Expr, parameter: &Ident) -> Option<TokenStream> {
        Some(match unbracketed(expr) {
            Expr::Lit(syn::ExprLit { lit: Lit::Float(number), .. })
                if number.suffix().is_empty() =>
            {
                number.to_token_stream()
            }
            name if as_name(name) == Some(parameter) => code!(__element),
            name @ Expr::Path(_) if matches!(self.scope.approx(name), ApproxTy::Number(_)) => {
                self.operand(code!(&#name)).1
            }
            Expr::Binary(syn::ExprBinary { left, op, right, .. }) if is_fused(op) => {
                let (left, right) = (self.scalar(left, parameter)?, self.scalar(right, parameter)?);
                code!((#left #op #right))
            }
            Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_), expr, .. }) => {
                self.scalar(expr, parameter).map(|own| code!((-#own)))?
            }
            Expr::MethodCall(ExprMethodCall { receiver, method, args, .. })
                if is_mentioned(parameter, receiver.to_token_stream()) =>
            {
                let receiver = self.scalar(receiver, parameter)?;
                let arguments = match args.first() {
                    Some(Expr::Lit(exponent @ syn::ExprLit { lit: Lit::Int(_), .. }))
                        if method == "powi" =>
                    {
                        vec![exponent.to_token_stream()]
                    }
                    _ => {
                        METHODS.get(args.len())?.split(' ').find(|own| method == own)?;
                        args.iter().map(|own| self.scalar(own, parameter)).collect::<Option<_>>()?
                    }
                };
                code!(__cenju::Type::of(&__old).pass(#receiver).#method(#(#arguments),*))
            }
            _ => return None,
        })
    }
}
