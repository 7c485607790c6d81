//! Finds the functions that only parallel loops call. Each PE runs those whole, so their own loops
//! need neither the attribute nor advice.
//!
//! Functions are told apart by their names alone. One that shares its name with a function that is
//! called elsewhere counts as called there too.

use std::collections::{BTreeMap, BTreeSet};

use cenju_compiler::report::Function;

/// For each function, those that it calls, and whether only inside its parallel loops.
#[derive(Default)]
pub struct Calls(BTreeMap<String, BTreeMap<String, bool>>);

impl Calls {
    pub fn of(functions: &[Function]) -> Self {
        let mut calls = Self::default();
        for function in functions {
            calls.add(function.name.clone(), function.callees.clone());
        }
        calls
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(caller, callees)| self.add(caller, callees));
    }

    fn add(&mut self, caller: String, callees: impl IntoIterator<Item = (String, bool)>) {
        let known = self.0.entry(caller).or_default();
        callees
            .into_iter()
            .for_each(|(name, is_inside)| *known.entry(name).or_insert(true) &= is_inside);
    }

    pub fn only_inside(&self) -> BTreeSet<&str> {
        let all = || {
            self.0.iter().flat_map(|(caller, callees)| {
                callees.iter().map(move |own| (caller, own.0, *own.1))
            })
        };
        let called = BTreeSet::from_iter(
            all().filter(|(caller, callee, _)| caller != callee).map(|own| own.1),
        );
        let roots = self.0.keys().filter(|name| !called.contains(name) || *name == "main");
        let outside = self.reached(roots.collect(), false);
        let inside = self.reached(all().filter(|own| own.2).map(|own| own.1).collect(), true);
        &inside - &outside
    }

    fn reached<'a>(
        &'a self,
        mut pending: Vec<&'a String>,
        enters_loops: bool,
    ) -> BTreeSet<&'a str> {
        let mut reached = BTreeSet::new();
        while let Some(name) = pending.pop() {
            if let Some(callees) = self.0.get(name).filter(|_| reached.insert(name.as_str())) {
                pending
                    .extend(callees.iter().filter(|own| enters_loops || !own.1).map(|own| own.0));
            }
        }
        reached
    }
}
