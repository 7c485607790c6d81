//! Loops whose iterations change nothing but their own items, which may come from any iterator or from ndarray's
//! `Zip`.

use std::iter::FilterMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::slice::IterMut;

use super::deal::{BATCHES_FOR_EACH_PE, deal_values};
use super::{Sent, choose};
use crate::region::probe::{Copied, Type};
use crate::region::{Invocation, Reason};

/// The most items that are taken from an iterator at once.
const MOST_ITEMS: usize = 1 << 14;

/// Some items that the caller has taken from an iterator.
pub type Batch<'a, T> = FilterMap<IterMut<'a, Option<T>>, fn(&mut Option<T>) -> Option<T>>;

/// Gives all of `source` to calls of `body`, or else gives it back.
#[inline(always)]
pub fn for_each_item<I: Iterator, F: FnMut(Batch<'_, I::Item>)>(
    invocation: &mut Invocation,
    probes: Result<(), Reason>,
    source: I,
    body: F,
) -> Option<I> {
    let probes = probes.and(Type::<I::Item>::UNKNOWN.shareable("an item").map(drop));
    let Some((body, pes)) = choose(invocation, probes, source.size_hint().0, &body) else {
        return Some(source);
    };
    deal_items(invocation, source, &body, pes);
    None
}

#[inline(never)]
fn deal_items<I: Iterator, F: FnMut(Batch<'_, I::Item>)>(
    invocation: &mut Invocation,
    mut source: I,
    body: &Copied<F>,
    pes: usize,
) {
    let mut items = Vec::new();
    loop {
        // The items before a panic of the iterator's are still due.
        let take = || source.by_ref().take(MOST_ITEMS).for_each(|item| items.push(Some(item)));
        let taken = catch_unwind(AssertUnwindSafe(take));
        let size = items.len().div_ceil(pes * BATCHES_FOR_EACH_PE).max(1);
        deal_values(invocation, items.chunks_mut(size).map(Sent), |batch| {
            Copied::get(body)(batch.iter_mut().filter_map(Option::take))
        });
        taken.unwrap_or_else(|payload| resume_unwind(payload));
        if items.len() < MOST_ITEMS {
            return;
        }
        items.clear();
    }
}

/// The same for something that `halve` can cut into an earlier and a later part, while its `size` is at least 2.
#[inline(always)]
pub fn for_each_part<P, F: FnMut(P)>(
    invocation: &mut Invocation,
    probes: Result<(), Reason>,
    source: P,
    size: fn(&P) -> usize,
    halve: fn(P) -> (P, P),
    body: F,
) -> Option<P> {
    let probes = probes.and(Type::<P>::UNKNOWN.shareable("an array").map(drop));
    let Some((body, pes)) = choose(invocation, probes, size(&source), &body) else {
        return Some(source);
    };
    let mut parts = Vec::new();
    cut(source, (pes * BATCHES_FOR_EACH_PE).next_power_of_two(), size, halve, &mut parts);
    deal_values(invocation, parts.into_iter().map(Sent), |part| Copied::get(&body)(part));
    None
}

fn cut<P>(
    whole: P,
    count: usize,
    size: fn(&P) -> usize,
    halve: fn(P) -> (P, P),
    parts: &mut Vec<P>,
) {
    if count < 2 || size(&whole) < 2 {
        return parts.push(whole);
    }
    <[P; 2]>::from(halve(whole))
        .into_iter()
        .for_each(|half| cut(half, count / 2, size, halve, parts));
}
