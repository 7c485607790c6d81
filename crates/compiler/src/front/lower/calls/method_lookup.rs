//! Makes sure that a method call goes to the type's own method, and not to a trait's.
//!
//! rustc tries the receiver as it is, then borrowed, then dereferenced. An inherent method wins only
//! among those that fit at the same step.

use crate::front::lower::Lowerer;
use crate::front::resolve::{ApproxTy, Function};
use crate::refusal::{Result, refuse};

/// The methods of the prelude's traits, but for those of `Ord` and `Iterator` that a probe looks for.
const PRELUDE: &str = "as_mut as_ref clone clone_from clone_into cmp drop eq extend ge gt into \
    into_future into_iter le lt ne partial_cmp to_owned to_string try_into";

const OPERATORS: &str =
    "add bitand bitor bitxor deref deref_mut div index index_mut mul neg not rem shl shr sub";
/// The standard traits that must be imported, with their methods.
const IMPORTED: &[(&str, &str)] = &[
    ("Any", "type_id"),
    ("Borrow", "borrow"),
    ("BorrowMut", "borrow_mut"),
    ("Debug", "fmt"),
    ("Display", "fmt"),
    ("Hash", "hash"),
    ("Read", "read take bytes chain"),
    ("Write", "write flush"),
];

impl Lowerer<'_> {
    pub(crate) fn check_method_lookup(
        &mut self,
        call: &syn::ExprMethodCall,
        method: &Function,
    ) -> Result<()> {
        let receiver = &self.approx(&call.receiver);
        let is_first_candidate = match (method.signature.receiver().map(|own| &own.kind), receiver)
        {
            (Some(syn::ReceiverKind::Value), ApproxTy::Named(_)) => true,
            (
                Some(syn::ReceiverKind::Reference(_, _, mutability)),
                ApproxTy::Reference { is_mutable, target },
            ) => mutability.is_some() == *is_mutable && matches!(**target, ApproxTy::Named(_)),
            _ => false,
        };
        let (ApproxTy::Named(owner), false) = (receiver.pointee(), is_first_candidate) else {
            return Ok(());
        };
        let (name, owner, sight) = (call.method.to_string(), &owner.name, self.sight());
        let is_imported = |of_trait: &str| {
            sight.ask_here(|program, here| program.may_import(here, of_trait)) == Some(true)
        };
        let has = |methods: &str| methods.split_whitespace().any(|own| own == name);
        // Each operator's trait is named after its method, as `AddAssign` is after `add_assign`.
        let operator: String = name.split('_').map(capitalised).collect();
        if has(PRELUDE)
            || IMPORTED.iter().any(|(own, methods)| has(methods) && is_imported(own))
            || OPERATORS.split(' ').any(|own| own == name.trim_end_matches("_assign"))
                && is_imported(&operator)
            || sight.has_rival_method(&name, receiver)
            || self.scope.module.has_trait_method(owner, &name)
        {
            refuse!("`{name}` may be a method of both `{owner}` and a trait");
        }
        self.demand_no_prelude_method(call, owner);
        Ok(())
    }
}

fn capitalised(word: &str) -> String {
    match word {
        "bitand" | "bitor" | "bitxor" => format!("Bit{}", capitalised(&word[3..])),
        _ => {
            word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect()
        }
    }
}
