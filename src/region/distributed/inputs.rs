//! Checks that all ranks have called a region with the same values.
//!
//! A rank takes the others' blocks of the result for its own, which is right only if they have
//! computed them from what it would have. So each hashes what the region reads, and they compare.

use super::Name;
use super::contents::Lookup;
use super::digest::Digest;
use super::ranks::{self, Agreement, hash};
use super::replica::share_of;
use super::share::Share;
use crate::Pe;
use crate::region::array::{Layout, View};
use crate::region::{Reason, guard};

#[derive(Default)]
pub struct Inputs<'a> {
    /// Each with its variable's name in quotes. A name may come more than once.
    digests: Vec<(&'static str, u64)>,
    /// The divided arrays.
    pub(super) shares: Vec<&'a Share>,
}

impl<'a> Inputs<'a> {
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

    pub fn array<L: Layout<DEPTH>, const DEPTH: usize, const WRITE: bool>(
        &mut self,
        name: &'static str,
        view: View<'a, L, DEPTH, WRITE>,
    ) {
        self.digests.push((name, hash((view.0.extents, share_of(view)))));
        self.shares.extend(share_of(view));
    }

    pub(super) fn digest(&mut self, name: &'static str, write: impl FnOnce(&mut Digest)) {
        self.digests.push((name, Digest::of(write)));
    }

    /// Panics on every rank, unless all are at one region and have the same `inputs`. A rank that
    /// runs the original code has none. Returns the fewest `threads` that any rank has.
    ///
    /// The ranks also learn which divided arrays any of them has changed, or has references into.
    #[inline]
    pub(super) fn compare(
        pe: &Pe,
        name @ (function, _): Name,
        inputs: Option<&Self>,
        threads: usize,
    ) -> usize {
        let differs = |own: u64| Agreement::on(own).among(pe).digest.is_none();
        let (digests, shares) =
            (inputs.map(|own| &own.digests), inputs.map_or(&[][..], |own| &own.shares));
        // Arrays past the 64th share their bits with earlier ones, which can only cost a transfer.
        let bit = |place: usize| 1_u64 << (place % 64);
        let mask = |test: fn(&Share) -> bool| {
            shares
                .iter()
                .enumerate()
                .fold(0, |all, (place, own)| if test(own) { all | bit(place) } else { all })
        };
        let (changed, lent) = (mask(Share::take_change), mask(Share::is_lent));
        let Agreement { digest, threads, changed, lent } =
            Agreement { threads, changed, lent, ..Agreement::on(hash((name, digests))) }.among(pe);
        if digest.is_some() {
            for (place, mut ownership) in shares.iter().map(|own| own.ownership()).enumerate() {
                ownership.is_pinned = lent & bit(place) != 0;
                if changed & bit(place) != 0 {
                    ownership.note_change();
                }
            }
            return threads;
        }
        let demand = format!("every rank must call `{function}` together, with the same sizes");
        let cure = "If the tasks are independent, set CENJU_TRANSPORT=threads";
        if differs(hash((name, digests.map(Vec::len)))) {
            panic!("{demand} and values, but some are elsewhere or run the original code. {cure}");
        }
        let mut names = Vec::new();
        for &(name, digest) in digests.into_iter().flatten() {
            if differs(digest) && !names.contains(&name) {
                names.push(name);
            }
        }
        panic!("{demand} and values, but the ranks differ in {}. {cure}", names.join(", "));
    }
}
