//! What the source text shows of a type. It finds the methods of the user's own structs, and tells
//! a sum of integers from one of floats. A wrong guess about a number fails a probe.

use std::rc::Rc;

use syn::{GenericArgument, PathArguments, Type};

use crate::front::syntax::quoted_whole;
use crate::ir::Number;
use crate::program::ItemId;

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
    /// A `Box`, an `Rc` or an `Arc`.
    Pointer(Box<ApproxTy>),
    /// A slice, an array or a `Vec`.
    List(Box<ApproxTy>),
    Tuple(Vec<ApproxTy>),
    /// One of ndarray's arrays or views.
    Ndarray(Box<ApproxTy>),
    /// nalgebra's `DMatrix` or `DVector`.
    Matrix(Box<ApproxTy>),
    DistArray(Box<ApproxTy>),
    Named(Rc<Named>),
    /// Most likely no number and no list: a library's type, or what an operator of the user's gives.
    Other,
}

/// A type that is known for certain. It may also be a generic parameter, or a constant argument.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Named {
    /// As the function with the region would spell it.
    pub(crate) name: String,
    /// Its struct or enum, if that has been read.
    pub(crate) item: Option<ItemId>,
    pub(crate) arguments: Vec<ApproxTy>,
}

const INTEGERS: &[&str] =
    &["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];

impl ApproxTy {
    pub(crate) const INTEGER: Self = Self::Number(Number::Integer);

    pub(crate) fn named(name: String) -> Self {
        Self::Named(Rc::new(Named { name, item: None, arguments: Vec::new() }))
    }

    /// What is nested deeply is forgotten, since each `let pair = (pair, pair)` would double it.
    pub(crate) fn tuple(parts: impl Iterator<Item = Self>) -> Self {
        Self::Tuple(parts.map(|part| if part.size() > 16 { Self::Unknown } else { part }).collect())
    }

    fn size(&self) -> usize {
        1 + match self {
            Self::Reference { target: inner, .. } | Self::Pointer(inner) | Self::List(inner) => {
                inner.size()
            }
            Self::Tuple(parts) => parts.iter().map(Self::size).sum(),
            _ => 0,
        }
    }

    pub(crate) fn pointee(&self) -> &Self {
        match self {
            Self::Reference { target, .. } | Self::Pointer(target) => target.pointee(),
            _ => self,
        }
    }

    /// Whether all of it is known, with no generic parameter and no type that has not been read.
    pub(crate) fn is_seen(&self) -> bool {
        match self {
            Self::Unknown | Self::Other => false,
            Self::Number(_) => true,
            Self::Reference { target: inner, .. }
            | Self::Pointer(inner)
            | Self::List(inner)
            | Self::Ndarray(inner)
            | Self::DistArray(inner)
            | Self::Matrix(inner) => inner.is_seen(),
            Self::Tuple(parts) => parts.iter().all(Self::is_seen),
            Self::Named(named) => named.item.is_some() || matches!(&*named.name, "bool" | "char"),
        }
    }

    /// How many references and pointers lie on the way to the [pointee](Self::pointee).
    pub(crate) fn indirections(&self) -> usize {
        match self {
            Self::Reference { target, .. } | Self::Pointer(target) => 1 + target.indirections(),
            _ => 0,
        }
    }

    /// The pointee, if it is a struct or an enum that has been read.
    pub(crate) fn definition(&self) -> Option<(ItemId, &Named)> {
        if let Self::Named(named) = self.pointee() { Some((named.item?, named)) } else { None }
    }

    /// Whether its operators, its subscripts and its methods are not those of numbers and slices.
    pub(crate) fn is_foreign(&self) -> bool {
        self.definition().is_some() || matches!(self.pointee(), Self::Other | Self::Matrix(_))
    }

    /// The structs and enums that it is made of, each with whether it is outside all shared references.
    pub(crate) fn items(&self, is_owned: bool) -> Vec<(ItemId, bool)> {
        match self {
            Self::Reference { is_mutable, target } => target.items(is_owned && *is_mutable),
            Self::Pointer(inner)
            | Self::List(inner)
            | Self::Ndarray(inner)
            | Self::DistArray(inner)
            | Self::Matrix(inner) => inner.items(is_owned),
            Self::Tuple(parts) => parts.iter().flat_map(|own| own.items(is_owned)).collect(),
            Self::Named(named) => {
                let arguments = named.arguments.iter().flat_map(|own| own.items(is_owned));
                named.item.map(|item| (item, is_owned)).into_iter().chain(arguments).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(crate) fn is_ndarray(&self) -> bool {
        matches!(self.pointee(), Self::Ndarray(_))
    }

    pub(crate) fn is_dist_array(&self) -> bool {
        matches!(self.pointee(), Self::DistArray(_))
    }

    pub(crate) fn number(&self) -> Option<Number> {
        if let Self::Number(number) = self.pointee() { Some(*number) } else { None }
    }

    pub(crate) fn item(&self) -> Self {
        if let Self::List(item) | Self::Ndarray(item) | Self::DistArray(item) | Self::Matrix(item) =
            self.pointee()
        {
            (**item).clone()
        } else {
            Self::Unknown
        }
    }

    /// Of a tuple.
    pub(crate) fn part(&self, place: usize) -> Self {
        if let Self::Tuple(parts) = self.pointee() {
            parts.get(place).cloned().unwrap_or_default()
        } else {
            Self::Unknown
        }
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
