//! Makes the PEs' copies of a scalar agree again after a loop. Each function is also a barrier.

use std::cmp::Ordering;

use super::company::Company;
use super::number::{Bits, Integer, Known};
use crate::error::Stopped;

/// How the values from two blocks of iterations become one. `None` was never assigned.
#[derive(Clone, Copy)]
pub enum Rule {
    Last,
    And,
    Or,
    Xor,
    WrappingSum,
    /// The later value wins if it compares to the earlier in one of these ways, or that is NaN.
    Best(fn(Bits, Bits) -> Option<Ordering>, &'static [Ordering]),
    /// It goes with the best value at this place, which comes before it.
    Follow(usize),
}

impl<T> Known<T> {
    pub fn best(self, wins: &'static [Ordering]) -> Rule {
        Rule::Best(|left, right| Known::<T>(super::Type::UNKNOWN).compare(left, right), wins)
    }
}

#[inline]
pub fn combine<const N: usize>(
    company: impl Company,
    own: [Option<Bits>; N],
    rules: [Rule; N],
    is_reversed: bool,
) -> Result<[Option<Bits>; N], Stopped> {
    let join = |mut earlier: [Option<u128>; N], later: [Option<u128>; N]| {
        let mut has_won = [false; N];
        for place in 0..N {
            let (Some(old), Some(new)) = (earlier[place], later[place]) else {
                has_won[place] = later[place].is_some();
                earlier[place] = later[place].or(earlier[place]);
                continue;
            };
            earlier[place] = Some(match rules[place] {
                Rule::Last => new,
                Rule::And => old & new,
                Rule::Or => old | new,
                Rule::Xor => old ^ new,
                Rule::WrappingSum => old.wrapping_add(new),
                Rule::Best(compare, wins) => {
                    has_won[place] = compare(Bits(new), Bits(old))
                        .map_or(compare(Bits(old), Bits(old)).is_none(), |way| wins.contains(&way));
                    if has_won[place] { new } else { old }
                }
                Rule::Follow(leader) => {
                    if has_won[leader] {
                        new
                    } else {
                        old
                    }
                }
            });
        }
        earlier
    };
    let own = own.map(|bits| bits.map(|Bits(bits)| bits));
    Ok(company.reduce(own, is_reversed, join)?.map(|bits| bits.map(Bits)))
}

/// Gives every PE the first one's decision. Only that one makes it.
#[inline]
pub fn agree(company: impl Company, decide: impl FnOnce() -> bool) -> Result<bool, Stopped> {
    company.all_reduce(company.rank_and_size().0 == 0 && decide(), |first, _| first)
}

/// Part of an integer sum. It remembers how far the sum strayed, so that the whole overflows just
/// when the sequential sum would have.
#[derive(Default)]
pub struct Tally {
    total: i128,
    least: i128,
    greatest: i128,
}

impl<T> Integer<T> {
    #[inline(always)]
    pub fn can_tally(self) -> bool {
        size_of::<T>() <= 8
    }

    /// `term` is a `T` or a `&T`. `RISES` says that the loop never subtracts.
    #[inline(always)]
    pub fn tally<const RISES: bool, Term>(self, tally: &mut Tally, sign: i8, term: &Term) {
        let (ty, term) = (super::Type::<Term>::UNKNOWN, std::ptr::from_ref(term));
        // SAFETY: the pointer comes from a reference to a value of the type that it is cast to.
        let term = unsafe {
            match () {
                _ if ty.is_same(self.0.0) => &*term.cast::<T>(),
                _ if ty.is_or_refers_to(self.0.0) => *term.cast::<&T>(),
                _ => super::never(),
            }
        };
        tally.total = tally.total.wrapping_add(i128::from(sign).wrapping_mul(self.widen(term)));
        if self.is_signed() || !RISES {
            tally.least = tally.least.min(tally.total);
            tally.greatest = tally.greatest.max(tally.total);
        }
    }

    /// `start` plus every PE's tally. It panics on overflow if the user's crate does.
    #[inline]
    #[track_caller]
    pub fn settle(
        self,
        company: impl Company,
        start: T,
        Tally { total, least, greatest }: Tally,
        is_reversed: bool,
    ) -> Result<T, Stopped> {
        let join = |[total, least, greatest]: [i128; 3], later: [i128; 3]| {
            [total + later[0], least.min(total + later[1]), greatest.max(total + later[2])]
        };
        let own = [total, least, greatest.max(total)];
        let sums = company.reduce(own, is_reversed, join)?.map(|sum| self.widen(&start) + sum);
        let wrapped = |sum: i128| self.0.value(Bits(sum as u128));
        let [_, is_below, is_above] = sums.map(|sum| self.widen(&wrapped(sum)) != sum);
        if is_above {
            _ = std::ops::Add::add(std::hint::black_box(u8::MAX), 1_u8);
        } else if is_below {
            _ = std::ops::Sub::sub(std::hint::black_box(0_u8), 1_u8);
        }
        Ok(wrapped(sums[0]))
    }
}
