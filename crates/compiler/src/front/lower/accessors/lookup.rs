//! Finds the function that a subscript or a call goes to, where that is certain.

use std::rc::Rc;

use syn::{Expr, FnArg, Item, ItemFn, Type};

use crate::front::resolve::{ApproxTy, Instance, Sight};
use crate::front::syntax::{quoted_whole, unbracketed};
use crate::program::ItemId;

/// In tokens. A longer function is no accessor, and is not parsed.
const LONGEST: usize = 400;
/// The methods that a standard trait may give any type, and that could come before its own.
const STANDARD: &str = "as_mut as_ref borrow borrow_mut clamp clone into into_iter max min to_owned to_string try_into";

pub(super) struct Accessor {
    pub(super) instance: Instance,
    pub(super) source: Rc<Item>,
}

impl Accessor {
    pub(super) fn of(sight: &Sight, instance: Instance) -> Option<Self> {
        let id = instance.item?;
        sight
            .ask(|program| {
                program.is_function(id) && program.is_certain(id) && program.size(id) <= LONGEST
            })?
            .then_some(())?;
        Some(Self { source: sight.parsed(id, true)?, instance })
    }

    pub(super) fn function(&self) -> &ItemFn {
        let Item::Fn(function) = &*self.source else { unreachable!("only functions are parsed") };
        function
    }

    /// Whether it takes `&mut self`.
    pub(super) fn is_mutable(&self) -> bool {
        matches!(
            self.function().sig.receiver(),
            Some(syn::Receiver { kind: syn::ReceiverKind::Reference(_, _, Some(_)), .. })
        )
    }
}

/// A method that `caller` calls.
pub(super) fn method(
    sight: &Sight,
    receiver: &ApproxTy,
    name: &str,
    caller: ItemId,
) -> Option<Accessor> {
    let (ty, _) = receiver.definition()?;
    let member = sight.ask(|program| {
        let [(member, of_trait)] = program.members(ty, name)?[..] else { return None };
        let rivals = program.rival_methods(Some(caller), name, Some(ty));
        let is_iterator = !program.members(ty, "next")?.is_empty();
        let is_first = !STANDARD.split(' ').any(|own| own == name)
            && !is_iterator
            && rivals <= usize::from(of_trait == Some(""));
        (is_first && (of_trait.is_some() || program.is_visible(member, caller))).then_some(member)
    })??;
    Accessor::of(sight, sight.instance(member, receiver))
        .filter(|own| own.function().sig.receiver().is_some())
}

/// The `index` or the `index_mut` that takes a key of that form. `Some(None)` says that the type has none at all.
pub(super) fn index(
    sight: &Sight,
    base: &ApproxTy,
    key: &Expr,
    key_type: &ApproxTy,
    is_mutable: bool,
) -> Option<Option<Accessor>> {
    let (name, of_trait) = if is_mutable { ("index_mut", "IndexMut") } else { ("index", "Index") };
    let all = operators(sight, base, name, of_trait)?;
    let count = all.len();
    let mut all = all.into_iter().collect::<Option<Vec<_>>>()?;
    all.retain(|own| {
        let Some(FnArg::Typed(parameter)) = own.function().sig.inputs.last() else { return false };
        count == 1
            || may_be_of_type(
                key,
                key_type,
                &parameter.ty,
                &sight.approx(&parameter.ty, &own.instance),
            )
    });
    if count == 0 { Some(None) } else { (all.len() == 1).then(|| all.pop()) }
}

pub(super) fn deref(sight: &Sight, base: &ApproxTy, is_mutable: bool) -> Option<Accessor> {
    let (name, of_trait) = if is_mutable { ("deref_mut", "DerefMut") } else { ("deref", "Deref") };
    let [only] = <[_; 1]>::try_from(operators(sight, base, name, of_trait)?).ok()?;
    only
}

/// One for each `impl` of a standard trait. `None` if there may be others, or the type is not the user's.
fn operators(
    sight: &Sight,
    base: &ApproxTy,
    name: &str,
    of_trait: &str,
) -> Option<Vec<Option<Accessor>>> {
    let members = sight.ask(|program| program.members(base.definition()?.0, name))??;
    let accessor = |(member, own)| {
        Accessor::of(sight, sight.instance(member, base)).filter(|_| own == Some(of_trait))
    };
    Some(members.into_iter().filter(|own| own.1.is_some()).map(accessor).collect())
}

fn may_be_of_type(key: &Expr, key_type: &ApproxTy, ty: &Type, approx: &ApproxTy) -> bool {
    match (unbracketed(key), ty) {
        (Expr::Tuple(key), Type::Tuple(ty)) => key.elems.len() == ty.elems.len(),
        (Expr::Array(key), Type::Array(ty)) => {
            quoted_whole(&ty.len).parse().ok().is_none_or(|length| key.elems.len() == length)
        }
        (Expr::Tuple(_) | Expr::Array(_), _) => {
            matches!(ty, Type::Path(_)) && !approx.is_foreign() && approx.number().is_none()
        }
        (_, Type::Tuple(_) | Type::Array(_)) => key_type.number().is_none(),
        _ if matches!(key_type, ApproxTy::Tuple(_)) => false,
        _ => key_type.number().is_none() || !approx.is_foreign(),
    }
}
