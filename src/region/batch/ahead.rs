//! Computes an iterator's items ahead of the code that takes them, which runs on the caller and in order.
//!
//! The *stage* that computes them changes nothing, so it may run early, or for items that are never taken. A panic
//! in it is kept quiet. If the taker gets as far, the stage is run again on the caller, and panics there.

use std::any::Any;
use std::iter::Take;
use std::marker::PhantomData;
use std::mem::take;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;
use std::vec::IntoIter;

use super::deal::{BATCHES_FOR_EACH_PE, deal_values, share};
use super::{Sent, choose};
use crate::region::probe::{Copied, Duplicable, Type};
use crate::region::team::hook;
use crate::region::{Invocation, Reason, guard};
use crate::sync::Instant;

/// A round is long beside the time that the PEs take to meet, and its results still fit in a cache.
const ROUND: Duration = Duration::from_micros(250);

/// How the items are used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Taker {
    /// Each batch gives at most one, as for `max`.
    Summary,
    /// Standard code takes them all, unless they are `Result`s or `Option`s and it stops at a failure.
    Library,
    /// The user's code takes them all.
    User,
    /// It may stop at any.
    Search,
}

/// The stage is given a batch, the position of its first item, and the list to add to.
pub struct Ahead<I, T, F> {
    stage: Copied<F>,
    duplicable: Duplicable<I>,
    items: PhantomData<fn() -> T>,
    taker: Taker,
    pes: usize,
}

/// The results of one batch, as far as it got.
struct Results<I, T> {
    source: I,
    start: usize,
    count: usize,
    items: Vec<T>,
    panic: Option<Box<dyn Any + Send>>,
}

pub struct Items<'a, I, T, F> {
    ahead: Ahead<I, T, F>,
    invocation: &'a mut Invocation,
    source: I,
    /// The positions in `source` that no round has had.
    left: std::ops::Range<usize>,
    /// Of the next round.
    size: usize,
    round: IntoIter<Results<I, T>>,
    ready: IntoIter<T>,
    /// The batch that `ready` is from, if it panicked after those.
    failed: Option<Results<I, T>>,
    /// Whether each item of the source gives just one.
    is_one_to_one: bool,
}

/// `ends` says that the stage is known to return or to panic, whatever its items.
#[inline(always)]
pub fn ahead<I: Iterator, T, F: FnMut(Take<I>, usize, &mut Vec<T>)>(
    invocation: &mut Invocation,
    probes: Result<(), Reason>,
    source: &I,
    (mut taker, ends): (Taker, bool),
    items: Type<T>,
    stage: F,
) -> Option<Ahead<I, T, F>> {
    if taker == Taker::Library
        && ["core::result::Result<", "core::option::Option<"]
            .iter()
            .any(|own| items.is_named(own, ""))
    {
        taker = Taker::Search;
    }
    let duplicable = probes.and_then(|()| {
        items.shareable("an item")?;
        guard(
            ends || taker != Taker::Search,
            "the loop may stop early, and a later iteration might not end, or is `unsafe`",
        )?;
        let may_abort = cfg!(panic = "abort") && matches!(taker, Taker::User | Taker::Search);
        guard(!may_abort, "a panic would abort before the earlier iterations have finished")?;
        let duplicable = Type::of(source).duplicable()?;
        guard(source.size_hint().1 == Some(source.size_hint().0), "the iterator has no end")?;
        Ok(duplicable)
    });
    let length = duplicable.as_ref().map_or(0, |_| source.size_hint().0);
    let (stage, pes) = choose(invocation, duplicable.map(drop), length, &stage)?;
    Some(Ahead { stage, duplicable: duplicable.ok()?, items: PhantomData, taker, pes })
}

/// For a stage. Unlike `extend`, it leaves no doubt about the type of the items.
#[inline(always)]
pub fn put<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    list.extend(items);
}

impl<I: Iterator, T, F: FnMut(Take<I>, usize, &mut Vec<T>)> Ahead<I, T, F> {
    pub fn __cenju_items(
        self,
        invocation: &mut Invocation,
        source: I,
        is_one_to_one: bool,
    ) -> Items<'_, I, T, F> {
        let length = source.size_hint().0;
        let size = match self.taker {
            Taker::Summary => length,
            Taker::Search => self.pes,
            Taker::Library | Taker::User => (length / 64).min(1024),
        };
        let (round, ready) = Default::default();
        Items {
            ahead: self,
            invocation,
            source,
            left: 0..length,
            size,
            round,
            ready,
            failed: None,
            is_one_to_one,
        }
    }
}

impl<I: Iterator, T, F: FnMut(Take<I>, usize, &mut Vec<T>)> Items<'_, I, T, F> {
    /// Makes the next batch ready. `None` if there is none.
    #[inline(never)]
    fn advance(&mut self) -> Option<()> {
        if let Some(Results { source, start, count, panic: Some(payload), .. }) = self.failed.take()
        {
            Copied::get(&self.ahead.stage)(source.take(count), start, &mut Vec::new());
            resume_unwind(payload);
        }
        if self.round.len() == 0 && !self.left.is_empty() {
            self.round = self.next_round().into_iter();
        }
        let mut batch = self.round.next()?;
        self.ready = take(&mut batch.items).into_iter();
        self.failed = batch.panic.is_some().then_some(batch);
        Some(())
    }

    fn next_round(&mut self) -> Vec<Results<I, T>> {
        let Ahead { ref stage, duplicable, taker, pes, items: _ } = self.ahead;
        let (most, began) = (pes * BATCHES_FOR_EACH_PE, Instant::now());
        let size =
            self.size.max(if taker == Taker::Search { pes } else { most }).min(self.left.len());
        let mut batches = Vec::from_iter((0..most.min(size)).map(|number| {
            let (source, positions) =
                (duplicable.duplicate(&self.source), share(size, number, most.min(size)));
            self.source.nth(positions.len() - 1);
            let (start, count) = (self.left.start + positions.start, positions.len());
            Results { source, start, count, items: Vec::new(), panic: None }
        }));
        deal_values(self.invocation, batches.iter_mut().map(Sent), |batch| {
            // The list is moved, so that no two PEs write to one cache line.
            let (source, mut items) =
                (duplicable.duplicate(&batch.source).take(batch.count), Vec::new());
            let run = || Copied::get(stage)(source, batch.start, &mut items);
            batch.panic = hook::quietly(|| catch_unwind(AssertUnwindSafe(run))).err();
            batch.items = items;
        });
        self.left.start += size;
        let growth = ROUND.div_duration_f64(began.elapsed()).min(8.0);
        // What a search computes in vain stays a small part of what it has needed.
        let least = if taker == Taker::Search { self.left.start / 8 } else { 0 };
        self.size = ((size as f64 * growth) as usize).max(least);
        batches
    }
}

impl<I: Iterator, T, F: FnMut(Take<I>, usize, &mut Vec<T>)> Iterator for Items<'_, I, T, F> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        loop {
            match self.ready.next() {
                None => self.advance()?,
                item => return item,
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let waiting: usize = self.round.as_slice().iter().map(|batch| batch.count).sum();
        let left = self.ready.len() + waiting + self.left.len();
        if self.is_one_to_one { (left, Some(left)) } else { (0, None) }
    }

    #[inline]
    fn fold<B, G: FnMut(B, T) -> B>(mut self, mut value: B, mut step: G) -> B {
        loop {
            value = take(&mut self.ready).fold(value, &mut step);
            if self.advance().is_none() {
                return value;
            }
        }
    }
}
