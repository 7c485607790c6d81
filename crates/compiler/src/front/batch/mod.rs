//! Loops that become *batches*: the user's own code in a closure, which the PEs call on parts of its input.
//!
//! This serves where the IR does not: for iterators that have no subscripts, for ndarray's own loops, and for loops
//! whose items are costly to compute but must then be used in order. Nothing is lowered. rustc shows that the
//! closure changes nothing that it captures, and the effect analysis that it does nothing else.

mod arrays;
mod chains;
mod formulas;
mod loops;
mod prefix;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Expr, Stmt};

pub(crate) use formulas::{Formula, Target, formula};

use super::lower::{Admission, admit};
use super::resolve::{ApproxTy, Scope, numeric_method};
use super::syntax::{is_of_rayon, names_in, unbracketed};
use crate::ir::Speed;
use crate::options::Options;
use crate::refusal::{Result, refuse};

pub(crate) struct Batched {
    /// Of the loop's keyword, or of the method's name.
    pub(crate) span: Span,
    /// The shape of a new array. It is evaluated first, as `__shape`.
    pub(crate) shape: Option<TokenStream>,
    /// It is evaluated once, as `__source`.
    pub(crate) source: TokenStream,
    /// The user's code, with `__source` in the place of that.
    pub(crate) original: Expr,
    pub(crate) way: Way,
    /// The closure's body. It has `__batch`, and if it runs ahead, `__start` and `__list`.
    pub(crate) body: TokenStream,
    pub(crate) admission: Admission,
    /// Whether it has a loop or a call.
    pub(crate) has_unknown_cost: bool,
}

pub(crate) enum Way {
    /// The closure is given some items of an iterator.
    Items,
    /// It is given a part of an array or of a `Zip`. These are closures that measure and halve one.
    Parts { size: TokenStream, halve: TokenStream },
    /// It computes items, and then `rest` takes them from `__items`.
    Ahead { taker: Taker, rest: TokenStream, is_one_to_one: bool },
}

/// As the runtime's type of this name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Taker {
    Summary,
    Library,
    User,
    Search,
}

/// `None` if the code has no form that could be batched, or nothing to gain from it.
pub(crate) fn batched(
    code: &Expr,
    scope: &mut Scope,
    options: &Options,
) -> Option<Result<Batched>> {
    let is_fit = !scope.tracks_caller
        && !names_in(code.to_token_stream()).iter().any(|name| name == "await");
    is_fit.then_some(())?;
    let mut reader = Reader { scope, options, item: ApproxTy::Unknown };
    match unbracketed(code) {
        Expr::ForLoop(inner) => reader.for_loop(inner),
        Expr::MethodCall(call) if !is_of_rayon(call) => {
            reader.array_method(call).or_else(|| reader.chain(call))
        }
        Expr::Call(call) => reader.shape_function(call),
        Expr::Macro(call) => reader.zip_macro(&call.mac),
        _ => None,
    }
}

struct Reader<'a> {
    scope: &'a mut Scope,
    options: &'a Options,
    /// Of the source.
    item: ApproxTy,
}

impl Reader<'_> {
    /// `body` must parse as the inside of a block.
    fn finish(
        &self,
        span: Span,
        source: TokenStream,
        original: TokenStream,
        way: Way,
        body: TokenStream,
    ) -> Result<Batched> {
        let (Ok(original), Ok(block)) =
            (syn::parse2(original), syn::parse2(crate::names::code!({ #body })))
        else {
            refuse!("the loop is not understood");
        };
        let admission = admit(&block, &self.item, self.scope, self.options)?;
        if matches!(way, Way::Ahead { taker: Taker::Search, .. }) && !admission.ends {
            refuse!("the loop may stop early, and a later iteration might not end, or is `unsafe`");
        }
        let has_unknown_cost = Cost::of(|cost| cost.visit_expr(&block)) == Cost::Unknown;
        Ok(Batched { span, shape: None, source, original, way, body, admission, has_unknown_cost })
    }

    /// A function that is spelt again in the closure. If it took a value with it, the original would not have that.
    fn check_function(&self, function: &Expr) -> Result<()> {
        let locals = names_in(function.to_token_stream());
        let mut locals = locals.iter().filter_map(|name| self.scope.find(name));
        let moved = match unbracketed(function) {
            Expr::Closure(closure) if closure.capture.is_none() => None,
            Expr::Closure(_) => locals.find(|own| {
                own.can_be_assigned
                    || !matches!(
                        own.approx,
                        ApproxTy::Number(_) | ApproxTy::Reference { is_mutable: false, .. }
                    )
            }),
            Expr::Path(_) => locals.find(|own| {
                own.closure.as_ref().is_none_or(|(closure, _)| closure.capture.is_some())
            }),
            _ => refuse!("the loop is given a function that is not spelt out"),
        };
        match moved {
            Some(local) => {
                refuse!("the loop takes `{}` by value", local.name; RemoveMove)
            }
            None => Ok(()),
        }
    }
}

/// What some code costs beside the storing and loading of its result.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cost {
    Slight,
    /// It calls the maths library.
    Some,
    Unknown,
}

/// The standard methods that do next to nothing, but for what their closures do.
const SLIGHT: &str = "all any clone cloned cmp collect copied enumerate expect filter filter_map find find_map for_each into \
    is_none is_some len map map_inplace mapv_inplace max_by max_by_key min_by min_by_key partial_cmp position push reduce \
    then_some total_cmp unwrap zip";

impl Cost {
    fn of(visit: impl FnOnce(&mut Self)) -> Self {
        let mut cost = Self::Slight;
        visit(&mut cost);
        cost
    }

    fn of_stmts(stmts: &[Stmt]) -> Self {
        Self::of(|cost| stmts.iter().for_each(|stmt| cost.visit_stmt(stmt)))
    }
}

impl Visit<'_> for Cost {
    fn visit_expr(&mut self, expr: &Expr) {
        let of_name = |name: String| match numeric_method(&name) {
            Some(method) if method.speed == Speed::Call => Self::Some,
            Some(_) => Self::Slight,
            None if name.starts_with(char::is_uppercase)
                || SLIGHT.split_whitespace().any(|own| own == name) =>
            {
                Self::Slight
            }
            None => Self::Unknown,
        };
        let of_function = |function: &Expr| match unbracketed(function) {
            Expr::Path(path) if path.path.segments[0].ident == "__cenju" => Self::Slight,
            Expr::Path(path) => path
                .path
                .segments
                .last()
                .map_or(Self::Unknown, |last| of_name(last.ident.to_string())),
            _ => Self::Slight,
        };
        *self = (*self).max(match expr {
            Expr::ForLoop(inner)
                if inner.expr.to_token_stream().to_string().starts_with("__batch") =>
            {
                Self::Slight
            }
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => Self::Unknown,
            Expr::MethodCall(call)
                if matches!(&*call.method.to_string(), "map" | "filter_map" | "mapv_inplace") =>
            {
                call.args.first().map_or(Self::Slight, of_function)
            }
            Expr::MethodCall(call) => of_name(call.method.to_string()),
            Expr::Call(call) => of_function(&call.func),
            _ => Self::Slight,
        });
        visit::visit_expr(self, expr);
    }
}
