//! Shows that some code has no effects but through its operands, without knowing any types.
//!
//! The method is rapid type analysis (Bacon and Sweeney, "Fast static analysis of C++ virtual function
//! calls"). It keeps the set of types of which the code may have a value. A method call may then go to any
//! method of that name on any of those types, and an operator, a destructor or a library's generic code
//! to any of their `impl`s of a library's trait. All that is reached so must name nothing with an effect.
//!
//! The types of the operands are only guessed. A guard later compares them with those that were admitted.

mod guesses;
mod mentions;
mod reach;
mod termination;

pub(super) use mentions::Mention;
use reach::{Analysis, Hold};

use super::items::ItemId;
use super::{Program, libraries};
use crate::collections::Set;

/// Some code in a function, in which each operand has been replaced by a placeholder.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Fragment {
    pub(crate) code: String,
    /// The types that operands are known to have, each with whether it may be changed or dropped.
    pub(crate) types: Set<(ItemId, bool)>,
    /// The paths of the functions and methods, and the names of the types, that the user has declared pure.
    pub(crate) pure: Vec<String>,
}

/// What code without effects may be given, and what it does with that.
#[derive(Clone, Default)]
pub(crate) struct Summary {
    /// The paths of the types that any operand may be made of. One that ends in `::` is a whole crate.
    pub(crate) types: Vec<String>,
    /// Those that it may only have behind a shared reference.
    pub(crate) shared_types: Vec<String>,
    /// The names of all the fields that it may use.
    pub(crate) fields: Set<&'static str>,
    pub(crate) is_unsafe: bool,
    /// Whether a macro that the fragment itself calls has a `return`, a `?` or the like.
    pub(crate) macros_may_jump: bool,
    /// Whether one of the types has operators, other than the standard ones.
    pub(crate) has_operators: bool,
    /// Whether it is known to return or to panic soon, whatever it is given. `unsafe` code is not.
    pub(crate) ends: bool,
    /// Whether it may compare values by an order that is written by hand.
    pub(crate) has_own_order: bool,
    /// Whether it calls `powf` or `powi`, which the optimiser may simplify.
    pub(crate) has_power: bool,
}

/// Why some code may have an effect.
#[derive(Clone)]
pub(crate) struct Effect {
    /// The functions and types on the way to it, outermost first.
    pub(crate) chain: Vec<String>,
    /// What the last of them does, as in "calls `println!`".
    pub(crate) deed: String,
    /// The code could not be read, and may be harmless.
    pub(crate) is_unread: bool,
}

impl Program {
    /// With `guesses`, it also admits each harmless type that `function` seems to have to do with.
    pub(crate) fn summarise(
        &mut self,
        function: ItemId,
        fragment: &Fragment,
        guesses: bool,
    ) -> Result<Summary, Effect> {
        let key = (function, fragment.clone(), guesses);
        if let Some(known) = self.summaries.get(&key) {
            return known.clone();
        }
        let summary = self.analyse(function, fragment, guesses);
        self.summaries.entry(key).or_insert(summary).clone()
    }

    fn analyse(
        &mut self,
        function: ItemId,
        fragment: &Fragment,
        guesses: bool,
    ) -> Result<Summary, Effect> {
        let candidates = if guesses { self.likely_types(function) } else { Vec::new() };
        let mut analysis = Analysis::new(self, &fragment.pure);
        analysis.start(function, &fragment.code)?;
        for &(ty, is_owned) in &fragment.types {
            analysis.hold(ty, if is_owned { Hold::Owned } else { Hold::Shared }, None)?;
        }
        analysis.finish()?;
        // A type that is only shared leaves more room for the others.
        candidates.iter().for_each(|&ty| analysis.attempt(ty, Hold::Shared));
        // To own one that is known to be shared would bring in all its fields for nothing.
        for &ty in candidates.iter().filter(|&&ty| !fragment.types.contains(&(ty, false))) {
            analysis.attempt(ty, Hold::Owned);
        }
        let reached = analysis.reached();
        let mut summary = analysis.summary();
        summary.ends = !summary.is_unsafe && termination::ends(self, &fragment.code, &reached);
        summary.has_own_order = reached.iter().any(|&id| {
            matches!(self[id].name, "cmp" | "max" | "min" | "partial_cmp" | "total_cmp")
        });
        summary.types.extend(libraries::plain_crates().map(|name| format!("{name}::")));
        Ok(summary)
    }
}
