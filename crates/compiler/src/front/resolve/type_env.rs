//! The approximate types of expressions.

use syn::{Expr, Ident, Lit, Member, Path, Type};

use super::approx_types::{ApproxTy, first_type, number_named};
use super::module_items::ModuleItems;
use super::numeric_methods::numeric_method;
use super::sight::Instance;
use crate::front::syntax::{is_arithmetic, quoted_whole, unbracketed, vec_items};
use crate::ir::Number;
use crate::names::elements_field;

/// The functions of ndarray's and nalgebra's types that give such a type.
const CONSTRUCTORS: &str = "default eye from from_elem from_element from_fn from_iter from_shape_fn from_vec identity linspace ones zeros";

/// The methods of an ndarray that give one with the same elements.
const VIEWS: &str = "column column_mut index_axis index_axis_mut into_owned mapv_into permuted_axes reversed_axes row row_mut slice \
    slice_axis slice_axis_mut slice_move slice_mut sum_axis t to_owned view view_mut";

fn lists(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|own| own == name)
}

/// The names in scope where an expression stands.
pub(crate) struct TypeEnv<'a> {
    pub(crate) module: &'a ModuleItems,
    pub(crate) owner: Option<&'a Type>,
    pub(crate) local: &'a dyn Fn(&Ident) -> Option<ApproxTy>,
}

impl TypeEnv<'_> {
    pub(crate) fn approx(&self, expr: &Expr) -> ApproxTy {
        self.within(expr, 12)
    }

    /// The depth is limited, since this is asked at every level of an expression.
    fn within(&self, expr: &Expr, depth: usize) -> ApproxTy {
        let Some(depth) = depth.checked_sub(1) else { return ApproxTy::Unknown };
        let (of, sight) = (|expr| self.within(expr, depth), &self.module.sight);
        let of_type = |ty: &Type| self.module.approx(ty, self.owner);
        let operand = |expr| match of(expr) {
            approx if approx.is_ndarray() => ApproxTy::Ndarray(Box::default()),
            approx if approx.is_foreign() => ApproxTy::Other,
            approx => approx.number().into(),
        };
        match unbracketed(expr) {
            Expr::Lit(literal) => match &literal.lit {
                Lit::Int(integer) if !integer.suffix().starts_with('f') => ApproxTy::INTEGER,
                Lit::Int(_) | Lit::Float(_) => ApproxTy::Number(Number::Float),
                _ => ApproxTy::Unknown,
            },
            Expr::Path(path) => {
                path.path.get_ident().and_then(self.local).unwrap_or_else(|| self.item(&path.path))
            }
            Expr::Field(field) => self.field(&of(&field.base), &field.member),
            Expr::Index(index) => {
                let (base, is_range) = (of(&index.expr), of(&index.index) == ApproxTy::Other);
                match sight.method(&base, "index").map(|own| sight.result(&own)) {
                    Some(ApproxTy::Reference { target, .. }) => *target,
                    _ if is_range => self.dereferenced(base),
                    _ => self.dereferenced(base).item(),
                }
            }
            Expr::Reference(reference) => {
                of(&reference.expr).borrowed(reference.mutability.is_some())
            }
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => match of(expr) {
                ApproxTy::Reference { target, .. } | ApproxTy::Pointer(target) => *target,
                _ => ApproxTy::Unknown,
            },
            Expr::Unary(unary) => operand(&unary.expr),
            Expr::Binary(binary) if is_arithmetic(&binary.op) => {
                match (operand(&binary.left), operand(&binary.right)) {
                    (ApproxTy::Other, _) | (_, ApproxTy::Other) => ApproxTy::Other,
                    (array @ ApproxTy::Ndarray(_), _) | (_, array @ ApproxTy::Ndarray(_)) => array,
                    (left, right) => right.or(|| left),
                }
            }
            Expr::Range(_) => ApproxTy::Other,
            Expr::Tuple(tuple) => ApproxTy::tuple(tuple.elems.iter().map(of)),
            Expr::Cast(cast) => of_type(&cast.ty),
            Expr::Repeat(repeat) => ApproxTy::List(Box::new(of(&repeat.expr))),
            Expr::Array(array) => {
                ApproxTy::List(Box::new(array.elems.first().map(of).unwrap_or_default()))
            }
            Expr::Macro(call) => {
                vec_items(&call.mac).map(|items| self.within(&items, depth)).unwrap_or_default()
            }
            Expr::Struct(syn::ExprStruct { path, .. }) => of_type(&syn::parse_quote!(#path)),
            Expr::Call(call) => match unbracketed(&call.func) {
                Expr::Path(path) if path.path.get_ident().and_then(self.local).is_some() => {
                    ApproxTy::Unknown
                }
                Expr::Path(path) => match self.module.function(&path.path, self.owner) {
                    Some(function) => self.module.result(function),
                    None => self.item(&path.path),
                },
                _ => ApproxTy::Unknown,
            },
            Expr::MethodCall(call) => self.method(call, of(&call.receiver)),
            Expr::Block(inner) => match &inner.block.stmts[..] {
                [before @ .., syn::Stmt::Expr(value, None)]
                    if before.iter().all(|own| matches!(own, syn::Stmt::Expr(..))) =>
                {
                    of(value)
                }
                _ => ApproxTy::Unknown,
            },
            Expr::If(branch) => match branch.then_branch.stmts.as_slice() {
                [syn::Stmt::Expr(value, None)] => operand(value),
                _ => ApproxTy::Unknown,
            },
            _ => ApproxTy::Unknown,
        }
    }

    /// The type of a constant, or the result of a function.
    fn item(&self, path: &Path) -> ApproxTy {
        let sight = &self.module.sight;
        let own_type = if path.segments[0].ident == "Self" {
            self.module.own_type(self.owner)
        } else {
            ApproxTy::Unknown
        };
        if let Some(item) = sight.value(path, &Instance::within(own_type)) {
            return sight.result(&item);
        }
        let mut owner = path.clone();
        owner.segments.pop();
        owner.segments.pop_punct();
        let (name, of_owner) = (path.segments[path.segments.len() - 1].ident.to_string(), || {
            self.module.approx(&syn::parse_quote!(#owner), self.owner)
        });
        match owner.segments.last().map(|own| number_named(&own.ident.to_string())) {
            // As for `f64::MAX` and `f64::sqrt`.
            Some(Some(number)) => ApproxTy::Number(number),
            Some(None) => match of_owner() {
                array @ (ApproxTy::Ndarray(_) | ApproxTy::Matrix(_))
                    if lists(CONSTRUCTORS, &name) =>
                {
                    array
                }
                other if other.is_foreign() => ApproxTy::Other,
                _ => ApproxTy::Unknown,
            },
            _ => ApproxTy::Unknown,
        }
    }

    fn field(&self, base: &ApproxTy, member: &Member) -> ApproxTy {
        if let (ApproxTy::Tuple(_), Member::Unnamed(place)) = (base.pointee(), member) {
            return base.part(place.index as usize);
        }
        if let (ApproxTy::Ndarray(item) | ApproxTy::Matrix(item), Member::Named(name)) =
            (base.pointee(), member)
            && [false, true].map(elements_field).contains(name)
        {
            return ApproxTy::List(item.clone());
        }
        self.module
            .sight
            .field(base, member)
            .unwrap_or_else(|| self.module.field(base.pointee(), member))
    }

    /// What its `Deref` gives, or else its pointee.
    fn dereferenced(&self, base: ApproxTy) -> ApproxTy {
        let sight = &self.module.sight;
        sight.method(&base, "deref").map_or(base, |own| sight.result(&own)).pointee().clone()
    }

    fn method(&self, call: &syn::ExprMethodCall, receiver: ApproxTy) -> ApproxTy {
        let (name, sight) = (call.method.to_string(), &self.module.sight);
        if let Some(method) = self.module.method(receiver.pointee(), &call.method) {
            return self.module.result(method);
        } else if let Some(method) = sight.method(&receiver, &name) {
            return sight.result(&method);
        }
        match &*name {
            "len" | "count" => ApproxTy::INTEGER,
            "clone" if matches!(receiver, ApproxTy::Pointer(_)) => receiver,
            "dim" | "to_vec" if receiver.is_ndarray() => ApproxTy::Unknown,
            "map" | "mapv" if receiver.is_ndarray() => ApproxTy::Ndarray(Box::default()),
            name if receiver.is_ndarray() && lists(VIEWS, name) => receiver.pointee().clone(),
            "ncols" | "nrows"
                if matches!(receiver.pointee(), ApproxTy::Ndarray(_) | ApproxTy::Matrix(_)) =>
            {
                ApproxTy::INTEGER
            }
            "clone" | "to_vec" => receiver.pointee().clone(),
            "sum" | "product" | "collect" => {
                let written = call
                    .turbofish
                    .as_ref()
                    .and_then(first_type)
                    .filter(|own| quoted_whole(own) != "_");
                written.map(|ty| self.module.approx(ty, self.owner)).unwrap_or_default()
            }
            _ if receiver.is_foreign() => ApproxTy::Other,
            name => numeric_method(name).and_then(|own| own.result(receiver.number())).into(),
        }
    }
}
