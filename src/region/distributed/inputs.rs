//! Checks that all ranks have called a region with the same values.
//!
//! A rank takes the others' blocks of the result for its own, which is right only if they have
//! computed them from what it would have. So each hashes what the region reads, and they compare.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::contents::Lookup;
use super::digest::Digest;
use super::{Name, ranks};
use crate::Pe;
use crate::region::{Int, Reason, guard};

/// Digests, each with its variable's name in quotes. A name may come more than once.
#[derive(Default, Hash)]
pub struct Inputs(Vec<(&'static str, u64)>);

impl Inputs {
    /// Empty unless the call is collective.
    #[inline(always)]
    pub fn of(add: impl FnOnce(&mut Self)) -> Self {
        let mut inputs = Self::default();
        if ranks::is_collective() {
            add(&mut inputs);
        }
        inputs
    }

    /// A value that the ranks cannot compare may differ, so each must compute its own result.
    #[inline(always)]
    pub fn admit<T: ?Sized>(lookup: Lookup<T>, otherwise: &'static str) -> Result<(), Reason> {
        guard(!ranks::is_collective() || lookup.0().is_some(), otherwise)
    }

    /// Skips one that has no reader, which [`Self::admit`] would have refused unless it is constant.
    pub fn value<T: ?Sized>(&mut self, name: &'static str, lookup: Lookup<T>, value: &T) {
        let Some(reader) = lookup.0() else { return };
        let (address, size) = (std::ptr::from_ref(value).cast(), size_of_val(value));
        self.digest(name, |digest| {
            // SAFETY: the value is borrowed, and the reader is that of its type.
            unsafe { reader.read(address, size, digest) }
        });
    }

    pub fn size(&mut self, name: &'static str, size: Int) {
        self.0.push((name, size.0.cast_unsigned()));
    }

    pub(super) fn digest(&mut self, name: &'static str, write: impl FnOnce(&mut Digest)) {
        self.0.push((name, Digest::of(write)));
    }

    /// Panics on every rank, unless all are at one region and have the same `inputs`. A rank that
    /// runs the original code has none.
    pub(super) fn compare(pe: &Pe, name @ (function, _): Name, inputs: Option<&Self>) {
        let differs = |own: u64| {
            pe.all_reduce(Some(own), |one, other| one.filter(|_| one == other)).is_none()
        };
        if !differs(hash((name, inputs))) {
            return;
        }
        let demand = format!("every rank must call `{function}` together, with the same sizes");
        let cure = "If the tasks are independent, set CENJU_TRANSPORT=threads";
        if differs(hash((name, inputs.map(|own| own.0.len())))) {
            panic!("{demand} and values, but some are elsewhere or run the original code. {cure}");
        }
        let mut names = Vec::new();
        for &(name, digest) in inputs.iter().flat_map(|own| &own.0) {
            if differs(digest) && !names.contains(&name) {
                names.push(name);
            }
        }
        panic!("{demand} and values, but the ranks differ in {}. {cure}", names.join(", "));
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
