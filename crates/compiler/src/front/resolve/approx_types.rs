//! What the source text shows of a type. It finds the methods of the user's own structs, and tells
//! a sum of integers from one of floats. A wrong guess about a number fails a probe.

use syn::{Expr, GenericArgument, Ident, Lit, PathArguments, Type};

use super::module_items::ModuleItems;
use super::numeric_methods::numeric_method;
use crate::front::syntax::{quoted_whole, unbracketed, vec_items};
use crate::ir::Number;

/// A type, as far as the source text shows it. `x` in `let x = 1.0;` is `Number(Float)`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum ApproxTy {
    #[default]
    Unknown,
    Number(Number),
    Reference {
        is_mutable: bool,
        target: Box<ApproxTy>,
    },
    /// A slice, an array or a `Vec`.
    List(Box<ApproxTy>),
    Named(String),
}

const INTEGERS: &[&str] =
    &["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];

impl ApproxTy {
    pub(crate) const INTEGER: Self = Self::Number(Number::Integer);

    /// `owner` is what `Self` means.
    pub(crate) fn of_type(ty: &Type, owner: Option<&Type>) -> Self {
        let inner = |ty| Box::new(Self::of_type(ty, owner));
        match ty {
            Type::Group(group) => *inner(&group.elem),
            Type::Paren(paren) => *inner(&paren.elem),
            Type::Reference(reference) => Self::Reference {
                is_mutable: reference.mutability.is_some(),
                target: inner(&reference.elem),
            },
            Type::Slice(syn::TypeSlice { elem, .. }) | Type::Array(syn::TypeArray { elem, .. }) => {
                Self::List(inner(elem))
            }
            Type::Path(path) => match (&*quoted_whole(ty), path.path.segments.last()) {
                ("Self", _) => owner.map(|owner| Self::of_type(owner, None)).unwrap_or_default(),
                (
                    _,
                    Some(syn::PathSegment {
                        ident,
                        arguments: PathArguments::AngleBracketed(list),
                    }),
                ) if ident == "Vec" => first_type(list)
                    .map_or_else(|| Self::Named(type_name(ty)), |item| Self::List(inner(item))),
                (name, _) => {
                    number_named(name).map_or_else(|| Self::Named(type_name(ty)), Self::Number)
                }
            },
            _ => Self::Unknown,
        }
    }

    pub(crate) fn pointee(&self) -> &Self {
        if let Self::Reference { target, .. } = self { target.pointee() } else { self }
    }

    /// How many references lie on the way to the [pointee](Self::pointee).
    pub(crate) fn indirections(&self) -> usize {
        if let Self::Reference { target, .. } = self { 1 + target.indirections() } else { 0 }
    }

    pub(crate) fn number(&self) -> Option<Number> {
        if let Self::Number(number) = self.pointee() { Some(*number) } else { None }
    }

    pub(crate) fn item(&self) -> Self {
        if let Self::List(item) = self.pointee() { (**item).clone() } else { Self::Unknown }
    }

    pub(crate) fn borrowed(self, is_mutable: bool) -> Self {
        Self::Reference { is_mutable, target: Box::new(self) }
    }

    pub(crate) fn or(self, other: impl FnOnce() -> Self) -> Self {
        if self == Self::Unknown { other() } else { self }
    }
}

impl From<Option<Number>> for ApproxTy {
    fn from(number: Option<Number>) -> Self {
        number.map_or(Self::Unknown, Self::Number)
    }
}

/// `Grid<'a>`, `Grid<'_>` and `Grid` have the same methods.
pub(crate) fn type_name(ty: &Type) -> String {
    let mut ty = ty.clone();
    if let Type::Path(path) = &mut ty
        && let Some(last) = path.path.segments.last_mut()
        && let PathArguments::AngleBracketed(list) = &mut last.arguments
    {
        let arguments = std::mem::take(&mut list.args).into_iter();
        list.args = arguments.filter(|own| !matches!(own, GenericArgument::Lifetime(_))).collect();
    }
    quoted_whole(&ty).replace("<>", "")
}

pub(crate) fn number_named(name: &str) -> Option<Number> {
    match name {
        "f32" | "f64" => Some(Number::Float),
        _ => INTEGERS.contains(&name).then_some(Number::Integer),
    }
}

pub(crate) fn first_type(list: &syn::AngleBracketedGenericArguments) -> Option<&Type> {
    if let Some(GenericArgument::Type(ty)) = list.args.first() { Some(ty) } else { None }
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
        let of = |expr| self.within(expr, depth);
        let number = |expr| ApproxTy::from(of(expr).number());
        match unbracketed(expr) {
            Expr::Lit(literal) => match &literal.lit {
                Lit::Int(integer) if !integer.suffix().starts_with('f') => ApproxTy::INTEGER,
                Lit::Int(_) | Lit::Float(_) => ApproxTy::Number(Number::Float),
                _ => ApproxTy::Unknown,
            },
            Expr::Path(path) => match path.path.get_ident() {
                Some(name) => (self.local)(name).unwrap_or_default(),
                None => owner_number(&path.path),
            },
            Expr::Field(field) => self.module.field(of(&field.base).pointee(), &field.member),
            Expr::Index(index) if matches!(unbracketed(&index.index), Expr::Range(_)) => {
                of(&index.expr).pointee().clone()
            }
            Expr::Index(index) => of(&index.expr).item(),
            Expr::Reference(reference) => {
                of(&reference.expr).borrowed(reference.mutability.is_some())
            }
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => match of(expr) {
                ApproxTy::Reference { target, .. } => *target,
                _ => ApproxTy::Unknown,
            },
            Expr::Unary(unary) => number(&unary.expr),
            Expr::Binary(binary) if is_arithmetic(&binary.op) => {
                number(&binary.right).or(|| number(&binary.left))
            }
            Expr::Cast(cast) => ApproxTy::of_type(&cast.ty, self.owner),
            Expr::Repeat(repeat) => ApproxTy::List(Box::new(of(&repeat.expr))),
            Expr::Array(array) => {
                ApproxTy::List(Box::new(array.elems.first().map(of).unwrap_or_default()))
            }
            Expr::Macro(call) => {
                vec_items(&call.mac).map(|items| self.within(&items, depth)).unwrap_or_default()
            }
            Expr::Struct(syn::ExprStruct { path, .. }) => {
                ApproxTy::of_type(&syn::parse_quote!(#path), self.owner)
            }
            Expr::Call(call) => match unbracketed(&call.func) {
                Expr::Path(path) => match self.module.function(&path.path, self.owner) {
                    Some(function) => function.result(),
                    None => owner_number(&path.path),
                },
                _ => ApproxTy::Unknown,
            },
            Expr::MethodCall(call) => {
                let (name, receiver) = (call.method.to_string(), of(&call.receiver));
                let written = call.turbofish.as_ref().and_then(first_type);
                match (&*name, self.module.method(receiver.pointee(), &call.method)) {
                    (_, Some(method)) => method.result(),
                    ("len" | "count", _) => ApproxTy::INTEGER,
                    ("clone" | "to_vec", _) => receiver.pointee().clone(),
                    ("sum" | "product" | "collect", _) => {
                        written.map(|ty| ApproxTy::of_type(ty, self.owner)).unwrap_or_default()
                    }
                    (name, _) => {
                        numeric_method(name).and_then(|own| own.result(receiver.number())).into()
                    }
                }
            }
            Expr::If(branch) => match branch.then_branch.stmts.as_slice() {
                [syn::Stmt::Expr(value, None)] => number(value),
                _ => ApproxTy::Unknown,
            },
            _ => ApproxTy::Unknown,
        }
    }
}

/// For `f64::MAX` and `f64::sqrt`.
fn owner_number(path: &syn::Path) -> ApproxTy {
    let owner = path.segments.iter().rev().nth(1);
    owner.and_then(|owner| number_named(&owner.ident.to_string())).into()
}

fn is_arithmetic(operator: &syn::BinOp) -> bool {
    use syn::BinOp::{Add, Div, Mul, Rem, Sub};
    matches!(operator, Add(_) | Sub(_) | Mul(_) | Div(_) | Rem(_))
}
