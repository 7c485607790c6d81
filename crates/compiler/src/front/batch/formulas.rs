//! Arithmetic on whole ndarrays, as a formula for one element.
//!
//! The operands are evaluated in order and given names. The formula then has none of the user's code in it, and
//! the runtime uses it only if they all turn out to be floats, or ndarrays of them.

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{BinOp, Expr, ExprMethodCall, Lit, Pat, UnOp};

use crate::front::resolve::{ApproxTy, Scope, numeric_method};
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

/// The methods of arrays that only read them.
const READING: &str = "clone column dot index_axis len mean_axis ncols nrows row slice slice_axis sum sum_axis t to_owned view";

pub(crate) struct Formula {
    /// Of the operator or the method that comes last.
    pub(crate) span: Span,
    /// Without one, the value is a new array.
    pub(crate) target: Option<Target>,
    pub(crate) operands: Vec<(Ident, TokenStream)>,
    /// The user's code on those names.
    pub(crate) original: TokenStream,
    /// Of `__old`, and of the array `__x` with one element of each operand.
    pub(crate) element: TokenStream,
}

/// The array that is changed.
pub(crate) struct Target {
    /// It can be spelt twice.
    pub(crate) place: TokenStream,
    /// Of `__target`, if the user's own is no such place.
    pub(crate) value: Option<TokenStream>,
}

impl Target {
    fn of(array: &Expr) -> Self {
        match is_place(array) && is_calm(array) {
            true => Self { place: code!(as array.span() => (#array)), value: None },
            false => {
                let (name, value) = (code!(__target), code!((#array).view_mut()));
                Self { place: code!(as array.span() => (#name)), value: Some(value) }
            }
        }
    }
}

/// `None` if it is no such arithmetic.
pub(crate) fn formula(expr: &Expr, scope: &Scope) -> Option<Formula> {
    let mut builder = Builder { scope, operands: Vec::new(), operations: 0 };
    // rustc lets an operand borrow what the receiver is about to, but here the operands last longer.
    let is_target = |target: &Expr, value: &dyn ToTokens| {
        scope.approx(target).is_ndarray()
            && !may_overlap(target, value.to_token_stream())
            && !may_borrow_from(target, value.to_token_stream(), scope)
    };
    let (span, target, original, element) = match unbracketed(expr) {
        Expr::Binary(syn::ExprBinary { left, op, right, .. })
            if assignment_symbol(op).is_some() =>
        {
            let symbol: TokenStream = assignment_symbol(op)?.trim_end_matches('=').parse().ok()?;
            (is_target(left, right) && is_fused(&syn::parse2(symbol.clone()).ok()?))
                .then_some(())?;
            let (target, (value, element)) = (Target::of(left), builder.term(right));
            let place =
                if target.value.is_some() { &target.place } else { &left.to_token_stream() };
            let original = code!(#place #op #value);
            (op.span(), Some(target), original, code!(__old #symbol #element))
        }
        Expr::MethodCall(call @ ExprMethodCall { receiver, method, args, .. })
            if ["assign", "fill", "scaled_add"].iter().any(|own| method == own) =>
        {
            is_target(receiver, args).then_some(())?;
            let is_borrowed = |place: usize, own: &Expr| {
                method != "fill" && place + 1 == args.len() && is_place(own)
            };
            let terms = args.iter().enumerate().map(|(place, own)| match is_borrowed(place, own) {
                true => builder.operand(syn::parse_quote_spanned!(Span::mixed_site()=> &*#own)),
                false => builder.argument(own),
            });
            let (values, elements): (Vec<_>, Vec<_>) = terms.unzip();
            let element = match &elements[..] {
                [value] => code!(#value),
                [factor, value] => code!(__old + #factor * #value),
                _ => return None,
            };
            let target = Target::of(receiver);
            let array = if target.value.is_some() {
                target.place.clone()
            } else {
                receiver.to_token_stream()
            };
            let (receiver, args) =
                (Box::new(Expr::Verbatim(array)), values.into_iter().map(Expr::Verbatim).collect());
            let original = ExprMethodCall { receiver, args, ..call.clone() }.into_token_stream();
            (method.span(), Some(target), original, element)
        }
        value @ (Expr::Binary(_) | Expr::Unary(_) | Expr::MethodCall(_))
            if scope.approx(value).is_ndarray() =>
        {
            let (original, element) = builder.operation(value)?;
            (value.span(), None, original, element)
        }
        _ => return None,
    };
    let Builder { operands, operations, .. } = builder;
    let is_in_order = operations + usize::from(target.is_some()) == 1
        || operands.iter().all(|own| is_calm(&own.1));
    let moves_what_is_borrowed = operands.iter().any(|(name, moved)| {
        let mut others =
            operands.iter().filter(|own| own.0 != *name).map(|own| own.1.to_token_stream());
        is_place(moved)
            && !matches!(
                scope.approx(moved),
                ApproxTy::Number(_) | ApproxTy::Reference { is_mutable: false, .. }
            )
            && others.any(|other| {
                may_overlap(moved, other.clone()) || may_borrow_from(moved, other, scope)
            })
    });
    let operands =
        Vec::from_iter(operands.into_iter().map(|(name, value)| (name, value.into_token_stream())));
    (operands.len() <= MOST_OPERANDS && is_in_order && !moves_what_is_borrowed).then_some(Formula {
        span,
        target,
        operands,
        original,
        element,
    })
}

/// Whether it changes nothing, so that it can be evaluated before an operator that comes first.
fn is_calm(operand: &Expr) -> bool {
    struct Search(bool);
    impl Visit<'_> for Search {
        fn visit_expr(&mut self, expr: &Expr) {
            self.0 &= match expr {
                Expr::MethodCall(call) => {
                    let name = call.method.to_string();
                    numeric_method(&name).is_some() || READING.split(' ').any(|own| own == name)
                }
                Expr::Call(call) => quoted_whole(&call.func).ends_with("Axis"),
                Expr::Macro(call) => {
                    call.mac.path.segments.last().is_some_and(|last| last.ident == "s")
                }
                Expr::Reference(reference) => reference.mutability.is_none(),
                Expr::Binary(binary) => assignment_symbol(&binary.op).is_none(),
                Expr::Array(_)
                | Expr::Cast(_)
                | Expr::Field(_)
                | Expr::Group(_)
                | Expr::Index(_)
                | Expr::Lit(_)
                | Expr::Paren(_)
                | Expr::Path(_)
                | Expr::Tuple(_)
                | Expr::Unary(_) => true,
                _ => false,
            };
            syn::visit::visit_expr(self, expr);
        }
    }
    let mut search = Search(true);
    search.visit_expr(operand);
    search.0
}

/// Whether `value` has a variable that may be a view of `owner`.
fn may_borrow_from(owner: &Expr, value: TokenStream, scope: &Scope) -> bool {
    let root = names_in(owner.to_token_stream()).first().and_then(|name| scope.find(name));
    names_in(value).iter().filter_map(|name| scope.find(name)).any(|own| {
        own.may_borrow
            && !matches!(own.approx, ApproxTy::Number(_))
            && root.is_some_and(|root| own.origins.contains(&root.key))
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
    operands: Vec<(Ident, Expr)>,
    operations: usize,
}

/// Some code with names for its operands, and the same for one element.
type Term = (TokenStream, TokenStream);

impl Builder<'_> {
    fn operand(&mut self, value: Expr) -> Term {
        let (place, mut name) = (self.operands.len(), numbered("operand", self.operands.len()));
        name.set_span(name.span().located_at(value.span()));
        self.operands.push((name.clone(), value));
        (name.into_token_stream(), code!(__x[#place]))
    }

    fn fused(&mut self, expr: &Expr) -> Option<Term> {
        let before = (self.operands.len(), self.operations);
        let term = self.scope.approx(expr).is_ndarray().then(|| self.operation(expr)).flatten();
        if term.is_none() {
            self.operands.truncate(before.0);
            self.operations = before.1;
        }
        term
    }

    fn argument(&mut self, expr: &Expr) -> Term {
        self.fused(expr).unwrap_or_else(|| self.operand(expr.clone()))
    }

    /// Brackets of the user's keep the line of an operator's panic.
    fn term(&mut self, expr: &Expr) -> Term {
        self.fused(expr).unwrap_or_else(|| {
            let (name, element) = self.operand(expr.clone());
            (code!(as expr.span() => (#name,).0), element)
        })
    }

    fn operation(&mut self, expr: &Expr) -> Option<Term> {
        self.operations +=
            usize::from(matches!(expr, Expr::Binary(_) | Expr::Unary(_) | Expr::MethodCall(_)));
        let (original, element) = match expr {
            Expr::Paren(syn::ExprParen { expr: inner, .. })
            | Expr::Group(syn::ExprGroup { expr: inner, .. }) => {
                let (inner, element) = self.operation(inner)?;
                (code!(as expr.span() => (#inner)), element)
            }
            Expr::Binary(syn::ExprBinary { left, op, right, .. }) if is_fused(op) => {
                let [(left, one), (right, other)] = [self.term(left), self.term(right)];
                (code!(#left #op #right), code!(#one #op #other))
            }
            Expr::Unary(syn::ExprUnary { op: op @ UnOp::Neg(_), expr, .. }) => {
                let (inner, element) = self.term(expr);
                (code!(#op #inner), code!(#op #element))
            }
            Expr::Reference(syn::ExprReference { and_token, mutability: None, expr, .. }) => {
                let (inner, element) = self.operation(expr)?;
                (code!(#and_token #inner), element)
            }
            Expr::MethodCall(call) if call.method == "mapv" && call.args.len() == 1 => {
                let receiver = &call.receiver;
                let (inner, element) = self.fused(receiver).unwrap_or_else(|| {
                    let (name, element) =
                        self.operand(syn::parse_quote_spanned!(Span::mixed_site()=> &#receiver));
                    (code!(as receiver.span() => (#name)), element)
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
        Some((original, code!((#element))))
    }

    /// Arithmetic on `parameter` that compiles for either type of float.
    fn scalar(&mut self, expr: &Expr, parameter: &Ident) -> Option<TokenStream> {
        Some(match unbracketed(expr) {
            Expr::Lit(syn::ExprLit { lit: Lit::Float(number), .. })
                if number.suffix().is_empty()
                    && number
                        .base10_parse()
                        .is_ok_and(|own: f64| own == 0.0 || (own as f32).is_normal()) =>
            {
                number.to_token_stream()
            }
            name if as_name(name) == Some(parameter) => code!(__element),
            name @ Expr::Path(_) if matches!(self.scope.approx(name), ApproxTy::Number(_)) => {
                self.operand(syn::parse_quote_spanned!(Span::mixed_site()=> &#name)).1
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
