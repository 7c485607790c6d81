//! Makes the PEs' copies of a scalar agree again after a loop. Each function is also a barrier.

use std::cmp::Ordering;

use crate::error::Stopped;
use crate::region::probe::{Bits, Known};
use crate::region::team::Collective;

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
        Rule::Best(
            |left, right| Known::<T>(crate::region::Type::UNKNOWN).compare(left, right),
            wins,
        )
    }
}

#[inline]
pub fn combine<const N: usize>(
    team: impl Collective,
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
    Ok(team.reduce(own, is_reversed, join)?.map(|bits| bits.map(Bits)))
}

/// Gives every PE the first one's decision.
#[inline]
pub fn agree(team: impl Collective, own: bool) -> Result<bool, Stopped> {
    team.all_reduce(own, |first, _| first)
}
